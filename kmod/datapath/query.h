/* SPDX-License-Identifier: GPL-2.0 */
/* The front end for a packet in an sk_buff: it supplies the decision's facts from the host. */
#ifndef _SYNDEF_QUERY_H
#define _SYNDEF_QUERY_H

#include "decide/verdict.h"

#include "datapath.h"

/* One packet on its way to a verdict. */
struct syndef_query {
	struct syndef_facts facts;
	struct syndef_rx rx;
	struct syndef_datapath *dp;

	/* Left by the facts of the same name, for the steps that follow */
	const struct syndef_policy *policy;
	u32 rule;
	struct syndef_listener_info *listener;
	const struct syndef_route *way_back;	/* a cached route, or the next field */
	struct syndef_route route;
	struct syndef_held held;
};

static __always_inline void syndef_query_init(struct syndef_query *q, struct syndef_datapath *dp,
					      struct sk_buff *skb, struct net_device *in)
{
	q->dp = dp;
	q->rx = (struct syndef_rx){ &q->facts.pkt, skb, in, dp->net };
	q->policy = rcu_dereference(dp->policy);
	q->rule = SYNDEF_NO_RULE;
	q->listener = NULL;
	q->facts.state = &dp->state;
	q->facts.settings = rcu_dereference(dp->settings);
	q->facts.now = jiffies;
	q->facts.ifindex = in->ifindex;
	q->facts.bridging = syndef_skb_bridging(skb);
	q->facts.sampled = false;
	q->facts.has_policy = q->policy;
	q->facts.known = 0;
}

static inline void syndef_query_release(struct syndef_query *q)
{
	if (syndef_fact_known(&q->facts, SYNDEF_FACT_RETURN) && q->way_back == &q->route)
		syndef_route_put(&q->route);
}

void syndef_query_parse(struct syndef_query *q, bool v6);
unsigned int syndef_query_finish(struct syndef_query *q, const struct syndef_verdict *v);

bool syndef_challenge_send(struct syndef_query *q, const struct syndef_verdict *v);
struct syndef_segment syndef_challenge_recall_syn(struct syndef_query *q);
bool syndef_challenge_recall_synack(struct syndef_query *q, const struct syndef_segment *syn,
				    struct syndef_segment *synack);

#endif /* _SYNDEF_QUERY_H */
