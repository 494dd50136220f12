/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of the decision. Those that return an outcome fill in the rest of the verdict. The
 * inline ones check what differs between the packets of a flood, and the fast path shares them.
 */
#ifndef _SYNDEF_STEPS_H
#define _SYNDEF_STEPS_H

#include "decide.h"

#define SYNDEF_SHED_NEARLY_ALL	254	/* of 256 */

/*
 * Whether an address is impossible, in a way that no route lookup would refuse, or that would pass
 * for IPv4 in our tables.
 */
static inline bool syndef_is_martian(const struct syndef_flow *flow)
{
	u32 v4 = ntohl(flow->saddr.word[3]);

	if (flow->v6)
		return !flow->saddr.half[0] || flow->saddr.in6.s6_addr[0] == 0xff ||
		       flow->daddr.in6.s6_addr[0] == 0xff;
	return !v4 || v4 >> 24 == 127 || v4 >> 28 == 0xe || v4 == U32_MAX;
}

/* Whether a cookie would lose something that the stack keeps. */
static inline bool syndef_needs_stack(const struct syndef_packet *pkt, const struct syndef_options *opt)
{
	return syndef_packet_is_extended(pkt) || opt->has & SYNDEF_OPT_JOIN ||
	       (opt->mss && opt->mss < syndef_cookie_mss(pkt->flow.v6, 0));
}

/* Return the reason why the policy keeps a SYN out, if it does. */
static inline enum syndef_counter syndef_block_syn(struct syndef_facts *f, struct syndef_verdict *v)
{
	bool dropped = syndef_fact_policy(f) == SYNDEF_ACTION_DROP;

	if (!dropped && !syndef_facts_over_limit(f))
		return SYNDEF_C_NONE;
	v->count_as = SYNDEF_AS_BLOCKED;
	if (dropped)
		return SYNDEF_C_drop_policy;
	v->source = SYNDEF_SOURCE_REFUSED;
	return SYNDEF_C_drop_source_limit;
}

static inline bool syndef_has_learned_signature(struct syndef_facts *f)
{
	return syndef_signatures_match(&f->target.attack->signatures, &f->pkt,
				       syndef_fact_options(f)->layout);
}

static inline enum syndef_class syndef_classify_syn(struct syndef_facts *f)
{
	if (!syndef_layout_is_common(syndef_fact_options(f)->layout))
		return SYNDEF_CLASS_ODD;
	return syndef_has_learned_signature(f) ? SYNDEF_CLASS_LEARNED : SYNDEF_CLASS_OTHER;
}

static inline bool syndef_should_shed(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_pressure *pressure = this_cpu_ptr(f->state->pressure);
	bool impossible = !f->pkt.window && f->pkt.thlen == SYNDEF_TCP_LEN;
	u8 share = SYNDEF_SHED_NEARLY_ALL;

	if (!f->settings->shed)
		return false;
	if ((impossible || f->settings->shed == SYNDEF_SHED_EAGERLY) &&
	    syndef_has_learned_signature(f)) {
		v->shedding = SYNDEF_SHED_UNCLASSED;
	} else if (syndef_under_pressure(pressure, f->now)) {
		v->shedding = 1 + syndef_classify_syn(f);
		share = pressure->shed[v->shedding - 1];
	} else {
		return false;
	}
	return pressure->dice < share && !syndef_fact_retransmitted(f);
}

/* Return SYNDEF_C_NONE, or the limit that forbids a reply. */
static inline enum syndef_counter syndef_check_reply_limits(struct syndef_facts *f)
{
	const struct syndef_replies *replies = &f->state->replies;
	u32 limit = f->settings->reply_limit;

	if (!limit)
		return SYNDEF_C_NONE;
	f->prefix = syndef_replies_prefix(replies, syndef_facts_client_id(f), f->pkt.flow.v6);
	f->prefix_word = syndef_prefix_next(*f->prefix, f->second);
	if ((f->prefix_word & SYNDEF_PREFIX_COUNT) > READ_ONCE(replies->prefix_limit) &&
	    !(READ_ONCE(replies->by_default) && syndef_facts_suspecting(f)))
		return SYNDEF_C_drop_prefix_limit;
	if (syndef_replies_have_token(replies, limit) ||
	    syndef_replies_can_draw(replies, limit, false, f->now) ||
	    (syndef_fact_retransmitted(f) && syndef_replies_can_draw(replies, limit, true, f->now)))
		return SYNDEF_C_NONE;
	return SYNDEF_C_drop_reply_limit;
}

/*
 * The kernel's cookie needs timestamps to keep a client's other options, and is good for one
 * listener alone. Where that would not do, use one of our own, or else the proxy if it is @usable.
 */
