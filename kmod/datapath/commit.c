// SPDX-License-Identifier: GPL-2.0
#include "commit.h"

/* Anyone can forge a health check, so it earns only enough to keep going. */
#define CHECKER_CREDITS	4U

/* Return false if the service table has no room. A wider scope then catches the flood. */
static bool start_attack(struct syndef_state *state, const struct syndef_facts *f,
			 const struct syndef_reading *reading, enum syndef_scope scope,
			 enum syndef_cause cause, const struct syndef_load *load)
{
	bool blocked = cause == SYNDEF_CAUSE_POLICY;
	const struct syndef_load first = { .n[SYNDEF_BLOCKED] = load->n[SYNDEF_SYNS] };
	struct syndef_service *service;

	service = syndef_service_claim(state->services, &f->pkt.flow, scope,
				       blocked ? SYNDEF_CLAIM_ANY : SYNDEF_CLAIM_ATTACK, f->now);
	if (service && syndef_attack_start(state->services, service, f->settings, cause,
					   blocked ? &first : load, f->now))
		syndef_reading_discount(reading, scope, load);
	return service;
}

/* A full accept queue is the application falling behind, and no sign of a flood. */
static bool listener_overflows(struct syndef_facts *f)
{
	const struct syndef_listener_facts *listener = syndef_fact_listener(f);

	return listener && listener->syn_queue_full && !listener->accept_queue_full;
}

/*
 * How many strays a sample stands for. A second one from the same flow counts only as itself,
 * because a connection that is reset at full speed leaves a whole window of honest strays.
 */
static u32 sample_weight(struct syndef_state *state, struct syndef_facts *f)
{
	struct syndef_recent *recent = this_cpu_ptr(state->recent);
	bool again = recent->stray_hash == syndef_fact_hash(f);

	recent->stray_hash = f->hash;
	return again ? 1 : SYNDEF_STRAY_PERIOD;
}

static bool detect_attack(struct syndef_state *state, struct syndef_facts *f, enum syndef_tally tally,
			  u32 count)
{
	bool sample = tally == SYNDEF_STRAYS && f->sampled && !f->target.attacked;
	u32 weight = sample ? sample_weight(state, f) : count;
	struct syndef_reading reading;
	enum syndef_scope scope;
	enum syndef_cause cause;
	struct syndef_load load;
	bool full;

	syndef_detector_add(f->settings->tuning ? &f->tuning->detector : &state->detector,
			    f->settings, &f->pkt.flow, tally, weight, f->now, &reading);
	if (tally == SYNDEF_ANSWERED)
		return false;
	full = syndef_reading_has_unfinished(&reading) && listener_overflows(f);
	for (scope = 0; scope < SYNDEF_SCOPES; scope++, full = false) {
		cause = syndef_reading_check(&reading, scope, full, &load);
		if (cause && start_attack(state, f, &reading, scope, cause, &load))
			return true;
	}
	return false;
}

static bool detect_blocked_flood(struct syndef_state *state, struct syndef_facts *f)
{
	struct syndef_reading reading;
	enum syndef_scope scope;
	struct syndef_load load;

	syndef_detector_add(&state->blocked, f->settings, &f->pkt.flow, SYNDEF_SYNS, 1, f->now,
			    &reading);
	for (scope = 0; scope < SYNDEF_SCOPES; scope++)
		if (syndef_reading_check(&reading, scope, false, &load) &&
		    start_attack(state, f, &reading, scope, SYNDEF_CAUSE_POLICY, &load))
			return true;
	return false;
}

static void count_answered(struct syndef_state *state, struct syndef_facts *f, u32 syns)
{
	const struct syndef_service *attack = syndef_attack_of(f, SYNDEF_AS_SYN);

	if (attack)
		syndef_attack_count(state->services, attack, SYNDEF_ANSWERED, syns);
	else
		detect_attack(state, f, SYNDEF_ANSWERED, syns);
}

