// SPDX-License-Identifier: GPL-2.0
#include "challenge.h"
#include "compat/kernel.h"
#include "handshake.h"
#include "reply.h"
#include "secrets.h"

#define KEY_PERIOD	(8 * HZ)
#define KEY_OVERLAP	(2 * HZ)	/* for a probe, whose MAC is too short for more */

/* The flow's hash is a secret that is never shown whole; the key makes it expire. */
static __always_inline u32 mac(struct syndef_ctx *ctx, u32 age, u32 isn)
{
	const struct syndef_net *sn = ctx->sn;
	u64 key = READ_ONCE(sn->key.challenge[(READ_ONCE(sn->key.turn) - age) % 2]);

	return ((syndef_ctx_hash(ctx) ^ key) + isn * sn->key.mix[1]) * sn->key.mix[2] >> 32;
}

static __always_inline u16 probe_mac(struct syndef_ctx *ctx, u32 age)
{
	return mac(ctx, age, 0) >> 16;
}

/*
 * The acknowledgement number is wrong, so the client answers with a RST that
 * quotes it. It is less than a window too low, so that conntrack in the
 * client's own router lets it through, and its low half is our MAC.
 */
static void make_probe(struct syndef_ctx *ctx, struct syndef_segment *seg)
{
	u16 quote = probe_mac(ctx, 0);

	seg->ack = ctx->pkt.seq - (u16)(ctx->pkt.seq - quote);
	seg->seq = ~seg->ack;	/* never looked at */
	syndef_expect(&ctx->sn->probes_until, KEY_PERIOD);
}

static void make_reset(struct syndef_ctx *ctx, const struct syndef_route *route,
		       struct syndef_segment *seg)
{
	seg->seq = mac(ctx, 0, ctx->pkt.seq);
	seg->mss = route->terms.mss;
	seg->has = SYNDEF_OPT_MSS;
	syndef_expect(&ctx->sn->resets_until, KEY_PERIOD);
}

/* RFC 3168: a SYN that is itself marked ECN-capable has met a broken path. */
static __always_inline bool wants_ecn(const struct syndef_ctx *ctx)
{
	return unlikely(ctx->pkt.flags & SYNDEF_ECE) && ctx->pkt.flags & SYNDEF_CWR &&
	       INET_ECN_is_not_ect(syndef_dsfield(ctx->skb, ctx->pkt.flow.v6));
}

static bool make_cookie(struct syndef_ctx *ctx, const struct syndef_syn *syn,
			const struct syndef_route *route, struct syndef_segment *seg)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	struct syndef_portrait *listener = syn->listener;
	unsigned int index = syndef_cookie_index(flow->v6, min(syn->opt.mss, listener->mss_clamp));
	const struct syndef_listener *offer;

	offer = syndef_portrait_offer(ctx, listener, route->terms, index);
	if (unlikely(!offer))
		return false;
	seg->seq = syndef_host_cookie(ctx, index);
	syndef_cookie_negotiate(seg, offer, &syn->opt, wants_ecn(ctx), listener->clock_ms);
	if (seg->has & SYNDEF_OPT_TIMESTAMP)
		seg->tsval += syndef_kernel_ts_offset(ctx->sn->net, flow);
	return true;
}

static void make_gateway_cookie(struct syndef_ctx *ctx, const struct syndef_syn *syn,
				const struct syndef_route *route, struct syndef_segment *seg)
{
	const struct syndef_gateway *gateway = syn->gateway;
	const struct syndef_flow *flow = &ctx->pkt.flow;

	seg->seq = syndef_cookie_make(&gateway->keys, flow, ctx->pkt.seq,
				      syndef_cookie_index(flow->v6,
							  min(syn->opt.mss, syn->remote->mss)),
				      syndef_gateway_cookie_clock(gateway) / SYNDEF_MINUTE_MS);
	syndef_cookie_negotiate(seg, syn->remote, &syn->opt, wants_ecn(ctx),
				syndef_gateway_tcp_clock(gateway));
	seg->mss = min(seg->mss, route->terms.mss);
}

