// SPDX-License-Identifier: GPL-2.0
#include <net/tcp.h>

#include "decide/decide.h"
#include "host/cpu.h"
#include "host/firewall.h"
#include "host/reply.h"
#include "host/rules.h"

#include "commit.h"
#include "hook.h"
#include "query.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* SYNDEF_KIND_SHORT remains only if memory is short. */
static noinline enum syndef_kind parse_in_full(struct syndef_packet *pkt, struct sk_buff *skb,
					       bool v6)
{
	enum syndef_kind kind;

	do {
		kind = syndef_packet_parse(pkt, v6, skb->data, skb_headlen(skb), skb->len);
	} while (unlikely(kind == SYNDEF_KIND_SHORT) &&
		 pskb_may_pull(skb, min(skb->len, pkt->thoff + SYNDEF_PULL)));
	return kind;
}

static __always_inline enum syndef_kind parse_skb(struct syndef_packet *pkt, struct sk_buff *skb,
						  bool v6)
{
	u32 at_hand = skb_headlen(skb);

	if (v6 ? syndef_packet_parse_plain(pkt, true, skb->data, at_hand, skb->len) :
		 syndef_packet_parse_plain(pkt, false, skb->data, at_hand, skb->len))
		return SYNDEF_KIND_TCP;
	return parse_in_full(pkt, skb, v6);
}

/* The worker logs, and registers hooks. The packet path can do neither. */
static noinline void wake_worker(struct syndef_datapath *dp)
{
	WRITE_ONCE(dp->alert, true);
	mod_delayed_work(system_highpri_wq, dp->worker, 0);
}

static enum syndef_path ask_firewall(struct syndef_query *q, enum syndef_trace trace)
{
	const struct syndef_facts *f = &q->facts;

	if (trace == SYNDEF_TRACE_REPLAY)
		return syndef_firewall_replay_syn(&q->rx, f->cookie, f->server);
	if (trace == SYNDEF_TRACE_SYNACK)
		return syndef_firewall_replay_synack(&q->rx, f->cookie, q->listener);
	return syndef_firewall_trace(&q->rx, trace);
}

static void run_trace(struct syndef_query *q, enum syndef_trace trace)
{
	struct syndef_facts *f = &q->facts;

	/* In observe mode the SYN itself goes on, and rules must not see it twice. */
	if (f->settings->mode == SYNDEF_MODE_OBSERVE && syndef_packet_is_syn(&f->pkt))
		syndef_facts_set_trace(f, trace, syndef_facts_last_path(f));
	else if (syndef_commit_trace(&q->dp->state, f, trace, ask_firewall(q, trace)))
		wake_worker(q->dp);
}

static noinline void decide_with_traces(struct syndef_query *q, struct syndef_verdict *v)
{
	do {
		run_trace(q, v->trace);
		syndef_decide(&q->facts, v);
	} while (v->outcome == SYNDEF_TRACE);
}

static noinline void handle_unsent(struct syndef_query *q, struct syndef_verdict *v)
{
	if (!q->rx.skb) {
		v->outcome = syndef_drop(v, drop_send_failed);
		return;
	}
	syndef_decide_unsent(&q->facts, v);
	syndef_commit(&q->dp->state, &q->facts, v);
}

static noinline void measure_pressure(struct syndef_pressure *pressure, u64 reply_began)
{
	struct syndef_cpu_times times = { .now = ktime_get_mono_fast_ns() };

	pressure->countdown = SYNDEF_TIME_ONE_IN - 1;
	syndef_pressure_time_reply(pressure, times.now - reply_began);
	if (times.now - pressure->last.now < SYNDEF_PRESSURE_PERIOD)
		return;
	syndef_cpu_times(&times);
	syndef_pressure_update(pressure, &times, jiffies);
}