/* Return true if the packet starts an attack. */
static bool count_packet(struct syndef_state *state, struct syndef_facts *f, const struct syndef_verdict *v)
{
	const struct syndef_service *attack = syndef_attack_of(f, v->count_as);

	syndef_commit_flood(state, f, v, attack);
	if (attack || !v->count_as)
		return false;
	return v->count_as == SYNDEF_AS_BLOCKED ? detect_blocked_flood(state, f) :
						  detect_attack(state, f, syndef_tally_of(v->count_as), 1);
}

void syndef_take_sample(struct syndef_state *state, struct syndef_facts *f,
			const struct syndef_verdict *v)
{
	const struct syndef_sample sample = {
		.saddr		= f->pkt.flow.saddr,
		.daddr		= f->pkt.flow.daddr,
		.signature	= syndef_signature_of(&f->pkt, syndef_fact_options(f)->layout),
		.at		= f->now,
		.dport		= f->pkt.flow.dport,
		.attack		= f->target.attack->id,
		.reason		= v->reason,
		.stray		= !syndef_packet_is_syn(&f->pkt),
	};

	syndef_sample_add(&state->samples, &sample, syndef_fetch_headers(f), f->pkt.thoff + f->pkt.thlen);
}

static void update_known(struct syndef_known *known, struct syndef_facts *f,
			 const struct syndef_verdict *v)
{
	const struct syndef_settings *settings = f->settings;
	u64 id = syndef_facts_client_id(f);

	if (v->client == SYNDEF_CLIENT_SPENDS)
		syndef_client_spend(f->client);
	else if (v->client == SYNDEF_CLIENT_REFUNDED && syndef_fact_client(f))
		syndef_client_refund(f->client, settings->known_passes);
	else if (v->client == SYNDEF_CLIENT_DONE && syndef_fact_client(f) &&
		 !syndef_client_credits(f->client))
		syndef_known_forget(known, id, f->second);
	else if (v->client == SYNDEF_CLIENT_CHECKS && !syndef_fact_client(f))
		syndef_known_prove(known, id, SYNDEF_PROOF_PROBE, f->second, settings->known_ttl_s,
				   min(settings->known_passes, CHECKER_CREDITS));

	if (v->verified || v->client == SYNDEF_CLIENT_PROVED)
		syndef_known_prove(known, id,
				   v->event == SYNDEF_ON_PROOF ? SYNDEF_PROOF_PROBE : SYNDEF_PROOF_HANDSHAKE,
				   f->second, settings->known_ttl_s, settings->known_passes);
}

static struct syndef_handshake_news news_of(struct syndef_facts *f, const struct syndef_verdict *v)
{
	struct syndef_handshake_news news = {
		.event = v->event ?: v->release ? SYNDEF_ON_END : SYNDEF_ON_NOTHING,
		.isn = f->pkt.seq, .number = f->pkt.seq, .ifindex = f->ifindex,
		.shown = syndef_fact_known(f, SYNDEF_TRACE_REPLAY),
		.arrived = v->event == SYNDEF_ON_ARRIVAL || v->outcome == SYNDEF_ADMIT,
	};

	if (v->event == SYNDEF_ON_SYN) {
		news.shown = v->spend.budget || v->reason == SYNDEF_C_pass_proven ||
			     v->reason == SYNDEF_C_pass_known;
		/* Until the handshake completes, the detector takes these for a flood's. */
		if (!v->answered && v->reason != SYNDEF_C_pass_policy)
			news.unanswered = v->reason == SYNDEF_C_pass_retransmit ? 2 : 1;
	} else if (v->event == SYNDEF_ON_SYNACK) {
		/* Without the LOCAL_IN hook no arrival is seen, but the stack's cookie implies one. */
		news.arrived = f->maker == SYNDEF_MAKER_COOKIE &&
			       !READ_ONCE(f->state->challenges.cookies_checked);
	} else if (v->event == SYNDEF_ON_ACCEPT && v->outcome != SYNDEF_ADMIT) {
		/* The packet is the server's reply for a proxied client. */
		news.isn = f->held->syn.seq;
		news.number = f->held->synack.seq - f->held->syn.seq;
	} else if (syndef_packet_is_ack(&f->pkt)) {
		news.isn = f->pkt.seq - 1;
		news.number = syndef_facts_cookie_name(f);
	}
	return news;
}

