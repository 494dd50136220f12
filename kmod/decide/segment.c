// SPDX-License-Identifier: GPL-2.0
/* A segment may complete a handshake, answer a challenge, or belong to no connection. */
#include "steps.h"

/*
 * For a packet that would complete a handshake, and proves its source. The policy is asked here
 * as well as for SYNs, or a source could begin any number of handshakes before it is stopped.
 * Return the reason to refuse it, if there is one.
 */
enum syndef_counter syndef_refuse_source(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (f->settings->mode == SYNDEF_MODE_OFF || f->settings->mode == SYNDEF_MODE_OBSERVE)
		return SYNDEF_C_NONE;
	if (syndef_fact_banned(f))
		return SYNDEF_C_policy_dropped;
	if (!syndef_facts_over_limits(f))
		return SYNDEF_C_NONE;
	v->source = SYNDEF_SOURCE_REFUSED;
	return SYNDEF_C_limit_dropped;
}

/*
 * Charge the source of such a packet that is let in. In observe mode one that is over its limit
 * gets in too, and is not charged, as it would not have been in a defence.
 */
void syndef_charge_source(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!syndef_facts_over_limits(f))
		v->source = SYNDEF_SOURCE_PAYS;
}

/* Return the reason to refuse the source, or else charge it. */
enum syndef_counter syndef_admit_source(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_counter refusal = syndef_refuse_source(f, v);

	if (!refusal)
		syndef_charge_source(f, v);
	return refusal;
}

/* The debt of the handshake that @ack would complete. Call this only if the policy has limits. */
enum syndef_debt syndef_find_debt(struct syndef_facts *f, u32 ack)
{
	return syndef_debt_find(f->state->seen, syndef_facts_handshake_hash(f, ack), f->second);
}

enum evidence { BLIND, LIKELY, PROVED };

/*
 * How well an ACK proves its source. Only the SYN-ACK's sequence number tells a true ACK from a
 * blind one. Where we cannot know that number, the ACK is taken as LIKELY.
 */
static enum evidence weigh_ack(struct syndef_facts *f)
{
	switch (syndef_fact_socket(f)) {
	case SYNDEF_SOCKET_AWAITED:
		return PROVED;
	case SYNDEF_SOCKET_EXISTS:
		return LIKELY;
	case SYNDEF_SOCKET_OTHER_ISN:
		return BLIND;
	case SYNDEF_SOCKET_NONE:
		break;
	}
	if (f->handshake.state == SYNDEF_HS_REPLIED && f->handshake.number == f->pkt.ack - 1)
		return PROVED;
	if (!f->server && syndef_fact_cookie(f))
		return LIKELY;
	switch (syndef_fact_tracked(f)) {
	case SYNDEF_TRACKED_AWAITED:
		return PROVED;
	case SYNDEF_TRACKED_SPLICED:
		return LIKELY;
	case SYNDEF_TRACKED_INACTIVE:
	case SYNDEF_TRACKED_REPLIED:
		return BLIND;
	case SYNDEF_TRACKED_UNREPLIED:
		return syndef_fact_onward(f) == SYNDEF_PATH_LOCAL ? BLIND : LIKELY;
	default:
		/* A connection to this host that we cannot look up is in a zone, or is IPVS's. */
		return syndef_fact_onward(f) == SYNDEF_PATH_LOCAL && f->tracked != SYNDEF_TRACKED_UNSURE &&
		       !syndef_fetch_has_ipvs(f) && !READ_ONCE(f->state->strays.hidden) ? BLIND : LIKELY;
	}
}

/* A handshake that ends without our having seen its SYN-ACK shows that replies go another way. */
static void learn_way_of_replies(struct syndef_facts *f, struct syndef_verdict *v,
				 enum evidence evidence)
{
	if (evidence == PROVED && syndef_facts_one_way(f))
		v->note = SYNDEF_NOTE_NOT_ONE_WAY;
	if (evidence == PROVED || f->handshake.reply_link ||
	    syndef_fact_onward(f) != SYNDEF_PATH_FORWARDED)
		return;
	v->real_flow = true;
	if (!syndef_facts_mitigating(f) || syndef_fact_client(f))
		v->note = SYNDEF_NOTE_ONE_WAY;
}

/*
 * Complete the handshake of a flow whose SYN passed, if this ACK is believable. Return the reason
 * to refuse the ACK, if there is one. Limits are enforced by debts and not here, because the record
 * can be evicted.
 */
static enum syndef_counter complete_handshake(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum evidence evidence = weigh_ack(f);
	enum syndef_counter refusal;

	if (evidence == BLIND)
		return SYNDEF_C_NONE;
	if (evidence == PROVED || (!f->socket && !f->server && syndef_fact_cookie(f))) {
		/*
		 * Under a limit, syndef_decide_segment() has already charged any debt. A proved ACK
		 * that has none belongs to an open connection whose flow has had a further SYN, so
		 * it is free.
		 */
		refusal = syndef_facts_limit(f) && (evidence == PROVED || syndef_find_debt(f, f->pkt.ack)) ?
			  SYNDEF_C_NONE : syndef_admit_source(f, v);
		if (refusal)
			return refusal;
	}
	v->event = SYNDEF_ON_END;
	v->completes = true;
	v->answered = f->handshake.unanswered;
	/* With known_passes=1, a proof is good for one connection, and this was it. */
	if (f->settings->known_passes == 1)
		v->client = SYNDEF_CLIENT_DONE;
	else
		v->client = evidence == PROVED ? SYNDEF_CLIENT_PROVED : SYNDEF_CLIENT_REFUNDED;
	if (!f->socket)
		learn_way_of_replies(f, v, evidence);
	return SYNDEF_C_NONE;
}

