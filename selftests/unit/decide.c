// SPDX-License-Identifier: GPL-2.0
/* The decision, from tables: every outcome and every reason, for both families. */
#include <kselftest_harness.h>

#include "front_end.h"

#define ENDS(kind, path)	.trace[SYNDEF_TRACE_##kind] = SYNDEF_PATH_##path
#define OWN_COOKIES		.listener.takes_request = true, .options = SYNDEF_OPT_WSCALE
#define TRACKING		.forwarded = true, .tracked = SYNDEF_TRACKED_NO
#define HELD(why)		.held.kind = SYNDEF_HELD_##why, .held.syn.seq = 1000

static const struct host plain, dropping = { .cookie = true, ENDS(REPLAY, FIREWALLED) };
static const union syndef_offer offer = { .terms = { .mss = 1460 } };

/* A row's history. Each of these gets the packet, at first a SYN, and may change it. */
typedef void (*step_t)(struct syndef_packet *pkt);

#define STEP(name, ...) static void name(struct syndef_packet *pkt) { __VA_ARGS__; }

static void send_with(const struct syndef_packet *pkt, const struct host *host)
{
	sim_run(syndef_decide, pkt, host);
}

STEP(idle, sim.settings.mode = SYNDEF_MODE_AUTO)
STEP(off, sim.settings.mode = SYNDEF_MODE_OFF)
STEP(observing, sim.settings.mode = SYNDEF_MODE_OBSERVE)
STEP(cookies_only, sim.settings.challenge = SYNDEF_ACTION_COOKIE)
STEP(probes, sim.settings.challenge = SYNDEF_ACTION_PROBE)
STEP(resets, sim.settings.challenge = SYNDEF_ACTION_RESET)
STEP(no_unproven, sim.settings.unproven_limit = 0)
STEP(no_filter, sim.settings.filter_strays = 0)
STEP(unchecked, sim.state->challenges.cookies_checked = false)
STEP(gateway, sim_add_server(&pkt->flow))
STEP(eager, sim.settings.shed = SYNDEF_SHED_EAGERLY)
STEP(other_cpu, current_cpu = !current_cpu)
STEP(a_second, sim.now += HZ)
STEP(a_minute, sim.now += 60 * HZ)
STEP(sent, send_with(pkt, sim.host))
STEP(fragment, pkt->fragment = true)
STEP(other_port, pkt->flow.dport++)
STEP(ip_options, pkt->thoff += 8, pkt->len += 8)
STEP(multicast, pkt->flow.saddr.in6.s6_addr[pkt->flow.v6 ? 0 : 12] = pkt->flow.v6 ? 0xff : 224)
STEP(bare, pkt->len -= 20, pkt->thlen -= 20, pkt->window = 0)
STEP(ack, pkt->flags = SYNDEF_ACK, pkt->seq++)
STEP(data, ack(pkt), pkt->len += 100)
STEP(rst, pkt->flags = SYNDEF_RST)
STEP(synack, pkt->flags = SYNDEF_SYN | SYNDEF_ACK)
STEP(syn_again, pkt->flags = SYNDEF_SYN, pkt->seq = 1000)
STEP(cookie, send_with(pkt, &plain), ack(pkt))
STEP(dropped_cookie, cookie(pkt), send_with(pkt, &dropping))
STEP(probed, sent(pkt), sim_answer(pkt, SYNDEF_ACTION_PROBE))
STEP(was_reset, sent(pkt), sim_answer(pkt, SYNDEF_ACTION_RESET))
STEP(remote_cookie, sim_answer_remote(pkt, sim_add_server(&pkt->flow)))
STEP(dropped_head, fragment(pkt), no_unproven(pkt), send_with(pkt, &plain))

static void known(struct syndef_packet *pkt)
{
	syndef_known_prove(&sim.state->known, syndef_client_id(&pkt->flow.saddr, pkt->flow.v6),
			   SYNDEF_PROOF_HANDSHAKE, syndef_seconds(sim.now), 30, 1);
}

/* SYNs like the packet, from other prefixes. */
static void send_many(const struct syndef_packet *pkt, u32 count)
{
	for (u32 n = 1; n <= count; n++) {
		struct syndef_packet syn = *pkt;

		syn.flow.saddr = sim_syn(pkt->flow.v6, n << (pkt->flow.v6 ? 16 : 8)).flow.saddr;
		sim.unguarded = n > 8 && n % 7;
		send_with(&syn, &plain);
	}
	sim.unguarded = false;
}

/* At the default thresholds these are only suspected. At a changed one, challenges start at once. */
STEP(crowd, send_many(pkt, 1100))
STEP(big_crowd, send_many(pkt, 4200))
STEP(flooded, sim.settings.imbalance_threshold = 1001, send_many(pkt, 1100))
STEP(learned, idle(pkt), flooded(pkt), send_many(pkt, 6000), sim_tick())
STEP(confirmed, sim.now += HZ / 10, sim_tick(), sim.now += HZ / 2, sim_tick())

