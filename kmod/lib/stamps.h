/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Has this happened lately? A lossy table of words, each a tag and a second.
 * Any CPU may write it, but does so at most once a second for each key.
 */
#ifndef _SYNDEF_STAMPS_H
#define _SYNDEF_STAMPS_H

#include "compat/plain.h"

#define SYNDEF_STAMP_BITS	12

struct syndef_stamps {
	u64 word[BIT(SYNDEF_STAMP_BITS)];
};

/* @hash is one whose top bits are good. */
static inline void syndef_stamp(struct syndef_stamps *stamps, u64 hash, u32 second)
{
	u64 *slot = &stamps->word[hash >> (64 - SYNDEF_STAMP_BITS)];
	u64 word = hash >> 20 << 32 | second;

	if (READ_ONCE(*slot) != word)
		WRITE_ONCE(*slot, word);
}

static inline bool syndef_stamped(const struct syndef_stamps *stamps, u64 hash, u32 second,
				  u32 life)
{
	u64 word = READ_ONCE(stamps->word[hash >> (64 - SYNDEF_STAMP_BITS)]);

	return word >> 32 == (u32)(hash >> 20) && (u32)word + life >= second;
}

#endif /* _SYNDEF_STAMPS_H */
