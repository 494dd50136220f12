// SPDX-License-Identifier: GPL-2.0
#include <linux/netfilter_ipv4.h>

#include "detect.h"
#include "gate.h"
#include "handshake.h"
#include "hook.h"
#include "segment.h"
#include "syn.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Ahead of raw, defrag and conntrack; and last but for conntrack's confirmation. */
#define PREROUTING_PRIORITY	(NF_IP_PRI_RAW_BEFORE_DEFRAG - 1)
#define BACKSTOP_PRIORITY	(NF_IP_PRI_CONNTRACK_CONFIRM - 1)

/* SYNDEF_KIND_SHORT remains only if memory is short. */
static noinline enum syndef_kind parse_in_full(struct syndef_ctx *ctx, bool v6)
{
	struct sk_buff *skb = ctx->skb;
	enum syndef_kind kind;

	do {
		kind = syndef_packet_parse(&ctx->pkt, v6, skb->data, skb_headlen(skb), skb->len);
	} while (unlikely(kind == SYNDEF_KIND_SHORT) &&
		 pskb_may_pull(skb, min(skb->len, ctx->pkt.thoff + SYNDEF_PULL)));
	return kind;
}

static __always_inline enum syndef_kind parse(struct syndef_ctx *ctx, bool v6)
{
	const struct sk_buff *skb = ctx->skb;
	u32 at_hand = skb_headlen(skb);

	if (v6 ? syndef_packet_parse_plain(&ctx->pkt, true, skb->data, at_hand, skb->len) :
		 syndef_packet_parse_plain(&ctx->pkt, false, skb->data, at_hand, skb->len))
		return SYNDEF_KIND_TCP;
	return parse_in_full(ctx, v6);
}

static bool syn_passes(enum syndef_counter reason)
{
	return reason < SYNDEF_PASSED_END || reason == SYNDEF_UNTOUCHED;
}

static bool passes(enum syndef_counter reason)
{
	return syn_passes(reason) || reason == SYNDEF_C_cookie_accepted ||
	       reason == SYNDEF_C_stray_unsure || reason == SYNDEF_C_flow_admitted ||
	       reason == SYNDEF_C_would_drop_other;
}

/* What we drop by design is consumed, so as not to flood drop monitors. */
static __always_inline unsigned int finish(struct syndef_ctx *ctx, enum syndef_counter reason,
					   bool pass)
{
	if (reason != SYNDEF_UNTOUCHED) {
		syndef_count(ctx, reason);
		trace_syndef_verdict(ctx, reason, pass);
	}
	if (pass)
		return NF_ACCEPT;
	if (ctx->skb)
		consume_skb(ctx->skb);
	return NF_STOLEN;
}

static bool enforcing(const struct syndef_ctx *ctx)
{
	return ctx->mode >= SYNDEF_MODE_AUTO;
}

static bool flooded(const struct syndef_ctx *ctx)
{
	return ctx->mode == SYNDEF_MODE_ALWAYS ||
	       (enforcing(ctx) && syndef_services_attacked(ctx->sn->services));
}

static u64 datagram_id(const struct syndef_ctx *ctx)
{
	const struct syndef_packet *pkt = &ctx->pkt;

	return (pkt->flow.saddr.half[0] + pkt->flow.saddr.half[1] + pkt->datagram) *
	       ctx->sn->key.mix[2] + syndef_ctx_target(ctx, SYNDEF_SCOPE_ADDRESS);
}

static enum syndef_counter judge_syn(struct syndef_ctx *ctx)
{
	enum syndef_counter reason;

	if (unlikely(syndef_bridge_info(ctx->skb)) && syndef_handshake_passed_elsewhere(ctx))
		return SYNDEF_UNTOUCHED;
	reason = likely(ctx->mode) ? syndef_syn_judge(ctx) : SYNDEF_UNTOUCHED;
	if (syn_passes(reason))
		syndef_handshake_begin(ctx);
	return reason;
}