STEP(going_on, crowd(pkt), sim.now += HZ / 10, sim_tick(), crowd(pkt), sim.now += HZ / 2, sim_tick())
STEP(overflowed, send_with(pkt, &(struct host){ .listener.overflows = true }))
STEP(small_conntrack, sim.state->conntrack_room = 500)

static void sprayed(struct syndef_packet *pkt)
{
	struct syndef_packet syn = *pkt;

	for (int port = 1000; port < 1016; port++) {
		syn.flow.dport = htons(port);
		send_many(&syn, 400);
	}
}

/* For two seconds, SYNs from other clients find what the row's host has. */
static void short_of_places(struct syndef_packet *pkt)
{
	idle(pkt);
	for (u32 n = 1; n <= 20; n++) {
		struct syndef_packet syn = sim_syn(pkt->flow.v6, n);

		send_with(&syn, sim.host);
		sim.now += HZ / 10;
		sim_tick();
	}
}

/* For four seconds, clients repeat their SYNs, for which conntrack has made no entry. */
static void tracked_out(struct syndef_packet *pkt)
{
	const struct host full = { .conntrack_use = 64, .tracked = SYNDEF_TRACKED_NO };

	idle(pkt);
	for (u32 n = 0; n < 40; n++) {
		struct syndef_packet syn = sim_syn(pkt->flow.v6, 1 + n % 10);

		send_with(&syn, &full);
		sim.now += HZ / 10;
		sim_tick();
	}
}

static void regular_came(struct syndef_packet *pkt)
{
	struct syndef_packet syn = sim_syn(pkt->flow.v6, 99);

	syndef_known_prove(&sim.state->known, syndef_client_id(&syn.flow.saddr, syn.flow.v6),
			   SYNDEF_PROOF_HANDSHAKE, syndef_seconds(sim.now) - 60, 600, 1);
	send_with(&syn, sim.host);
}

static void opened_many(struct syndef_packet *pkt)
{
	for (int i = 0; i < 16; i++)
		syndef_source_connected(&sim.state->sources, NULL, &pkt->flow, sim.now);
}

#define STUCK(length)	.listener.queued = length
#define FULL		STUCK(4097), .listener.brimming = true, .listener.accept_queue_full = true

STEP(hopped_to, send_many(pkt, 300))

static void served(struct syndef_packet *pkt)
{
	const struct host awaited = { .socket = SYNDEF_SOCKET_AWAITED };

	idle(pkt);
	cookie(pkt);
	send_with(pkt, &awaited);
	syn_again(pkt);
	syndef_known_flush(&sim.state->known);
}

STEP(pressed, *this_cpu_ptr(sim.state->pressure) = (struct syndef_pressure){
	.until = sim.now + 2 * HZ, .shed = { [SYNDEF_CLASS_ODD] = 255, 255 },
})

static void repeated(struct syndef_packet *pkt)
{
	idle(pkt);
	sent(pkt);
	synack(pkt);
	for (int n = 0; n <= SYNDEF_REPEATS; n++)
		sim_run(syndef_decide_reply, pkt, sim.host);
}

STEP(no_replies, sim.settings.reply_limit = 2, sim_tick(), send_many(pkt, 1))

/* A SYN from another port gets the service an entry, and its server answers these queries. */
static void ask_server(struct syndef_packet *pkt, int queries)
{
	struct syndef_packet syn = *pkt;
	struct syndef_target target;

	syn.flow.sport++;
	send_with(&syn, sim.host);
	syndef_services_lookup(sim.state->services, &pkt->flow, &target);
	while (queries--) {
		syndef_offers_queried(&target.service->offers, sim.now);
		syndef_offers_learn(&target.service->offers, offer, &syn.flow.saddr, true);
	}
}

STEP(offered, ask_server(pkt, SYNDEF_FIRST_QUERIES))
STEP(half_offered, ask_server(pkt, SYNDEF_FIRST_QUERIES / 2))
STEP(proxied, offered(pkt), sent(pkt), sim_answer_own(pkt, syndef_offer_promise(offer)))
STEP(own_cookie, sent(pkt), sim_answer_own(pkt, 0))
STEP(other_promise, offered(pkt), sent(pkt), sim_answer_own(pkt, syndef_offer_promise(offer) + 1))
STEP(accepted, synack(pkt), pkt->ack = 1001)
STEP(refused, pkt->flags = SYNDEF_RST | SYNDEF_ACK, pkt->ack = 1001)
STEP(old_ack, pkt->flags = SYNDEF_ACK, pkt->ack = 1 << 30)
STEP(new_port, pkt->flow.sport++)
STEP(replied, sim_run(syndef_decide_reply, pkt, sim.host))
STEP(router, syndef_flows_alloc(sim.state->seen, NULL, 64))

