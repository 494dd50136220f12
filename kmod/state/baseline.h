/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The busiest second that was no part of an attack, from which to choose thresholds.
 * A flood is under way for a while before it is noticed, so the latest peaks are
 * kept apart, and are forgotten if an attack follows.
 */
#ifndef _SYNDEF_BASELINE_H
#define _SYNDEF_BASELINE_H

#include "compat/runtime.h"
#include "lib/meter.h"

struct syndef_peaks {
	struct syndef_limits newer, older, settled;	/* a second */
	u64 quiet, attacked;				/* jiffies */
};

struct syndef_baseline {
	struct syndef_peaks peaks;
	unsigned long read_at, turned_at;
	u32 read[SYNDEF_METERED];	/* the totals at that time */
	bool spoiled;			/* there has been an attack since */
};

void syndef_baseline_update(struct syndef_baseline *baseline, const u32 *totals, bool attacked,
			    unsigned long now);
struct syndef_limits syndef_baseline_peak(const struct syndef_baseline *baseline);

#endif /* _SYNDEF_BASELINE_H */
