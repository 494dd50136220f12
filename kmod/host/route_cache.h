/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flood's sources are all different, but their routes are few. The routing
 * tables' prefixes cut the addresses into ranges, and within a range every
 * address has the same route. So each CPU looks it up once a range and jiffy.
 */
#ifndef _SYNDEF_ROUTE_CACHE_H
#define _SYNDEF_ROUTE_CACHE_H

#include <linux/netdevice.h>
#include <net/net_namespace.h>

#include "compat/kernel.h"
#include "lib/packet.h"

#define SYNDEF_RANGES		256	/* about a hundred routes; with more, nothing is kept */
#define SYNDEF_CACHED_ROUTES	16

/* What a route adds to a listener's offer. */
union syndef_metrics {
	struct {
		u32 window;
		u16 mss;
		u16 initrwnd:15, ecn:1;
	};
	u64 word;
};

/* One of three: a link header (the short cut), a dst, or only a bridge port. */
struct syndef_route {
	struct net_device *dev;
	struct dst_entry *dst;
	union syndef_metrics metrics;
	u8 header[HH_DATA_MOD];		/* ends where the array does */
	u8 header_len;
	u8 ttl;
	u32 mark;			/* with a dst */
};

/* One family's. Rewritten only while out of date, and so while no route is cached from it. */
struct syndef_ranges {
	u32 generation;
	u32 count;
	u64 first[SYNDEF_RANGES];	/* ascending, as syndef_client_id() numbers them */
};

/* It holds no references, so use it only on the packet's own link. */
struct syndef_cached_route {
	unsigned long at;
	u32 generation;
	u64 first, width;
	struct syndef_route route;
};

/* The last answer of syndef_route_onward(). */
struct syndef_cached_onward {
	union syndef_addr addr;
	unsigned long at;
	int ifindex;
	u8 path;
};

struct syndef_route_cache_cpu {
	const struct syndef_cached_route *latest;
	struct syndef_cached_route entry[SYNDEF_CACHED_ROUTES];
	struct syndef_cached_onward onward;
};

struct syndef_route_cache {
	struct syndef_route_cache_cpu __percpu *cpu;
	struct syndef_ranges *ranges;	/* IPv4 and IPv6 */
};

static inline u32 syndef_routes_generation(const struct net *net, bool v6)
{
	return v6 ? rt_genid_ipv6(net) : rt_genid_ipv4(net);
}

const struct syndef_route *syndef_route_cache_get(struct syndef_route_cache *cache,
						  const struct net *net, bool v6, u64 client);
void syndef_route_cache_put(struct syndef_route_cache *cache, bool v6, u32 generation, u64 client,
			    const struct syndef_route *route);
bool syndef_route_cache_current(const struct syndef_route_cache *cache, const struct net *net);
void syndef_route_cache_rebuild(struct syndef_route_cache *cache, struct net *net);

#endif /* _SYNDEF_ROUTE_CACHE_H */
