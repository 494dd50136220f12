/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Has this happened lately? A lossy table of words, each a tag and a second.
 * Any CPU may write it, but does so at most once a second for each key. A key
 * has two places, so that one that keeps coming outlasts those that come once.
 */
#ifndef _SYNDEF_STAMPS_H
#define _SYNDEF_STAMPS_H

#include "compat/plain.h"

#define SYNDEF_STAMP_BITS	12

struct syndef_stamps {
	u64 word[BIT(SYNDEF_STAMP_BITS)];
};

static inline u32 syndef_stamp_tag(u64 hash)
{
	return hash >> 20;
}

/* The key's own word, or else the older of its two. @hash is one whose top bits are good. */
static inline u32 syndef_stamp_slot(const struct syndef_stamps *stamps, u64 hash)
{
	u32 slot = hash >> (64 - SYNDEF_STAMP_BITS), tag = syndef_stamp_tag(hash);
	u64 first = READ_ONCE(stamps->word[slot]), other = READ_ONCE(stamps->word[slot ^ 1]);

	return slot ^ (first >> 32 != tag && (other >> 32 == tag || (u32)other < (u32)first));
}

static inline void syndef_stamp(struct syndef_stamps *stamps, u64 hash, u32 second)
{
	u64 *slot = &stamps->word[syndef_stamp_slot(stamps, hash)];
	u64 word = (u64)syndef_stamp_tag(hash) << 32 | second;

	if (READ_ONCE(*slot) != word)
		WRITE_ONCE(*slot, word);
}

static inline bool syndef_stamped(const struct syndef_stamps *stamps, u64 hash, u32 second,
				  u32 life)
{
	u64 word = READ_ONCE(stamps->word[syndef_stamp_slot(stamps, hash)]);

	return word >> 32 == syndef_stamp_tag(hash) && (u32)word + life >= second;
}

#endif /* _SYNDEF_STAMPS_H */