static void update_handshake(struct syndef_state *state, struct syndef_facts *f,
			     const struct syndef_verdict *v)
{
	enum syndef_handshake_event event = syndef_watch_opening(state, f, v);
	struct syndef_handshake_news news = news_of(f, v);

	if (event != v->event)
		news = (struct syndef_handshake_news){ event, f->handshake.isn, f->pkt.ack - 1 };
	if (news.event || (syndef_fact_known(f, SYNDEF_FACT_HANDSHAKE) && f->handshake.expired))
		syndef_handshake_move(&state->handshakes, syndef_facts_flow_key(f), syndef_fact_hash(f),
				      &news, f->second);
}

/* Leave the cache line alone if nothing has changed. */
static void show_byte(u8 *field, u8 value)
{
	if (READ_ONCE(*field) != value)
		WRITE_ONCE(*field, value);
}

static void update_service(const struct syndef_facts *f, const struct syndef_verdict *v)
{
	struct syndef_service *service = f->target.service;

	if (v->need || v->reason == SYNDEF_C_pass_room)
		show_byte(&service->need, v->need);
	if (v->choice) {
		show_byte(&service->challenge, v->choice);
		show_byte(&service->why, v->path);
	} else if (v->path && syndef_packet_is_ack(&f->pkt)) {
		syndef_service_report(service, v->path, f->now);
	}
}

static union syndef_offer read_offer(struct syndef_facts *f)
{
	const struct syndef_options *opt = syndef_fact_options(f);

	return (union syndef_offer){ .terms = {
		.mss = opt->mss ?: syndef_cookie_mss(f->pkt.flow.v6, 0),
		.window = f->pkt.window,
		.wscale = opt->wscale,
		.flags = (opt->has & SYNDEF_OPT_TIMESTAMP ? SYNDEF_LISTENER_TIMESTAMPS : 0) |
			 (opt->has & SYNDEF_OPT_SACK ? SYNDEF_LISTENER_SACK : 0) |
			 (opt->has & SYNDEF_OPT_WSCALE ? SYNDEF_LISTENER_WSCALE : 0) |
			 (f->pkt.flags & SYNDEF_ECE ? SYNDEF_LISTENER_ECN : 0),
	} };
}

static void update_offers(struct syndef_facts *f, enum syndef_offer_update update)
{
	struct syndef_service *service = f->target.service;

	switch (update) {
	case SYNDEF_OFFER_SAME:
		break;
	case SYNDEF_OFFER_QUERY:
		syndef_offers_queried(&service->offers, f->now);
		break;
	case SYNDEF_OFFER_LEARN:
		syndef_offers_learn(&service->offers, read_offer(f), &f->pkt.flow.saddr,
				    READ_ONCE(service->path) == SYNDEF_PATH_TRANSLATED);
		break;
	case SYNDEF_OFFER_SUSPEND:
		syndef_offers_refused(&service->offers, &f->pkt.flow.saddr);
		break;
	case SYNDEF_OFFER_DOUBT:
		syndef_offers_doubt(&service->offers, f->now);
		break;
	case SYNDEF_OFFER_COOKIES:
		WRITE_ONCE(service->offers.cookies_until, f->now + HZ);
		break;
	case SYNDEF_OFFER_BYPASSED:
		syndef_offers_add_bypass(&service->offers, syndef_facts_prefix_hash(f) >> 32);
		break;
	}
}

