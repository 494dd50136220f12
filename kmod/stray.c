// SPDX-License-Identifier: GPL-2.0
#include <net/ip_vs.h>

#include "challenge.h"
#include "conntrack.h"
#include "detect.h"
#include "flows.h"
#include "gate.h"
#include "handshake.h"
#include "listener.h"
#include "replay.h"
#include "stray.h"

#define AUDITS_A_SECOND	20

static bool ipvs_enabled(const struct net *net)
{
#if IS_ENABLED(CONFIG_IP_VS)
	const struct netns_ipvs *ipvs = READ_ONCE(net->ipvs);
	int enabled;

	/* Nothing that we can hold stops its module from freeing this as it unloads. */
	return ipvs && !get_kernel_nofault(enabled, &ipvs->enable) && enabled;
#else
	return false;
#endif
}

/* Why a segment for this host may have a connection that we cannot see, if it may. */
const char *syndef_strays_unsure(const struct syndef_net *sn)
{
	if (unlikely(ipvs_enabled(sn->net)))
		return "IPVS is in use, so strays are not filtered";
	if (unlikely(READ_ONCE(sn->strays_hidden)))
		return "conntrack zones, stateless NAT or queues are in use, so strays are not filtered";
	return NULL;
}

/* For a segment with no socket: SYNDEF_C_stray_dropped only where that is certain. */
static enum syndef_counter classify(struct syndef_ctx *ctx)
{
	struct syndef_net *sn = ctx->sn;

	if (syndef_route_guess(ctx) != SYNDEF_PATH_LOCAL || syndef_strays_unsure(sn))
		return SYNDEF_C_stray_unsure;
	if (!syndef_ctx_other_hooks(ctx))
		return SYNDEF_C_stray_dropped;

	switch (syndef_conntrack_find(ctx)) {
	case SYNDEF_TRACKED_YES:
		return SYNDEF_UNTOUCHED;
	case SYNDEF_TRACKED_UNSURE:
		return SYNDEF_C_stray_unsure;
	case SYNDEF_TRACKED_NO:
		break;
	}
	/* Check a few of our verdicts against the rules, and give up at the first doubt. */
	if (!syndef_ctx_passive(ctx) && !ctx->pkt.fragment &&
	    syndef_budget_take(&sn->audits, AUDITS_A_SECOND, 1, SYNDEF_BURST) &&
	    syndef_replay_is_claimed(ctx)) {
		WRITE_ONCE(sn->strays_hidden, true);
		return SYNDEF_C_stray_unsure;
	}
	return SYNDEF_C_stray_dropped;
}

static enum syndef_counter settle(struct syndef_ctx *ctx, enum syndef_counter reason, bool sampled)
{
	if (reason == SYNDEF_C_stray_dropped && ctx->attacked) {
		syndef_detect(ctx, SYNDEF_STRAYS, 1);
	} else if (reason == SYNDEF_C_stray_dropped && sampled) {
		/* A connection that is reset at full speed leaves a window of honest strays. */
		bool again = ctx->cpu->last_stray == syndef_ctx_hash(ctx);

		ctx->cpu->last_stray = ctx->hash;
		syndef_detect(ctx, SYNDEF_STRAYS, again ? 1 : SYNDEF_STRAY_PERIOD);
	}
	return ctx->cover ? reason : SYNDEF_UNTOUCHED;
}

static bool sample(const struct syndef_ctx *ctx)
{
	if (--ctx->cpu->stray_countdown > 0)
		return false;
	ctx->cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	return true;
}

static enum syndef_counter judge_for_server(struct syndef_ctx *ctx, struct syndef_gateway *gateway,
					    bool filter, bool passed_syn)
{
	const struct syndef_packet *pkt = &ctx->pkt;
	u16 mss;

	if (syndef_packet_is_ack(pkt) && !passed_syn && !syndef_ctx_passive(ctx) &&
	    (ctx->cover || syndef_expecting(&ctx->sn->cookies_until))) {
		mss = syndef_gateway_cookie(gateway, pkt);
		if (mss)
			return syndef_gate_gateway(ctx, gateway, mss);
		if (syndef_challenge_reset_answered(ctx))
			return SYNDEF_C_reset_answered;
	}
	if (passed_syn)
		syndef_flows_admit(ctx);
	return filter ? settle(ctx, syndef_flows_judge(ctx), sample(ctx)) : SYNDEF_UNTOUCHED;
}

/*
 * Return the reason for the verdict. A segment that is @exempt is no stray,
 * but its cookie still has to pass the gate.
 */
enum syndef_counter syndef_segment_judge(struct syndef_ctx *ctx, bool exempt)
{
	bool ack = syndef_packet_is_ack(&ctx->pkt), counted = false, cookies, filter, sampled;
	struct syndef_gateway *gateway;
	struct syndef_net *sn = ctx->sn;
	enum syndef_counter reason;
	u16 mss;

	syndef_service_lookup(ctx);
	if (ack && unlikely(syndef_pending_test(syndef_ctx_pending(ctx))))
		counted = syndef_handshake_finish(ctx);
	if (ctx->pkt.flags & SYNDEF_RST && !exempt && syndef_challenge_probe_answered(ctx))
		return SYNDEF_C_probe_answered;

	filter = !exempt && syndef_knob(sn, filter_strays);
	gateway = syndef_gateway_find(&sn->gateways, &ctx->pkt.flow);
	if (gateway)
		return judge_for_server(ctx, gateway, filter, counted);

	sampled = sample(ctx);
	filter = filter && (ctx->cover || sampled);
	cookies = ack && syndef_expecting(&sn->cookies_until);
	if (!filter && !cookies && !syndef_expecting(&sn->resets_until))
		return SYNDEF_UNTOUCHED;
	if (syndef_socket_find(ctx) >= SYNDEF_SOCKET_AWAITED)
		return SYNDEF_UNTOUCHED;

	mss = cookies ? syndef_gate_cookie(ctx) : 0;
	if (mss) {
		reason = syndef_gate_local(ctx, mss, counted);
		if (reason != SYNDEF_UNTOUCHED)
			return reason;
	}
	if (ack && syndef_challenge_reset_answered(ctx))
		return SYNDEF_C_reset_answered;
	/* With no cookies of ours about, one of the stack's own is still no stray. */
	if (!filter || (ack && !cookies && syndef_gate_cookie(ctx)))
		return SYNDEF_UNTOUCHED;
	return settle(ctx, classify(ctx), sampled);
}
