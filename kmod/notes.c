// SPDX-License-Identifier: GPL-2.0
/*
 * A note is one word: 40 bits of a keyed hash, and the second it was written
 * in. When a set is full the oldest goes. Losing a note costs one more
 * challenge or replay, and can never let anyone in.
 */
#include "context.h"

#define TIME_MASK	GENMASK_ULL(23, 0)
#define LIFE_S		16

static u64 *find(struct syndef_ctx *ctx, enum syndef_note note, u32 number, u64 *fresh,
		 u64 **oldest)
{
	u64 hash = syndef_ctx_hash(ctx), now = syndef_seconds(), most = 0;
	u64 *set = ctx->sn->notes->slot[hash % SYNDEF_NOTE_SETS];
	u64 tag = (hash + (((u64)note << 32 | number) * ctx->sn->key.mix[0])) & ~TIME_MASK;
	int i;

	*fresh = tag | (now & TIME_MASK);
	for (i = 0; i < SYNDEF_NOTE_WAYS; i++) {
		u64 word = READ_ONCE(set[i]);
		u64 age = word ? (now - word) & TIME_MASK : TIME_MASK;

		if ((word & ~TIME_MASK) == tag && age < LIFE_S)
			return &set[i];
		if (age >= most) {
			most = age;
			*oldest = &set[i];
		}
	}
	return NULL;
}

void syndef_note_add(struct syndef_ctx *ctx, enum syndef_note note, u32 number)
{
	u64 fresh, *oldest, *slot = find(ctx, note, number, &fresh, &oldest) ?: oldest;

	WRITE_ONCE(*slot, fresh);
}

bool syndef_note_test(struct syndef_ctx *ctx, enum syndef_note note, u32 number)
{
	u64 fresh, *oldest;

	return find(ctx, note, number, &fresh, &oldest);
}

bool syndef_note_take(struct syndef_ctx *ctx, enum syndef_note note, u32 number)
{
	u64 fresh, *oldest, *slot = find(ctx, note, number, &fresh, &oldest);

	return slot && xchg(slot, 0);
}
