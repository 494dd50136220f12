// SPDX-License-Identifier: GPL-2.0
/*
 * A word of the handshake cache is 40 bits of a keyed hash, and the second it
 * was written in. When a set is full the oldest goes. Losing a word costs one
 * more challenge or replay, and can never let anyone in.
 */
#include "handshakes.h"

#define SECOND_MASK	(BIT_ULL(24) - 1)
#define LIFE_S		16

/* Whether the SYN has already passed at another link. */
bool syndef_pending_elsewhere(struct syndef_pending pending, int ifindex)
{
	return syndef_pending_test(pending) &&
	       (READ_ONCE(*pending.slot) ^ ifindex) & SYNDEF_PENDING_LINK;
}

void syndef_pending_set(struct syndef_pending pending, int ifindex, u32 owed)
{
	WRITE_ONCE(*pending.slot, (pending.tag & ~SYNDEF_PENDING_DATA) |
				  owed << SYNDEF_PENDING_OWED_AT | (ifindex & SYNDEF_PENDING_LINK));
}

static u32 replied_bits(int ifindex)
{
	return (ifindex % 15 + 1) << SYNDEF_PENDING_REPLIED_AT;
}

bool syndef_pending_replied_by(struct syndef_pending pending, int ifindex)
{
	return (READ_ONCE(*pending.slot) & SYNDEF_PENDING_REPLIED) == replied_bits(ifindex);
}

void syndef_pending_set_replied(struct syndef_pending pending, int ifindex)
{
	WRITE_ONCE(*pending.slot, READ_ONCE(*pending.slot) | replied_bits(ifindex));
}

void syndef_pending_clear(struct syndef_pending pending)
{
	WRITE_ONCE(*pending.slot, 0);
}

static u64 cache_tag(const struct syndef_handshakes *table, struct syndef_handshake which,
		     enum syndef_stage stage)
{
	return (which.flow_hash + ((u64)stage << 32 | which.number) * table->key[0]) & ~SECOND_MASK;
}

/* Return the live word, or else NULL and the set's @oldest. */
static u64 *cache_find(const struct syndef_handshakes *table, struct syndef_handshake which,
		       enum syndef_stage stage, u64 **oldest)
{
	u64 *set = table->cache[which.flow_hash % SYNDEF_HANDSHAKE_SETS];
	u64 tag = cache_tag(table, which, stage), most = 0;
	int i;

	for (i = 0; i < SYNDEF_HANDSHAKE_WAYS; i++) {
		u64 word = READ_ONCE(set[i]);
		/* Another CPU may already be in the next second. */
		u64 age = word ? (which.second + 1 - word) & SECOND_MASK : SECOND_MASK;

		if ((word & ~SECOND_MASK) == tag && age <= LIFE_S)
			return &set[i];
		if (age >= most) {
			most = age;
			*oldest = &set[i];
		}
	}
	return NULL;
}

bool syndef_handshake_test(const struct syndef_handshakes *table, struct syndef_handshake which,
			   enum syndef_stage stage)
{
	u64 *oldest;

	return cache_find(table, which, stage, &oldest);
}

void syndef_handshake_set(struct syndef_handshakes *table, struct syndef_handshake which,
			  enum syndef_stage stage)
{
	u64 *oldest, *slot = cache_find(table, which, stage, &oldest) ?: oldest;

	WRITE_ONCE(*slot, cache_tag(table, which, stage) | (which.second & SECOND_MASK));
}

void syndef_handshake_clear(struct syndef_handshakes *table, struct syndef_handshake which,
			    enum syndef_stage stage)
{
	u64 *oldest, *slot = cache_find(table, which, stage, &oldest);

	if (slot)
		WRITE_ONCE(*slot, 0);
}