/*
 * Recognise a load balancer's health check, which follows its SYN with a RST and leaves nothing
 * behind at the server. Make its source known, or refund its credit. It would never earn one by a
 * handshake, and would take a probe for a failure.
 */
static void check_health_check(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (f->handshake.isn != f->pkt.seq - 1 || f->settings->known_passes == 1 ||
	    syndef_fact_onward(f) != SYNDEF_PATH_FORWARDED)
		return;
	if (!syndef_facts_mitigating(f))
		v->client = SYNDEF_CLIENT_CHECKS;
	else if (syndef_afford(f, v, &f->target.attack->unproven, f->settings->unproven_limit,
			       SYNDEF_BURST))
		v->client = SYNDEF_CLIENT_REFUNDED;
	else
		return;
	v->event = SYNDEF_ON_END;
}

static bool answers_probe(struct syndef_facts *f)
{
	const struct syndef_challenges *challenges = &f->state->challenges;
	u64 hash = syndef_fact_hash(f);
	u16 quoted = f->pkt.seq;

	return quoted == syndef_probe_mac(challenges, 0, hash) ||
	       (quoted == syndef_probe_mac(challenges, 1, hash) &&
		!time_after(f->now, READ_ONCE(challenges->turned_at) + SYNDEF_KEY_OVERLAP));
}

static bool answers_reset(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_challenges *challenges = &f->state->challenges;
	u32 isn = f->pkt.seq - 1, ours = f->pkt.ack - 1;

	if (!syndef_facts_awaiting(f, SYNDEF_ACTION_RESET) || !syndef_packet_is_ack(&f->pkt) ||
	    (ours != syndef_challenge_mac(challenges, 0, syndef_fact_hash(f), isn) &&
	     ours != syndef_challenge_mac(challenges, 1, f->hash, isn)))
		return false;
	/* Data may follow the ACK, and is no second proof. */
	if (f->handshake.state != SYNDEF_HS_REFUSED || f->handshake.isn != isn) {
		v->event = SYNDEF_ON_REFUSE;
		v->verified = true;
		v->completes = true;
		v->answered = 1;
	}
	return true;
}

/*
 * A FIN that comes at once is part of a request. One that comes later is a client
 * giving up, and its request must not reach the server after all.
 */
static bool client_has_left(const struct syndef_facts *f)
{
	const struct syndef_held *held = f->held;

	return held->kind != SYNDEF_HELD_QUERY && f->pkt.seq - held->syn.seq <= SZ_1M &&
	       (f->pkt.flags & SYNDEF_RST ||
		(f->pkt.flags & SYNDEF_FIN && held->late && !held->closed));
}

static enum syndef_outcome decide_for_server(struct syndef_facts *f, struct syndef_verdict *v,
					     bool filter)
{
	/* The cookie may be another gateway's. A bridge gives out none. */
	if (syndef_packet_is_ack(&f->pkt) && f->bridging != SYNDEF_BRIDGE_CROSSING &&
	    (syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ||
	     (syndef_facts_mitigating(f) && f->settings->mode != SYNDEF_MODE_OBSERVE)) &&
	    syndef_fact_cookie(f))
		return syndef_decide_remote_cookie(f, v);
	if (answers_reset(f, v))
		return syndef_reset(v, reset_answered);
	if (f->held)
		return syndef_hold(v, segment_held);
	/* The proxy answered its SYN, before the server's keys came. */
	if (syndef_packet_is_ack(&f->pkt) && syndef_returns_own_cookie(f, v) &&
	    f->own == SYNDEF_OWN_PROXY)
		return syndef_decide_own_cookie(f, v);
	if (v->completes) {
		v->real_flow = true;
		return SYNDEF_PASS;
	}
	return filter ? syndef_filter_stray(f, v, syndef_classify_flow(f, v)) : SYNDEF_PASS;
}

static bool awaits_acks(const struct syndef_facts *f)
{
	return syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ||
	       syndef_facts_awaiting(f, SYNDEF_ACTION_PROXY) ||
	       syndef_facts_awaiting(f, SYNDEF_ACTION_RESET);
}

