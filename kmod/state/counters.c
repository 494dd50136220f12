// SPDX-License-Identifier: GPL-2.0
#include "counters.h"

#define NAME(name, help)	[SYNDEF_C_##name] = #name,
#define PLUS(name, help)	+ totals->n[SYNDEF_C_##name]

const char * const syndef_counter_names[SYNDEF_COUNTER_MAX] = {
	SYNDEF_COUNTERS(NAME)
};

/* Add one CPU's counters. */
void syndef_totals_add(struct syndef_totals *totals, const struct syndef_counters *counters)
{
	int i;

	for (i = 0; i < SYNDEF_COUNTER_MAX; i++)
		totals->n[i] += READ_ONCE(counters->n[i]);
	totals->syn_passed = SYNDEF_SYN_PASSED(PLUS);
	totals->syn_challenged = SYNDEF_SYN_CHALLENGED(PLUS);
	totals->syn_dropped = SYNDEF_SYN_DROPPED(PLUS);
	totals->syn_seen = totals->syn_passed + totals->syn_challenged + totals->syn_dropped;
}
