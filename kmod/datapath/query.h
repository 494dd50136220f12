/* SPDX-License-Identifier: GPL-2.0 */
/* The front end for a packet in an sk_buff: it supplies the decision's facts from the host. */
#ifndef _SYNDEF_QUERY_H
#define _SYNDEF_QUERY_H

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

bool syndef_challenge_send(struct syndef_query *q, enum syndef_action challenge);

#endif /* _SYNDEF_QUERY_H */
