/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's counters. Each CPU writes its own, with BH off. */
#ifndef _SYNDEF_COUNTERS_H
#define _SYNDEF_COUNTERS_H

#include "compat/runtime.h"
#include "uapi/counters.h"

#define SYNDEF_COUNTER_ID(name, help)	SYNDEF_C_##name,

enum syndef_counter {
	SYNDEF_C_NONE,		/* for a packet that is passed, and not worth counting */
	SYNDEF_COUNTERS(SYNDEF_COUNTER_ID)
	SYNDEF_COUNTER_MAX
};

struct syndef_counters {
	u64 n[SYNDEF_COUNTER_MAX];
};

struct syndef_totals {
	u64 syn_seen;
	u64 syn_passed;
	u64 syn_challenged;
	u64 syn_dropped;
	u64 n[SYNDEF_COUNTER_MAX];
};

extern const char * const syndef_counter_names[SYNDEF_COUNTER_MAX];

static inline void syndef_count(struct syndef_counters __percpu *counters, enum syndef_counter id)
{
	u64 *n = &this_cpu_ptr(counters)->n[id];

	WRITE_ONCE(*n, *n + 1);
}

void syndef_totals_add(struct syndef_totals *totals, const struct syndef_counters *counters);

#endif /* _SYNDEF_COUNTERS_H */
