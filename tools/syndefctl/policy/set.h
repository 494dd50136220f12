/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of numbers, from TTLs to IPv6 addresses. */
#ifndef SYNDEFCTL_POLICY_SET_H
#define SYNDEFCTL_POLICY_SET_H

#include "base/array.h"
#include "compat/plain.h"

/* Only IPv6 addresses use @high. */
struct number {
	u64 high, low;
};

struct span {
	struct number first, last;
};

/* After set_finish(), the spans are sorted and no two touch. */
struct set {
	DECLARE_ARRAY(spans, struct span);
};

static inline bool number_less(struct number a, struct number b)
{
	return a.high != b.high ? a.high < b.high : a.low < b.low;
}

static inline bool number_is_max(struct number n)
{
	return n.high == UINT64_MAX && n.low == UINT64_MAX;
}

static inline struct number number_next(struct number n)
{
	return (struct number){ n.high + (n.low == UINT64_MAX), n.low + 1 };
}

static inline struct span span_of(u32 first, u32 last)
{
	return (struct span){ .first.low = first, .last.low = last };
}

static inline bool span_covers(const struct span *outer, const struct span *inner)
{
	return !number_less(inner->first, outer->first) && !number_less(outer->last, inner->last);
}

/* From the lowest number of a set that is not empty to its highest. */
static inline struct span set_hull(const struct set *set)
{
	return (struct span){ set->spans.at[0].first, set->spans.at[set->spans.count - 1].last };
}

void set_add(struct set *set, struct span span);
void set_add_except(struct set *set, struct span span, const struct set *unwanted);
void set_finish(struct set *set);
void set_subtract(struct set *set, const struct set *unwanted);
bool set_has(const struct set *set, struct span span);
bool set_covers(const struct set *outer, const struct set *inner);

/* Raise *@n to the next number that is in the set, or in both. False if there is none. */
bool set_next(const struct set *set, struct number *n);
bool set_next_shared(const struct set *a, const struct set *b, struct number *n);

void set_free(struct set *set);

#endif /* SYNDEFCTL_POLICY_SET_H */
