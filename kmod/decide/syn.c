// SPDX-License-Identifier: GPL-2.0
/*
 * Where challenges are needed, a SYN reaches the stack with proof of its source,
 * or else out of the unproven budget. A challenge that cannot be made, or that
 * goes unanswered, ends in the retransmit test, so nobody is locked out for good.
 */
#include "steps.h"

/* The counter for each challenge has the same name. */
#define CHALLENGE_COUNTER(id, name)	[SYNDEF_ACTION_##id] = SYNDEF_C_challenge_##name,

const u8 syndef_challenge_counters[] = { SYNDEF_CHALLENGES(CHALLENGE_COUNTER) };

/*
 * Whether a SYN of this flow has passed in this second. No client repeats a SYN that fast, so a
 * flood that replays one packet must not get more through.
 */
static bool has_just_passed(struct syndef_facts *f)
{
	return syndef_fact_handshake(f)->state && f->handshake.shown_at == (u8)f->second;
}

/* Half of the burst is kept for retransmissions, so that first tries cannot starve them. */
static bool afford_unproven(struct syndef_facts *f, struct syndef_verdict *v)
{
	u64 burst = syndef_fact_retransmitted(f) ? SYNDEF_BURST : SYNDEF_BURST / 2;

	return !has_just_passed(f) &&
	       syndef_afford(f, v, &f->target.attack->unproven, f->settings->unproven_limit, burst);
}

static enum syndef_outcome pass_unproven(struct syndef_facts *f, struct syndef_verdict *v,
					 enum syndef_counter reason)
{
	if (afford_unproven(f, v))
		return syndef_because(v, SYNDEF_PASS, reason);
	return syndef_drop(v, drop_unproven_limit);
}

static bool afford_retransmitted(struct syndef_facts *f, struct syndef_verdict *v)
{
	return syndef_fact_retransmitted(f) && afford_unproven(f, v);
}

/* For a SYN that gets no reply, for this @reason. */
enum syndef_outcome syndef_decide_unanswered(struct syndef_facts *f, struct syndef_verdict *v,
					     enum syndef_counter reason)
{
	if (afford_retransmitted(f, v))
		return syndef_pass(v, pass_retransmit);
	return syndef_because(v, SYNDEF_DROP, reason);
}

static enum syndef_outcome decide_reply(struct syndef_facts *f, struct syndef_verdict *v,
					enum syndef_action challenge)
{
	enum syndef_counter limit = syndef_check_reply_limits(f);
	enum syndef_return way_back;

	if (limit)
		return syndef_decide_unanswered(f, v, limit);
	way_back = syndef_fact_way_back(f);
	if (way_back == SYNDEF_RETURN_DEFER)
		return SYNDEF_DEFER;
	if (way_back == SYNDEF_RETURN_MARTIAN)
		return syndef_drop(v, drop_martian);
	if (way_back == SYNDEF_RETURN_NONE)
		return syndef_decide_unanswered(f, v, SYNDEF_C_drop_send_failed);

	/*
	 * Pass a retransmitted SYN if the first reply may never have arrived: firewalls drop
	 * probes, and routing by marks can send any reply astray.
	 */
	if ((challenge == SYNDEF_ACTION_PROBE || way_back == SYNDEF_RETURN_BY_RULES) &&
	    afford_retransmitted(f, v)) {
		if (challenge == SYNDEF_ACTION_PROBE)
			v->note = SYNDEF_NOTE_DEAF;
		return syndef_pass(v, pass_retransmit);
	}
	return syndef_challenge_with(v, challenge);
}

static enum syndef_outcome decide_retransmit(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!syndef_fact_retransmitted(f))
		return syndef_challenge_with(v, SYNDEF_ACTION_RETRANSMIT);
	return syndef_decide_unanswered(f, v, SYNDEF_C_drop_unproven_limit);
}

