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

/* A key's first place; the other differs in the last bit. @hash is one whose top bits are good. */
static inline u32 syndef_stamp_slot(u64 hash)
{
	return hash >> (64 - SYNDEF_STAMP_BITS);
}

/* Take the key's own word, or else the older of its two. */
static inline void syndef_stamp(struct syndef_stamps *stamps, u64 hash, u32 second)
{
	u32 slot = syndef_stamp_slot(hash), tag = syndef_stamp_tag(hash);
	u64 old = READ_ONCE(stamps->word[slot]), other = READ_ONCE(stamps->word[slot ^ 1]);
	u64 word = (u64)tag << 32 | second;

	if (old >> 32 != tag && (other >> 32 == tag || (u32)other < (u32)old)) {
		slot ^= 1;
		old = other;
	}
	if (old != word)
		WRITE_ONCE(stamps->word[slot], word);
}

static inline bool syndef_stamped(const struct syndef_stamps *stamps, u64 hash, u32 second,
				  u32 life)
{
	u32 slot = syndef_stamp_slot(hash), tag = syndef_stamp_tag(hash);
	u64 word = READ_ONCE(stamps->word[slot]);

	if (word >> 32 != tag)
		word = READ_ONCE(stamps->word[slot ^ 1]);
	return word >> 32 == tag && (u32)word + life >= second;
}

#endif /* _SYNDEF_STAMPS_H */
