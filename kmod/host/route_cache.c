// SPDX-License-Identifier: GPL-2.0
#include "lib/known.h"

#include "route_cache.h"

/* Routing rules may also look at the service. */
static bool entry_serves(const struct syndef_cached_route *entry, const struct syndef_flow *flow,
			 u32 generation, u64 client)
{
	return client - entry->first < entry->width && !(jiffies - entry->at) &&
	       entry->generation == generation &&
	       (likely(!entry->route.by_rules) ||
		(entry->port == flow->dport && syndef_addr_equal(&entry->addr, &flow->daddr)));
}

/* The route that this CPU has just found for a like @client, if it has. */
const struct syndef_route *syndef_route_cache_get(struct syndef_route_cache *cache,
						  const struct net *net,
						  const struct syndef_flow *flow, u64 client)
{
	struct syndef_route_cache_cpu *cpu = this_cpu_ptr(cache->cpu);
	const struct syndef_cached_route *entry = cpu->latest;
	u32 generation = syndef_routes_generation(net, flow->v6);

	if (likely(entry && entry_serves(entry, flow, generation, client)))
		return &entry->route;
	entry = &cpu->entry[syndef_range_of(&cache->ranges[flow->v6], client) % SYNDEF_CACHED_ROUTES];
	if (!entry_serves(entry, flow, generation, client))
		return NULL;
	cpu->latest = entry;
	return &entry->route;
}

/* Whether every route and rule has been seen, and fits the ranges. */
bool syndef_route_cache_usable(const struct syndef_route_cache *cache, const struct net *net, bool v6)
{
	return syndef_ranges_current(&cache->ranges[v6], net, v6) &&
	       READ_ONCE(cache->ranges[v6].count);
}

/* @route goes through a router, and was looked up in this @generation. */
void syndef_route_cache_put(struct syndef_route_cache *cache, const struct net *net,
			    const struct syndef_flow *flow, u32 generation,
			    const struct syndef_route *route)
{
	const struct syndef_ranges *ranges = &cache->ranges[flow->v6];
	u64 first, end;
	u32 range;

	if (!syndef_route_cache_usable(cache, net, flow->v6))
		return;
	range = syndef_range_of(ranges, syndef_client_id(&flow->saddr, flow->v6));
	first = READ_ONCE(ranges->first[range]);
	end = range + 1 < READ_ONCE(ranges->count) ? READ_ONCE(ranges->first[range + 1]) : 0;
	/* A range of one IPv6 /64 may have longer prefixes inside it. */
	if (end - first > 1)
		this_cpu_ptr(cache->cpu)->entry[range % SYNDEF_CACHED_ROUTES] =
			(struct syndef_cached_route){ jiffies, generation, flow->dport, flow->daddr,
						      first, end - first, *route };
}

bool syndef_route_cache_current(const struct syndef_route_cache *cache, const struct net *net)
{
	return syndef_ranges_current(&cache->ranges[0], net, false) &&
	       syndef_ranges_current(&cache->ranges[1], net, true);
}

void syndef_route_cache_rebuild(struct syndef_route_cache *cache, struct net *net)
{
	syndef_ranges_rebuild(&cache->ranges[0], net, false);
	syndef_ranges_rebuild(&cache->ranges[1], net, true);
}
