// SPDX-License-Identifier: GPL-2.0
/* A segment may complete a handshake, answer a challenge, or belong to no connection. */
#include "verdict.h"

/* Check a few of our verdicts against the rules, and give up at the first doubt. */
static bool rules_claim_it(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!syndef_fact_known(f, SYNDEF_TRACE_STRAY) &&
	    (syndef_packet_is_extended(&f->pkt) ||
	     !syndef_budget_left(&f->state->strays.audits, SYNDEF_AUDITS_A_SECOND, SYNDEF_BURST,
				 f->now * TICK_NSEC)))
		return false;
	return syndef_traced(f, v, SYNDEF_TRACE_STRAY) == SYNDEF_PATH_TRANSLATED;
}

/* For a segment with no socket: SYNDEF_C_stray_dropped only where that is certain. */
static __always_inline enum syndef_counter classify_stray(struct syndef_facts *f,
							  struct syndef_verdict *v)
{
	if (syndef_fact_onward(f) != SYNDEF_PATH_LOCAL || syndef_fetch_has_ipvs(f) ||
	    READ_ONCE(f->state->strays.hidden))
		return SYNDEF_C_stray_unsure;
	if (!syndef_fetch_has_rules(f))
		return SYNDEF_C_stray_dropped;
	switch (syndef_fact_tracked(f)) {
	case SYNDEF_TRACKED_NO:
		return rules_claim_it(f, v) ? SYNDEF_C_stray_unsure : SYNDEF_C_stray_dropped;
	case SYNDEF_TRACKED_UNSURE:
		return SYNDEF_C_stray_unsure;
	default:
		return SYNDEF_C_NONE;
	}
}

/* The same at a gateway, which goes by its flow table. Outside a flood it only learns. */
static enum syndef_counter classify_flow(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_service *attack = f->target.attack;
	const struct syndef_flows *flows = &f->state->flows;
	u64 hash = syndef_fact_hash(f), now_ns = f->now * TICK_NSEC;

	switch (syndef_flow_status(flows, hash, f->now)) {
	case SYNDEF_FLOW_ADMITTED:
		v->updates |= SYNDEF_DO_ADMIT_FLOW;
		return SYNDEF_C_NONE;
	case SYNDEF_FLOW_NO_ROOM:
		return SYNDEF_C_stray_unsure;
	case SYNDEF_FLOW_UNKNOWN:
		break;
	}
	if (f->pkt.flags & SYNDEF_RST)
		return SYNDEF_C_stray_dropped;

	v->updates |= SYNDEF_DO_RECORD_SEGMENT;
	f->last_segment = syndef_flows_last_segment(flows, hash, &f->pkt);
	if (unlikely(syndef_segment_follows(*f->last_segment, hash, &f->pkt))) {
		if (!syndef_facts_mitigating(f)) {
			v->updates |= SYNDEF_DO_ADMIT_FLOW;
			return SYNDEF_C_flow_admitted;
		}
		if (syndef_budget_left(&attack->unknown_flows, syndef_facts_flow_rate(f),
				       SYNDEF_BURST, now_ns)) {
			v->updates |= SYNDEF_DO_ADMIT_FLOW | SYNDEF_DO_SPEND_FLOW;
			return SYNDEF_C_flow_admitted;
		}
	}
	/* The SYN of a connection that the server opens does not come by here. */
	if (f->pkt.flags & SYNDEF_SYN && syndef_facts_mitigating(f) &&
	    syndef_budget_left(&attack->outbound, f->settings->unproven_limit, SYNDEF_BURST,
			       now_ns)) {
		v->updates |= SYNDEF_DO_ADMIT_FLOW | SYNDEF_DO_SPEND_OUTBOUND;
		return SYNDEF_C_flow_admitted;
	}
	return SYNDEF_C_stray_dropped;
}

/*
 * If the server has lost a connection, only its RST tells the client. So strays
 * pass while they are few, and in a flood of them, a known client's data does.
 */
static bool deserves_reset(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_service *attack = f->target.attack;

	if (!syndef_packet_is_ack(&f->pkt))
		return false;
	if (!READ_ONCE(attack->many_strays) && f->target.attacked &&
	    syndef_budget_left(&attack->strays, SYNDEF_FEW_STRAYS, SYNDEF_BURST, f->now * TICK_NSEC)) {
		v->updates |= SYNDEF_DO_SPEND_STRAY;
		return true;
	}
	if (!syndef_packet_payload(&f->pkt))
		return false;
	f->client = syndef_facts_client(f);
	if (!f->client || !syndef_client_credits(f->client))
		return false;
	v->updates |= SYNDEF_DO_SPEND_CREDIT;
	return true;
}