static enum syndef_outcome decide_for_host(struct syndef_facts *f, struct syndef_verdict *v,
					   bool filter)
{
	const struct syndef_service *service = f->target.service;
	bool routed = service && READ_ONCE(service->path) == SYNDEF_PATH_FORWARDED &&
		      syndef_fact_onward(f) == SYNDEF_PATH_FORWARDED;
	bool ack = syndef_packet_is_ack(&f->pkt);
	enum syndef_outcome outcome;

	filter = filter && (syndef_facts_mitigating(f) || f->sampled);
	if (!filter && !(ack && awaits_acks(f)))
		return SYNDEF_PASS;
	/* Hold a proxied flow's segments. Pass a RST, which ends an old connection in our SYN's way. */
	if (f->held && f->held->kind == SYNDEF_HELD_PROXIED)
		return f->pkt.flags & SYNDEF_RST ? SYNDEF_PASS : syndef_hold(v, segment_held);
	if (!routed && syndef_fact_socket(f) >= SYNDEF_SOCKET_AWAITED) {
		if (f->held && f->held->kind == SYNDEF_HELD_COOKIE)
			v->release = SYNDEF_RELEASE_DATA;
		return SYNDEF_PASS;
	}

	/* If we have sent no cookies, this one was sent by the stack. It is no stray, so pass it. */
	if (ack && !routed && syndef_fact_cookie(f))
		return syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ?
		       syndef_decide_local_cookie(f, v) : SYNDEF_PASS;
	if (ack && syndef_returns_own_cookie(f, v))
		return syndef_decide_own_cookie(f, v);
	if (answers_reset(f, v))
		return syndef_reset(v, reset_answered);
	/* The stack would answer what follows a held ACK with a RST. */
	if (f->held && f->held->kind == SYNDEF_HELD_COOKIE)
		return syndef_hold(v, segment_held);
	/*
	 * Pass what follows an admitted ACK. In a batch, it gets here before that ACK has made a
	 * socket.
	 */
	if (v->event == SYNDEF_ON_END || f->handshake.state == SYNDEF_HS_ADMITTED)
		return SYNDEF_PASS;
	outcome = filter ? syndef_filter_stray(f, v, syndef_classify_stray(f, v)) : SYNDEF_PASS;
	if (outcome == SYNDEF_PASS && ack &&
	    (syndef_packet_payload(&f->pkt) || f->pkt.flags & SYNDEF_FIN) && syndef_overtakes_cookie(f))
		return syndef_drop(v, cookie_dropped);
	return outcome;
}

/* A retired server counts only for the ACKs that return its cookies. */
static struct syndef_server *find_server(const struct syndef_facts *f)
{
	struct syndef_server *server = syndef_server_find_any(&f->state->servers, &f->pkt.flow);

	if (!server || !READ_ONCE(server->retired))
		return server;
	return syndef_packet_is_ack(&f->pkt) && syndef_server_cookie_check(server, &f->pkt, f->now) ?
	       server : NULL;
}

/* A segment that is @exempt is no stray, but its cookie is still checked. */
enum syndef_outcome syndef_decide_segment(struct syndef_facts *f, struct syndef_verdict *v,
					  bool exempt)
{
	const struct syndef_handshake *hs = syndef_fact_handshake(f);
	const struct syndef_held *held = syndef_fact_held(f);
	bool filter = !exempt && f->settings->filter_strays;
	enum syndef_counter refusal = SYNDEF_C_NONE;
	const struct syndef_packet *pkt = &f->pkt;

	syndef_facts_find_target(f);
	f->server = find_server(f);
	/* Linux takes the right acknowledgement for the end of a handshake even with a SYN flag. */
	if (syndef_facts_limit(f) && (pkt->flags & (SYNDEF_ACK | SYNDEF_RST)) == SYNDEF_ACK &&
	    syndef_find_debt(f, pkt->ack) == SYNDEF_DEBT_OWED)
		refusal = syndef_admit_source(f, v);
	if (!refusal && syndef_handshake_is_open(hs) && !held && f->settings->mode != SYNDEF_MODE_OFF) {
		if (syndef_packet_is_ack(pkt))
			refusal = complete_handshake(f, v);
		if (pkt->flags & SYNDEF_RST)
			check_health_check(f, v);
	}
	/*
	 * Hold a cookie ACK that is over a limit, and do not drop it. Nothing repeats the SYN-ACK,
	 * so a client that waits for the server to speak would never send its ACK again.
	 */
	if (refusal == SYNDEF_C_limit_dropped && syndef_returns_local_cookie(f))
		return syndef_hold(v, limit_dropped);
	if (refusal)
		return syndef_because(v, SYNDEF_DROP, refusal);

	/*
	 * A RST that answers a probe moves the record, which lets the next SYN in even if the known
	 * clients have no room for its source. Drop that RST even if the mode has just been set to
	 * off, as conntrack might take it for a real one.
	 */
	if (pkt->flags & SYNDEF_RST && (!exempt || f->settings->mode == SYNDEF_MODE_OFF) &&
	    syndef_facts_awaiting(f, SYNDEF_ACTION_PROBE) && answers_probe(f)) {
		v->event = SYNDEF_ON_PROOF;
		v->verified = true;
		return syndef_drop(v, probe_answered);
	}
	if (held && client_has_left(f)) {
		v->release = pkt->flags & SYNDEF_RST ? SYNDEF_RELEASE : SYNDEF_RELEASE_RESET_CLIENT;
		return syndef_drop(v, stray_dropped);
	}
	return f->server ? decide_for_server(f, v, filter) : decide_for_host(f, v, filter);
}
