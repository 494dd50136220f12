// SPDX-License-Identifier: GPL-2.0
#include "bloom.h"

#define THIS_EPOCH	SYNDEF_BLOOM_RING
#define LAST_EPOCH	(SYNDEF_BLOOM_RING + 1)

void syndef_bloom_keep(struct syndef_bloom_line *line, u64 bits, unsigned int room)
{
	bits |= READ_ONCE(line->word[THIS_EPOCH]);
	if (hweight64(bits) <= room)
		WRITE_ONCE(line->word[THIS_EPOCH], bits);
}

void syndef_bloom_advance(struct syndef_bloom_line *line, u32 step)
{
	u32 old = READ_ONCE(line->step), newest = READ_ONCE(line->newest), i;
	u64 expired = 0;

	WRITE_ONCE(line->step, step);
	if (step - old >= 2 * SYNDEF_BLOOM_EPOCH) {
#pragma GCC unroll 8
		for (i = 0; i < ARRAY_SIZE(line->word); i++)
			WRITE_ONCE(line->word[i], 0);
		return;
	}
	if ((step ^ old) >= SYNDEF_BLOOM_EPOCH) {
		WRITE_ONCE(line->word[LAST_EPOCH], READ_ONCE(line->word[THIS_EPOCH]));
		WRITE_ONCE(line->word[THIS_EPOCH], 0);
	}
	for (i = min_t(u32, step - old, SYNDEF_BLOOM_RING); i; i--) {
		newest = (newest ?: SYNDEF_BLOOM_RING) - 1;
		expired |= READ_ONCE(line->word[newest]);
		WRITE_ONCE(line->word[newest], 0);
	}
	WRITE_ONCE(line->newest, newest);
	if (expired)
		syndef_bloom_keep(line, expired, SYNDEF_BLOOM_ROOM);
}