/* More SYNs than can be traced. */
static void refusing_all(struct syndef_packet *pkt)
{
	sim.unguarded = true;
	for (int n = 0; n < 2100; n++, pkt->seq++)
		sent(pkt);
	sim.unguarded = false;
}

static void prefix_used_up(struct syndef_packet *pkt)
{
	sim.settings.reply_limit = 1000;
	sim_tick();
	for (int n = 0; n < 16; n++, pkt->seq++)
		sent(pkt);
}

STEP(rule_off, sim_tune(rule.mode = SYNDEF_MODE_OFF))
STEP(rule_observes, sim_tune(rule.mode = SYNDEF_MODE_OBSERVE))
STEP(rule_always, sim_tune(rule.mode = SYNDEF_MODE_ALWAYS))
STEP(accepted_by_client, pkt->ack = 1001)
STEP(limited, sim_tune(rule.limit = 1))
STEP(arrived, sent(pkt), sim_run(syndef_decide_local_in, pkt, sim.host))
STEP(half_open, arrived(pkt), synack(pkt), replied(pkt), ack(pkt), accepted_by_client(pkt))
STEP(queue_was_full, send_with(pkt, &(struct host){
	.tuned = true, .cookie = true, .listener.accept_queue_full = true,
}))
STEP(shifted, pkt->seq += 5000, pkt->ack += 5000)

static void guessed(struct syndef_packet *pkt)
{
	struct syndef_packet guess = *pkt;

	guess.flags = SYNDEF_ACK;
	sim.unguarded = true;
	for (int n = 0; n < SYNDEF_GUESSES_MOST; n++) {
		guess.ack++;
		sent(&guess);
	}
	sim.unguarded = false;
}

static void used_up(struct syndef_packet *pkt)
{
	limited(pkt);
	syndef_source_connected(&sim.state->sources, &sim.tuning.limit, &pkt->flow, sim.now);
}