static enum syndef_counter judge_other(struct syndef_ctx *ctx, enum syndef_kind kind)
{
	const struct syndef_policy *policy = rcu_dereference(ctx->sn->policy);
	enum syndef_action action = SYNDEF_ACTION_PROTECT;
	enum syndef_counter reason = SYNDEF_UNTOUCHED;

	if (ctx->mode == SYNDEF_MODE_OFF)
		action = SYNDEF_ACTION_PASS;
	else if (policy && syndef_policy_sees_all(policy))
		action = syndef_ctx_policy(ctx);

	if (action == SYNDEF_ACTION_DROP)
		reason = SYNDEF_C_policy_dropped;
	else if (kind == SYNDEF_KIND_TCP)
		reason = syndef_segment_judge(ctx, action == SYNDEF_ACTION_PASS);
	else if (kind == SYNDEF_KIND_TAIL && ctx->cpu->dropped_datagram == datagram_id(ctx))
		reason = SYNDEF_C_fragment_dropped;

	/* Cookies that are already out must pass the gate in any mode. */
	if (ctx->mode == SYNDEF_MODE_OBSERVE &&
	    (reason == SYNDEF_C_policy_dropped || reason == SYNDEF_C_stray_dropped))
		return SYNDEF_C_would_drop_other;
	return reason;
}

static unsigned int judge(struct syndef_ctx *ctx, bool v6)
{
	enum syndef_kind kind = parse(ctx, v6);
	enum syndef_counter reason;

	if (unlikely(kind >= SYNDEF_KIND_HIDDEN)) {
		/* No honest stack sends these. One that is cut short could hide a cookie. */
		if (ctx->mode) {
			syndef_service_lookup(ctx);
			syndef_detect(ctx, SYNDEF_STRAYS, 1);
		}
		if (kind == SYNDEF_KIND_MALFORMED ||
		    (!flooded(ctx) && !syndef_expecting(&ctx->sn->cookies_until)))
			return finish(ctx, SYNDEF_C_malformed, !flooded(ctx));
		reason = SYNDEF_C_fragment_dropped;
	} else if (kind == SYNDEF_KIND_TCP && syndef_packet_is_syn(&ctx->pkt)) {
		reason = judge_syn(ctx);
		if (likely(!ctx->pkt.fragment))
			return finish(ctx, reason, syn_passes(reason));
	} else {
		reason = judge_other(ctx, kind);
	}
	/* The rest of the datagram would only fill the reassembly queues. */
	if (unlikely(ctx->pkt.fragment) && kind != SYNDEF_KIND_TAIL)
		ctx->cpu->dropped_datagram = passes(reason) ? 0 : datagram_id(ctx);
	return finish(ctx, reason, passes(reason));
}

/*
 * Frames that the stack will not take, our own traffic, and second viewings:
 * a VRF runs the hook again, as does a bridge that is in one.
 */
static bool ignored(const struct sk_buff *skb, const struct net_device *in)
{
	if (skb->pkt_type != PACKET_HOST || in->flags & IFF_LOOPBACK || netif_is_l3_master(in))
		return true;
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	if (unlikely(netif_is_l3_slave(in)) && syndef_bridge_info(skb))
		return netif_is_bridge_master(in) && !syndef_bridge_info(skb)->in_prerouting;
#endif
	return false;
}

/* The parser fills in the packet; the remaining fields are set by whoever needs them. */
static __always_inline void ctx_init(struct syndef_ctx *ctx, struct syndef_net *sn,
				     struct sk_buff *skb, const struct nf_hook_state *state)
{
	ctx->sn = sn;
	ctx->cpu = this_cpu_ptr(sn->cpu);
	ctx->skb = skb;
	ctx->in = state->in;
	ctx->mode = syndef_knob(sn, mode);
	ctx->service = NULL;
	ctx->cover = NULL;
	ctx->hash = 0;
	ctx->path = SYNDEF_PATH_UNKNOWN;
	ctx->attacked = false;
	ctx->explain = false;
}

