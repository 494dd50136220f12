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

static u32 metric(const u32 *metrics, int which)
{
	return READ_ONCE(metrics[which - 1]);
}

static u8 default_ttl(struct net *net, const struct net_device *dev, bool v6)
{
	const struct inet6_dev *idev;

	if (!v6)
		return READ_ONCE(net->ipv4.sysctl_ip_default_ttl);
	idev = dev ? __in6_dev_get(dev) : NULL;
	return idev ? READ_ONCE(idev->cnf.hop_limit) : IPV6_DEFAULT_HOPLIMIT;
}

/* A route with no metrics and no next hop. @dev may be NULL. */
void syndef_route_of_link(struct syndef_route *route, struct net *net, struct net_device *dev,
			  u32 mtu, bool v6)
{
	*route = (struct syndef_route){ .dev = dev, .ttl = default_ttl(net, dev, v6) };
	route->terms.mss = clamp_t(int, mtu - syndef_ip_len(v6) - SYNDEF_TCP_LEN, TCP_MIN_SND_MSS,
				   U16_MAX - syndef_ip_len(v6) - SYNDEF_TCP_LEN);
}

static void apply_metrics(struct syndef_route *route, const u32 *metrics)
{
	route->ttl = metric(metrics, RTAX_HOPLIMIT) ?: route->ttl;
	route->terms.mss = metric(metrics, RTAX_ADVMSS) ?: route->terms.mss;
	route->terms.window = metric(metrics, RTAX_WINDOW);
	route->terms.initrwnd = min_t(u32, metric(metrics, RTAX_INITRWND), S16_MAX);
	route->terms.ecn = !!(metric(metrics, RTAX_FEATURES) & RTAX_FEATURE_ECN);
}

struct hop {
	const struct fib_nh_common *next;
	const u32 *metrics;
};

static bool find_hop4(struct net *net, const struct syndef_flow *flow, struct hop *hop)
{
	struct flowi4 fl = { .daddr = flow->saddr.word[3] };
	struct fib_result res;

	if (fib_lookup(net, &fl, &res, 0) || res.type != RTN_UNICAST ||
	    fib_info_num_path(res.fi) > 1)
		return false;
	*hop = (struct hop){ res.nhc, res.fi->fib_metrics->metrics };
	return true;
}

static noinline bool find_hop6(struct net *net, const struct syndef_flow *flow, struct hop *hop)
{
	struct flowi6 fl = { .daddr = flow->saddr.in6, .saddr = flow->daddr.in6 };
	struct fib6_result res = {};

	if (ipv6_stub->fib6_lookup(net, 0, &fl, &res, RT6_LOOKUP_F_HAS_SADDR) ||
	    res.f6i == net->ipv6.fib6_null_entry || res.fib6_type != RTN_UNICAST ||
	    READ_ONCE(res.f6i->fib6_nsiblings) ||
	    (res.f6i->nh && nexthop_is_multipath(res.f6i->nh)))
		return false;
	*hop = (struct hop){ &res.nh->nh_common, res.f6i->fib6_metrics->metrics };
	return true;
}

static const struct neighbour *find_neighbour(const struct fib_nh_common *next,
					      const struct syndef_flow *flow)
{
	__be32 v4 = next->nhc_gw_family ? next->nhc_gw.ipv4 : flow->saddr.word[3];

	if (next->nhc_gw_family == AF_INET6)
		return __ipv6_neigh_lookup_noref(next->nhc_dev, &next->nhc_gw.ipv6);
	if (flow->v6)
		return __ipv6_neigh_lookup_noref(next->nhc_dev, &flow->saddr.in6);
	return __ipv4_neigh_lookup_noref(next->nhc_dev, (__force u32)v4);
}

static u32 link_mtu(const struct net_device *dev, bool v6)
{
	const struct inet6_dev *idev = v6 ? __in6_dev_get(dev) : NULL;

	return idev ? READ_ONCE(idev->cnf.mtu6) : READ_ONCE(dev->mtu);
}

