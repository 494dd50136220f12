/* SPDX-License-Identifier: GPL-2.0 */
/* The way back to a packet's sender, and a guess at its way onward. */
#ifndef _SYNDEF_ROUTE_H
#define _SYNDEF_ROUTE_H

#include <net/dsfield.h>
#include <net/dst.h>

#include "context.h"

/* One of three: a neighbour (the short cut), a dst, or only a bridge port. */
struct syndef_route {
	struct net_device *dev;
	struct neighbour *neigh;
	struct dst_entry *dst;
	const u32 *metrics;
	u32 mtu;
};

static inline u32 syndef_route_metric(const struct syndef_route *route, int metric)
{
	return route->metrics[metric - 1];
}

static inline u16 syndef_route_mss(const struct syndef_route *route, bool v6)
{
	return syndef_route_metric(route, RTAX_ADVMSS) ?:
	       min_t(u32, route->mtu, U16_MAX) - syndef_ip_len(v6) - SYNDEF_TCP_LEN;
}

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
		return (union syndef_addr){ .word = { htonl(0x20010db8), htonl(~0U), 0, htonl(1) } };
	return (union syndef_addr){ .word = { 0, 0, htonl(0xffff), htonl(0xcb0071fe) } };
}

bool syndef_route_plain(const struct net *net, bool v6);
int syndef_route_stack(struct net *net, const struct syndef_flow *flow, int oif, u32 mark,
		       struct syndef_route *route);
int syndef_route_back(const struct syndef_ctx *ctx, const struct sock *listener, bool need_dst,
		      struct syndef_route *route);
u8 syndef_route_ttl(const struct syndef_ctx *ctx, const struct syndef_route *route);
enum syndef_path syndef_route_guess(struct syndef_ctx *ctx);

#endif /* _SYNDEF_ROUTE_H */
