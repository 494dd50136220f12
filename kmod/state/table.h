/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table that remembers a small value for a key, until some second. It has a fixed size, and
 * all CPUs read and write it without a lock. A key is known by 32 bits of a keyed hash and by
 * the set that it falls into. A caller that needs a finer clock passes jiffies for the seconds.
 */
#ifndef _SYNDEF_TABLE_H
#define _SYNDEF_TABLE_H

#include "compat/runtime.h"

#define SYNDEF_TABLE_WAYS	8	/* one cache line */
#define SYNDEF_TABLE_VALUE_MAX	0xfff
#define SYNDEF_TABLE_LIFE_MAX	1024	/* seconds */

struct syndef_table {
	u64 (*sets)[SYNDEF_TABLE_WAYS];
	u64 key;
	u32 count;
};

/* An entry that has expired can still be found, until its slot is needed. */
struct syndef_entry {
	u32 slot;	/* its place, for a caller that keeps more than the value beside the table */
	u16 value;
	bool found;
	bool alive;
	bool fits;	/* it is there, or could be put there without displacing a live one */
};

enum syndef_when_full {
	SYNDEF_DISPLACE,	/* the entry that would expire first */
	SYNDEF_GIVE_UP,
};

static inline bool syndef_table_ready(const struct syndef_table *table)
{
	/* Pairs with syndef_table_alloc(). */
	return smp_load_acquire(&table->sets);
}

int syndef_table_alloc(struct syndef_table *table, struct syndef_memory *memory, u32 entries);
bool syndef_table_has(const struct syndef_table *table, u64 hash, u32 second);
struct syndef_entry syndef_table_get(const struct syndef_table *table, u64 hash, u32 second);
void syndef_table_put(struct syndef_table *table, u64 hash, u16 value, u32 second, int life,
		      enum syndef_when_full when_full);

#endif /* _SYNDEF_TABLE_H */
