/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a CPU has room to answer every SYN, and if not, which it leaves unanswered. */
#ifndef _SYNDEF_PRESSURE_H
#define _SYNDEF_PRESSURE_H

#include "compat/runtime.h"

/* In the order in which they are shed: the least likely to be honest first. */
enum syndef_class {
	SYNDEF_CLASS_ODD,	/* no widespread stack sends it */
	SYNDEF_CLASS_LEARNED,	/* clients may send it, but so does the flood */
	SYNDEF_CLASS_OTHER,
	SYNDEF_CLASSES
};

/* A CPU's running totals. Times are in nanoseconds. */
struct syndef_cpu_times {
	u64 now;
	u64 idle;
	u64 receiving;
	u32 squeezes;		/* times that it had to leave received packets waiting */
};

/* Only its own CPU touches it. */
struct syndef_pressure {
	unsigned long until;	/* in the past while there is room */
	u32 countdown;		/* replies until the next one that is timed */
	u8 dice;
	u8 shed[SYNDEF_CLASSES];	/* of 256 */
	u32 syns[SYNDEF_CLASSES];	/* since the last reading */
	u32 reply_ns;
	struct syndef_cpu_times last;
};

#define SYNDEF_PRESSURE_PERIOD	(32 * NSEC_PER_MSEC)
#define SYNDEF_TIME_ONE_IN	64

/* Coprime to 256, and near its golden section, so that runs of shed SYNs stay short. */
#define SYNDEF_DICE_STEP	157

static inline bool syndef_under_pressure(const struct syndef_pressure *pressure, unsigned long now)
{
	return unlikely(time_before(now, pressure->until));
}

void syndef_pressure_time_reply(struct syndef_pressure *pressure, u64 ns);
void syndef_pressure_update(struct syndef_pressure *pressure, const struct syndef_cpu_times *times,
			    unsigned long now);

#endif /* _SYNDEF_PRESSURE_H */