static void send_challenge(struct syndef_query *q, struct syndef_verdict *v)
{
	struct syndef_pressure *pressure = this_cpu_ptr(q->dp->state.pressure);
	u64 began = unlikely(!pressure->countdown--) ? ktime_get_mono_fast_ns() : 0;

	if (unlikely(!syndef_challenge_send(q, v->challenge)))
		handle_unsent(q, v);
	if (unlikely(began))
		measure_pressure(pressure, began);
}

static noinline void act_on_segment(struct syndef_query *q, const struct syndef_verdict *v)
{
	if (v->release)
		syndef_hold_release(&q->dp->hold, &q->rx, syndef_verdict_passes(v));
	if (v->outcome == SYNDEF_RESET)
		syndef_reply_reset(&q->dp->routes, &q->rx);
	else if (v->outcome == SYNDEF_HOLD)
		syndef_hold_add(&q->dp->hold, &q->rx);
	else if (v->outcome == SYNDEF_ADMIT)
		/* Behind a gateway, this is the first that the listener hears of cookies. */
		tcp_synq_overflow(q->listener->sk);
}

static void act_on_verdict(struct syndef_query *q, struct syndef_verdict *v)
{
	if (v->outcome == SYNDEF_CHALLENGE)
		send_challenge(q, v);
	else if (unlikely(v->outcome > SYNDEF_DROP || v->release))
		act_on_segment(q, v);
}

/* What we drop by design is consumed, so as not to flood drop monitors. */
static __always_inline unsigned int finish_packet(struct syndef_query *q,
						  const struct syndef_verdict *v)
{
	if (v->reason) {
		syndef_count(q->dp->state.counters, v->reason);
		trace_syndef_verdict(&q->rx, v->reason, syndef_verdict_passes(v));
	}
	if (q->rule != SYNDEF_NO_RULE)
		syndef_policy_count_hit(q->policy, q->rule);
	syndef_query_release(q);
	if (syndef_verdict_passes(v))
		return NF_ACCEPT;
	if (q->rx.skb)
		napi_consume_skb(q->rx.skb, 1);
	return NF_STOLEN;
}

static bool is_sample(struct syndef_hook_cpu *cpu)
{
	if (likely(--cpu->stray_countdown > 0))
		return false;
	cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	return true;
}

static unsigned int handle_packet(struct syndef_datapath *dp, struct syndef_hook_cpu *cpu,
				  struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct syndef_query q __uninitialized;
	struct syndef_facts *f = &q.facts;
	struct syndef_verdict v __uninitialized;

	syndef_query_init(&q, dp, skb, state->in);
	f->kind = parse_skb(&f->pkt, skb, state->pf == NFPROTO_IPV6);
	if (f->kind != SYNDEF_KIND_TCP || !syndef_packet_is_syn(&f->pkt)) {
		f->has_policy = q.policy && syndef_policy_sees_all(q.policy);
		f->sampled = f->kind == SYNDEF_KIND_TCP && is_sample(cpu);
	}

	syndef_decide(f, &v);
	if (unlikely(v.outcome == SYNDEF_TRACE))
		decide_with_traces(&q, &v);
	if (unlikely(syndef_commit(&dp->state, f, &v)))
		wake_worker(dp);
	act_on_verdict(&q, &v);
	return finish_packet(&q, &v);
}

/*
 * Frames that the stack will not take, our own traffic, and second viewings:
 * a VRF runs the hook again, as does a bridge that is in one.
 */
static bool is_ignored(const struct sk_buff *skb, const struct net_device *in)
{
	if (skb->pkt_type != PACKET_HOST || in->flags & IFF_LOOPBACK || netif_is_l3_master(in))
		return true;
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	if (unlikely(netif_is_l3_slave(in)) && nf_bridge_info_get(skb))
		return netif_is_bridge_master(in) && !nf_bridge_info_get(skb)->in_prerouting;
#endif
	return false;
}

