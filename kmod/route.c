// SPDX-License-Identifier: GPL-2.0
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/dst_metadata.h>
#include <net/ip6_route.h>
#include <net/ipv6_stubs.h>
#include <net/ndisc.h>
#include <net/nexthop.h>
#include <net/route.h>

#include "compat/kernel.h"
#include "route.h"

static const u32 no_metrics[RTAX_MAX];

/* Whether the destination alone picks the route: no rules, VRFs or IPsec. */
bool syndef_route_plain(const struct net *net, bool v6)
{
#ifdef CONFIG_XFRM
	if (data_race(net->xfrm.policy_count[XFRM_POLICY_OUT]))
		return false;
#endif
	return v6 ? !data_race(fib6_has_custom_rules(net)) : !data_race(fib4_has_custom_rules(net));
}

/* Anything but a resolved next hop with a ready link header is left to the stack. */
static __always_inline bool take_next_hop(struct syndef_route *route,
					  const struct fib_nh_common *hop,
					  const union syndef_addr *to, bool v6)
{
	struct net_device *dev = hop->nhc_dev;
	struct neighbour *neigh;

	if (hop->nhc_lwtstate)
		return false;
	if (hop->nhc_gw_family == AF_INET6)
		neigh = __ipv6_neigh_lookup_noref(dev, &hop->nhc_gw.ipv6);
	else if (v6)
		neigh = __ipv6_neigh_lookup_noref(dev, &to->in6);
	else
		neigh = __ipv4_neigh_lookup_noref(dev, (__force u32)(hop->nhc_gw_family ?
						  hop->nhc_gw.ipv4 : to->word[3]));
	if (!neigh || !(READ_ONCE(neigh->nud_state) & NUD_CONNECTED) ||
	    !READ_ONCE(neigh->hh.hh_len))
		return false;
	route->dev = dev;
	route->neigh = neigh;
	route->dst = NULL;
	route->mtu = syndef_route_metric(route, RTAX_MTU) ?: READ_ONCE(dev->mtu);
	return true;
}

static bool short_cut4(struct net *net, const struct syndef_flow *flow, struct syndef_route *route)
{
	struct flowi4 fl = { .daddr = flow->saddr.word[3] };
	struct fib_result res;

	if (fib_lookup(net, &fl, &res, 0) || res.type != RTN_UNICAST ||
	    fib_info_num_path(res.fi) > 1)
		return false;
	route->metrics = res.fi->fib_metrics->metrics;
	return take_next_hop(route, res.nhc, &flow->saddr, false);
}

static noinline bool short_cut6(struct net *net, const struct syndef_flow *flow,
				struct syndef_route *route)
{
	struct flowi6 fl = { .daddr = flow->saddr.in6, .saddr = flow->daddr.in6 };
	const struct inet6_dev *idev;
	struct fib6_result res = {};

	if (rt6_need_strict(&fl.daddr) ||
	    ipv6_stub->fib6_lookup(net, 0, &fl, &res, RT6_LOOKUP_F_HAS_SADDR) ||
	    res.f6i == net->ipv6.fib6_null_entry || res.fib6_type != RTN_UNICAST ||
	    data_race(res.f6i->fib6_nsiblings) ||
	    (res.f6i->nh && nexthop_is_multipath(res.f6i->nh)))
		return false;
	route->metrics = res.f6i->fib6_metrics->metrics;
	if (!take_next_hop(route, &res.nh->nh_common, &flow->saddr, true))
		return false;
	idev = __in6_dev_get(route->dev);
	if (idev && !syndef_route_metric(route, RTAX_MTU))
		route->mtu = READ_ONCE(idev->cnf.mtu6);
	return true;
}

static struct dst_entry *lookup4(struct net *net, const struct syndef_flow *flow, int oif, u32 mark)
{
	struct flowi4 fl;
	struct rtable *rt;

	flowi4_init_output(&fl, oif, mark, 0, RT_SCOPE_UNIVERSE, IPPROTO_TCP, FLOWI_FLAG_ANYSRC,
			   flow->saddr.word[3], flow->daddr.word[3], flow->sport, flow->dport,
			   sock_net_uid(net, NULL));
	rt = ip_route_output_flow(net, &fl, NULL);
	if (IS_ERR(rt))
		return ERR_PTR(-ENETUNREACH);
	if (rt->rt_type == RTN_UNICAST)
		return &rt->dst;
	ip_rt_put(rt);
	return ERR_PTR(-EADDRNOTAVAIL);
}

static struct dst_entry *lookup6(struct net *net, const struct syndef_flow *flow, int oif, u32 mark)
{
	struct flowi6 fl = {
		.flowi6_oif = oif,
		.flowi6_mark = mark,
		.flowi6_proto = IPPROTO_TCP,
		.flowi6_uid = sock_net_uid(net, NULL),
		.daddr = flow->saddr.in6,
		.saddr = flow->daddr.in6,
		.fl6_dport = flow->sport,
		.fl6_sport = flow->dport,
	};
	struct dst_entry *dst;

	if (!ipv6_mod_enabled())
		return ERR_PTR(-ENETUNREACH);
	dst = ip6_dst_lookup_flow(net, NULL, &fl, NULL);
	if (IS_ERR(dst))
		return ERR_PTR(-ENETUNREACH);
	if (!(dst->dev->flags & IFF_LOOPBACK))
		return dst;
	dst_release(dst);
	return ERR_PTR(-EADDRNOTAVAIL);
}