bool syndef_claim_service(struct syndef_state *state, struct syndef_facts *f, enum syndef_claim claim)
{
	f->target.service = syndef_service_claim(state->services, &f->pkt.flow,
						 SYNDEF_SCOPE_SERVICE, claim, f->now);
	return f->target.service;
}

static void add_unfinished(const struct syndef_target *target, s64 syns, bool has_clients)
{
	syndef_unfinished_add(&target->attack->unfinished, syns);
	if (!target->service || target->service == target->attack)
		return;
	if (has_clients)
		syndef_unfinished_add(&target->attack->queued, syns);
	syndef_unfinished_add(&target->service->unfinished, syns);
}

static bool is_first_synack(const struct syndef_facts *f, const struct syndef_verdict *v)
{
	return v->event == SYNDEF_ON_SYNACK && !f->handshake.reply_link;
}

/* Keep the counts by which a service's need is judged, and a flood is told from an outage. */
static void update_need(struct syndef_state *state, struct syndef_facts *f,
			const struct syndef_verdict *v)
{
	struct syndef_target *target = &f->target;

	if (v->unfinished) {
		if (!target->service)
			syndef_claim_service(state, f, syndef_facts_claim(f));
		add_unfinished(target, !v->answered && !syndef_facts_repeats_syn(f),
			       syndef_facts_claim(f) == SYNDEF_CLAIM_LIKELY);
	}
	if (v->completes && target->attacked && syndef_handshake_is_open(syndef_fact_handshake(f)))
		add_unfinished(target, -v->answered, true);
	if (v->reason == SYNDEF_C_pass_room && !v->answered && syndef_facts_suspecting(f) &&
	    syndef_facts_served(f) && !syndef_facts_foreign_attack(f))
		syndef_attack_count(state->services, target->attack, SYNDEF_UNASKED, 1);
	if (is_first_synack(f, v) && target->attacked && f->handshake.unanswered)
		syndef_attack_count(state->services, target->attack, SYNDEF_ASKED, 1);
}

static void update_flows(struct syndef_seen *seen, struct syndef_facts *f, const struct syndef_verdict *v)
{
	if (v->real_flow && syndef_flows_ready(seen))
		syndef_flow_admit(seen, syndef_fact_hash(f), f->second);
	if (!f->server)
		return;
	/* A cookie that the firewall has accepted gets an entry of its own, beside its flow's. */
	if (v->reason == SYNDEF_C_cookie_accepted)
		syndef_flow_admit(seen, syndef_facts_handshake_hash(f, syndef_facts_cookie_name(f)),
				  f->second);
	if (syndef_fact_known(f, SYNDEF_TRACE_OTHERS) &&
	    f->trace[SYNDEF_TRACE_OTHERS] != SYNDEF_PATH_FORWARDED)
		WRITE_ONCE(f->server->stateful_until, f->now + SYNDEF_STATEFUL_LIFE);
}

/*
 * Note that the destination's replies go around this host. A client can fake the signs of that, so
 * each prefix is believed only once in SYNDEF_SEEN_S. A proved handshake withdraws the note.
 */
static void note_one_way(struct syndef_seen *seen, const struct syndef_facts *f)
{
	u64 address = syndef_facts_address_hash(f), by_prefix = address + syndef_facts_prefix_hash(f);

	if (syndef_seen(seen, SYNDEF_ONE_WAY, by_prefix, f->second))
		return;
	syndef_seen_note(seen, SYNDEF_ONE_WAY, by_prefix, f->second);
	syndef_seen_note(seen, SYNDEF_ONE_WAY, address, f->second);
}

