/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flood's sources are all different, but their routes are few. The routing
 * tables' prefixes cut the addresses into spans, and within a span every
 * address has the same route. So each CPU looks it up once a span and jiffy.
 */
#ifndef _SYNDEF_SPANS_H
#define _SYNDEF_SPANS_H

#include <net/net_namespace.h>

#include "hop.h"

#define SYNDEF_SPANS	256	/* about a hundred routes a family; with more, nothing is kept */
#define SYNDEF_WAYS	16

/* One family's. Rewritten only while out of date, and so while no way is made from it. */
struct syndef_spans {
	u32 generation;
	u32 count;
	u64 first[SYNDEF_SPANS];	/* ascending, as syndef_client_id() numbers them */
};

/* A CPU's recent routes. They hold no references, so use one only on the packet's own link. */
struct syndef_ways {
	struct syndef_way {
		unsigned long at;
		u32 generation;
		u64 first, width;
		struct syndef_route route;
	} way[SYNDEF_WAYS];
	const struct syndef_way *latest;
};

static inline bool syndef_this_jiffy(unsigned long stamp)
{
	return !(jiffies - stamp);
}

static inline u32 syndef_routes_generation(const struct net *net, bool v6)
{
	return v6 ? rt_genid_ipv6(net) : rt_genid_ipv4(net);
}

static inline bool syndef_spans_current(const struct syndef_spans *spans, u32 generation)
{
	/* Pairs with syndef_spans_survey(). */
	return smp_load_acquire(&spans->generation) == generation;
}

static inline bool syndef_way_serves(const struct syndef_way *way, u32 generation, u64 id)
{
	return id - way->first < way->width && syndef_this_jiffy(way->at) &&
	       way->generation == generation;
}

const struct syndef_route *syndef_spans_recall(const struct syndef_spans *spans,
					       struct syndef_ways *ways, u32 generation, u64 id);
void syndef_spans_remember(const struct syndef_spans *spans, struct syndef_ways *ways,
			   u32 generation, u64 id, const struct syndef_route *route);
void syndef_spans_survey(struct syndef_spans *spans, struct net *net, bool v6);

#endif /* _SYNDEF_SPANS_H */
