/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A token bucket that all CPUs share, and that is only read once it is empty.
 * CPUs that look at the same instant may each take its last token. The debt
 * is kept, so the rate still holds.
 */
#ifndef _SYNDEF_BUDGET_H
#define _SYNDEF_BUDGET_H

#include "compat/plain.h"

struct syndef_budget {
	u64 paid_until;		/* nanoseconds; the rate has earned what was spent by then */
};

/* How far ahead of its rate a budget may run, in nanoseconds: one second. */
#define SYNDEF_BURST	1000000000ULL

static inline bool syndef_budget_left(const struct syndef_budget *budget, u32 rate, u64 burst,
				      u64 now_ns)
{
	return rate && READ_ONCE(budget->paid_until) < now_ns + burst;
}

static inline void syndef_budget_spend(struct syndef_budget *budget, u32 rate, u32 n, u64 now_ns)
{
	u64 old, cost = (n * SYNDEF_BURST + rate - 1) / (rate ?: 1);

	do {
		old = READ_ONCE(budget->paid_until);
	} while (cmpxchg(&budget->paid_until, old, max(old, now_ns) + cost) != old);
}

#endif /* _SYNDEF_BUDGET_H */
