// SPDX-License-Identifier: GPL-2.0
#include "baseline.h"

/* A peak settles after one or two of these. */
#define TURN	(5 * HZ)

static struct syndef_limits higher(struct syndef_limits a, struct syndef_limits b)
{
	return (struct syndef_limits){ max(a.syns, b.syns), max(a.imbalance, b.imbalance) };
}

/* Call this at every tick. @totals count each kind of event, and wrap. */
void syndef_baseline_update(struct syndef_baseline *baseline, const u32 *totals, bool attacked,
			    unsigned long now)
{
	unsigned long elapsed = now - baseline->read_at;
	struct syndef_peaks *peaks = &baseline->peaks;
	struct syndef_load rate = {};
	int i;

	if (attacked) {
		peaks->newer = (struct syndef_limits){};
		peaks->older = peaks->newer;
		baseline->spoiled = true;
	}
	if (elapsed < HZ)
		return;
	for (i = 0; i < SYNDEF_METERED; i++) {
		rate.n[i] = (u64)(totals[i] - baseline->read[i]) * HZ / elapsed;
		baseline->read[i] = totals[i];
	}
	if (time_after_eq(now, baseline->turned_at + TURN)) {
		peaks->settled = higher(peaks->settled, peaks->older);
		peaks->older = peaks->newer;
		peaks->newer = (struct syndef_limits){};
		baseline->turned_at = now;
	}
	if (baseline->spoiled) {
		peaks->attacked += elapsed;
	} else {
		peaks->quiet += elapsed;
		peaks->newer = higher(peaks->newer, (struct syndef_limits){
			rate.n[SYNDEF_SYNS], syndef_load_unfinished(&rate) });
	}
	baseline->spoiled = attacked;
	baseline->read_at = now;
}

struct syndef_limits syndef_baseline_peak(const struct syndef_baseline *baseline)
{
	const struct syndef_peaks *peaks = &baseline->peaks;

	return higher(peaks->settled, higher(peaks->older, peaks->newer));
}
