/* SPDX-License-Identifier: GPL-2.0 */
/* Counter ids, which double as the reasons for verdicts. */
#ifndef _SYNDEF_COUNTERS_H
#define _SYNDEF_COUNTERS_H

#include <linux/types.h>

#include "uapi/counters.h"

#define SYNDEF_ID(name, help)	SYNDEF_C_##name,
#define SYNDEF_ONE(name, help)	1 +

enum syndef_counter {
	SYNDEF_COUNTERS(SYNDEF_ID)
	SYNDEF_COUNTER_MAX,
	SYNDEF_UNTOUCHED = SYNDEF_COUNTER_MAX,	/* passed, and not worth counting */

	SYNDEF_PASSED_END = SYNDEF_SYN_PASSED(SYNDEF_ONE) 0,
	SYNDEF_CHALLENGED_END = SYNDEF_PASSED_END + SYNDEF_SYN_CHALLENGED(SYNDEF_ONE) 0,
	SYNDEF_DROPPED_END = SYNDEF_CHALLENGED_END + SYNDEF_SYN_DROPPED(SYNDEF_ONE) 0,
};

struct syndef_totals {
	u64 syn_seen;
	u64 syn_passed;
	u64 syn_challenged;
	u64 syn_dropped;
	u64 counter[SYNDEF_COUNTER_MAX];
};

struct syndef_net;

extern const char * const syndef_counter_names[SYNDEF_COUNTER_MAX];

void syndef_totals_add(struct syndef_totals *totals, const struct syndef_net *sn, int cpu);
void syndef_totals_read(struct syndef_totals *totals, const struct syndef_net *sn);

#endif /* _SYNDEF_COUNTERS_H */
