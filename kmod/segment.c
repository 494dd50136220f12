// SPDX-License-Identifier: GPL-2.0
#include "challenge.h"
#include "detect.h"
#include "flows.h"
#include "gate.h"
#include "handshake.h"
#include "listener.h"
#include "secrets.h"
#include "segment.h"
#include "stray.h"

static __always_inline enum syndef_counter settle(struct syndef_ctx *ctx,
						  enum syndef_counter reason, bool sampled)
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
					    bool filter, bool counted)
{
	const struct syndef_packet *pkt = &ctx->pkt;
	u16 mss;

	/* The cookie may be another gateway's. A bridge gives out none. */
	if (syndef_packet_is_ack(pkt) && !syndef_ctx_bridged(ctx) &&
	    ((ctx->cover && !syndef_ctx_passive(ctx)) ||
	     syndef_expecting(&ctx->sn->cookies_until))) {
		mss = syndef_gateway_cookie(gateway, pkt);
		if (mss)
			return syndef_gate_gateway(ctx, gateway, mss, counted);
	}
	if (syndef_packet_is_ack(pkt) && syndef_challenge_reset_answered(ctx))
		return SYNDEF_C_reset_answered;
	if (counted)
		syndef_flows_admit(ctx);
	return filter ? settle(ctx, syndef_flows_judge(ctx), sample(ctx)) : SYNDEF_UNTOUCHED;
}

static enum syndef_counter judge_for_host(struct syndef_ctx *ctx, bool filter, bool counted)
{
	bool ack = syndef_packet_is_ack(&ctx->pkt), sampled = sample(ctx);
	bool cookies = ack && syndef_expecting(&ctx->sn->cookies_until);
	u16 mss;

	filter = filter && (ctx->cover || sampled);
	if (!filter && !cookies && !syndef_expecting(&ctx->sn->resets_until))
		return SYNDEF_UNTOUCHED;
	if (syndef_socket_find(ctx) >= SYNDEF_SOCKET_AWAITED)
		return SYNDEF_UNTOUCHED;

	/* With no cookies of ours about, one of the stack's own is still no stray. */
	mss = ack ? syndef_host_cookie_check(ctx) : 0;
	if (mss)
		return cookies ? syndef_gate_local(ctx, mss, counted) : SYNDEF_UNTOUCHED;
	if (ack && syndef_challenge_reset_answered(ctx))
		return SYNDEF_C_reset_answered;
	/* A whole batch passes PREROUTING before the cookie at its head has a socket. */
	if (!filter || ctx->cpu->welcomed == syndef_ctx_pending(ctx).tag)
		return SYNDEF_UNTOUCHED;
	return settle(ctx, syndef_stray_classify(ctx), sampled);
}

/*
 * Return the reason for the verdict. A segment that is @exempt is no stray,
 * but its cookie still has to pass the gate.
 */
enum syndef_counter syndef_segment_judge(struct syndef_ctx *ctx, bool exempt)
{
	bool counted = false, filter = !exempt && syndef_knob(ctx->sn, filter_strays);
	struct syndef_gateway *gateway;

	syndef_service_lookup(ctx);
	if (syndef_packet_is_ack(&ctx->pkt) && ctx->mode &&
	    unlikely(syndef_pending_test(syndef_ctx_pending(ctx))))
		counted = syndef_handshake_finish(ctx);
	if (ctx->pkt.flags & SYNDEF_RST && !exempt && syndef_challenge_probe_answered(ctx))
		return SYNDEF_C_probe_answered;

	gateway = syndef_gateway_find(&ctx->sn->gateways, &ctx->pkt.flow);
	return gateway ? judge_for_server(ctx, gateway, filter, counted) :
			 judge_for_host(ctx, filter, counted);
}
