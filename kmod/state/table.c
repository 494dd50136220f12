// SPDX-License-Identifier: GPL-2.0
/*
 * An entry is one word, so that nobody sees half of one:
 *
 *	63   32 31   20 19                      0
 *	|  tag | value | last second of its life |
 *
 * The second wraps after twelve days. An entry that has been left alone for that long then
 * seems to be alive again for some minutes.
 */
#include "table.h"

#define VALUE_AT	20
#define SECOND_MASK	(BIT(VALUE_AT) - 1)

struct spot {
	u64 *slot;	/* the key's own, or else another of its set */
	u64 word;	/* what that held */
	u32 tag;
};

/* An entry's age, shifted so that it exceeds SYNDEF_TABLE_LIFE_MAX once the entry has expired. */
static u32 word_age(u64 word, u32 second)
{
	return word ? (second + SYNDEF_TABLE_LIFE_MAX - word) & SECOND_MASK : SECOND_MASK;
}

/* If the key has no slot, return the first of its set, as if that were empty. */
static struct spot find_key(const struct syndef_table *table, u64 hash)
{
	u64 mixed = (hash ^ hash >> 32) * table->key;
	u64 *set = table->sets[reciprocal_scale(mixed >> 32, table->count)];
	u32 tag = mixed >> 8 | 1;
	int i;

#pragma GCC unroll 8
	for (i = 0; i < SYNDEF_TABLE_WAYS; i++) {
		u64 word = READ_ONCE(set[i]);

		if (word >> 32 == tag)
			return (struct spot){ &set[i], word, tag };
	}
	return (struct spot){ set, 0, tag };
}

/* The key's slot, or else the one that expires first. */
static struct spot find_spot(const struct syndef_table *table, u64 hash, u32 second)
{
	struct spot spot = find_key(table, hash);
	u64 *set = spot.slot;
	u32 oldest = 0;
	int i;

	if (spot.word)
		return spot;
	for (i = 0; i < SYNDEF_TABLE_WAYS && oldest < SECOND_MASK; i++) {
		u64 word = READ_ONCE(set[i]);

		if (word_age(word, second) >= oldest) {
			oldest = word_age(word, second);
			spot.slot = &set[i];
			spot.word = word;
		}
	}
	return spot;
}

/* Whether the key is alive. This is cheaper than syndef_table_get() for one that is missing. */
bool syndef_table_has(const struct syndef_table *table, u64 hash, u32 second)
{
	return word_age(find_key(table, hash).word, second) <= SYNDEF_TABLE_LIFE_MAX;
}

static struct syndef_entry entry_at(const struct syndef_table *table, struct spot spot, u32 second)
{
	bool alive = word_age(spot.word, second) <= SYNDEF_TABLE_LIFE_MAX;

	if (spot.word >> 32 != spot.tag)
		return (struct syndef_entry){ .fits = !alive };
	return (struct syndef_entry){ spot.slot - table->sets[0], (u32)spot.word >> VALUE_AT, true, alive, true };
}

struct syndef_entry syndef_table_get(const struct syndef_table *table, u64 hash, u32 second)
{
	return entry_at(table, find_spot(table, hash, second), second);
}

/* The entry is alive in this @second and for @life more. With a @life of -1 it has expired. */
void syndef_table_put(struct syndef_table *table, u64 hash, u16 value, u32 second, int life,
		      enum syndef_when_full when_full)
{
	struct spot spot;
	u64 word;

	do {
		spot = find_spot(table, hash, second);
		if (when_full == SYNDEF_GIVE_UP && !entry_at(table, spot, second).fits)
			return;
		word = (u64)spot.tag << 32 | (u32)value << VALUE_AT | ((second + life) & SECOND_MASK);
	} while (word != spot.word && cmpxchg(spot.slot, spot.word, word) != spot.word);
}

/* Does nothing if the table has its memory already. */
int syndef_table_alloc(struct syndef_table *table, struct syndef_memory *memory, u32 entries)
{
	u32 count = DIV_ROUND_UP(entries, SYNDEF_TABLE_WAYS);
	void *sets;

	if (table->sets)
		return 0;
	sets = syndef_alloc(memory, count * sizeof(*table->sets));
	if (!sets)
		return -ENOMEM;
	table->count = count;
	syndef_random_odd(&table->key, 1);
	/* Pairs with syndef_table_ready(). */
	smp_store_release(&table->sets, sets);
	return 0;
}