static noinline __flatten unsigned int inspect_packet(struct syndef_datapath *dp,
						      struct sk_buff *skb,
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
	if (likely(!cpu->busy && !is_ignored(skb, state->in))) {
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

	if (READ_ONCE(dp->alert))
		return false;
	if (!syndef_packet_is_plain(v6, ip, skb_headlen(skb)))
		return skb_headlen(skb) >= syndef_ip_len(v6) && syndef_packet_not_tcp(v6, ip);
	return !(tcp[13] & SYNDEF_SYN) &&
	       !syndef_pending_test(syndef_pending_find(&dp->state.handshakes, v6, source, tcp)) &&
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

/* Early demux has usually found an established connection's socket by now. */
static bool has_connection(const struct sk_buff *skb)
{
	return skb->sk && !((1 << READ_ONCE(skb->sk->sk_state)) & (TCPF_LISTEN | TCPF_NEW_SYN_RECV |
								 TCPF_TIME_WAIT | TCPF_CLOSE));
}

static unsigned int local_in(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct syndef_datapath *dp = priv;
	unsigned int verdict = NF_ACCEPT;
	struct syndef_verdict v;
	struct syndef_query q;

	if (!READ_ONCE(dp->alert) || has_connection(skb))
		return NF_ACCEPT;
	local_bh_disable();
	syndef_cpu_lock();
	if (!this_cpu_ptr(dp->cpu)->busy) {
		syndef_query_init(&q, dp, skb, state->in);
		q.facts.kind = parse_skb(&q.facts.pkt, skb, state->pf == NFPROTO_IPV6);
		syndef_decide_local_in(&q.facts, &v);
		syndef_commit(&dp->state, &q.facts, &v);
		verdict = finish_packet(&q, &v);
	}
	syndef_cpu_unlock();
	local_bh_enable();
	return verdict;
}

static noinline unsigned int inspect_reply(struct syndef_datapath *dp, struct sk_buff *skb,
					   const struct nf_hook_state *state)
{
	unsigned int verdict = NF_ACCEPT;
	struct syndef_verdict v;
	struct syndef_query q;

	if (state->out->flags & IFF_LOOPBACK || netif_is_l3_master(state->out))
		return NF_ACCEPT;
	local_bh_disable();
	syndef_cpu_lock();
	if (!this_cpu_ptr(dp->cpu)->busy) {
		syndef_query_init(&q, dp, skb, state->out);
		q.facts.kind = parse_skb(&q.facts.pkt, skb, state->pf == NFPROTO_IPV6);
		q.facts.pkt.flow = syndef_flow_reversed(&q.facts.pkt.flow);
		q.facts.forwarded = skb->skb_iif;
		syndef_decide_reply(&q.facts, &v);
		syndef_commit(&dp->state, &q.facts, &v);
		verdict = finish_packet(&q, &v);
	}
	syndef_cpu_unlock();
	local_bh_enable();
	return verdict;
}

static __always_inline bool has_syn_flag(const struct sk_buff *skb, bool v6)
{
	return skb_headlen(skb) >= syndef_ip_len(v6) + SYNDEF_TCP_LEN &&
	       unlikely(skb->data[syndef_ip_len(v6) + 13] & SYNDEF_SYN) &&
	       syndef_packet_is_plain(v6, skb->data, skb_headlen(skb));
}

static unsigned int postrouting4(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return has_syn_flag(skb, false) ? inspect_reply(priv, skb, state) : NF_ACCEPT;
}

static unsigned int postrouting6(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return has_syn_flag(skb, true) ? inspect_reply(priv, skb, state) : NF_ACCEPT;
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
	add_hook(dp, watch, NF_INET_POST_ROUTING, postrouting4, postrouting6);
	add_hook(dp, input, NF_INET_LOCAL_IN, local_in, local_in);
}

int syndef_hooks_set(struct net *net, struct syndef_hooks *hooks, bool on)
{
	int err = 0;

	if (hooks->registered == on)
		return 0;
	if (on)
		err = nf_register_net_hooks(net, hooks->ops, hooks->count);
	else
		nf_unregister_net_hooks(net, hooks->ops, hooks->count);
	if (!err)
		hooks->registered = on;
	return err;
}
