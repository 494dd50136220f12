// SPDX-License-Identifier: GPL-2.0
/* The hook at PREROUTING, and the registering of all hooks. */
#include "host/reply.h"

#include "commit.h"
#include "context.h"

/*
 * Return true if the fast path has used the packet up. Only inlined code sees this context, so that
 * it can stay in registers.
 */
static bool take_fast_syn(struct syndef_datapath *dp, struct sk_buff *skb, struct net_device *in, bool v6,
			  struct syndef_shortcut **shortcut)
{
	struct syndef_segment seg __uninitialized;
	struct syndef_verdict v __uninitialized;
	struct syndef_context ctx __uninitialized;
	const struct syndef_template *template = NULL;
	u64 began;

	syndef_context_init_fast(&ctx, dp, skb, in);
	syndef_packet_take_plain(&ctx.facts.pkt, v6, skb->data, skb->len);
	if (!syndef_fast_syn(syndef_context_shortcuts(&ctx), &dp->state, &ctx.facts, &v, &ctx.shortcut, &template)) {
		*shortcut = ctx.shortcut;
		return false;
	}
	if (syndef_verdict_replies(&v)) {
		began = syndef_reply_begin(dp);
		syndef_make_challenge(&ctx.facts, &v, &template->terms, &seg);
		if (unlikely(!syndef_reply_direct(&ctx.rx.skb, &ctx.facts.pkt.flow, in, template->header,
						  template->mark, &seg)))
			v.outcome = syndef_drop(&v, drop_send_failed);
		syndef_reply_end(dp, began);
	}
	syndef_context_count(&ctx, &v);
	syndef_context_consume(&ctx);
	return true;
}

static __fast_path bool take_fast_syn4(struct syndef_datapath *dp, struct sk_buff *skb,
				       struct net_device *in, struct syndef_shortcut **shortcut)
{
	return take_fast_syn(dp, skb, in, false, shortcut);
}

static __fast_path bool take_fast_syn6(struct syndef_datapath *dp, struct sk_buff *skb,
				       struct net_device *in, struct syndef_shortcut **shortcut)
{
	return take_fast_syn(dp, skb, in, true, shortcut);
}

static void send_challenge(struct syndef_context *ctx, struct syndef_verdict *v)
{
	u64 began = syndef_reply_begin(ctx->dp);
	bool sent = syndef_answer_send(ctx, v);

	syndef_reply_end(ctx->dp, began);
	if (likely(sent))
		return;
	if (!ctx->rx.skb) {
		v->outcome = syndef_drop(v, drop_send_failed);
		return;
	}
	syndef_decide_unsent(&ctx->facts, v);
	syndef_commit(&ctx->dp->state, &ctx->facts, v);
}

static noinline void decide_packet(struct syndef_context *ctx, struct syndef_verdict *v)
{
	syndef_decide(&ctx->facts, v);
	syndef_context_commit(ctx, v);
	if (v->offer == SYNDEF_OFFER_QUERY)
		syndef_act_query_server(ctx);
	if (!syndef_verdict_is_simple(v))
		syndef_act(ctx, v);
	else if (v->reason == SYNDEF_C_pass_room)
		syndef_watch_pressure(ctx->dp);
	if (syndef_verdict_replies(v))
		send_challenge(ctx, v);
}

static __fast_path unsigned int
handle_in_full(struct syndef_datapath *dp, struct syndef_hook_cpu *cpu, struct sk_buff *skb,
	       const struct nf_hook_state *state, struct syndef_shortcut *shortcut)
{
	struct syndef_context ctx __uninitialized;
	struct syndef_facts *f = &ctx.facts;
	struct syndef_verdict v __uninitialized;
	bool tcp, fast = false;

	syndef_context_init(&ctx, dp, skb, state->in);
	syndef_context_parse(&ctx, state->pf == NFPROTO_IPV6);
	/* TCP refuses a frame that was sent to a group. Other protocols take it, so the policy must. */
	if (unlikely(skb->pkt_type != PACKET_HOST) && f->pkt.proto == IPPROTO_TCP)
		return NF_ACCEPT;
	tcp = f->kind == SYNDEF_KIND_TCP;
	if (tcp && syndef_packet_is_syn(&f->pkt)) {
		syndef_context_resume(&ctx, shortcut);
	} else {
		f->has_policy = ctx.policy && syndef_policy_sees_all(ctx.policy);
		f->sampled = tcp && syndef_stray_sample(cpu);
		fast = tcp && !syndef_packet_is_extended(&f->pkt) &&
		       syndef_fast_stray(syndef_context_shortcuts(&ctx), &dp->state, f, &v, &ctx.shortcut);
	}
	if (!fast)
		decide_packet(&ctx, &v);
	return syndef_context_finish(&ctx, &v);
}

