// SPDX-License-Identifier: GPL-2.0
/*
 * In a flood a SYN reaches the stack with proof of its source, or else out
 * of the unproven budget. A challenge that cannot be made, or that goes
 * unanswered, ends in the retransmit test, so nobody is locked out for good.
 */
#include "challenge.h"
#include "detect.h"
#include "limit.h"
#include "listener.h"
#include "plan.h"
#include "retransmit.h"
#include "syn.h"

#define SHED_ANSWER_ONE_IN	128

/* Sources that no route lookup would refuse, or that would pass for IPv4 in our tables. */
static bool martian(const struct syndef_flow *flow)
{
	const struct in6_addr *v6 = &flow->saddr.in6;
	__be32 v4 = flow->saddr.word[3];

	if (flow->v6)
		return !flow->saddr.half[0] || ipv6_addr_is_multicast(v6) ||
		       ipv6_addr_is_multicast(&flow->daddr.in6);
	return ipv4_is_multicast(v4) || ipv4_is_lbcast(v4) || ipv4_is_zeronet(v4) ||
	       ipv4_is_loopback(v4);
}

/* Half of the burst is kept for retransmissions, so that first tries cannot starve them. */
static bool take_unproven(struct syndef_ctx *ctx, struct syndef_syn *syn)
{
	u64 burst = syndef_retransmitted(ctx, syn) ? SYNDEF_BURST : SYNDEF_BURST / 2;
	struct syndef_budget *budget = &ctx->cover->unproven;
	u32 rate = syndef_knob(ctx->sn, unproven_limit);

	return ctx->explain ? syndef_budget_left(budget, rate, burst) :
			      syndef_budget_take(budget, rate, 1, burst);
}

static enum syndef_counter pass_unproven(struct syndef_ctx *ctx, struct syndef_syn *syn,
					 enum syndef_counter reason)
{
	return take_unproven(ctx, syn) ? reason : SYNDEF_C_drop_unproven_limit;
}

static bool pass_retransmitted(struct syndef_ctx *ctx, struct syndef_syn *syn)
{
	if (!syndef_retransmitted(ctx, syn) || !take_unproven(ctx, syn))
		return false;
	/* One client, two SYNs: settle the first, or clients would keep the attack going. */
	syndef_detect(ctx, SYNDEF_DONE, 1);
	return true;
}

static bool answered_probe(struct syndef_ctx *ctx)
{
	if (!syndef_expecting(&ctx->sn->proven_until) || ctx->explain ||
	    !syndef_note_take(ctx, SYNDEF_NOTE_PROBED, 0))
		return false;
	syndef_detect(ctx, SYNDEF_DONE, 1);	/* for its first SYN, as above */
	return true;
}

static bool shed(struct syndef_ctx *ctx, struct syndef_syn *syn)
{
	return syndef_knob(ctx->sn, shed) &&
	       syndef_shed_match(&ctx->cover->shed, &ctx->pkt, syn->opt.layout) &&
	       !syndef_retransmitted(ctx, syn) &&
	       (ctx->explain || ++ctx->cpu->shed_count % SHED_ANSWER_ONE_IN);
}

/* Whether a cookie would lose something that the stack keeps. */
static bool needs_stack(const struct syndef_ctx *ctx, const struct syndef_syn *syn)
{
	bool v6 = ctx->pkt.flow.v6;

	return ctx->pkt.thoff != syndef_ip_len(v6) || syn->opt.has & SYNDEF_OPT_JOIN ||
	       (syn->opt.mss && syn->opt.mss < syndef_cookie_mss(v6, 0));
}

static enum syndef_counter send(struct syndef_ctx *ctx, const struct syndef_syn *syn,
				enum syndef_action challenge)
{
	const struct syndef_route *route = syndef_route_recall(ctx);

	if (unlikely(!route || (syn->listener && syn->listener->origin.oif)))
		return syndef_challenge_send(ctx, syn, challenge);
	return syndef_challenge_send_by(ctx, syn, challenge, route);
}

static enum syndef_counter reply(struct syndef_ctx *ctx, struct syndef_syn *syn,
				 enum syndef_action challenge)
{
	enum syndef_counter reason;

	/* Firewalls eat probes, and routing by marks can send any reply astray. */
	if ((challenge == SYNDEF_ACTION_PROBE ||
	     !syndef_route_plain(ctx->sn->net, ctx->pkt.flow.v6)) &&
	    unlikely(syndef_retransmitted(ctx, syn)) && pass_retransmitted(ctx, syn))
		return SYNDEF_C_pass_retransmit;

	reason = syndef_limit_take(ctx, syn);
	if (likely(reason == SYNDEF_UNTOUCHED))
		reason = send(ctx, syn, challenge);
	if (unlikely(reason >= SYNDEF_CHALLENGED_END) && reason != SYNDEF_C_drop_martian &&
	    ctx->skb && pass_retransmitted(ctx, syn))
		return SYNDEF_C_pass_retransmit;
	return reason;
}

static enum syndef_counter challenge(struct syndef_ctx *ctx, struct syndef_syn *syn,
				     enum syndef_action wanted)
{
	enum syndef_action action = syndef_plan(ctx, syn, wanted);

