// SPDX-License-Identifier: GPL-2.0
#include "flows.h"

#define TIME_MASK	0xfffU
#define ACTIVE_STEPS	4

/* Last segments, shared out between the CPUs. */
#define SEGMENTS_TOTAL	(256U * 1024)
#define SEGMENTS_FLOOR	(16U * 1024)

static u32 time_step(unsigned long now)
{
	return now / (4 * HZ) & TIME_MASK;
}

static u32 word_age(u32 word, unsigned long now)
{
	return word ? (time_step(now) - word) & TIME_MASK : TIME_MASK;
}

static u32 flow_tag(u64 hash)
{
	return (hash >> 32 | BIT(31)) & ~TIME_MASK;
}

/* Point @slot at the hash's word, or else at the idlest of its set. */
static __always_inline enum syndef_flow_status flow_find(const struct syndef_flows *flows, u64 hash,
							 unsigned long now, u32 **slot)
{
	u32 *set = flows->table + reciprocal_scale(hash, flows->sets) * SYNDEF_FLOW_WAYS;
	u32 most = 0;
	int i;

#pragma GCC unroll 4
	for (i = 0; i < SYNDEF_FLOW_WAYS; i++) {
		*slot = &set[i];
		if ((READ_ONCE(set[i]) & ~TIME_MASK) == flow_tag(hash))
			return SYNDEF_FLOW_ADMITTED;
	}
	for (i = 0; i < SYNDEF_FLOW_WAYS && most < TIME_MASK; i++) {
		u32 idle = word_age(READ_ONCE(set[i]), now);

		if (idle > most) {
			most = idle;
			*slot = &set[i];
		}
	}
	return most > ACTIVE_STEPS ? SYNDEF_FLOW_UNKNOWN : SYNDEF_FLOW_NO_ROOM;
}

enum syndef_flow_status syndef_flow_status(const struct syndef_flows *flows, u64 hash,
					   unsigned long now)
{
	u32 *slot;

	return flow_find(flows, hash, now, &slot);
}

/* Add a flow if there is room, or renew it. */
void syndef_flow_admit(struct syndef_flows *flows, u64 hash, unsigned long now)
{
	u32 *slot, word = flow_tag(hash) | time_step(now);

	if (flow_find(flows, hash, now, &slot) != SYNDEF_FLOW_NO_ROOM && READ_ONCE(*slot) != word)
		WRITE_ONCE(*slot, word);
}

static size_t table_bytes(const struct syndef_flows *flows)
{
	return (size_t)flows->sets * SYNDEF_FLOW_WAYS * sizeof(*flows->table);
}

static size_t segment_bytes(const struct syndef_flows *flows)
{
	return (size_t)nr_cpu_ids * flows->segments_each * sizeof(*flows->segments);
}

/* Make room for @count flows, unless that has been done. */
int syndef_flows_alloc(struct syndef_flows *flows, u32 count)
{
	if (flows->table)
		return 0;
	syndef_random_odd(&flows->key, 1);
	flows->sets = count / SYNDEF_FLOW_WAYS;
	flows->segments_each = max(SEGMENTS_TOTAL / nr_cpu_ids, SEGMENTS_FLOOR);
	flows->segments = syndef_alloc(segment_bytes(flows));
	flows->table = syndef_alloc(table_bytes(flows));
	if (!flows->segments || !flows->table) {
		syndef_flows_free(flows);
		return -ENOMEM;
	}
	/* Pairs with syndef_flows_ready(). */
	smp_store_release(&flows->ready, true);
	return 0;
}

void syndef_flows_free(struct syndef_flows *flows)
{
	kvfree(flows->segments);
	kvfree(flows->table);
	*flows = (struct syndef_flows){};
}

size_t syndef_flows_memory(const struct syndef_flows *flows)
{
	return table_bytes(flows) + segment_bytes(flows);
}