static inline enum syndef_action syndef_choose_cookie(struct syndef_facts *f, struct syndef_verdict *v,
						      const struct syndef_listener_facts *listener,
						      bool usable)
{
	u8 has = syndef_fact_options(f)->has;
	bool better = listener->behind_nat ||
		      ((!(has & SYNDEF_OPT_TIMESTAMP) || listener->no_timestamps) &&
		       has & (SYNDEF_OPT_WSCALE | SYNDEF_OPT_SACK));

	if ((better || listener->loses_ecn) && syndef_facts_guessing(f))
		return listener->behind_nat ? SYNDEF_ACTION_PROBE : SYNDEF_ACTION_COOKIE;
	if (usable && listener->loses_ecn && f->pkt.flags & SYNDEF_ECE)
		return SYNDEF_ACTION_PROXY;
	if (listener->takes_request)
		v->own_cookie = better;
	else if (usable && better)
		return SYNDEF_ACTION_PROXY;
	return SYNDEF_ACTION_COOKIE;
}

/* Whether a listener can have any use for the proxy. */
static inline bool syndef_may_need_proxy(const struct syndef_listener_facts *listener)
{
	return listener->loses_ecn || !listener->takes_request;
}

extern const u8 syndef_challenge_counters[__SYNDEF_ACTION_MAX];

static inline enum syndef_outcome syndef_challenge_with(struct syndef_verdict *v,
							enum syndef_action challenge)
{
	v->challenge = challenge;
	return syndef_because(v, SYNDEF_CHALLENGE, syndef_challenge_counters[challenge]);
}

/* If the @budget has a token left within this @burst, have the commit step take it. */
static inline bool syndef_afford(const struct syndef_facts *f, struct syndef_verdict *v,
				 struct syndef_budget *budget, u32 rate, u64 burst)
{
	if (!syndef_budget_left(budget, rate, burst, f->now * TICK_NSEC))
		return false;
	v->spend = (struct syndef_spending){ budget, rate };
	return true;
}

/* Only an sk_buff tells whether a sender on this machine has left its checksum to the card. */
static inline enum syndef_outcome syndef_refuse_checksum(const struct syndef_facts *f, struct syndef_verdict *v,
							 enum syndef_counter reason)
{
	return f->in_driver ? SYNDEF_DEFER : syndef_because(v, SYNDEF_DROP, reason);
}

static inline bool syndef_audit_is_due(const struct syndef_facts *f)
{
	return syndef_budget_left(&f->state->strays.audits, SYNDEF_AUDITS_A_SECOND, SYNDEF_BURST,
				  f->now * TICK_NSEC);
}

/* syn.c */
enum syndef_outcome syndef_decide_syn(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_outcome syndef_decide_unanswered(struct syndef_facts *f, struct syndef_verdict *v,
					     enum syndef_counter reason);
/* places.c */
enum syndef_order syndef_find_order(const struct syndef_facts *f, bool prefix);
bool syndef_is_barred(const struct syndef_facts *f);
enum syndef_rank syndef_rank_source(struct syndef_facts *f);
enum syndef_counter syndef_ration_syn(struct syndef_facts *f, struct syndef_verdict *v);
bool syndef_went_unanswered(struct syndef_facts *f);
enum syndef_cause syndef_find_lack(struct syndef_facts *f);
/* service.c */
enum syndef_outcome syndef_find_need(struct syndef_facts *f, struct syndef_verdict *v);
const struct syndef_listener_facts *syndef_find_path(struct syndef_facts *f, struct syndef_verdict *v);
void syndef_choose_challenge(struct syndef_facts *f, struct syndef_verdict *v, enum syndef_action wanted,
			     const struct syndef_listener_facts *listener);
bool syndef_proxy_is_usable(struct syndef_facts *f);
bool syndef_try_proxy(struct syndef_facts *f, struct syndef_verdict *v);
/* segment.c */
enum syndef_outcome syndef_decide_segment(struct syndef_facts *f, struct syndef_verdict *v,
					  bool exempt);
enum syndef_counter syndef_refuse_source(struct syndef_facts *f, struct syndef_verdict *v);
void syndef_charge_source(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_counter syndef_admit_source(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_debt syndef_find_debt(struct syndef_facts *f, u32 ack);
/* cookie_ack.c */
enum syndef_outcome syndef_decide_local_cookie(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_outcome syndef_decide_remote_cookie(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_outcome syndef_decide_own_cookie(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_outcome syndef_decide_delivery(struct syndef_facts *f, struct syndef_verdict *v);
bool syndef_returns_local_cookie(struct syndef_facts *f);
bool syndef_returns_own_cookie(struct syndef_facts *f, struct syndef_verdict *v);
bool syndef_overtakes_cookie(struct syndef_facts *f);
/* stray.c */
enum syndef_counter syndef_classify_stray(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_counter syndef_classify_flow(struct syndef_facts *f, struct syndef_verdict *v);
enum syndef_outcome syndef_filter_stray(struct syndef_facts *f, struct syndef_verdict *v,
					enum syndef_counter class);

#endif /* _SYNDEF_STEPS_H */