	if (ctx->path == SYNDEF_PATH_FIREWALLED)
		return pass_retransmitted(ctx, syn) ? SYNDEF_C_pass_retransmit :
						      SYNDEF_C_drop_firewall;
	if (wanted == SYNDEF_ACTION_COOKIE && !syn->listener && !syn->gateway)
		return SYNDEF_C_pass_unprotected;

	/* We cannot sign a reply. Where we can see the keys, they decide. */
	if (syn->listener ? syn->listener->signs : syn->opt.has & SYNDEF_OPT_SIGNED)
		return pass_unproven(ctx, syn, SYNDEF_C_pass_signed);
	if (unlikely(syn->opt.has & SYNDEF_OPT_SIGNED))
		return SYNDEF_C_drop_signature;

	if (action == SYNDEF_ACTION_RETRANSMIT || unlikely(syn->opt.has & SYNDEF_OPT_BROKEN)) {
		if (!syndef_retransmitted(ctx, syn))
			return SYNDEF_C_challenge_retransmit;
		return pass_retransmitted(ctx, syn) ? SYNDEF_C_pass_retransmit :
						      SYNDEF_C_drop_unproven_limit;
	}
	/* If a forger spends this address's passes, a reset would never let its owner in. */
	if (action == SYNDEF_ACTION_RESET ? syn->spent : unlikely(needs_stack(ctx, syn)))
		action = SYNDEF_ACTION_PROBE;

	if (action == SYNDEF_ACTION_COOKIE && syn->listener) {
		if (unlikely(syndef_socket_find(ctx))) {
			if (take_unproven(ctx, syn))
				return SYNDEF_C_pass_existing;
			action = SYNDEF_ACTION_PROBE;
		} else if (unlikely(syn->listener->full)) {
			return SYNDEF_C_drop_accept_queue;
		}
	}
	return reply(ctx, syn, action);
}

static enum syndef_counter mitigate(struct syndef_ctx *ctx, enum syndef_action wanted)
{
	const struct syndef_packet *pkt = &ctx->pkt;
	struct syndef_net *sn = ctx->sn;
	enum syndef_standing standing;
	struct syndef_syn syn = {};

	if (unlikely(martian(&pkt->flow)))
		return SYNDEF_C_drop_martian;
	ctx->client = syndef_ctx_client(ctx);
	ctx->second = syndef_seconds();
	standing = syndef_known_take(&sn->known, ctx->client, ctx->second, !ctx->explain);
	if (answered_probe(ctx))
		return SYNDEF_C_pass_proven;
	if (standing == SYNDEF_TRUSTED)
		return SYNDEF_C_pass_known;
	syn.spent = standing == SYNDEF_SPENT;
	if (unlikely(syn.spent))
		syndef_count(ctx, SYNDEF_C_known_spent);
	if (unlikely(pkt->fragment))
		return pass_unproven(ctx, &syn, SYNDEF_C_pass_fragment);
	if (unlikely(pkt->len != syndef_ip_len(pkt->flow.v6) + pkt->thlen))
		syndef_count(ctx, SYNDEF_C_syn_unusual);

	syndef_options_parse(&syn.opt, syndef_ctx_tcp(ctx), pkt->thlen);
	if (unlikely(syn.opt.has & SYNDEF_OPT_BROKEN))
		syndef_count(ctx, SYNDEF_C_malformed);
	if (shed(ctx, &syn))
		return SYNDEF_C_drop_shed;
	if (!syndef_ctx_checksum_ok(ctx))
		return SYNDEF_C_drop_checksum;
	return challenge(ctx, &syn, wanted ?: syndef_knob(sn, challenge));
}

static enum syndef_counter judge(struct syndef_ctx *ctx)
{
	enum syndef_action action = syndef_ctx_policy(ctx);
	enum syndef_counter reason;
	bool sampled;

	if (action == SYNDEF_ACTION_PASS)
		return SYNDEF_C_pass_policy;
	if (action == SYNDEF_ACTION_DROP)
		return SYNDEF_C_drop_policy;

	syndef_service_lookup(ctx);
	if (!ctx->explain)
		syndef_detect(ctx, SYNDEF_SYNS, 1);
	if (!ctx->cover)
		return SYNDEF_C_pass_idle;

	sampled = !ctx->explain && unlikely(!ctx->cpu->sample_countdown--);
	if (sampled)
		syndef_sample_take(ctx);
	reason = mitigate(ctx, action);
	if (sampled)
		syndef_sample_finish(ctx, reason);
	return reason;
}

/* Return the reason for the verdict. Any reply has been sent. */
enum syndef_counter syndef_syn_judge(struct syndef_ctx *ctx)
{
	enum syndef_counter reason = judge(ctx);

	if (likely(ctx->mode != SYNDEF_MODE_OBSERVE) || reason < SYNDEF_PASSED_END)
		return reason;
	return reason < SYNDEF_CHALLENGED_END ? SYNDEF_C_would_challenge : SYNDEF_C_would_drop;
}