static void update_seen(struct syndef_seen *seen, const struct syndef_facts *f,
			const struct syndef_verdict *v)
{
	switch (v->note) {
	case SYNDEF_NOTE_TWO_WAY:
		syndef_seen_note(seen, SYNDEF_TWO_WAY, syndef_facts_address_hash(f), f->second);
		break;
	case SYNDEF_NOTE_ONE_WAY:
		note_one_way(seen, f);
		break;
	case SYNDEF_NOTE_NOT_ONE_WAY:
		syndef_seen_forget(seen, SYNDEF_ONE_WAY, syndef_facts_address_hash(f), f->second);
		break;
	case SYNDEF_NOTE_DEAF:
		syndef_seen_note(seen, SYNDEF_DEAF, syndef_facts_client_id(f), f->second);
		break;
	case SYNDEF_NOTE_REPEAT:
		syndef_repeats_add(seen, syndef_facts_prefix_hash(f), -1, f->second);
		break;
	}
	if (is_first_synack(f, v))
		syndef_marks_learn(seen, syndef_facts_marks_hash(f, f->handshake.link), f->marks, f->second);
	if (!v->completes)
		return;
	/*
	 * Each handshake earns its prefix more repeated SYN-ACKs. They are earned in advance,
	 * because a crowd loses many ACKs at once.
	 */
	syndef_repeats_add(seen, syndef_facts_prefix_hash(f), SYNDEF_REPEATS_EARNED, f->second);
	syndef_seen_note(seen, SYNDEF_SERVED, syndef_facts_service_hash(f), f->second);
}

static void update_source(struct syndef_state *state, struct syndef_facts *f,
			  const struct syndef_verdict *v)
{
	bool pays = v->source == SYNDEF_SOURCE_PAYS;

	if (pays)
		syndef_source_connected(&state->sources, syndef_facts_limit(f), &f->pkt.flow, f->now);
	if (pays && syndef_facts_limit(f) && f->tuning->second_limit)
		syndef_source_connected(&state->sources, f->tuning->second_limit, &f->pkt.flow, f->now);
	if (v->source != SYNDEF_SOURCE_OWES && !(pays && syndef_facts_limit(f)))
		return;
	syndef_debt_record(state->seen,
			   syndef_facts_handshake_hash(f, f->reply ? f->pkt.seq + 1 : f->pkt.ack), pays,
			   f->second);
	/*
	 * The stack has sent a cookie under a limit. Many ACKs can return one cookie, and each
	 * opens a connection, so from now on check cookie ACKs as if we had sent the cookie.
	 */
	if (f->reply && f->maker == SYNDEF_MAKER_COOKIE && f->settings->mode != SYNDEF_MODE_OBSERVE)
		syndef_challenge_sent(&state->challenges, SYNDEF_ACTION_COOKIE, f->now);
}

/* Move the counters of events, which come in addition to the packet's reason. */
static void count_events(struct syndef_counters __percpu *counters, const struct syndef_facts *f,
			 const struct syndef_verdict *v)
{
	if (v->completes)
		syndef_count(counters, SYNDEF_C_handshakes);
	if (v->verified)
		syndef_count(counters, SYNDEF_C_clients_verified);
	if (v->need && f->client)
		syndef_count(counters, SYNDEF_C_known_spent);
	if (v->need && !f->pkt.fragment && f->options.has & SYNDEF_OPT_BROKEN)
		syndef_count(counters, SYNDEF_C_malformed);
}

/* Do not prune while the attack is only suspected, as the queue may hold real clients. */
static bool queue_needs_pruning(const struct syndef_facts *f, const struct syndef_verdict *v)
{
	return v->for_listener && f->listener->crowded && f->settings->mode != SYNDEF_MODE_OBSERVE &&
	       (v->need == SYNDEF_NEED_CONFIGURED || !syndef_facts_suspecting(f));
}

/* Return true if the job is a new one. */
static bool ask_worker(bool *wanted)
{
	bool asked = READ_ONCE(*wanted);

	if (!asked)
		WRITE_ONCE(*wanted, true);
	return !asked;
}