static unsigned int handle_packet(struct syndef_datapath *dp, struct syndef_hook_cpu *cpu,
				  struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct syndef_shortcut *shortcut = NULL;
	bool v6 = state->pf == NFPROTO_IPV6;

	if (likely(skb->pkt_type == PACKET_HOST) &&
	    syndef_packet_is_plain_syn(v6, skb->data, skb_headlen(skb)) &&
	    (v6 ? take_fast_syn6(dp, skb, state->in, &shortcut) :
		  take_fast_syn4(dp, skb, state->in, &shortcut)))
		return NF_STOLEN;
	return handle_in_full(dp, cpu, skb, state, shortcut);
}

/*
 * Ignore frames that the stack will not take, loopback traffic, and packets that we have seen
 * before: a VRF runs the hook again, as does a bridge that is in one.
 */
static bool is_ignored(const struct sk_buff *skb, const struct net_device *in)
{
	if (skb->pkt_type > PACKET_MULTICAST || in->flags & IFF_LOOPBACK || netif_is_l3_master(in))
		return true;
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	if (unlikely(netif_is_l3_slave(in)) && nf_bridge_info_get(skb))
		return netif_is_bridge_master(in) && !nf_bridge_info_get(skb)->in_prerouting;
#endif
	return false;
}

static bool is_switched_off(const struct syndef_datapath *dp)
{
	return !READ_ONCE(dp->alert) && rcu_dereference(dp->settings)->mode == SYNDEF_MODE_OFF;
}

static noinline unsigned int inspect_packet(struct syndef_datapath *dp, struct sk_buff *skb,
					    const struct nf_hook_state *state)
{
	unsigned int verdict = NF_ACCEPT;
	/* A packet that returns from a queue arrives with BH on. */
	bool bh_on = !softirq_count();
	struct syndef_hook_cpu *cpu;

	if (unlikely(bh_on))
		local_bh_disable();
	syndef_cpu_lock();
	cpu = this_cpu_ptr(dp->cpu);
	if (likely(!cpu->busy && !is_ignored(skb, state->in) && !is_switched_off(dp))) {
		cpu->busy = true;
		verdict = handle_packet(dp, cpu, skb, state);
		cpu->busy = false;
	} else if (cpu->stray_countdown <= 0) {
		cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	}
	syndef_cpu_unlock();
	if (unlikely(bh_on))
		local_bh_enable();
	return verdict;
}

/* While all is quiet, most packets need nothing from us but this test. */
static __always_inline bool is_of_no_interest(struct syndef_datapath *dp, const struct sk_buff *skb,
					      bool v6)
{
	const u8 *ip = skb->data, *source = ip + (v6 ? 8 : 12), *tcp = ip + syndef_ip_len(v6);
	const struct syndef_handshakes *table = &dp->state.handshakes;

	if (READ_ONCE(dp->alert))
		return false;
	if (!syndef_packet_is_plain(v6, ip, skb_headlen(skb)))
		return skb_headlen(skb) >= syndef_ip_len(v6) && syndef_packet_not_tcp(v6, ip);
	return !(tcp[13] & SYNDEF_SYN) &&
	       !syndef_handshake_may_exist(table, syndef_handshake_key(table, v6, source, tcp)) &&
	       this_cpu_dec_return(dp->cpu->stray_countdown) > 0;
}

static unsigned int prerouting4(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return is_of_no_interest(priv, skb, false) ? NF_ACCEPT : inspect_packet(priv, skb, state);
}

static unsigned int prerouting6(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return is_of_no_interest(priv, skb, true) ? NF_ACCEPT : inspect_packet(priv, skb, state);
}

static void add_hook(struct syndef_datapath *dp, struct syndef_hooks *hooks, unsigned int hooknum,
		     nf_hookfn *fn4, nf_hookfn *fn6)
{
	int v6;

	for (v6 = 0; v6 < 2; v6++)
		hooks->ops[hooks->count++] = (struct nf_hook_ops){
			.hook		= v6 ? fn6 : fn4,
			.priv		= dp,
			.pf		= v6 ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum	= hooknum,
			.priority	= hooknum == NF_INET_PRE_ROUTING ? SYNDEF_FIRST_PRIORITY :
									   SYNDEF_LAST_PRIORITY,
		};
}

void syndef_hooks_init(struct syndef_datapath *dp, struct syndef_hooks *watch,
		       struct syndef_hooks *input)
{
	add_hook(dp, watch, NF_INET_PRE_ROUTING, prerouting4, prerouting6);
	add_hook(dp, watch, NF_INET_POST_ROUTING, syndef_postrouting4, syndef_postrouting6);
	add_hook(dp, input, NF_INET_LOCAL_IN, syndef_local_in, syndef_local_in);
}

int syndef_hooks_register(struct net *net, struct syndef_hooks *hooks)
{
	int err = hooks->registered ? 0 : nf_register_net_hooks(net, hooks->ops, hooks->count);

	hooks->registered = !err;
	return err;
}

/*
 * When a hook goes, netfilter drops every packet that is waiting in one of the namespace's
 * queues. So ours stay in any mode, until the namespace or the module goes.
 */
void syndef_hooks_unregister(struct net *net, struct syndef_hooks *hooks)
{
	if (hooks->registered)
		nf_unregister_net_hooks(net, hooks->ops, hooks->count);
	hooks->registered = false;
}
