// SPDX-License-Identifier: GPL-2.0
#include "net.h"

#define NAME(name, help)	#name,

const char * const syndef_counter_names[SYNDEF_COUNTER_MAX] = {
	SYNDEF_COUNTERS(NAME)
};

void syndef_totals_add(struct syndef_totals *totals, const struct syndef_net *sn, int cpu)
{
	int i;

	for (i = 0; i < SYNDEF_COUNTER_MAX; i++) {
		u64 n = READ_ONCE(per_cpu_ptr(sn->cpu, cpu)->counter[i]);

		totals->counter[i] += n;
		if (i < SYNDEF_PASSED_END)
			totals->syn_passed += n;
		else if (i < SYNDEF_CHALLENGED_END)
			totals->syn_challenged += n;
		else if (i < SYNDEF_DROPPED_END)
			totals->syn_dropped += n;
	}
	totals->syn_seen = totals->syn_passed + totals->syn_challenged + totals->syn_dropped;
}

void syndef_totals_read(struct syndef_totals *totals, const struct syndef_net *sn)
{
	int cpu;

	memset(totals, 0, sizeof(*totals));
	if (syndef_net_ready(sn))
		for_each_possible_cpu(cpu)
			syndef_totals_add(totals, sn, cpu);
}
