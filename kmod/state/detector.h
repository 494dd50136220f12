/* SPDX-License-Identifier: GPL-2.0 */
/* Meters for the traffic that no attack covers, and the test that starts one. */
#ifndef _SYNDEF_DETECTOR_H
#define _SYNDEF_DETECTOR_H

#include "services.h"
#include "settings.h"

#define SYNDEF_SERVICE_METER_BITS	8
#define SYNDEF_ADDRESS_METER_BITS	6

struct syndef_meters {
	struct syndef_meter service[BIT(SYNDEF_SERVICE_METER_BITS)];
	struct syndef_meter address[BIT(SYNDEF_ADDRESS_METER_BITS)];
	struct syndef_meter namespace;
	u32 total[SYNDEF_METERED];
};

/*
 * The busiest second that was no part of an attack, from which to choose thresholds.
 * A flood is under way for a while before it is noticed, so the latest peaks are
 * kept apart, and are forgotten if an attack follows.
 */

struct syndef_peaks {
	struct syndef_rates newer, older, settled;	/* a second */
	u64 quiet, attacked;				/* jiffies */
};

struct syndef_baseline {
	struct syndef_peaks peaks;
	struct syndef_load rate;	/* in the last second that was measured */
	unsigned long read_at, turned_at;
	u32 read[SYNDEF_METERED];	/* the totals at that time */
	bool spoiled;			/* there has been an attack since */
};

struct syndef_detector {
	struct syndef_meters __percpu *meters;
	u64 key[3];
	struct syndef_baseline baseline;	/* the worker's */
};

/* One destination's meters at one moment. */
struct syndef_reading {
	struct syndef_meter __percpu *meter[SYNDEF_SCOPES];
	struct syndef_moment at;
	struct syndef_rates thresholds;
	enum syndef_tally tally;
};

void syndef_detector_alloc(struct syndef_detector *detector, struct syndef_memory *memory,
			   unsigned long now);
void syndef_detector_review(struct syndef_detector *detector, bool attacked, unsigned long now);
void syndef_detector_restart(struct syndef_detector *detector, unsigned long now);
void syndef_detector_add(const struct syndef_detector *detector,
			 const struct syndef_settings *settings, const struct syndef_flow *flow,
			 enum syndef_tally tally, u32 weight, unsigned long now,
			 struct syndef_reading *reading);
bool syndef_reading_has_unfinished(const struct syndef_reading *reading);
enum syndef_cause syndef_reading_check(const struct syndef_reading *reading,
				       enum syndef_scope scope, bool queue_full,
				       struct syndef_load *load);
void syndef_reading_discount(const struct syndef_reading *reading, enum syndef_scope scope,
			     const struct syndef_load *load);

void syndef_baseline_update(struct syndef_baseline *baseline, const u32 *totals, bool attacked,
			    unsigned long now);
struct syndef_rates syndef_baseline_peak(const struct syndef_baseline *baseline);

#endif /* _SYNDEF_DETECTOR_H */
