/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Was this SYN seen before, a retransmission timeout ago?
 *
 * A Bloom filter in which each SYN has one cache line, and the line has one
 * word for each of the last seven half-seconds. Overload makes it say yes
 * too often, but never no: a real retransmission is always recognised.
 */
#ifndef _SYNDEF_RETRY_H
#define _SYNDEF_RETRY_H

#include "compat/plain.h"

#define SYNDEF_RETRY_HZ		2
#define SYNDEF_RETRY_AGES	7
#define SYNDEF_RETRY_MIN_AGE	2	/* anything younger is a mere duplicate */

struct syndef_retry_line {
	u64 step;			/* the half-second of word[0] */
	u64 word[SYNDEF_RETRY_AGES];
};

/* Five bits, from the half of the hash that does not pick the line. */
static inline u64 syndef_retry_bits(u64 hash)
{
	return BIT_ULL(hash >> 58) | BIT_ULL(hash >> 52 & 63) | BIT_ULL(hash >> 46 & 63) |
	       BIT_ULL(hash >> 40 & 63) | BIT_ULL(hash >> 34 & 63);
}

static inline bool syndef_retry_test(const struct syndef_retry_line *line, u64 bits, u64 step)
{
	u64 lag = step - READ_ONCE(line->step), i;

	if (lag >= SYNDEF_RETRY_AGES)
		return false;
	i = lag < SYNDEF_RETRY_MIN_AGE ? SYNDEF_RETRY_MIN_AGE - lag : 0;
	for (; i < SYNDEF_RETRY_AGES - lag; i++)
		if (!(bits & ~READ_ONCE(line->word[i])))
			return true;
	return false;
}

/* Only the CPU that owns the line may call this. Return what syndef_retry_test() would. */
static inline bool syndef_retry_add(struct syndef_retry_line *line, u64 bits, u64 step)
{
	u64 lag = step - line->step, i;

	if (unlikely(lag)) {
#pragma GCC unroll 8
		for (i = SYNDEF_RETRY_AGES; i--;)
			WRITE_ONCE(line->word[i], i >= lag ? line->word[i - lag] : 0);
		WRITE_ONCE(line->step, step);
	}
	WRITE_ONCE(line->word[0], line->word[0] | bits);
#pragma GCC unroll 8
	for (i = SYNDEF_RETRY_MIN_AGE; i < SYNDEF_RETRY_AGES; i++)
		if ((line->word[i] & bits) == bits)
			return true;
	return false;
}

#endif /* _SYNDEF_RETRY_H */