static const struct row {
	int line;
	enum syndef_outcome outcome;
	enum syndef_counter reason;
	step_t steps[10];
	struct host host;
	void (*decide)(struct syndef_facts *f, struct syndef_verdict *v);
} rows[] = {
#define ROW(outcome, reason, ...) { __LINE__, SYNDEF_##outcome, SYNDEF_C_##reason, __VA_ARGS__ }
	/* SYNs, in mode=always unless a step says otherwise */
	ROW(PASS, NONE, { off }),
	ROW(PASS, pass_idle, { idle }),
	ROW(PASS, pass_idle, { idle, flooded, other_port }),
	ROW(PASS, pass_policy, {}, { .policy = SYNDEF_ACTION_PASS }),
	ROW(PASS, pass_known, { known }),
	ROW(PASS, pass_proven, { probes, probed, sent, syn_again }),
	ROW(PASS, pass_proven, { probes, probed, sent, syn_again, sent, a_second }),
	ROW(PASS, pass_known, { idle, sent, flooded, known, sent, a_second }),
	ROW(PASS, pass_closed, { served, flooded }, { .closed = true }),
	ROW(PASS, pass_retransmit, { sent, a_second }, { .forwarded = true }),
	ROW(PASS, pass_retransmit, { sent, a_second, other_cpu }, { .forwarded = true }),
	ROW(PASS, pass_retransmit, { sent, a_second }, { .unsent = true }),
	ROW(PASS, pass_retransmit, { sent, a_second }, { .way_back = SYNDEF_RETURN_BY_RULES }),
	ROW(PASS, pass_retransmit, { sent, a_second }, { ENDS(SYN, FIREWALLED) }),
	ROW(PASS, pass_existing, {}, { .socket = SYNDEF_SOCKET_EXISTS }),
	ROW(PASS, pass_fragment, { fragment }),
	ROW(PASS, pass_signed, {}, { .listener.signs = true }),
	ROW(PASS, pass_signed, {}, { .forwarded = true, .options = SYNDEF_OPT_SIGNED }),
	ROW(PASS, pass_learning, {}, { ENDS(SYN, TRANSLATED) }),
	ROW(PASS, pass_unprobed, { sent, a_second, sent, new_port }, { .forwarded = true }),
	ROW(PASS, NONE, {}, { HELD(PROXIED) }),
	ROW(PASS, pass_unprotected, { cookies_only }, { .forwarded = true }),
	ROW(PASS, would_challenge, { observing, flooded }),
	ROW(PASS, would_drop, { observing }, { .policy = SYNDEF_ACTION_DROP }),
	ROW(CHALLENGE, challenge_cookie, {}),
	ROW(CHALLENGE, challenge_cookie, { idle, flooded }),
	ROW(CHALLENGE, challenge_cookie, { known, sent }),
	ROW(CHALLENGE, challenge_cookie, { known, a_minute }),
	ROW(CHALLENGE, challenge_cookie, { gateway }),
	ROW(CHALLENGE, challenge_cookie, { bare, learned, sent, a_second }),
	ROW(CHALLENGE, challenge_cookie, { learned }),
	ROW(CHALLENGE, challenge_cookie, { pressed }),
	ROW(CHALLENGE, challenge_cookie, { learned, pressed, sent, a_second }),
	ROW(CHALLENGE, challenge_cookie, { idle, sent, flooded, confirmed, known, sent, a_second }),
	ROW(CHALLENGE, challenge_cookie, {}, { .listener.choosy = true }),
	ROW(CHALLENGE, challenge_probe, { unchecked }),
	ROW(CHALLENGE, challenge_retransmit, { sent, a_second, sent, no_unproven, new_port },
	    { .forwarded = true }),
	ROW(CHALLENGE, challenge_probe, { ip_options }),
	ROW(CHALLENGE, challenge_probe, { gateway, a_minute }),
	ROW(CHALLENGE, challenge_probe, { resets, known, sent }),
	ROW(CHALLENGE, challenge_probe, {}, { .forwarded = true }),
	ROW(CHALLENGE, challenge_probe, {}, { .bridging = SYNDEF_BRIDGE_CROSSING }),
	ROW(CHALLENGE, challenge_probe, { offered }, { .forwarded = true, .stateless = true }),
	ROW(CHALLENGE, challenge_probe, { half_offered }, { .forwarded = true }),
	ROW(CHALLENGE, challenge_probe, {}, { .listener.no_syncookies = true }),
	ROW(CHALLENGE, challenge_probe, {}, { .listener.needs_syn = true }),
	ROW(CHALLENGE, challenge_probe, {}, { .policy = SYNDEF_ACTION_PROBE }),
	ROW(CHALLENGE, challenge_probe, { no_unproven }, { .socket = SYNDEF_SOCKET_EXISTS }),
	ROW(CHALLENGE, challenge_proxy, { offered }, { .forwarded = true }),
	ROW(CHALLENGE, challenge_proxy, { offered }, { ENDS(SYN, TRANSLATED) }),
	ROW(CHALLENGE, challenge_proxy, { offered }, { .options = SYNDEF_OPT_WSCALE }),
	ROW(CHALLENGE, challenge_reset, { resets }),
	ROW(CHALLENGE, challenge_retransmit, {}, { .closed = true }),
	ROW(CHALLENGE, challenge_retransmit, { sent }, { .closed = true }),
	ROW(CHALLENGE, challenge_retransmit, { idle, flooded }, { .closed = true }),
	ROW(CHALLENGE, challenge_retransmit, { served, flooded, confirmed }, { .closed = true }),
	ROW(CHALLENGE, challenge_retransmit, { gateway, other_port }),
	ROW(CHALLENGE, challenge_retransmit, {}, { .options = SYNDEF_OPT_BROKEN }),
	ROW(CHALLENGE, challenge_retransmit, {}, { .short_of_memory = true }),
	ROW(DROP, drop_policy, { idle }, { .policy = SYNDEF_ACTION_DROP }),
	ROW(DROP, drop_shed, { bare, learned }),
	ROW(DROP, drop_shed, { eager, learned }),
	ROW(DROP, drop_shed, { learned, pressed }),
	ROW(DROP, drop_shed, { bare, pressed }),
	ROW(DROP, drop_listener, {}, { .listener.choosy = true, .unwelcome = true }),
	ROW(DROP, drop_unproven_limit, { no_unproven, fragment }),
	ROW(DROP, drop_unproven_limit, { no_unproven, sent, a_second }, { .closed = true }),
	ROW(DROP, drop_reply_limit, { no_replies }),
	ROW(DROP, drop_prefix_limit, { prefix_used_up }),
	ROW(PASS, pass_idle, { short_of_places }, { FULL }),
	ROW(PASS, pass_idle, { idle, regular_came, opened_many }, { FULL }),
	ROW(DROP, drop_newcomer, { short_of_places, regular_came }, { FULL }),
	ROW(DROP, drop_newcomer, { short_of_places, regular_came, known }, { FULL }),
	ROW(PASS, pass_idle, { short_of_places, regular_came }, { STUCK(100) }),
	ROW(PASS, pass_idle, { short_of_places, regular_came }, { FULL, .forwarded = true }),
	ROW(PASS, would_drop, { short_of_places, regular_came, observing }, { FULL }),
	ROW(PASS, pass_idle, { tracked_out, regular_came }, { .conntrack_use = 62 }),
	ROW(DROP, drop_newcomer, { tracked_out, regular_came }, { .conntrack_use = 63 }),
	ROW(DROP, drop_share, { tracked_out, opened_many }, { .conntrack_use = 60 }),
	ROW(DROP, drop_share, { short_of_places, opened_many }, { STUCK(100) }),
	ROW(PASS, pass_idle, { short_of_places, opened_many }, { STUCK(10) }),
	ROW(DROP, drop_accept_queue, {}, { .listener.accept_queue_full = true }),
	ROW(DROP, drop_firewall, {}, { ENDS(SYN, FIREWALLED) }),
	ROW(DROP, drop_signature, {}, { .options = SYNDEF_OPT_SIGNED }),
	ROW(DROP, drop_checksum, {}, { .bad_checksum = true }),
	ROW(DROP, drop_martian, { multicast }),
	ROW(DROP, drop_martian, {}, { .way_back = SYNDEF_RETURN_MARTIAN }),
	ROW(DROP, drop_send_failed, {}, { .way_back = SYNDEF_RETURN_NONE }),
	ROW(DROP, drop_send_failed, {}, { .unsent = true }),

	/* At default settings, only where something is running out */
	ROW(PASS, pass_room, { idle, crowd }),
	ROW(PASS, pass_room, { idle, big_crowd, confirmed }),
	ROW(PASS, pass_room, { idle, crowd, pressed }),
	ROW(PASS, pass_room, { idle, crowd, overflowed }),
	ROW(PASS, pass_room, { idle, crowd }, { .forwarded = true }),
	ROW(PASS, pass_room, { idle, crowd, confirmed }, { ENDS(SYN, FIREWALLED) }),
	ROW(PASS, pass_room, { served, going_on }, { .forwarded = true }),
	ROW(CHALLENGE, challenge_probe, { idle, going_on }, { .forwarded = true }),
	ROW(PASS, pass_room, { idle, sprayed, confirmed }),
	ROW(PASS, pass_room, { idle, sprayed, confirmed }, { .forwarded = true }),
	ROW(CHALLENGE, challenge_cookie, { idle, crowd }, { .listener.overflows = true }),
	ROW(CHALLENGE, challenge_cookie, { idle, crowd, confirmed, overflowed }),
	ROW(CHALLENGE, challenge_cookie, { idle, crowd, small_conntrack }),
	ROW(CHALLENGE, challenge_cookie, { idle, crowd, confirmed, pressed }),
	ROW(CHALLENGE, challenge_cookie, { idle, sprayed, hopped_to }),
	ROW(CHALLENGE, challenge_probe, { idle, crowd, confirmed }, { .forwarded = true }),
	ROW(CHALLENGE, challenge_retransmit, { idle, crowd, confirmed }, { .closed = true }),
	ROW(CHALLENGE, challenge_probe, { idle, big_crowd, a_minute }, { .forwarded = true }),
	ROW(PASS, pass_firewalled, { refusing_all }, { ENDS(SYN, FIREWALLED) }),

	/* Under a rule's own settings or limit */
	ROW(PASS, pass_policy, { rule_off }, { .tuned = true }),
	ROW(PASS, NONE, { rule_off, ack }, { .tuned = true }),
	ROW(PASS, would_challenge, { flooded, rule_observes }, { .tuned = true }),
	ROW(PASS, would_drop_other, { flooded, rule_observes, rst }, { .tuned = true }),
	ROW(PASS, malformed, { rule_observes }, { .tuned = true, .kind = SYNDEF_KIND_MALFORMED }),
	ROW(HOLD, cookie_refused, { cookie, rule_off },
	    { .tuned = true, .cookie = true, ENDS(REPLAY, FIREWALLED) }),
	ROW(CHALLENGE, challenge_cookie, { observing, rule_always }, { .tuned = true }),
	ROW(PASS, NONE, { off, rule_always }, { .tuned = true }),
	ROW(DROP, drop_source_limit, { used_up }, { .tuned = true }),
	ROW(CHALLENGE, challenge_cookie, { used_up, a_second }, { .tuned = true }),
	ROW(PASS, would_drop, { used_up, observing }, { .tuned = true }),
	ROW(HOLD, limit_dropped, { cookie, used_up }, { .tuned = true, .cookie = true }),
	ROW(HOLD, limit_dropped, { remote_cookie, used_up }, { .tuned = true, .forwarded = true }),
	ROW(HOLD, limit_dropped, { proxied, used_up }, { .tuned = true, TRACKING }),
	ROW(DROP, limit_dropped, { idle, limited, half_open, used_up },
	    { .tuned = true, .socket = SYNDEF_SOCKET_AWAITED }),
	ROW(HOLD, limit_dropped, { idle, limited, half_open, shifted, used_up },
	    { .tuned = true, .cookie = true, .maker = SYNDEF_MAKER_COOKIE }),
	ROW(DROP, drop_source_limit, { limited, remote_cookie, sent, syn_again },
	    { .tuned = true, .forwarded = true }),
	/* An ACK that proves nothing is not charged, and does not hide the true one. */
	ROW(PASS, pass_idle, { idle, limited, cookie, sent, syn_again },
	    { .tuned = true, .forwarded = true }),
	ROW(DROP, limit_dropped,
	    { idle, limited, sent, synack, replied, used_up, ack, sent, accepted_by_client },
	    { .tuned = true, .forwarded = true }),
	ROW(ADMIT, cookie_accepted, { idle, limited, half_open, queue_was_full },
	    { .tuned = true, .cookie = true, .maker = SYNDEF_MAKER_COOKIE }),
	/* With Fast Open, the SYN-ACK is what opens the connection. */
	ROW(DROP, drop_source_limit, { idle, limited, half_open, syn_again },
	    { .tuned = true, .maker = SYNDEF_MAKER_FAST_OPEN }),

	/* A ban holds for the handshakes that began before it. */
	ROW(DROP, policy_dropped, { cookie }, { .cookie = true, .banned = true }),
	ROW(DROP, policy_dropped, { own_cookie }, { OWN_COOKIES, .banned = true }),
	ROW(DROP, policy_dropped, { proxied }, { TRACKING, .banned = true }),
	ROW(DROP, policy_dropped, { remote_cookie }, { .forwarded = true, .banned = true }),
	ROW(DROP, policy_dropped, { idle, half_open },
	    { .socket = SYNDEF_SOCKET_AWAITED, .banned = true }),
	ROW(PASS, NONE, { ack }, { .socket = SYNDEF_SOCKET_EXISTS, .banned = true }),
	ROW(ADMIT, cookie_accepted, { cookie, observing }, { .cookie = true, .banned = true }),

	/* Answers to challenges */
	ROW(ADMIT, cookie_accepted, { cookie }, { .cookie = true }),
	ROW(ADMIT, cookie_accepted, { cookie, off }, { .cookie = true }),
	ROW(PASS, NONE, { cookie, sent }, { .cookie = true }),
	ROW(RESET, cookie_refused, { cookie }, { .cookie = true, ENDS(REPLAY, REJECTED) }),
	ROW(RESET, cookie_refused, { cookie }, { .cookie = true, HELD(COOKIE), .closed = true }),
	ROW(HOLD, cookie_refused, { cookie }, { .cookie = true, ENDS(REPLAY, FIREWALLED) }),
	ROW(HOLD, cookie_refused, { cookie }, { .cookie = true, ENDS(SYNACK, FIREWALLED) }),
	ROW(HOLD, cookie_refused, { dropped_cookie }, { .cookie = true, HELD(COOKIE) }),
	ROW(ADMIT, cookie_accepted, { dropped_cookie, a_second }, { .cookie = true, HELD(COOKIE) }),
	ROW(HOLD, cookie_dropped, { cookie }, { .cookie = true, .listener.accept_queue_full = true }),
	ROW(HOLD, segment_held, { data }, { HELD(COOKIE) }),
	ROW(DROP, stray_dropped, { rst }, { HELD(COOKIE) }),
	ROW(HOLD, cookie_refused, { cookie, observing },
	    { .cookie = true, .policy = SYNDEF_ACTION_PASS, ENDS(REPLAY, FIREWALLED) }),
	ROW(RESET, cookie_diverted, { cookie }, { .cookie = true, ENDS(REPLAY, QUEUED) }),
	ROW(RESET, cookie_diverted, { cookie }, { .cookie = true, .socket = SYNDEF_SOCKET_OTHER_ISN }),
	ROW(DROP, cookie_dropped, { cookie }, { .cookie = true, .short_of_memory = true }),
	ROW(DROP, cookie_dropped, { cookie }, { .cookie = true, .bad_checksum = true }),
	ROW(PASS, cookie_accepted, { remote_cookie }, { .forwarded = true }),
	ROW(HOLD, cookie_refused, { remote_cookie }, { ENDS(REPLAY, FIREWALLED) }),
	ROW(HOLD, cookie_refused, { remote_cookie }, { .forwarded = true, ENDS(FORWARD, FIREWALLED) }),
	ROW(RESET, cookie_diverted, { remote_cookie },
	    { .forwarded = true, ENDS(FORWARD, FIREWALLED), ENDS(OTHERS, FIREWALLED) }),
	ROW(DROP, cookie_dropped, { cookie, syn_again, data }, { .cookie = true, .gap = true }),
	ROW(DROP, cookie_dropped, { cookie, data, off }, { .later = true }),
	ROW(PASS, NONE, { cookie, data, off, known }, { .later = true }),
	ROW(DROP, stray_dropped, { cookie, data, known },
	    { .later = true, .options = SYNDEF_OPT_TIMESTAMP }),
	ROW(ADMIT, cookie_accepted, { own_cookie }, { OWN_COOKIES }),
	ROW(HOLD, cookie_refused, { own_cookie }, { OWN_COOKIES, ENDS(REPLAY, FIREWALLED) }),
	ROW(CONNECT, proxy_started, { own_cookie }, { OWN_COOKIES, ENDS(REPLAY, TRANSLATED) }),
	ROW(CONNECT, proxy_started, { proxied }, { TRACKING }),
	ROW(RESET, cookie_distrusted, { proxied, guessed }, { TRACKING }),
	ROW(RESET, cookie_distrusted, { own_cookie, guessed, other_cpu }, { OWN_COOKIES }),
	ROW(CHALLENGE, challenge_probe, { own_cookie, guessed, syn_again },
	    { OWN_COOKIES, .listener.behind_nat = true }),
	ROW(CHALLENGE, challenge_probe, { proxied, guessed, other_cpu, syn_again }, { TRACKING }),
	ROW(PASS, NONE, { proxied }, { .forwarded = true, .tracked = SYNDEF_TRACKED_SPLICED }),
	ROW(PASS, stray_unsure, { other_promise }, { .forwarded = true }),
	ROW(PASS, stray_unsure, { proxied, a_minute, a_minute, a_minute }, { .forwarded = true }),
	ROW(HOLD, segment_held, { data }, { HELD(PROXIED) }),
	ROW(DROP, probe_answered, { probes, probed }),
	ROW(DROP, probe_answered, { probes, probed, off }),
	ROW(DROP, stray_dropped, { probes, probed, a_minute }),
	ROW(RESET, reset_answered, { resets, was_reset }),

	/* The same at the end of LOCAL_IN */
	ROW(PASS, NONE, { cookie, sent }, { .cookie = true }, syndef_decide_local_in),
	ROW(DROP, cookie_dropped, { cookie }, { .cookie = true }, syndef_decide_local_in),
	ROW(ATTACH, NONE, { own_cookie, sent }, { OWN_COOKIES }, syndef_decide_local_in),
	ROW(PASS, NONE, { own_cookie }, { OWN_COOKIES }, syndef_decide_local_in),
	ROW(DROP, cookie_dropped, { cookie }, { .kind = SYNDEF_KIND_SHORT }, syndef_decide_local_in),

	/* On the way out */
	ROW(SPLICE, proxy_connected, { accepted }, { HELD(PROXIED) }, syndef_decide_reply),
	ROW(DROP, proxy_refused, { refused }, { HELD(PROXIED) }, syndef_decide_reply),
	ROW(DROP, proxy_failed, { accepted }, { HELD(PROXIED), .untracked = true },
	    syndef_decide_reply),
	ROW(DROP, proxy_failed, { accepted }, { HELD(PROXIED), .options = SYNDEF_OPT_SACK },
	    syndef_decide_reply),
	ROW(RECONNECT, NONE, { accepted }, { HELD(PROXIED), .held.synack.has = SYNDEF_OPT_SACK },
	    syndef_decide_reply),
	ROW(ABORT_OLD, NONE, { old_ack }, { HELD(PROXIED) }, syndef_decide_reply),
	ROW(DROP, NONE, { accepted }, { HELD(QUERY), .options = SYNDEF_OPT_SACK }, syndef_decide_reply),
	ROW(RECONNECT, NONE, { accepted }, { HELD(QUERY) }, syndef_decide_reply),
	ROW(DROP, synack_dropped, { repeated }, {}, syndef_decide_reply),
	ROW(PASS, NONE, { repeated, known }, {}, syndef_decide_reply),
	ROW(PASS, NONE, { repeated, syn_again, sent, synack }, {}, syndef_decide_reply),
	ROW(PASS, would_drop_other, { repeated, observing }, {}, syndef_decide_reply),

	/* Other packets */
	ROW(PASS, stray_passed, { idle, flooded, data }),
	ROW(PASS, stray_passed, { known, data }),
	ROW(DROP, stray_dropped, { data }),
	ROW(DROP, stray_dropped, { ack }),
	ROW(DROP, stray_dropped, { ack }, { .rules = true }),
	ROW(DROP, stray_dropped, { gateway, ack }),
	ROW(PASS, NONE, { ack, idle }, { .sampled = true }),
	ROW(PASS, NONE, { ack, no_filter }),
	ROW(PASS, NONE, { ack }, { .socket = SYNDEF_SOCKET_EXISTS }),
	ROW(PASS, NONE, { ack }, { .policy = SYNDEF_ACTION_PASS }),
	ROW(PASS, NONE, { ack }, { .rules = true, .tracked = SYNDEF_TRACKED_REPLIED }),
	ROW(PASS, stray_unsure, { ack }, { .forwarded = true }),
	ROW(DROP, stray_dropped, { router, synack, replied, new_port, ack }, { .forwarded = true }),
	ROW(PASS, NONE, { router, synack, replied, ack }, { .forwarded = true }),
	ROW(PASS, stray_unsure, { ack }, { .ipvs = true }),
	ROW(PASS, stray_unsure, { ack }, { .rules = true, ENDS(STRAY, TRANSLATED) }),
	ROW(PASS, flow_admitted, { gateway, ack, sent }),
	ROW(PASS, flow_admitted, { gateway, synack }),
	ROW(PASS, would_drop_other, { observing, flooded, rst }),
	ROW(DROP, policy_dropped, {}, { .kind = SYNDEF_KIND_OTHER, .policy = SYNDEF_ACTION_DROP }),
	ROW(DROP, fragment_dropped, { fragment }, { .kind = SYNDEF_KIND_HIDDEN }),
	ROW(PASS, malformed, { idle, fragment }, { .kind = SYNDEF_KIND_HIDDEN }),
	ROW(DROP, fragment_dropped, { idle, fragment }, { .kind = SYNDEF_KIND_HIDDEN, .refusing = true }),
	ROW(DROP, fragment_dropped, { idle, limited, fragment }, { .kind = SYNDEF_KIND_HIDDEN }),
	ROW(PASS, malformed, { observing, fragment }, { .kind = SYNDEF_KIND_HIDDEN, .refusing = true }),
	ROW(DROP, malformed, { idle }, { .kind = SYNDEF_KIND_MALFORMED, .refusing = true }),
	ROW(DROP, fragment_dropped, { dropped_head }, { .kind = SYNDEF_KIND_TAIL }),
	ROW(PASS, NONE, { fragment }, { .kind = SYNDEF_KIND_TAIL }),
	ROW(DROP, malformed, {}, { .kind = SYNDEF_KIND_MALFORMED }),
	ROW(PASS, malformed, { idle }, { .kind = SYNDEF_KIND_MALFORMED }),
};

