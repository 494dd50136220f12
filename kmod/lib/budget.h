/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A token bucket that all CPUs share. An empty one is only read, so the packets that it refuses
 * move no cache line. CPUs that look at the same instant may each take the last token. The bucket
 * then takes that much longer to refill, so the rate still holds.
 */
#ifndef _SYNDEF_BUDGET_H
#define _SYNDEF_BUDGET_H

#include "compat/plain.h"

/* Times are in nanoseconds, but any clock will do for a budget that is given no rate. */
struct syndef_budget {
	u64 paid_until;		/* by this time, the rate will have earned what was spent */
};

/* How far ahead of its rate a budget usually may run: one second. */
#define SYNDEF_BURST	1000000000ULL

/* Return how long the rate will take to earn what has been spent. */
static inline u64 syndef_budget_lead(const struct syndef_budget *budget, u64 now)
{
	u64 paid_until = READ_ONCE(budget->paid_until);

	return paid_until > now ? paid_until - now : 0;
}

/* A @rate of zero allows nothing. */
static inline bool syndef_budget_left(const struct syndef_budget *budget, u32 rate, u64 burst, u64 now)
{
	return rate && syndef_budget_lead(budget, now) < burst;
}

static inline void syndef_budget_charge(struct syndef_budget *budget, u64 cost, u64 now)
{
	u64 old;

	do {
		old = READ_ONCE(budget->paid_until);
	} while (cmpxchg(&budget->paid_until, old, max(old, now) + cost) != old);
}

/* Take @n tokens, of @rate a second. */
static inline void syndef_budget_spend(struct syndef_budget *budget, u32 rate, u32 n, u64 now)
{
	syndef_budget_charge(budget, (n * SYNDEF_BURST + rate - 1) / (rate ?: 1), now);
}

#endif /* _SYNDEF_BUDGET_H */