/* Outside a flood strays are only counted, in samples. */
static enum syndef_outcome filter_stray(struct syndef_facts *f, struct syndef_verdict *v,
					enum syndef_counter class)
{
	bool stray = class == SYNDEF_C_stray_dropped;

	if (stray && (f->target.attacked || f->sampled))
		v->updates |= SYNDEF_DO_TALLY_STRAY;
	if (!syndef_facts_mitigating(f))
		return SYNDEF_PASS;
	if (stray && deserves_reset(f, v))
		return syndef_pass(v, stray_passed);
	return syndef_because(v, stray ? SYNDEF_DROP : SYNDEF_PASS, class);
}

enum evidence { BLIND, LIKELY, PROVED };

/* It takes a sight of the SYN-ACK to tell a true ACK from a blind one. Without, believe it. */
static enum evidence weigh_ack(struct syndef_facts *f, struct syndef_verdict *v)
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
	if (syndef_facts_reached(f, SYNDEF_STAGE_REPLIED, f->pkt.ack - 1))
		return PROVED;
	if (!f->server && syndef_fact_cookie(f))
		return LIKELY;
	switch (syndef_fact_tracked(f)) {
	case SYNDEF_TRACKED_AWAITED:
		return PROVED;
	case SYNDEF_TRACKED_REPLIED:
		return BLIND;
	case SYNDEF_TRACKED_UNREPLIED:
		return syndef_fact_onward(f) == SYNDEF_PATH_LOCAL ? BLIND : LIKELY;
	default:
		return classify_stray(f, v) == SYNDEF_C_stray_dropped ? BLIND : LIKELY;
	}
}

/* For an ACK of a flow whose SYN passed. */
static noinline void check_handshake(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum evidence evidence = weigh_ack(f, v);

	if (evidence == BLIND)
		return;
	v->updates |= SYNDEF_DO_END | SYNDEF_DO_COMPLETE;
	syndef_set_answered(v, syndef_pending_owed(syndef_facts_pending(f)));
	/* A one-shot credit that led to a connection is over; one that did not shows as spent. */
	if (f->settings->known_passes == 1)
		v->updates |= SYNDEF_DO_FORGET_SPENT;
	else if (evidence == PROVED)
		v->updates |= SYNDEF_DO_REMEMBER;
	else
		v->updates |= SYNDEF_DO_REFUND_CREDIT;
	/* The firewall's consent was for this connection, and for no later one. */
	if (f->socket == SYNDEF_SOCKET_AWAITED && READ_ONCE(f->state->challenges.cookies_checked))
		syndef_clear_stage(v, SYNDEF_STAGE_ARRIVED, f->pkt.seq - 1);
}

static noinline bool answers_probe(struct syndef_facts *f)
{
	const struct syndef_challenges *challenges = &f->state->challenges;
	u64 hash = syndef_fact_hash(f);
	u16 quoted = f->pkt.seq;

	return quoted == syndef_probe_mac(challenges, 0, hash) ||
	       (quoted == syndef_probe_mac(challenges, 1, hash) &&
		!time_after(f->now, READ_ONCE(challenges->turned_at) + SYNDEF_KEY_OVERLAP));
}

static noinline bool check_reset_answer(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_challenges *challenges = &f->state->challenges;
	u32 isn = f->pkt.seq - 1, ours = f->pkt.ack - 1;
	u64 hash = syndef_fact_hash(f);

	if (ours != syndef_challenge_mac(challenges, 0, hash, isn) &&
	    ours != syndef_challenge_mac(challenges, 1, hash, isn))
		return false;
	/* Data may follow the ACK, and is no second proof. */
	if (!syndef_facts_reached(f, SYNDEF_STAGE_REFUSED, isn)) {
		syndef_set_stage(v, SYNDEF_STAGE_REFUSED, isn);
		v->updates |= SYNDEF_DO_VERIFY | SYNDEF_DO_COMPLETE;
		syndef_set_answered(v, 1);
	}
	return true;
}