static bool copy_header(struct syndef_route *route, const struct hh_cache *hh)
{
	unsigned int seq, len;

	do {
		seq = read_seqbegin(&hh->hh_lock);
		/* Pairs with eth_header_cache(), which first fills it without the lock. */
		len = smp_load_acquire(&hh->hh_len);
		memcpy(route->header, hh->hh_data, sizeof(route->header));
	} while (read_seqretry(&hh->hh_lock, seq));
	route->header_len = len;
	return len && len <= sizeof(route->header);
}

/* Anything but one resolved next hop with a ready link header is left to the stack. */
static bool short_cut(const struct syndef_ctx *ctx, struct syndef_route *route)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	struct net *net = ctx->sn->net;
	u32 generation = syndef_routes_generation(net, flow->v6);
	const struct neighbour *neigh;
	struct net_device *dev;
	struct hop hop;

	if (!(flow->v6 ? find_hop6(net, flow, &hop) : find_hop4(net, flow, &hop)) ||
	    hop.next->nhc_lwtstate)
		return false;
	neigh = find_neighbour(hop.next, flow);
	if (!neigh || !(READ_ONCE(neigh->nud_state) & NUD_CONNECTED))
		return false;
	dev = hop.next->nhc_dev;
	syndef_route_of_link(route, net, dev,
			     metric(hop.metrics, RTAX_MTU) ?: link_mtu(dev, flow->v6), flow->v6);
	apply_metrics(route, hop.metrics);
	if (!copy_header(route, &neigh->hh))
		return false;
	if (hop.next->nhc_gw_family && dev == ctx->in)
		syndef_spans_remember(&ctx->sn->spans[flow->v6], &ctx->cpu->ways, generation,
				      syndef_ctx_client(ctx), route);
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
	syndef_route_of_link(route, net, dst->dev, dst_mtu(dst), flow->v6);
	apply_metrics(route, dst_metrics_ptr(dst));
	route->dst = dst;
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
	syndef_route_of_link(route, ctx->sn->net, port, READ_ONCE(port->mtu), ctx->pkt.flow.v6);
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
				 inet_dsfield_to_dscp(ip_hdr(ctx->skb)->tos), ctx->in) == -EXDEV)
		return false;
	skb_dst_drop(ctx->skb);
	return true;
}

static int reply_oif(const struct syndef_ctx *ctx, const struct syndef_origin *origin)
{
	if (origin && origin->oif)
		return origin->oif;
	if (ctx->pkt.flow.v6 && rt6_need_strict(&ctx->pkt.flow.saddr.in6))
		return ctx->in->ifindex;
	return netif_is_l3_slave(ctx->in) ? l3mdev_master_ifindex_rcu(ctx->in) : 0;
}

/*
 * The way back, from a listener's @origin if that is not NULL. Errors are those
 * of syndef_route_stack(). On success, call syndef_route_put() later.
 */
int syndef_route_back(const struct syndef_ctx *ctx, const struct syndef_origin *origin,
		      bool need_dst, struct syndef_route *route)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	int oif = reply_oif(ctx, origin), err;
	struct net *net = ctx->sn->net;

	if (syndef_ctx_bridged(ctx))
		return route_bridge(ctx, route);
	if (need_dst || oif || !syndef_route_plain(net, flow->v6) || !short_cut(ctx, route)) {
		u32 mark = origin ? origin->mark : IP4_REPLY_MARK(net, ctx->skb->mark);

		err = syndef_route_stack(net, flow, oif, mark, route);
		if (err)
			return err;
	}
	if (source_allowed(ctx, route))
		return 0;
	syndef_route_put(route);
	return -EADDRNOTAVAIL;
}

enum syndef_path syndef_route_ask_onward(const struct syndef_ctx *ctx)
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
