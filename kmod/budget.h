/* SPDX-License-Identifier: GPL-2.0 */
/* A rate limit that all CPUs share, and that is only read once it is used up. */
#ifndef _SYNDEF_BUDGET_H
#define _SYNDEF_BUDGET_H

#include <linux/atomic.h>
#include <linux/jiffies.h>
#include <linux/minmax.h>

struct syndef_budget {
	atomic64_t paid_until;	/* nanoseconds; the rate has earned what was spent by then */
};

/* How far ahead of its rate a budget may run. */
#define SYNDEF_BURST	NSEC_PER_SEC

static inline u64 syndef_budget_now(void)
{
	return get_jiffies_64() * TICK_NSEC;
}

static inline bool syndef_budget_left(const struct syndef_budget *budget, u32 rate, u64 burst)
{
	return rate && atomic64_read(&budget->paid_until) < syndef_budget_now() + burst;
}

static inline bool syndef_budget_take(struct syndef_budget *budget, u32 rate, u32 n, u64 burst)
{
	s64 old = atomic64_read(&budget->paid_until);
	u64 now = syndef_budget_now();

	do {
		if (!rate || old >= now + burst)
			return false;
	} while (!atomic64_try_cmpxchg(&budget->paid_until, &old,
				       max_t(u64, old, now) +
				       DIV_ROUND_UP((u64)n * NSEC_PER_SEC, rate)));
	return true;
}

#endif /* _SYNDEF_BUDGET_H */