/* Return -ENETUNREACH for no route, or -EADDRNOTAVAIL if no host can be the source. */
int syndef_route_stack(struct net *net, const struct syndef_flow *flow, int oif, u32 mark,
		       struct syndef_route *route)
{
	struct dst_entry *dst = (flow->v6 ? lookup6 : lookup4)(net, flow, oif, mark);

	if (IS_ERR(dst))
		return PTR_ERR(dst);
	*route = (struct syndef_route){
		.dev = dst->dev,
		.dst = dst,
		.metrics = dst_metrics_ptr(dst),
		.mtu = dst_mtu(dst),
	};
	return 0;
}

/* A bridge may have no routes at all: the reply leaves by the port that the frame came in at. */
static int route_bridge(const struct syndef_ctx *ctx, struct syndef_route *route)
{
	struct net_device *port = NULL;

#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	port = nf_bridge_get_physindev(ctx->skb, ctx->sn->net);
#endif
	if (!port || skb_mac_header_len(ctx->skb) != ETH_HLEN)
		return -ENETUNREACH;
	*route = (struct syndef_route){
		.dev = port,
		.metrics = no_metrics,
		.mtu = READ_ONCE(port->mtu),
	};
	return 0;
}

/* Strict rp_filter. Where the reply's link differs, let the stack judge. */
static bool source_allowed(const struct syndef_ctx *ctx, const struct syndef_route *route)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	struct in_device *idev;

	if (likely(route->dev == ctx->in) || flow->v6 || skb_valid_dst(ctx->skb))
		return true;
	idev = __in_dev_get_rcu(ctx->in);
	if (!idev || IN_DEV_RPFILTER(idev) != 1)
		return true;
	if (ip_route_input_noref(ctx->skb, flow->daddr.word[3], flow->saddr.word[3],
				 ip_hdr(ctx->skb)->tos, ctx->in) == -EXDEV)
		return false;
	skb_dst_drop(ctx->skb);
	return true;
}

static int reply_oif(const struct syndef_ctx *ctx, const struct sock *listener)
{
	if (listener && READ_ONCE(listener->sk_bound_dev_if))
		return READ_ONCE(listener->sk_bound_dev_if);
	if (ctx->pkt.flow.v6 && rt6_need_strict(&ctx->pkt.flow.saddr.in6))
		return ctx->in->ifindex;
	return netif_is_l3_slave(ctx->in) ? l3mdev_master_ifindex_rcu(ctx->in) : 0;
}

/* Errors are those of syndef_route_stack(). On success, call syndef_route_put() later. */
int syndef_route_back(const struct syndef_ctx *ctx, const struct sock *listener, bool need_dst,
		      struct syndef_route *route)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	int oif = reply_oif(ctx, listener), err;
	struct net *net = ctx->sn->net;

	if (syndef_ctx_bridged(ctx))
		return route_bridge(ctx, route);
	if (need_dst || oif || !syndef_route_plain(net, flow->v6) ||
	    !(flow->v6 ? short_cut6(net, flow, route) : short_cut4(net, flow, route))) {
		err = syndef_route_stack(net, flow, oif,
					 listener ? inet_request_mark(listener, ctx->skb) :
					 IP4_REPLY_MARK(net, ctx->skb->mark), route);
		if (err)
			return err;
	}
	if (source_allowed(ctx, route))
		return 0;
	syndef_route_put(route);
	return -EADDRNOTAVAIL;
}

u8 syndef_route_ttl(const struct syndef_ctx *ctx, const struct syndef_route *route)
{
	u32 ttl = syndef_route_metric(route, RTAX_HOPLIMIT);
	const struct inet6_dev *idev;

	if (ttl)
		return ttl;
	if (!ctx->pkt.flow.v6)
		return READ_ONCE(ctx->sn->net->ipv4.sysctl_ip_default_ttl);
	idev = __in6_dev_get(route->dev);
	return idev ? READ_ONCE(idev->cnf.hop_limit) : IPV6_DEFAULT_HOPLIMIT;
}

static enum syndef_path guess(const struct syndef_ctx *ctx)
{
	const union syndef_addr *addr = &ctx->pkt.flow.daddr;
	struct net *net = ctx->sn->net;
	struct in_device *idev;
	bool forwards;
	int type;

	if (ctx->pkt.flow.v6) {
		type = ipv6_chk_addr(net, &addr->in6, ctx->in, 0) ? RTN_LOCAL : RTN_UNICAST;
		forwards = READ_ONCE(net->ipv6.devconf_all->forwarding);
	} else {
		idev = __in_dev_get_rcu(ctx->in);
		type = inet_addr_type_dev_table(net, ctx->in, addr->word[3]);
		forwards = idev && IN_DEV_FORWARD(idev);
	}
	if (type == RTN_LOCAL)
		return SYNDEF_PATH_LOCAL;
	return type == RTN_UNICAST && forwards ? SYNDEF_PATH_FORWARDED : SYNDEF_PATH_UNKNOWN;
}

/* Where the packet would go if no rule interfered. An answer is kept for one jiffy. */
enum syndef_path syndef_route_guess(struct syndef_ctx *ctx)
{
	typeof(ctx->cpu->last_guess) *last = &ctx->cpu->last_guess;
	int ifindex = ctx->pkt.flow.v6 ? -ctx->in->ifindex : ctx->in->ifindex;

	if (syndef_ctx_bridged(ctx))
		return SYNDEF_PATH_BRIDGED;
	if (last->at != jiffies || last->ifindex != ifindex ||
	    !syndef_addr_equal(&last->addr, &ctx->pkt.flow.daddr)) {
		last->addr = ctx->pkt.flow.daddr;
		last->at = jiffies;
		last->ifindex = ifindex;
		last->path = guess(ctx);
	}
	return last->path;
}
