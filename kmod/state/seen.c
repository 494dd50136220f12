// SPDX-License-Identifier: GPL-2.0
#include "seen.h"

#define ENTRIES		4096
#define HURDLE_ENTRIES	32768

/* A flow that has been silent for this long may lose its entry. */
#define FLOW_LIFE	16

/* A cookie is good for two minutes, and no server waits longer after its last SYN-ACK. */
#define DEBT_LIFE	128

/* A prefix's allowance of repeated SYN-ACKs starts afresh this often. */
#define REPEATS_PERIOD	256

/* Marks that have differed between clients are not used for this long. */
#define MARKS_SETTLE	60

/* The number of slots for syndef_last_segment(). They are shared out between the CPUs. */
#define SEGMENTS_TOTAL	(256U * 1024)
#define SEGMENTS_FLOOR	(16U * 1024)

struct syndef_seen *syndef_seen_create(struct syndef_memory *memory)
{
	struct syndef_seen *seen = syndef_alloc(memory, sizeof(*seen));
	int kind;

	for (kind = 0; seen && kind < SYNDEF_DEBTS_OWED; kind++)
		syndef_table_alloc(&seen->table[kind], memory,
				   kind == SYNDEF_HURDLES_MET ? HURDLE_ENTRIES :
				   kind == SYNDEF_MARKS ? SYNDEF_MARK_ENTRIES : ENTRIES);
	return seen;
}

/* Make room for @count flows, unless that has been done. */
int syndef_flows_alloc(struct syndef_seen *seen, struct syndef_memory *memory, u32 count)
{
	if (!seen->segments) {
		seen->segments_each = max(SEGMENTS_TOTAL / nr_cpu_ids, SEGMENTS_FLOOR);
		seen->segments = syndef_alloc(memory, sizeof(u64) * seen->segments_each * nr_cpu_ids);
	}
	return seen->segments ? syndef_table_alloc(&seen->table[SYNDEF_FLOWS], memory, count) : -ENOMEM;
}

/* Add a flow if there is room, or renew it. */
void syndef_flow_admit(struct syndef_seen *seen, u64 hash, u32 second)
{
	syndef_table_put(&seen->table[SYNDEF_FLOWS], hash, 0, second, FLOW_LIFE, SYNDEF_GIVE_UP);
}

enum syndef_debt syndef_debt_find(const struct syndef_seen *seen, u64 hash, u32 second)
{
	struct syndef_entry entry = syndef_table_get(&seen->table[SYNDEF_DEBTS_OWED], hash, second);

	if (entry.value)
		return SYNDEF_DEBT_PAID;
	if (entry.alive)
		return SYNDEF_DEBT_OWED;
	return entry.fits ? SYNDEF_DEBT_NONE : SYNDEF_DEBT_NO_ROOM;
}

/*
 * Record that a handshake is owed for, or has been paid for. A client that could make us forget its
 * debt would connect for free, so only payment or old age frees a slot. A paid debt is kept as an
 * expired entry, so that a repeated SYN-ACK does not make it owed again.
 */
void syndef_debt_record(struct syndef_seen *seen, u64 hash, bool paid, u32 second)
{
	paid = paid || syndef_debt_find(seen, hash, second) == SYNDEF_DEBT_PAID;
	syndef_table_put(&seen->table[SYNDEF_DEBTS_OWED], hash, paid, second, paid ? -1 : DEBT_LIFE,
			 SYNDEF_GIVE_UP);
}

static u64 repeats_hash(u64 prefix_hash, u32 second)
{
	return prefix_hash + second / REPEATS_PERIOD;
}

u32 syndef_repeats_left(const struct syndef_seen *seen, u64 prefix_hash, u32 second)
{
	struct syndef_entry entry = syndef_table_get(&seen->table[SYNDEF_REPEATS_LEFT],
						     repeats_hash(prefix_hash, second), second);

	return entry.found ? entry.value : SYNDEF_REPEATS;
}

/* Change the repeated SYN-ACKs that a prefix may draw. A gain leaves it at least SYNDEF_REPEATS. */
void syndef_repeats_add(struct syndef_seen *seen, u64 prefix_hash, int count, u32 second)
{
	int left = syndef_repeats_left(seen, prefix_hash, second) + count;

	left = min(max(left, count > 0 ? SYNDEF_REPEATS : 0), SYNDEF_TABLE_VALUE_MAX);
	syndef_table_put(&seen->table[SYNDEF_REPEATS_LEFT], repeats_hash(prefix_hash, second), left,
			 second, REPEATS_PERIOD, SYNDEF_DISPLACE);
}

/*
 * A host with several uplinks marks a connection as it comes in, and routes the replies by that.
 * Our replies are sent before any rule has seen their SYN, so they borrow the marks of the real
 * SYN-ACKs. @hash is of the service and the link, and @hash + 1 notes that their marks have differed.
 *
 * A CPU that sees an entry before its marks sends one reply astray. That client's retransmission
 * then passes.
 */
void syndef_marks_learn(struct syndef_seen *seen, u64 hash, union syndef_marks marks, u32 second)
{
	struct syndef_table *table = &seen->table[SYNDEF_MARKS];
	struct syndef_entry was, is;

	if (!READ_ONCE(seen->marked)) {
		if (!marks.word)
			return;
		WRITE_ONCE(seen->marked, true);
	}
	was = syndef_table_get(table, hash, second);
	/* A service without marks gets an entry that has expired, and so gives way to one with marks. */
	syndef_table_put(table, hash, 0, second, marks.word ? SYNDEF_TABLE_LIFE_MAX : -1,
			 marks.word ? SYNDEF_DISPLACE : SYNDEF_GIVE_UP);
	is = syndef_table_get(table, hash, second);
	if (!is.found || READ_ONCE(seen->marks[is.slot]) == marks.word)
		return;
	if (was.found)
		syndef_table_put(table, hash + 1, 0, second, MARKS_SETTLE, SYNDEF_DISPLACE);
	WRITE_ONCE(seen->marks[is.slot], marks.word);
}

union syndef_marks syndef_marks_find(const struct syndef_seen *seen, u64 hash, u32 second)
{
	struct syndef_entry entry = {};

	if (READ_ONCE(seen->marked) && !syndef_seen(seen, SYNDEF_MARKS, hash + 1, second))
		entry = syndef_table_get(&seen->table[SYNDEF_MARKS], hash, second);
	return (union syndef_marks){ .word = entry.found ? READ_ONCE(seen->marks[entry.slot]) : 0 };
}
