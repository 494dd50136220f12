/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which challenge a SYN's service gets. In a flood the answer is the same
 * for SYN after SYN, so each CPU keeps it for the rest of the jiffy.
 */
#ifndef _SYNDEF_PLAN_H
#define _SYNDEF_PLAN_H

#include "challenge.h"

/* Look afresh this often in each jiffy, so that light traffic meets no stale answer. */
#define SYNDEF_PLAN_DRAFTS	4

enum syndef_action syndef_plan_make(struct syndef_ctx *ctx, struct syndef_syn *syn,
				    enum syndef_action wanted, struct syndef_plan *plan);

static inline bool syndef_plan_fits(const struct syndef_plan *plan, const struct syndef_ctx *ctx,
				    enum syndef_action wanted)
{
	return plan->service == ctx->service && syndef_this_jiffy(plan->at) &&
	       plan->in == ctx->in && plan->wanted == wanted;
}

/* Also sets the path in @ctx, and the listener or gateway in @syn. */
static inline enum syndef_action syndef_plan(struct syndef_ctx *ctx, struct syndef_syn *syn,
					     enum syndef_action wanted)
{
	struct syndef_plan *plan = ctx->cpu->plan;

	if (likely(ctx->service))
		plan += ctx->service->id % SYNDEF_PLANS;
	if (unlikely(plan->drafts < SYNDEF_PLAN_DRAFTS || !syndef_plan_fits(plan, ctx, wanted) ||
		     !READ_ONCE(ctx->sn->guarded) || syndef_bridge_info(ctx->skb)))
		return syndef_plan_make(ctx, syn, wanted, plan);
	ctx->path = plan->path;
	syn->listener = plan->listener;
	plan->portrait.sk = NULL;
	return plan->challenge;
}

#endif /* _SYNDEF_PLAN_H */
