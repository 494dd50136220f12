// SPDX-License-Identifier: GPL-2.0
#include <net/fib_notifier.h>
#include <net/ip6_fib.h>
#include <net/ip_fib.h>

#include "lib/known.h"

#include "route_cache.h"

/* The other family's routes are listed too, and a full table is not worth the walk. */
#define VISITS_MAX	4096

struct walk {
	struct notifier_block block;
	struct task_struct *task;
	struct syndef_ranges *ranges;
	int family;
	unsigned int visits;
};

static u32 range_of(const struct syndef_ranges *ranges, u64 id)
{
	const u64 *first = ranges->first;
	unsigned long left;

	for (left = READ_ONCE(ranges->count); left > 1; left -= left / 2)
		if (READ_ONCE(first[left / 2]) <= id)
			first += left / 2;
	return first - ranges->first;
}

static bool ranges_current(const struct syndef_ranges *ranges, u32 generation)
{
	/* Pairs with ranges_rebuild(). */
	return smp_load_acquire(&ranges->generation) == generation;
}

static bool entry_serves(const struct syndef_cached_route *entry, u32 generation, u64 client)
{
	return client - entry->first < entry->width && !(jiffies - entry->at) &&
	       entry->generation == generation;
}

/* The route that this CPU has just found for a like address, if it has. */
const struct syndef_route *syndef_route_cache_get(struct syndef_route_cache *cache,
						  const struct net *net, bool v6, u64 client)
{
	struct syndef_route_cache_cpu *cpu = this_cpu_ptr(cache->cpu);
	const struct syndef_cached_route *entry = cpu->latest;
	u32 generation = syndef_routes_generation(net, v6);

	if (likely(entry && entry_serves(entry, generation, client)))
		return &entry->route;
	entry = &cpu->entry[range_of(&cache->ranges[v6], client) % SYNDEF_CACHED_ROUTES];
	if (!entry_serves(entry, generation, client))
		return NULL;
	cpu->latest = entry;
	return &entry->route;
}

/* @route goes through a router, and was looked up in this @generation. */
void syndef_route_cache_put(struct syndef_route_cache *cache, bool v6, u32 generation, u64 client,
			    const struct syndef_route *route)
{
	const struct syndef_ranges *ranges = &cache->ranges[v6];
	u32 range, count;
	u64 first, end;

	if (!ranges_current(ranges, generation))
		return;
	count = READ_ONCE(ranges->count);
	range = range_of(ranges, client);
	first = READ_ONCE(ranges->first[range]);
	end = range + 1 < count ? READ_ONCE(ranges->first[range + 1]) : 0;
	/* A range of one IPv6 /64 may have longer prefixes inside it. */
	if (count && end - first > 1)
		this_cpu_ptr(cache->cpu)->entry[range % SYNDEF_CACHED_ROUTES] =
			(struct syndef_cached_route){ jiffies, generation, first, end - first, *route };
}

static bool cut_at(struct syndef_ranges *ranges, u64 id)
{
	u32 range = range_of(ranges, id), i;

	if (ranges->first[range] == id)
		return true;
	if (ranges->count == SYNDEF_RANGES)
		return false;
	for (i = ranges->count; i > range + 1; i--)
		WRITE_ONCE(ranges->first[i], ranges->first[i - 1]);
	WRITE_ONCE(ranges->first[i], id);
	WRITE_ONCE(ranges->count, ranges->count + 1);
	return true;
}

static bool cut_out(struct syndef_ranges *ranges, u64 first, int length)
{
	return !length || (cut_at(ranges, first) && cut_at(ranges, first + BIT_ULL(64 - length)));
}

static bool add_route(struct syndef_ranges *ranges, const struct fib_notifier_info *info)
{
	const struct fib_entry_notifier_info *v4;
	const struct fib6_info *v6;

	if (info->family == AF_INET) {
		v4 = container_of(info, struct fib_entry_notifier_info, info);
		return cut_out(ranges, SYNDEF_CLIENT_IP4 | v4->dst, 32 + v4->dst_len);
	}
	/* A route that also looks at the source fits no range. */
	v6 = container_of(info, struct fib6_entry_notifier_info, info)->rt;
	return !v6->fib6_src.plen &&
	       cut_out(ranges, get_unaligned_be64(&v6->fib6_dst.addr), min(v6->fib6_dst.plen, 64));
}

static int visit_route(struct notifier_block *block, unsigned long event, void *data)
{
	struct walk *walk = container_of(block, struct walk, block);
	const struct fib_notifier_info *info = data;

	/* Others' changes come by too, and an error would veto them. */
	if (!in_task() || current != walk->task || event > FIB_EVENT_ENTRY_ADD)
		return NOTIFY_DONE;
	if (++walk->visits > VISITS_MAX ||
	    (info->family == walk->family && !add_route(walk->ranges, info)))
		return notifier_from_errno(-E2BIG);
	return NOTIFY_DONE;
}

/* Registering a notifier lists every route. */
static void ranges_rebuild(struct syndef_ranges *ranges, struct net *net, bool v6)
{
	struct walk walk = {
		.block.notifier_call = visit_route,
		.task = current,
		.ranges = ranges,
		.family = v6 ? AF_INET6 : AF_INET,
	};
	u32 generation = syndef_routes_generation(net, v6);
	int err;

	if (ranges_current(ranges, generation))
		return;
	WRITE_ONCE(ranges->count, 1);
	/* The families share each CPU's entries, so no range may reach from one into the other. */
	cut_at(ranges, SYNDEF_CLIENT_IP4);
	err = register_fib_notifier(net, &walk.block, NULL, NULL);
	if (!err)
		unregister_fib_notifier(net, &walk.block);
	else if (err == -E2BIG)
		WRITE_ONCE(ranges->count, 0);
	else
		return;
	/* Pairs with ranges_current(). */
	smp_store_release(&ranges->generation, generation);
}

bool syndef_route_cache_current(const struct syndef_route_cache *cache, const struct net *net)
{
	return ranges_current(&cache->ranges[0], syndef_routes_generation(net, false)) &&
	       ranges_current(&cache->ranges[1], syndef_routes_generation(net, true));
}

/* This takes the RTNL, and so may sleep for long. */
void syndef_route_cache_rebuild(struct syndef_route_cache *cache, struct net *net)
{
	ranges_rebuild(&cache->ranges[0], net, false);
	ranges_rebuild(&cache->ranges[1], net, true);
}
