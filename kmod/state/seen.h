/* SPDX-License-Identifier: GPL-2.0 */
/* What has lately been seen of services, clients and flows, in or out of a flood. */
#ifndef _SYNDEF_SEEN_H
#define _SYNDEF_SEEN_H

#include "lib/packet.h"

#include "table.h"

#define SYNDEF_SEEN_S		300
#define SYNDEF_MARK_ENTRIES	1024

/* A prefix may draw this many repeated SYN-ACKs, and more for each handshake that it completes. */
#define SYNDEF_REPEATS		8
#define SYNDEF_REPEATS_EARNED	2

#define SYNDEF_DEBTS		SZ_1M

/* The marks of a SYN-ACK. */
union syndef_marks {
	struct {
		u32 packet;
		u32 connection;
	};
	u64 word;
};

/* Each has a table of its own, so that a flood of one kind cannot push out another. */
enum syndef_seen_kind {
	SYNDEF_SERVED,		/* services that have completed a handshake */
	SYNDEF_TWO_WAY,		/* addresses whose replies we have forwarded */
	SYNDEF_ONE_WAY,		/* those that have also replied by some other way */
	SYNDEF_DEAF,		/* clients that repeated a SYN after a probe */
	SYNDEF_REPEATS_LEFT,	/* the repeated SYN-ACKs that each prefix may still draw */
	SYNDEF_HURDLES_MET,	/* why each delayed connection had to wait */
	SYNDEF_SPEAKERS,	/* each service's enum syndef_speaker */
	SYNDEF_MARKS,		/* each service and link whose SYN-ACKs' marks are known */
	/* These are allocated when first needed. The first two never displace a live entry. */
	SYNDEF_DEBTS_OWED,	/* handshakes under a limit, by the ACK that would complete each */
	SYNDEF_FLOWS,		/* flows that a router or gateway takes for real */
	SYNDEF_ORDERS,		/* the guard's orders about sources */
	SYNDEF_SEEN_KINDS
};

struct syndef_seen {
	struct syndef_table table[SYNDEF_SEEN_KINDS];
	u64 *segments;		/* see syndef_last_segment() */
	u32 segments_each;
	bool marked;		/* some SYN-ACK has had a mark */
	u64 marks[SYNDEF_MARK_ENTRIES];		/* for each slot of SYNDEF_MARKS */
};

/* Whether a handshake's source has been charged for it. */
enum syndef_debt {
	SYNDEF_DEBT_NONE,
	SYNDEF_DEBT_NO_ROOM,	/* there is no entry, and none can be made */
	SYNDEF_DEBT_OWED,
	SYNDEF_DEBT_PAID,
};

static inline bool syndef_seen(const struct syndef_seen *seen, enum syndef_seen_kind kind, u64 hash,
			       u32 second)
{
	return syndef_table_has(&seen->table[kind], hash, second);
}

static inline void syndef_seen_note(struct syndef_seen *seen, enum syndef_seen_kind kind, u64 hash,
				    u32 second)
{
	syndef_table_put(&seen->table[kind], hash, 0, second, SYNDEF_SEEN_S, SYNDEF_DISPLACE);
}

static inline void syndef_seen_forget(struct syndef_seen *seen, enum syndef_seen_kind kind, u64 hash,
				      u32 second)
{
	syndef_table_put(&seen->table[kind], hash, 0, second, -1, SYNDEF_GIVE_UP);
}

static inline bool syndef_flows_ready(const struct syndef_seen *seen)
{
	return syndef_table_ready(&seen->table[SYNDEF_FLOWS]);
}

/*
 * A real flow can be missing from the flow table, if it is older or has moved here from another
 * gateway. It is recognised by a segment that repeats or continues the one before. To see that,
 * each CPU keeps the last segment of each unknown flow in a word: 16 bits of the hash, the length
 * and the sequence number. Segments with data use one half of the slots, so that a flood of bare
 * ACKs cannot overwrite them.
 */
static inline u64 *syndef_last_segment(const struct syndef_seen *seen, u64 hash,
				       const struct syndef_packet *pkt)
{
	u32 half = seen->segments_each / 2;

	return seen->segments + (size_t)smp_processor_id() * seen->segments_each +
	       reciprocal_scale(hash, half) + (syndef_packet_payload(pkt) ? half : 0);
}

static inline u64 syndef_segment_word(u64 hash, const struct syndef_packet *pkt)
{
	u64 len = min_t(u32, syndef_packet_payload(pkt), U16_MAX);

	return hash >> 48 << 48 | len << 32 | pkt->seq;
}

static inline bool syndef_segment_follows(u64 last, u64 hash, const struct syndef_packet *pkt)
{
	return !((last ^ hash) >> 48) && pkt->seq - (u32)last <= (u16)(last >> 32);
}

struct syndef_seen *syndef_seen_create(struct syndef_memory *memory);

int syndef_flows_alloc(struct syndef_seen *seen, struct syndef_memory *memory, u32 count);
void syndef_flow_admit(struct syndef_seen *seen, u64 hash, u32 second);

enum syndef_debt syndef_debt_find(const struct syndef_seen *seen, u64 hash, u32 second);
void syndef_debt_record(struct syndef_seen *seen, u64 hash, bool paid, u32 second);

u32 syndef_repeats_left(const struct syndef_seen *seen, u64 prefix_hash, u32 second);
void syndef_repeats_add(struct syndef_seen *seen, u64 prefix_hash, int count, u32 second);

void syndef_marks_learn(struct syndef_seen *seen, u64 hash, union syndef_marks marks, u32 second);
union syndef_marks syndef_marks_find(const struct syndef_seen *seen, u64 hash, u32 second);

#endif /* _SYNDEF_SEEN_H */
