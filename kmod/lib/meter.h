/* SPDX-License-Identifier: GPL-2.0 */
/* The detector's rule, and the sliding count that feeds it. */
#ifndef _SYNDEF_METER_H
#define _SYNDEF_METER_H

#include "compat/plain.h"

enum syndef_tally {
	SYNDEF_SYNS,
	SYNDEF_ANSWERED,	/* SYNs whose source turned out to be real */
	SYNDEF_STRAYS,
	SYNDEF_METERED,		/* the rest is counted only in an attack */
	SYNDEF_HANDSHAKES = SYNDEF_METERED,
	SYNDEF_BLOCKED,		/* SYNs that a rule has dropped; SYNDEF_SYNS leaves them out */
	SYNDEF_UNASKED,		/* SYNs that were passed to a server, which may be down */
	SYNDEF_ASKED,		/* SYN-ACKs that servers have sent */
	SYNDEF_TALLIES
};

enum syndef_cause {
	SYNDEF_CAUSE_NONE,
	SYNDEF_CAUSE_RATE,
	SYNDEF_CAUSE_IMBALANCE,
	SYNDEF_CAUSE_QUEUE,
	SYNDEF_CAUSE_STRAYS,
	SYNDEF_CAUSE_POLICY,	/* a rule drops the flood, so it needs no other defence */
	SYNDEF_CAUSE_ACCEPT_QUEUE,	/* this and the rest are causes of a shortage */
	SYNDEF_CAUSE_CONNTRACK,
	SYNDEF_CAUSE_SERVER,
};

/* Events in one interval. */
struct syndef_load {
	s64 n[SYNDEF_TALLIES];
};

/* A pair of thresholds, or of peaks. A threshold of zero is off. */
struct syndef_rates {
	s64 syns;
	s64 imbalance;
};

#define SYNDEF_MOMENT_SCALE	256

struct syndef_moment {
	u32 interval;	/* its number */
	u32 left;	/* how much of it is still to come, of SYNDEF_MOMENT_SCALE */
};

/* One CPU writes a meter, and any reads it. Subtracting an attack's SYNs can leave it negative. */
struct syndef_meter {
	u32 interval;
	s32 now[SYNDEF_METERED];
	s32 before[SYNDEF_METERED];
};

static inline void syndef_meter_add(struct syndef_meter *meter, u32 interval,
				    enum syndef_tally tally, s32 weight)
{
	int i;

	if (unlikely(meter->interval != interval)) {
		for (i = 0; i < SYNDEF_METERED; i++) {
			WRITE_ONCE(meter->before[i],
				   meter->interval + 1 == interval ? meter->now[i] : 0);
			WRITE_ONCE(meter->now[i], 0);
		}
		WRITE_ONCE(meter->interval, interval);
	}
	WRITE_ONCE(meter->now[tally], meter->now[tally] + weight);
}

/*
 * Add the meter's last interval's worth of events to @load. The previous
 * interval fades out, so a flood gains nothing by straddling a boundary.
 */
static inline void syndef_meter_read(const struct syndef_meter *meter, struct syndef_moment at,
				     struct syndef_load *load)
{
	u32 age = at.interval - READ_ONCE(meter->interval);
	int i;

	if (age > 1)
		return;
	for (i = 0; i < SYNDEF_METERED; i++) {
		s64 now = READ_ONCE(meter->now[i]);
		s64 fading = age ? now : READ_ONCE(meter->before[i]);

		load->n[i] += (age ? 0 : now) + fading * at.left / SYNDEF_MOMENT_SCALE;
	}
}

/*
 * Honest load leaves some SYNs unfinished too, through loss and handshakes
 * in flight, and more as it grows. So only the SYNs beyond 1.25 times the
 * answered ones count as unfinished.
 */
static inline s64 syndef_load_unfinished(const struct syndef_load *load)
{
	s64 expected = load->n[SYNDEF_ANSWERED] + load->n[SYNDEF_ANSWERED] / 4;

	return load->n[SYNDEF_SYNS] > expected ? load->n[SYNDEF_SYNS] - expected : 0;
}

/* Compare @load with @times / @parts of the thresholds. */
static inline enum syndef_cause syndef_load_check(const struct syndef_load *load,
						  const struct syndef_rates *thresholds,
						  u32 times, u32 parts)
{
	s64 strays = thresholds->imbalance ?: thresholds->syns;

	if (thresholds->imbalance && syndef_load_unfinished(load) * parts > thresholds->imbalance * times)
		return SYNDEF_CAUSE_IMBALANCE;
	if (thresholds->syns && load->n[SYNDEF_SYNS] * parts > thresholds->syns * times)
		return SYNDEF_CAUSE_RATE;
	/* Allow a stray for each real client, as a connection often leaves a late FIN or RST. */
	if (strays &&
	    load->n[SYNDEF_STRAYS] * parts > strays * times + load->n[SYNDEF_ANSWERED] * parts)
		return SYNDEF_CAUSE_STRAYS;
	return SYNDEF_CAUSE_NONE;
}

#endif /* _SYNDEF_METER_H */