bool syndef_commit(struct syndef_state *state, struct syndef_facts *f, const struct syndef_verdict *v)
{
	bool wake = syndef_watch_places(state, f, v);

	syndef_account(state, f, v);
	count_events(state->counters, f, v);
	if (v->spend.budget)
		syndef_budget_spend(v->spend.budget, v->spend.rate, 1, f->now * TICK_NSEC);
	/* Refund the prefix for an answered challenge. For a probe, wait for the SYN that follows. */
	if (v->verified ? v->event != SYNDEF_ON_PROOF : v->reason == SYNDEF_C_pass_proven && v->answered > 1)
		syndef_replies_refund(&state->replies, syndef_facts_client_id(f), f->pkt.flow.v6,
				      f->second);
	if (f->target.service) {
		update_service(f, v);
		update_offers(f, v->offer);
	}
	update_need(state, f, v);
	update_handshake(state, f, v);
	update_known(&state->known, f, v);
	update_flows(state->seen, f, v);
	update_seen(state->seen, f, v);
	update_source(state, f, v);
	if (v->answered)
		count_answered(state, f, v->answered);
	if (v->completes && READ_ONCE(f->target.attack->cause))
		syndef_attack_count(state->services, f->target.attack, SYNDEF_HANDSHAKES, 1);
	if (queue_needs_pruning(f, v))
		ask_worker(&state->prune_wanted);
	/* If this is dropped, the rest of the datagram would only fill the reassembly queues. */
	if (f->pkt.fragment && f->kind != SYNDEF_KIND_TAIL && !f->reply)
		this_cpu_ptr(state->recent)->dropped_datagram =
			syndef_verdict_passes(v) ? 0 : syndef_facts_datagram(f);
	if (v->note == SYNDEF_NOTE_TWO_WAY)
		wake |= ask_worker(&state->flows_wanted);
	return count_packet(state, f, v) || wake;
}

/* Record where a trace ended, for the rest of this packet's decision and for later ones. */
bool syndef_commit_trace(struct syndef_state *state, struct syndef_facts *f, enum syndef_trace trace,
			 enum syndef_path path)
{
	bool claimed = false;

	switch (trace) {
	case SYNDEF_TRACE_SYN:
		claimed = !f->target.service && syndef_claim_service(state, f, syndef_facts_claim(f));
		if (f->target.service)
			syndef_service_traced(state->services, f->target.service, path, f->now);
		break;
	case SYNDEF_TRACE_NAT:
		syndef_services_charge_trace(state->services, f->now);
		if (path == SYNDEF_PATH_TRANSLATED || path == SYNDEF_PATH_QUEUED)
			claimed = syndef_claim_service(state, f, SYNDEF_CLAIM_LIKELY);
		if (claimed)
			syndef_service_report(f->target.service, path, f->now);
		break;
	case SYNDEF_TRACE_STRAY:
		syndef_budget_spend(&state->strays.audits, SYNDEF_AUDITS_A_SECOND, 1,
				    f->now * TICK_NSEC);
		if (path == SYNDEF_PATH_TRANSLATED)
			WRITE_ONCE(state->strays.hidden, true);
		return false;
	default:
		return false;
	}
	return claimed;
}

/*
 * A rule has kept a traced SYN, and may have answered it with a cookie in @synack, as SYNPROXY
 * does. Record both, so that the ACK is not taken for the answer to a cookie that we sent.
 */
void syndef_commit_kept_syn(struct syndef_state *state, struct syndef_facts *f,
			    const struct syndef_segment *synack)
{
	struct syndef_handshake_news news = { SYNDEF_ON_SYN, f->pkt.seq, .ifindex = f->ifindex };
	u64 key = syndef_facts_flow_key(f), hash = syndef_fact_hash(f);

	syndef_handshake_move(&state->handshakes, key, hash, &news, f->second);
	if (!synack)
		return;
	news.event = SYNDEF_ON_SYNACK;
	news.number = synack->seq;
	syndef_handshake_move(&state->handshakes, key, hash, &news, f->second);
}