static enum syndef_outcome decide_probe(struct syndef_facts *f, struct syndef_verdict *v)
{
	/* While the server's offer is being learned, pass the first few SYNs instead of probing them. */
	if (v->offer == SYNDEF_OFFER_QUERY && v->path == SYNDEF_PATH_TRANSLATED &&
	    syndef_offers_are_new(&f->target.service->offers) && afford_unproven(f, v))
		return syndef_pass(v, pass_learning);
	if (!syndef_facts_deaf(f))
		return decide_reply(f, v, SYNDEF_ACTION_PROBE);
	/*
	 * pf takes a probe for the server's SYN-ACK, and then drops the real one. Only a
	 * new connection helps, so that one must not get a probe as well.
	 */
	v->note = SYNDEF_NOTE_DEAF;
	return afford_unproven(f, v) ? syndef_pass(v, pass_unprobed) : decide_retransmit(f, v);
}

/* The service's challenge may not suit this SYN. */
static enum syndef_outcome challenge_syn(struct syndef_facts *f, struct syndef_verdict *v,
					 const struct syndef_listener_facts *listener)
{
	const struct syndef_options *opt = syndef_fact_options(f);
	enum syndef_action challenge = v->choice;

	/* We cannot sign a reply. Go by a local listener's keys, or else by the SYN's option. */
	if (listener ? listener->signs : opt->has & SYNDEF_OPT_SIGNED)
		return pass_unproven(f, v, SYNDEF_C_pass_signed);
	if (opt->has & SYNDEF_OPT_SIGNED)
		return syndef_drop(v, drop_signature);

	/* The server has a request for this very SYN, so a challenge would begin a second handshake. */
	if (syndef_facts_repeats_syn(f) && f->handshake.state == SYNDEF_HS_REPLIED && afford_unproven(f, v))
		return syndef_pass(v, pass_existing);
	if (challenge == SYNDEF_ACTION_RETRANSMIT || opt->has & SYNDEF_OPT_BROKEN)
		return decide_retransmit(f, v);
	/*
	 * Use a probe if a cookie would lose something. Also use one in place of a reset for a
	 * known client: if a forger keeps spending its credits, resets would never let it in.
	 */
	if (challenge == SYNDEF_ACTION_RESET ? !!f->client : syndef_needs_stack(&f->pkt, opt))
		challenge = SYNDEF_ACTION_PROBE;
	if (challenge == SYNDEF_ACTION_PROXY && syndef_facts_guessing(f))
		challenge = SYNDEF_ACTION_PROBE;

	if (listener && (challenge == SYNDEF_ACTION_COOKIE || challenge == SYNDEF_ACTION_PROXY)) {
		if (syndef_fact_socket(f)) {
			if (afford_unproven(f, v))
				return syndef_pass(v, pass_existing);
			challenge = SYNDEF_ACTION_PROBE;
		} else if (listener->accept_queue_full) {
			/* The stack would drop it too, so it is no evidence against its source. */
			v->answered = syndef_facts_suspecting(f);
			return syndef_drop(v, drop_accept_queue);
		} else if (challenge == SYNDEF_ACTION_COOKIE) {
			challenge = syndef_choose_cookie(f, v, listener,
							 syndef_may_need_proxy(listener) &&
							 syndef_try_proxy(f, v));
		}
	}
	return challenge == SYNDEF_ACTION_PROBE ? decide_probe(f, v) : decide_reply(f, v, challenge);
}

static enum syndef_outcome decide_by_path(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_action wanted = f->policy ?: f->settings->challenge;
	const struct syndef_listener_facts *listener = syndef_find_path(f, v);

	if (v->path == SYNDEF_PATH_UNTRACED || (f->in_driver && listener && listener->needs_skb))
		return SYNDEF_DEFER;
	syndef_choose_challenge(f, v, wanted, listener);
	v->for_listener = listener;
	if (v->path == SYNDEF_PATH_FIREWALLED)
		return syndef_fact_known(f, SYNDEF_TRACE_SYN) ?
		       syndef_decide_unanswered(f, v, SYNDEF_C_drop_firewall) :
		       syndef_pass(v, pass_firewalled);
	if (wanted == SYNDEF_ACTION_COOKIE && !listener && !f->server)
		return syndef_pass(v, pass_unprotected);
	/* The listener has just gone. The stack will refuse its clients at once, and keep nothing. */
	if (v->path == SYNDEF_PATH_CLOSED && syndef_facts_suspecting(f) && syndef_facts_served(f)) {
		v->answered = 1;
		return syndef_pass(v, pass_closed);
	}
	if (listener && listener->choosy && !syndef_fact_welcome(f))
		return syndef_drop(v, drop_listener);
	return challenge_syn(f, v, listener);
}