enum syndef_counter syndef_challenge_send_by(struct syndef_ctx *ctx, const struct syndef_syn *syn,
					     enum syndef_action challenge,
					     const struct syndef_route *route)
{
	enum syndef_counter reason = SYNDEF_C_challenge_cookie + challenge - SYNDEF_ACTION_COOKIE;
	struct syndef_segment seg = {
		.ack = ctx->pkt.seq + 1,
		.window = U16_MAX,
		.flags = SYNDEF_SYN | SYNDEF_ACK,
		.ttl = route->ttl,
	};

	BUILD_BUG_ON(SYNDEF_C_challenge_reset - SYNDEF_C_challenge_cookie !=
		     SYNDEF_ACTION_RESET - SYNDEF_ACTION_COOKIE);
	if (syndef_ctx_passive(ctx))
		return reason;
	if (syn->listener) {
		seg.ttl = syn->listener->origin.ttl ?: seg.ttl;
		seg.tos = syn->listener->origin.tos;
	}
	if (challenge == SYNDEF_ACTION_PROBE) {
		make_probe(ctx, &seg);
	} else if (challenge == SYNDEF_ACTION_RESET) {
		make_reset(ctx, route, &seg);
	} else {
		syndef_expect(&ctx->sn->cookies_until, SYNDEF_COOKIE_LIFE);
		if (syn->gateway)
			make_gateway_cookie(ctx, syn, route, &seg);
		else if (!make_cookie(ctx, syn, route, &seg))
			return SYNDEF_C_drop_send_failed;
	}
	return syndef_reply_send(ctx, route, &seg) ? reason : SYNDEF_C_drop_send_failed;
}

enum syndef_counter syndef_challenge_send(struct syndef_ctx *ctx, const struct syndef_syn *syn,
					  enum syndef_action challenge)
{
	enum syndef_counter reason;
	struct syndef_route route;
	int err;

	err = syndef_route_back(ctx, syn->listener ? &syn->listener->origin : NULL, false, &route);
	if (err)
		return err == -EADDRNOTAVAIL ? SYNDEF_C_drop_martian : SYNDEF_C_drop_send_failed;
	reason = syndef_challenge_send_by(ctx, syn, challenge, &route);
	syndef_route_put(&route);
	return reason;
}

/* For a RST. The note lets the resent SYN in even if the known table cannot. */
bool syndef_challenge_probe_answered(struct syndef_ctx *ctx)
{
	struct syndef_net *sn = ctx->sn;
	u16 quoted = ctx->pkt.seq;

	if (!syndef_expecting(&sn->probes_until))
		return false;
	if (quoted != probe_mac(ctx, 0) &&
	    (quoted != probe_mac(ctx, 1) ||
	     time_after(jiffies, READ_ONCE(sn->key.turned_at) + KEY_OVERLAP)))
		return false;

	syndef_note_add(ctx, SYNDEF_NOTE_PROBED, 0);
	syndef_expect(&sn->proven_until, KEY_PERIOD);
	syndef_handshake_verified(ctx, SYNDEF_PROOF_PROBE);
	return true;
}

bool syndef_challenge_check_reset(struct syndef_ctx *ctx)
{
	u32 isn = ctx->pkt.seq - 1, ours = ctx->pkt.ack - 1;

	if (ours != mac(ctx, 0, isn) && ours != mac(ctx, 1, isn))
		return false;

	/* Data may follow the ACK, and is no second proof. */
	if (!syndef_note_test(ctx, SYNDEF_NOTE_REFUSED, isn)) {
		syndef_note_add(ctx, SYNDEF_NOTE_REFUSED, isn);
		syndef_handshake_verified(ctx, SYNDEF_PROOF_HANDSHAKE);
		syndef_handshake_count(ctx);
	}
	syndef_reply_reset(ctx);
	return true;
}

void syndef_challenge_turn_key(struct syndef_net *sn)
{
	if (time_before(jiffies, sn->key.turned_at + KEY_PERIOD))
		return;
	WRITE_ONCE(sn->key.challenge[(sn->key.turn + 1) % 2], get_random_u64());
	WRITE_ONCE(sn->key.turned_at, jiffies);
	/* A CPU that sees the new turn with the old key wastes one challenge. */
	WRITE_ONCE(sn->key.turn, sn->key.turn + 1);
}