static bool answers_reset(struct syndef_facts *f, struct syndef_verdict *v)
{
	return unlikely(syndef_facts_awaiting(f, SYNDEF_ACTION_RESET)) &&
	       syndef_packet_is_ack(&f->pkt) && check_reset_answer(f, v);
}

/* What follows a held ACK must wait too: the stack would answer it with a RST. */
static enum syndef_outcome follow_held(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!(f->pkt.flags & SYNDEF_RST))
		return syndef_hold(v, segment_held);
	v->release = true;
	return syndef_drop(v, stray_dropped);
}

static enum syndef_outcome decide_for_server(struct syndef_facts *f, struct syndef_verdict *v,
					     bool filter)
{
	/* The cookie may be another gateway's. A bridge gives out none. */
	if (syndef_packet_is_ack(&f->pkt) && f->bridging != SYNDEF_BRIDGE_CROSSING &&
	    (syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ||
	     (syndef_facts_mitigating(f) && f->settings->mode != SYNDEF_MODE_OBSERVE))) {
		f->cookie = syndef_server_cookie_check(f->server, &f->pkt, f->now);
		if (unlikely(f->cookie))
			return syndef_decide_remote_cookie(f, v);
	}
	if (answers_reset(f, v))
		return syndef_reset(v, reset_answered);
	if (unlikely(syndef_fact_held(f)))
		return follow_held(f, v);
	if (unlikely(v->updates & SYNDEF_DO_COMPLETE)) {
		v->updates |= SYNDEF_DO_ADMIT_FLOW;
		return SYNDEF_PASS;
	}
	return filter ? filter_stray(f, v, classify_flow(f, v)) : SYNDEF_PASS;
}

static enum syndef_outcome decide_for_host(struct syndef_facts *f, struct syndef_verdict *v,
					   bool filter, u32 pending_tag)
{
	bool ack = syndef_packet_is_ack(&f->pkt);

	filter = filter && (syndef_facts_mitigating(f) || f->sampled);
	if (!filter && !(ack && (syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ||
				 syndef_facts_awaiting(f, SYNDEF_ACTION_RESET))))
		return SYNDEF_PASS;
	if (syndef_fact_socket(f) >= SYNDEF_SOCKET_AWAITED) {
		v->release = !syndef_packet_payload(&f->pkt) && syndef_fact_held(f);
		return SYNDEF_PASS;
	}

	/* With no cookies of ours about, one of the stack's own is still no stray. */
	if (ack && unlikely(syndef_fact_cookie(f)))
		return syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ?
		       syndef_decide_local_cookie(f, v) : SYNDEF_PASS;
	if (answers_reset(f, v))
		return syndef_reset(v, reset_answered);
	if (unlikely(syndef_fact_held(f)))
		return follow_held(f, v);
	/* A whole batch passes PREROUTING before the cookie at its head has a socket. */
	if (!filter || this_cpu_ptr(f->state->recent)->accepted_tag == pending_tag)
		return SYNDEF_PASS;
	return filter_stray(f, v, classify_stray(f, v));
}

/* A segment that is @exempt is no stray, but its cookie is still checked. */
enum syndef_outcome syndef_decide_segment(struct syndef_facts *f, struct syndef_verdict *v,
					  bool exempt)
{
	bool filter = !exempt && f->settings->filter_strays;
	struct syndef_pending pending = syndef_facts_pending(f);
	const struct syndef_packet *pkt = &f->pkt;

	syndef_services_lookup(f->state->services, &pkt->flow, &f->target);
	f->server = syndef_server_find(&f->state->servers, &pkt->flow.daddr, pkt->flow.v6);
	if (syndef_packet_is_ack(pkt) && syndef_pending_test(pending) &&
	    f->settings->mode != SYNDEF_MODE_OFF)
		check_handshake(f, v);

	/* The stage lets the resent SYN in even if the known table cannot. */
	if (pkt->flags & SYNDEF_RST && !exempt && syndef_facts_awaiting(f, SYNDEF_ACTION_PROBE) &&
	    answers_probe(f)) {
		syndef_set_stage(v, SYNDEF_STAGE_PROBED, 0);
		v->updates |= SYNDEF_DO_VERIFY;
		return syndef_drop(v, probe_answered);
	}
	return f->server ? decide_for_server(f, v, filter) :
			   decide_for_host(f, v, filter, pending.tag);
}