/*
 * Whether the SYN's flow has answered a probe. The first SYN after the answer counts as two real
 * ones: itself, and the SYN that drew the probe. A few later ones pass too, as the server may be
 * away.
 */
static bool has_answered_probe(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!syndef_fact_handshake(f)->proofs || has_just_passed(f))
		return false;
	v->answered = syndef_handshake_is_open(&f->handshake) ? 1 : 2;
	if (v->answered == 2 && f->client)
		v->client = SYNDEF_CLIENT_SPENDS;
	return true;
}

static bool trust_client(struct syndef_facts *f, struct syndef_verdict *v)
{
	/* Spend a credit. With none left, it may still repeat a SYN in what may be only an outage. */
	if (syndef_client_credits(f->client))
		v->client = SYNDEF_CLIENT_SPENDS;
	else if (!syndef_facts_suspecting(f) || !syndef_handshake_is_open(&f->handshake) ||
		 has_just_passed(f))
		return false;
	v->answered = 1;
	return true;
}

static enum syndef_outcome decide_in_flood(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_outcome outcome;

	if (syndef_is_martian(&f->pkt.flow))
		return syndef_drop(v, drop_martian);
	syndef_fact_client(f);
	if (has_answered_probe(f, v))
		return syndef_pass(v, pass_proven);
	if (f->client && trust_client(f, v))
		return syndef_pass(v, pass_known);
	outcome = syndef_find_need(f, v);
	if (!v->need)
		return outcome;

	if (f->pkt.fragment)
		return pass_unproven(f, v, SYNDEF_C_pass_fragment);
	syndef_fact_options(f);
	if (syndef_should_shed(f, v))
		return syndef_drop(v, drop_shed);
	if (!syndef_fact_checksum_ok(f))
		return syndef_refuse_checksum(f, v, SYNDEF_C_drop_checksum);
	return decide_by_path(f, v);
}

enum syndef_outcome syndef_decide_syn(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_counter blocked;

	if (syndef_fact_policy(f) == SYNDEF_ACTION_PASS)
		return syndef_pass(v, pass_policy);
	syndef_facts_find_target(f);
	blocked = syndef_block_syn(f, v);
	if (blocked)
		return syndef_because(v, SYNDEF_DROP, blocked);
	if (f->tuning && (syndef_facts_over_limits(f) || syndef_find_order(f, false) == SYNDEF_ORDER_CAP)) {
		v->count_as = SYNDEF_AS_BLOCKED;
		v->source = syndef_facts_over_limits(f) ? SYNDEF_SOURCE_REFUSED : SYNDEF_SOURCE_SAME;
		return syndef_drop(v, drop_source_limit);
	}
	/* A program may pick another listener than we can in the driver, and that one may have room. */
	if (f->in_driver && syndef_facts_shortage(f) && syndef_fact_listener(f) && f->listener->needs_skb)
		return SYNDEF_DEFER;
	/*
	 * A SYN that is dropped for a shortage cannot prove its source, so it must not start an
	 * attack.
	 */
	blocked = syndef_ration_syn(f, v);
	if (!blocked || READ_ONCE(f->target.attack->confirmed))
		v->count_as = SYNDEF_AS_SYN;
	if (blocked)
		return syndef_because(v, SYNDEF_DROP, blocked);
	return syndef_facts_mitigating(f) ? decide_in_flood(f, v) : syndef_pass(v, pass_idle);
}
