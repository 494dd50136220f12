/* SPDX-License-Identifier: GPL-2.0 */
/* One packet on its way to a verdict. BH is off and RCU is held throughout. */
#ifndef _SYNDEF_CONTEXT_H
#define _SYNDEF_CONTEXT_H

#include <linux/netfilter_bridge.h>
#include <linux/skbuff.h>
#include <net/ip6_checksum.h>

#include "net.h"
#include "policy.h"

struct syndef_ctx {
	struct syndef_packet pkt;
	struct syndef_net *sn;
	struct syndef_cpu *cpu;
	struct sk_buff *skb;		/* NULL once it has become the reply */
	struct net_device *in;
	struct syndef_service *service;	/* if it has an entry */
	struct syndef_service *cover;	/* whose budget applies; NULL unless mitigating */
	u64 hash;			/* use syndef_ctx_hash() */
	u64 client;			/* these two once a SYN is being mitigated */
	u32 second;
	u32 rule;			/* the policy rule that matched */
	u8 mode;
	u8 path;			/* why the challenge was chosen */
	bool attacked;			/* false if only mode=always makes it mitigate */
	bool explain;			/* only asking: count, spend and send nothing */
};

/* In observe mode, and when explaining, no SYN is answered or shown to the firewall. */
static inline bool syndef_ctx_passive(const struct syndef_ctx *ctx)
{
	return ctx->explain || ctx->mode == SYNDEF_MODE_OBSERVE;
}

static inline const u8 *syndef_ctx_tcp(const struct syndef_ctx *ctx)
{
	return ctx->skb->data + ctx->pkt.thoff;
}

static inline void syndef_count(const struct syndef_ctx *ctx, enum syndef_counter counter)
{
	if (!ctx->explain)
		WRITE_ONCE(ctx->cpu->counter[counter], ctx->cpu->counter[counter] + 1);
}

/* The flow's one strong hash, worked out when it is first needed. */
static inline u64 syndef_ctx_hash(struct syndef_ctx *ctx)
{
	if (!ctx->hash)
		ctx->hash = syndef_flow_hash(&ctx->pkt.flow, &ctx->sn->key.flow);
	return ctx->hash;
}

/* A cheap keyed hash of where the packet is going. Use its top bits. */
static inline u64 syndef_ctx_target(const struct syndef_ctx *ctx, enum syndef_scope scope)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	const u64 *mix = ctx->sn->key.mix;
	u64 hash = flow->daddr.half[0] * mix[0] + flow->daddr.half[1] * mix[1];

	if (scope == SYNDEF_SCOPE_SERVICE)
		hash += ((__force u64)flow->dport + 1) * mix[2];
	return hash;
}

static inline u64 syndef_ctx_client(const struct syndef_ctx *ctx)
{
	return syndef_client_id(&ctx->pkt.flow.saddr, ctx->pkt.flow.v6);
}

static inline enum syndef_action syndef_ctx_policy(struct syndef_ctx *ctx)
{
	const struct syndef_policy *policy = rcu_dereference(ctx->sn->policy);

	if (!policy)
		return SYNDEF_ACTION_PROTECT;
	return syndef_policy_match(policy, &ctx->pkt, ctx->skb, ctx->in, !ctx->explain, &ctx->rule);
}

/* Find the packet's service, and the narrowest attack that covers it. */
static __always_inline void syndef_service_lookup(struct syndef_ctx *ctx)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	struct syndef_service *victim = ctx->cpu->victim;

	/* Pairs with syndef_attack_start(): an entry is not reused while under attack. */
	if (victim && smp_load_acquire(&victim->cause) && victim->port == flow->dport &&
	    syndef_addr_equal(&victim->addr, &flow->daddr) && victim->v6 == flow->v6 &&
	    victim->scope == SYNDEF_SCOPE_SERVICE) {
		ctx->service = victim;
		ctx->cover = victim;
		ctx->attacked = true;
	} else {
		syndef_service_search(ctx);
	}
}

/* Not for fragments. A card's CHECKSUM_COMPLETE sum saves little on a packet this small. */
static inline bool syndef_ctx_checksum_ok(const struct syndef_ctx *ctx)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	u32 len = ctx->pkt.len - ctx->pkt.thoff;
	const struct sk_buff *skb = ctx->skb;
	__wsum sum;

	if (skb_csum_unnecessary(skb))
		return true;
	sum = skb_is_nonlinear(skb) ? skb_checksum(skb, ctx->pkt.thoff, len, 0) :
				      csum_partial(syndef_ctx_tcp(ctx), len, 0);
	if (flow->v6)
		return !csum_ipv6_magic(&flow->saddr.in6, &flow->daddr.in6, len, IPPROTO_TCP, sum);
	return !csum_tcpudp_magic(flow->saddr.word[3], flow->daddr.word[3], len, IPPROTO_TCP, sum);
}

/* Without another PREROUTING hook there is no conntrack or NAT to think of. */
static inline bool syndef_ctx_other_hooks(const struct syndef_ctx *ctx)
{
	const struct netns_nf *nf = &ctx->sn->net->nf;
	const struct nf_hook_entries *hooks;

	hooks = rcu_dereference(*(ctx->pkt.flow.v6 ? &nf->hooks_ipv6[NF_INET_PRE_ROUTING] :
						     &nf->hooks_ipv4[NF_INET_PRE_ROUTING]));
	return hooks && hooks->num_hook_entries > 1;
}

/* What br_netfilter knows of a frame that it is showing to the IP hooks. */
static inline const struct nf_bridge_info *syndef_bridge_info(const struct sk_buff *skb)
{
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	return nf_bridge_info_get(skb);
#else
	return NULL;
#endif
}

/* Whether the frame only crosses a bridge, on its way to another host. */
static inline bool syndef_ctx_bridged(const struct syndef_ctx *ctx)
{
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	const struct nf_bridge_info *bridge = syndef_bridge_info(ctx->skb);

	return unlikely(bridge) && bridge->in_prerouting && bridge->pkt_otherhost;
#else
	return false;
#endif
}

#endif /* _SYNDEF_CONTEXT_H */
