/* SPDX-License-Identifier: GPL-2.0 */
/* Supplies the decision's facts from the host, for a packet in an sk_buff or in a driver's frame. */
#ifndef _SYNDEF_CONTEXT_H
#define _SYNDEF_CONTEXT_H

#include "host/rules.h"

#include "datapath.h"

/* The context of one packet, on its way to a verdict. */
struct syndef_context {
	struct syndef_facts facts;
	struct syndef_rx rx;
	struct syndef_datapath *dp;
	struct syndef_shortcut *shortcut;	/* for its service, if the fast path has found one */
	bool dry;		/* the packet is only being explained, and no rule may see it */

	/* The fetch functions leave these for the steps that follow. */
	const struct syndef_policy *policy;
	u32 rule;
	struct syndef_listener_info listener;
	struct syndef_route way_back;
	struct syndef_held held;
};

/* Set up a context without rx.pkt. The fast path's stays in registers only if nothing points to it. */
static inline void syndef_context_init_fast(struct syndef_context *ctx, struct syndef_datapath *dp,
					    struct sk_buff *skb, struct net_device *in)
{
	struct syndef_facts *f = &ctx->facts;

	ctx->dp = dp;
	ctx->dry = false;
	ctx->shortcut = NULL;
	ctx->rx.skb = skb;
	ctx->rx.in = in;
	ctx->rx.net = dp->net;
	ctx->rx.frame = NULL;
	ctx->rx.reply_marks.word = 0;
	ctx->policy = rcu_dereference(dp->policy);
	ctx->rule = SYNDEF_NO_RULE;
	f->kind = SYNDEF_KIND_TCP;
	f->state = &dp->state;
	f->settings = rcu_dereference(dp->settings);
	f->now = jiffies;
	f->second = syndef_seconds(f->now);
	f->ifindex = in->ifindex;
	f->bridging = skb ? syndef_skb_bridging(skb) : SYNDEF_BRIDGE_NONE;
	f->in_driver = !skb;
	f->sampled = false;
	f->reply = false;
	f->has_policy = ctx->policy;
	f->refusals = syndef_policy_refusals(ctx->policy);
	f->policy_serial = ctx->policy ? ctx->policy->serial : 0;
	f->ruleset = syndef_rules_generation(dp->net);
	f->known = 0;
}

static inline void syndef_context_init(struct syndef_context *ctx, struct syndef_datapath *dp,
				       struct sk_buff *skb, struct net_device *in)
{
	syndef_context_init_fast(ctx, dp, skb, in);
	ctx->rx.pkt = &ctx->facts.pkt;
}

static inline struct syndef_shortcuts *syndef_context_shortcuts(const struct syndef_context *ctx)
{
	return &ctx->dp->shortcuts[smp_processor_id()];
}

/* For a SYN that the fast path has handed back, with this @shortcut or none. */
static inline void syndef_context_resume(struct syndef_context *ctx, struct syndef_shortcut *shortcut)
{
	ctx->shortcut = shortcut;
	syndef_shortcut_recall(shortcut, &ctx->facts);
}

static inline void syndef_context_release(struct syndef_context *ctx)
{
	if (syndef_fact_known(&ctx->facts, SYNDEF_FACT_RETURN))
		syndef_route_put(&ctx->way_back);
}

/* context.c */
void syndef_context_parse(struct syndef_context *ctx, bool v6);
void syndef_context_commit(struct syndef_context *ctx, const struct syndef_verdict *v);
void syndef_context_count(struct syndef_context *ctx, const struct syndef_verdict *v);
void syndef_context_consume(struct syndef_context *ctx);
unsigned int syndef_context_finish(struct syndef_context *ctx, const struct syndef_verdict *v);
const struct syndef_origin *syndef_context_origin(const struct syndef_context *ctx);

/* answer.c */
void syndef_answer_prepare(struct syndef_context *ctx, const struct syndef_verdict *v,
			   struct syndef_segment *seg, struct syndef_terms *terms);
void syndef_answer_learn(struct syndef_context *ctx, const struct syndef_route *route,
			 const struct syndef_terms *terms);
bool syndef_answer_send(struct syndef_context *ctx, const struct syndef_verdict *v);
enum syndef_path syndef_answer_replay(struct syndef_context *ctx, const struct syndef_segment *syn);
void syndef_answer_watch(struct syndef_departure *left, const struct sk_buff *skb, bool v6);

/* act.c */
void syndef_act(struct syndef_context *ctx, struct syndef_verdict *v);
void syndef_act_query_server(struct syndef_context *ctx);

#endif /* _SYNDEF_CONTEXT_H */
