// SPDX-License-Identifier: GPL-2.0
#include "compat/kernel.h"
#include "plan.h"
#include "retransmit.h"
#include "scout.h"

static enum syndef_path locate(struct syndef_ctx *ctx, struct syndef_syn *syn,
			       struct syndef_portrait *portrait)
{
	enum syndef_path path;

	syn->gateway = syndef_gateway_find(&ctx->sn->gateways, &ctx->pkt.flow);
	if (syn->gateway) {
		if (syndef_gateway_stale(syn->gateway))
			return SYNDEF_PATH_STALE_KEYS;
		syn->remote = syndef_gateway_listener(syn->gateway, ctx->pkt.flow.dport);
		return syn->remote ? SYNDEF_PATH_GATEWAY : SYNDEF_PATH_CLOSED;
	}

	path = syndef_scout(ctx);
	if (path == SYNDEF_PATH_LOCAL) {
		if (syndef_portrait_draw(ctx, portrait)) {
			syn->listener = portrait;
			return READ_ONCE(ctx->sn->net->ipv4.sysctl_tcp_syncookies) ?
			       path : SYNDEF_PATH_NO_SYNCOOKIES;
		}
		path = SYNDEF_PATH_CLOSED;
	}
	if ((path == SYNDEF_PATH_CLOSED || path == SYNDEF_PATH_UNKNOWN) &&
	    syndef_retransmitted(ctx, syn) && syndef_scout_translated(ctx))
		return SYNDEF_PATH_TRANSLATED;
	return path;
}

/* A bridge's own input chain comes after us and is not replayed. */
static bool bridge_filters(const struct syndef_ctx *ctx)
{
#ifdef CONFIG_NETFILTER_FAMILY_BRIDGE
	const struct nf_hook_entries *hooks;

	if (likely(!syndef_bridge_info(ctx->skb)))
		return false;
	/* br_netfilter has a hook of its own there, which unlike a chain has no data. */
	hooks = rcu_dereference(ctx->sn->net->nf.hooks_bridge[NF_BR_LOCAL_IN]);
	return hooks && (hooks->num_hook_entries > 1 || hooks->hooks[0].priv);
#else
	return false;
#endif
}

/* Whether this service can be given cookies at all. */
static bool service_takes_cookies(const struct syndef_ctx *ctx, const struct syndef_syn *syn)
{
	if (!READ_ONCE(ctx->sn->guarded) && !syndef_ctx_passive(ctx))
		return false;
	if (ctx->path == SYNDEF_PATH_GATEWAY)
		return !(syn->remote->flags & SYNDEF_LISTENER_NO_COOKIE) &&
		       !READ_ONCE(syn->gateway->stateful) && !syndef_ctx_bridged(ctx);
	return ctx->path == SYNDEF_PATH_LOCAL && (ctx->service || syndef_ctx_passive(ctx)) &&
	       !syn->listener->filters && !bridge_filters(ctx) &&
	       syndef_kernel_has_ts_offset(ctx->sn->net, ctx->pkt.flow.v6);
}

/* Choose the service's challenge, and leave the choice where "services" shows it. */
static enum syndef_action choose(struct syndef_ctx *ctx, const struct syndef_syn *syn,
				 enum syndef_action wanted)
{
	struct syndef_service *service = ctx->service;
	enum syndef_action challenge = wanted;

	if (ctx->path == SYNDEF_PATH_CLOSED || ctx->path == SYNDEF_PATH_UNKNOWN ||
	    ctx->path == SYNDEF_PATH_FIREWALLED)
		challenge = SYNDEF_ACTION_RETRANSMIT;	/* any reply would make it look open */
	else if (wanted > SYNDEF_ACTION_COOKIE)
		ctx->path = SYNDEF_PATH_CONFIGURED;
	else
		challenge = service_takes_cookies(ctx, syn) ? SYNDEF_ACTION_COOKIE :
							      SYNDEF_ACTION_PROBE;

	if (service && !ctx->explain &&
	    unlikely(READ_ONCE(service->challenge) != challenge ||
		     READ_ONCE(service->why) != ctx->path)) {
		WRITE_ONCE(service->challenge, challenge);
		WRITE_ONCE(service->why, ctx->path);
	}
	return challenge;
}

/* Whether the next SYN would find the same, whoever sends it. */
static bool lasting(const struct syndef_ctx *ctx, const struct syndef_syn *syn,
		    enum syndef_action challenge)
{
	return !syn->gateway && challenge != SYNDEF_ACTION_RETRANSMIT && ctx->service &&
	       !READ_ONCE(ctx->service->refused) && !syndef_ctx_passive(ctx) &&
	       !syndef_bridge_info(ctx->skb) &&
	       (!syn->listener || syndef_portrait_lasts(syn->listener));
}

enum syndef_action syndef_plan_make(struct syndef_ctx *ctx, struct syndef_syn *syn,
				    enum syndef_action wanted, struct syndef_plan *plan)
{
	enum syndef_action challenge;

	ctx->path = locate(ctx, syn, &plan->portrait);
	challenge = choose(ctx, syn, wanted);
	if (!lasting(ctx, syn, challenge)) {
		plan->drafts = 0;
		return challenge;
	}
	plan->drafts = syndef_plan_fits(plan, ctx, wanted) ? plan->drafts + 1 : 1;
	plan->service = ctx->service;
	plan->at = jiffies;
	plan->in = ctx->in;
	plan->wanted = wanted;
	plan->path = ctx->path;
	plan->challenge = challenge;
	plan->listener = syn->listener;
	return challenge;
}