static noinline unsigned int inspect(struct syndef_net *sn, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	unsigned int verdict = NF_ACCEPT;
	struct syndef_ctx ctx __uninitialized;
	/* A packet that returns from a queue arrives with BH on. */
	bool bh_on = !softirq_count();

	if (unlikely(bh_on))
		local_bh_disable();
	ctx_init(&ctx, sn, skb, state);
	if (likely(!ctx.cpu->replaying && !ignored(skb, state->in)))
		verdict = judge(&ctx, state->pf == NFPROTO_IPV6);
	else if (ctx.cpu->stray_countdown <= 0)
		ctx.cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	if (unlikely(bh_on))
		local_bh_enable();
	return verdict;
}

/* While all is quiet, most packets need nothing from us but this glance. */
static __always_inline bool of_no_interest(struct syndef_net *sn, const struct sk_buff *skb,
					   bool v6)
{
	const u8 *ip = skb->data, *tcp = ip + syndef_ip_len(v6);

	if (READ_ONCE(sn->alert))
		return false;
	if (!syndef_packet_glance(v6, ip, skb_headlen(skb)))
		return skb_headlen(skb) >= syndef_ip_len(v6) && syndef_packet_not_tcp(v6, ip);
	return !(tcp[13] & SYNDEF_SYN) &&
	       !syndef_pending_test(syndef_pending(sn, v6, ip + (v6 ? 8 : 12), tcp)) &&
	       this_cpu_dec_return(sn->cpu->stray_countdown) > 0;
}

static unsigned int prerouting4(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return of_no_interest(priv, skb, false) ? NF_ACCEPT : inspect(priv, skb, state);
}

static unsigned int prerouting6(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return of_no_interest(priv, skb, true) ? NF_ACCEPT : inspect(priv, skb, state);
}

/* Early demux has usually found an established connection's socket by now. */
static bool has_connection(const struct sk_buff *skb)
{
	return skb->sk && !((1 << READ_ONCE(skb->sk->sk_state)) & (TCPF_LISTEN | TCPF_NEW_SYN_RECV |
								 TCPF_TIME_WAIT | TCPF_CLOSE));
}

static unsigned int backstop(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct syndef_net *sn = priv;
	unsigned int verdict = NF_ACCEPT;
	struct syndef_ctx ctx;
	enum syndef_kind kind;

	if (has_connection(skb))
		return NF_ACCEPT;
	local_bh_disable();
	ctx_init(&ctx, sn, skb, state);
	if (!ctx.cpu->replaying) {
		kind = parse(&ctx, state->pf == NFPROTO_IPV6);
		if ((kind == SYNDEF_KIND_TCP ? !syndef_gate_backstop(&ctx) :
		     kind == SYNDEF_KIND_HIDDEN || kind == SYNDEF_KIND_SHORT) &&
		    syndef_expecting(&sn->cookies_until))
			verdict = finish(&ctx, SYNDEF_C_cookie_dropped, false);
	}
	local_bh_enable();
	return verdict;
}

static void prepare(struct syndef_net *sn, struct syndef_hooks *hooks, nf_hookfn *fn4,
		    nf_hookfn *fn6, unsigned int hooknum, int priority)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(hooks->ops); i++)
		hooks->ops[i] = (struct nf_hook_ops){
			.hook		= i ? fn6 : fn4,
			.priv		= sn,
			.pf		= i ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum	= hooknum,
			.priority	= priority,
		};
}

void syndef_hooks_prepare(struct syndef_net *sn)
{
	prepare(sn, &sn->prerouting, prerouting4, prerouting6, NF_INET_PRE_ROUTING,
		PREROUTING_PRIORITY);
	prepare(sn, &sn->backstop, backstop, backstop, NF_INET_LOCAL_IN, BACKSTOP_PRIORITY);
}

int syndef_hooks_set(struct syndef_net *sn, struct syndef_hooks *hooks, bool on)
{
	int err = 0;

	lockdep_assert_held(&sn->lock);
	if (hooks->registered == on)
		return 0;
	if (on)
		err = nf_register_net_hooks(sn->net, hooks->ops, ARRAY_SIZE(hooks->ops));
	else
		nf_unregister_net_hooks(sn->net, hooks->ops, ARRAY_SIZE(hooks->ops));
	if (!err)
		hooks->registered = on;
	return err;
}
