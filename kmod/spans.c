// SPDX-License-Identifier: GPL-2.0
#include <net/fib_notifier.h>
#include <net/ip6_fib.h>
#include <net/ip_fib.h>

#include "lib/known.h"
#include "spans.h"

/* The other family's routes are listed too, and a full table is not worth the walk. */
#define VISITS_MAX	4096

struct survey {
	struct notifier_block block;
	struct task_struct *task;
	struct syndef_spans *spans;
	int family;
	unsigned int visits;
};

static u32 span_of(const struct syndef_spans *spans, u64 id)
{
	const u64 *first = spans->first;
	unsigned long left;

	for (left = READ_ONCE(spans->count); left > 1; left -= left / 2)
		if (READ_ONCE(first[left / 2]) <= id)
			first += left / 2;
	return first - spans->first;
}

const struct syndef_route *syndef_spans_recall(const struct syndef_spans *spans,
					       struct syndef_ways *ways, u32 generation, u64 id)
{
	const struct syndef_way *way = &ways->way[span_of(spans, id) % SYNDEF_WAYS];

	if (!syndef_way_serves(way, generation, id))
		return NULL;
	ways->latest = way;
	return &way->route;
}

/* @route goes through a router, and was looked up in this @generation. */
void syndef_spans_remember(const struct syndef_spans *spans, struct syndef_ways *ways,
			   u32 generation, u64 id, const struct syndef_route *route)
{
	u32 span, count;
	u64 first, end;

	if (!syndef_spans_current(spans, generation))
		return;
	count = READ_ONCE(spans->count);
	span = span_of(spans, id);
	first = READ_ONCE(spans->first[span]);
	end = span + 1 < count ? READ_ONCE(spans->first[span + 1]) : 0;
	/* A span of one IPv6 /64 may have longer prefixes inside it. */
	if (count && end - first > 1)
		ways->way[span % SYNDEF_WAYS] =
			(struct syndef_way){ jiffies, generation, first, end - first, *route };
}

static bool cut_at(struct syndef_spans *spans, u64 id)
{
	u32 span = span_of(spans, id), i;

	if (spans->first[span] == id)
		return true;
	if (spans->count == SYNDEF_SPANS)
		return false;
	for (i = spans->count; i > span + 1; i--)
		WRITE_ONCE(spans->first[i], spans->first[i - 1]);
	WRITE_ONCE(spans->first[i], id);
	WRITE_ONCE(spans->count, spans->count + 1);
	return true;
}

static bool cut_out(struct syndef_spans *spans, u64 first, int length)
{
	return !length || (cut_at(spans, first) && cut_at(spans, first + BIT_ULL(64 - length)));
}

static bool add_route(struct syndef_spans *spans, const struct fib_notifier_info *info)
{
	const struct fib_entry_notifier_info *v4;
	const struct fib6_info *v6;

	if (info->family == AF_INET) {
		v4 = container_of(info, struct fib_entry_notifier_info, info);
		return cut_out(spans, SYNDEF_CLIENT_IP4 | v4->dst, 32 + v4->dst_len);
	}
	/* A route that also looks at the source fits no span. */
	v6 = container_of(info, struct fib6_entry_notifier_info, info)->rt;
	return !v6->fib6_src.plen &&
	       cut_out(spans, get_unaligned_be64(&v6->fib6_dst.addr), min(v6->fib6_dst.plen, 64));
}

static int visit(struct notifier_block *block, unsigned long event, void *data)
{
	struct survey *survey = container_of(block, struct survey, block);
	const struct fib_notifier_info *info = data;

	/* Others' changes come by too, and an error would veto them. */
	if (!in_task() || current != survey->task || event > FIB_EVENT_ENTRY_ADD)
		return NOTIFY_DONE;
	if (++survey->visits > VISITS_MAX ||
	    (info->family == survey->family && !add_route(survey->spans, info)))
		return notifier_from_errno(-E2BIG);
	return NOTIFY_DONE;
}

/* Registering lists every route. It takes the RTNL, so it is no job for the tick. */
void syndef_spans_survey(struct syndef_spans *spans, struct net *net, bool v6)
{
	struct survey survey = {
		.block.notifier_call = visit,
		.task = current,
		.spans = spans,
		.family = v6 ? AF_INET6 : AF_INET,
	};
	u32 generation = syndef_routes_generation(net, v6);
	int err;

	if (syndef_spans_current(spans, generation))
		return;
	WRITE_ONCE(spans->count, 1);
	/* The families share each CPU's ways, so no span may reach from one into the other. */
	cut_at(spans, SYNDEF_CLIENT_IP4);
	err = register_fib_notifier(net, &survey.block, NULL, NULL);
	if (!err)
		unregister_fib_notifier(net, &survey.block);
	else if (err == -E2BIG)
		WRITE_ONCE(spans->count, 0);
	else
		return;
	/* Pairs with syndef_spans_current(). */
	smp_store_release(&spans->generation, generation);
}
