/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flood's sources are all different, but their routes are few. So each CPU
 * looks a route up once for each range of addresses and jiffy.
 */
#ifndef _SYNDEF_ROUTE_CACHE_H
#define _SYNDEF_ROUTE_CACHE_H

#include <linux/netdevice.h>

#include "lib/packet.h"

#include "ranges.h"

#define SYNDEF_CACHED_ROUTES	32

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
	struct ethhdr header;
	bool has_header;
	bool by_rules;			/* routing rules or IPsec have a say */
	u8 ttl;
	u32 mark;
};

/* It holds no references, so use it only on the packet's own link. */
struct syndef_cached_route {
	unsigned long at;
	u32 generation;
	__be16 port;
	union syndef_addr addr;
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

const struct syndef_route *syndef_route_cache_get(struct syndef_route_cache *cache,
						  const struct net *net,
						  const struct syndef_flow *flow, u64 client);
bool syndef_route_cache_usable(const struct syndef_route_cache *cache, const struct net *net, bool v6);
void syndef_route_cache_put(struct syndef_route_cache *cache, const struct net *net,
			    const struct syndef_flow *flow, u32 generation,
			    const struct syndef_route *route);
bool syndef_route_cache_current(const struct syndef_route_cache *cache, const struct net *net);
void syndef_route_cache_rebuild(struct syndef_route_cache *cache, struct net *net);

#endif /* _SYNDEF_ROUTE_CACHE_H */
