/* SPDX-License-Identifier: GPL-2.0 */
/* The way back to a packet's sender, and a guess at its way onward. */
#ifndef _SYNDEF_ROUTE_H
#define _SYNDEF_ROUTE_H

#include <net/dsfield.h>
#include <net/dst.h>
#include <net/ip6_fib.h>
#include <net/ip_fib.h>

#include "context.h"

static inline void syndef_route_put(struct syndef_route *route)
{
	if (unlikely(route->dst))
		dst_release(route->dst);
}

static inline u8 syndef_dsfield(const struct sk_buff *skb, bool v6)
{
	return v6 ? ipv6_get_dsfield(ipv6_hdr(skb)) : ipv4_get_dsfield(ip_hdr(skb));
}

/* An address from a documentation range, to stand for any client. */
static inline union syndef_addr syndef_stranger(bool v6)
{
	if (v6)
		return (union syndef_addr){ .word = { htonl(0x20010db8), htonl(~0U), 0,
						      htonl(1) } };
	return (union syndef_addr){ .word = { 0, 0, htonl(0xffff), htonl(0xcb0071fe) } };
}

/* Whether the destination alone picks the route: no rules, VRFs or IPsec. */
static inline bool syndef_route_plain(const struct net *net, bool v6)
{
#ifdef CONFIG_XFRM
	if (READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_OUT]))
		return false;
#endif
	/* As in fib_lookup(), a rule that is being added may be missed. */
	return v6 ? !data_race(fib6_has_custom_rules(net)) : !data_race(fib4_has_custom_rules(net));
}

void syndef_route_of_link(struct syndef_route *route, struct net *net, struct net_device *dev,
			  u32 mtu, bool v6);
int syndef_route_stack(struct net *net, const struct syndef_flow *flow, int oif, u32 mark,
		       struct syndef_route *route);
int syndef_route_back(const struct syndef_ctx *ctx, const struct syndef_origin *origin,
		      bool need_dst, struct syndef_route *route);
enum syndef_path syndef_route_ask_onward(const struct syndef_ctx *ctx);

/* The short cut that this CPU has just found for a like address, if it has. */
static inline const struct syndef_route *syndef_route_recall(const struct syndef_ctx *ctx)
{
	bool v6 = ctx->pkt.flow.v6;
	u32 generation = syndef_routes_generation(ctx->sn->net, v6);
	struct syndef_ways *ways = &ctx->cpu->ways;
	const struct syndef_route *route;
	u64 id = ctx->client;

	if (ways->latest && syndef_way_serves(ways->latest, generation, id))
		route = &ways->latest->route;
	else
		route = syndef_spans_recall(&ctx->sn->spans[v6], ways, generation, id);
	return route && route->dev == ctx->in && !syndef_ctx_bridged(ctx) ? route : NULL;
}

/* Where the packet would go if no rule interfered. An answer is kept for one jiffy. */
static inline enum syndef_path syndef_route_guess(struct syndef_ctx *ctx)
{
	typeof(ctx->cpu->last_guess) *last = &ctx->cpu->last_guess;
	int ifindex = ctx->pkt.flow.v6 ? -ctx->in->ifindex : ctx->in->ifindex;

	if (syndef_ctx_bridged(ctx))
		return SYNDEF_PATH_BRIDGED;
	if (unlikely(!syndef_this_jiffy(last->at) || last->ifindex != ifindex ||
		     !syndef_addr_equal(&last->addr, &ctx->pkt.flow.daddr))) {
		last->addr = ctx->pkt.flow.daddr;
		last->at = jiffies;
		last->ifindex = ifindex;
		last->path = syndef_route_ask_onward(ctx);
	}
	return last->path;
}

#endif /* _SYNDEF_ROUTE_H */