static struct syndef_verdict play_row(const struct row *row, bool v6)
{
	struct syndef_packet pkt = sim_syn(v6, 0);

	sim_start(SYNDEF_MODE_ALWAYS);
	for (int i = 0; row->steps[i]; i++) {
		sim.host = &row->host;
		row->steps[i](&pkt);
	}
	return sim_run(row->decide ?: syndef_decide, &pkt, &row->host);
}

TEST(each_row_gets_its_verdict)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const struct row *row = &rows[i / 2];
		struct syndef_verdict v = play_row(row, i % 2);

		EXPECT_TRUE(v.outcome == row->outcome && v.reason == row->reason)
			TH_LOG("line %d, IPv%d: outcome %d, %s", row->line, i % 2 ? 6 : 4, v.outcome,
			       syndef_counter_names[v.reason] ?: "no reason");
	}
}

TEST(each_reason_has_a_row)
{
	static const enum syndef_counter reasons[] = {
		SYNDEF_SYN_PASSED(SYNDEF_COUNTER_ID) SYNDEF_SYN_CHALLENGED(SYNDEF_COUNTER_ID)
		SYNDEF_SYN_DROPPED(SYNDEF_COUNTER_ID) SYNDEF_SEGMENTS(SYNDEF_COUNTER_ID)
	};
	bool seen[SYNDEF_COUNTER_MAX] = {};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		seen[rows[i].reason] = true;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		EXPECT_STREQ(syndef_counter_names[reasons[i]],
			     seen[reasons[i]] ? syndef_counter_names[reasons[i]] : "no row");
}

TEST(full_table_widens_the_scope_and_evicts_nothing)
{
	struct syndef_packet pkt = sim_syn(false, 0);
	struct syndef_target target;

	sim_start(SYNDEF_MODE_AUTO);
	sim.settings.imbalance_threshold = 4;
	for (int port = 1; port < SYNDEF_SERVICES + 10; port++) {
		pkt.flow.dport = htons(port);
		send_many(&pkt, 5);
	}
	EXPECT_EQ(SYNDEF_CAUSE_IMBALANCE, sim.state->services->pool[0].cause);
	pkt.flow.dport = htons(1);
	syndef_services_lookup(sim.state->services, &pkt.flow, &target);
	EXPECT_TRUE(target.attacked && target.attack == target.service);
}

TEST(cheap_verdicts_fetch_no_costly_fact)
{
	const struct row idle_syn = { .steps = { idle, sent } }, shed = { .steps = { bare, learned } };

	/* Each CPU looks for a place for the first SYN of a jiffy, and for no other. */
	play_row(&idle_syn, false);
	EXPECT_EQ(0, sim.fetched);
	play_row(&shed, false);
	EXPECT_EQ(BIT(SYNDEF_FACT_OPTIONS), sim.fetched);
}

TEST_HARNESS_MAIN
