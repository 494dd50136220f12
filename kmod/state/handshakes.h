/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Handshakes in progress: one record for a flow, in one state.
 *
 * A SYN that is challenged or dropped makes no record. Only a SYN that is passed does, or an answer
 * to a challenge. The table has a fixed size, and the oldest record of a full set gives way. That
 * costs a client one more challenge or replay, and never lets anyone in.
 */
#ifndef _SYNDEF_HANDSHAKES_H
#define _SYNDEF_HANDSHAKES_H

#include "compat/runtime.h"
#include "lib/packet.h"

#define SYNDEF_HANDSHAKE_BITS	15
#define SYNDEF_HANDSHAKE_WAYS	4

enum syndef_handshake_state {
	SYNDEF_HS_NONE,
	SYNDEF_HS_PROVED,	/* the client has answered a probe, and will send its SYN again */
	SYNDEF_HS_PASSED,	/* its SYN has gone on */
	SYNDEF_HS_REPLIED,	/* the server's SYN-ACK has left */
	SYNDEF_HS_ASKING,	/* it has returned a cookie, and waits for the rules or the server */
	SYNDEF_HS_ADMITTED,	/* they have agreed */
	SYNDEF_HS_REFUSED,	/* it has been reset */
	SYNDEF_HS_OPENED,	/* it is complete, and no byte has been seen since */
	SYNDEF_HS_STATES
};

enum syndef_handshake_event {
	SYNDEF_ON_NOTHING,
	SYNDEF_ON_PROOF,	/* a RST that answers a probe */
	SYNDEF_ON_SYN,		/* a SYN that passes PREROUTING */
	SYNDEF_ON_ARRIVAL,	/* a SYN at the end of LOCAL_IN */
	SYNDEF_ON_SYNACK,	/* a SYN-ACK at the end of POSTROUTING */
	SYNDEF_ON_WAIT,		/* a cookie that cannot be let in yet */
	SYNDEF_ON_ACCEPT,
	SYNDEF_ON_REFUSE,
	SYNDEF_ON_END,		/* the handshake is complete, or has been given up */
	SYNDEF_ON_OPEN,		/* it is complete, and its first byte is to be noticed */
	SYNDEF_HS_EVENTS
};

struct syndef_handshake {
	u32 flow;		/* part of its hash */
	u32 isn;		/* the client's */
	u32 number;		/* the SYN-ACK's sequence number, or syndef_facts_cookie_name() */
	u16 moved_at;		/* the second of the last event */
	u8 state;
	u8 shown_at;		/* the second in which a SYN was last replayed, or passed on trust */
	u8 link;		/* the low bits of the index of the link that the SYN came in at */
	u8 reply_link;		/* the same for the SYN-ACK; 0 until the latest SYN has had one */
	u8 unanswered:2;	/* SYNs to take off the detector's count when it completes */
	u8 proofs:4;		/* SYNs that may still pass because a probe was answered */
	u8 arrived:1;		/* the input rules have accepted the SYN */
	u8 expired:1;		/* only in a copy: the record is still there, and should go */
};

/* An event, with what the packet behind it says about the handshake. */
struct syndef_handshake_news {
	enum syndef_handshake_event event;
	u32 isn, number;
	int ifindex;
	u8 unanswered;
	bool shown, arrived;
};

struct syndef_handshakes {
	u64 key[3];
	u64 *hints;	/* for each set, 16 bits of each record's key; read without a lock */
	struct syndef_handshake_sets *sets;
};

#define SYNDEF_HINT_LANES	0x0001000100010001ULL

/* A cheap hash, of the source address and the two ports as they lie in the packet. */
static inline u64 syndef_handshake_key(const struct syndef_handshakes *table, bool v6,
				       const void *source, const void *ports)
{
	const u64 *key = table->key, *half = source;
	u64 hash = get_unaligned((const u32 *)ports) * key[0];

	if (v6)
		return hash + get_unaligned(&half[0]) * key[1] + get_unaligned(&half[1]) * key[2];
	return hash + get_unaligned((const u32 *)source) * key[1];
}

static inline u64 syndef_flow_key(const struct syndef_handshakes *table, const struct syndef_flow *flow)
{
	return flow->v6 ? syndef_handshake_key(table, true, &flow->saddr, &flow->ports) :
			  syndef_handshake_key(table, false, &flow->saddr.word[3], &flow->ports);
}

static inline u32 syndef_handshake_set(u64 key)
{
	return key >> (64 - SYNDEF_HANDSHAKE_BITS);
}

static inline u16 syndef_handshake_hint(u64 key)
{
	return key >> 32 | 1;
}

/* False if the flow surely has no record. This is all that most packets cost. */
static inline bool syndef_handshake_may_exist(const struct syndef_handshakes *table, u64 key)
{
	u64 hints = READ_ONCE(table->hints[syndef_handshake_set(key)]);

	if (likely(!hints))
		return false;
	/* A lane that matches becomes zero, and only a zero lane borrows. */
	hints ^= syndef_handshake_hint(key) * SYNDEF_HINT_LANES;
	return (hints - SYNDEF_HINT_LANES) & ~hints & SYNDEF_HINT_LANES << 15;
}

/* Whether a real SYN has gone on, and its handshake is yet to be completed. */
static inline bool syndef_handshake_is_open(const struct syndef_handshake *hs)
{
	return hs->state == SYNDEF_HS_PASSED || hs->state == SYNDEF_HS_REPLIED;
}

/* A link's index as a record holds it. */
static inline u8 syndef_handshake_link(int ifindex)
{
	return ifindex % U8_MAX + 1;
}

void syndef_handshakes_alloc(struct syndef_handshakes *table, struct syndef_memory *memory);

/* Call these with BH off. @key is from syndef_flow_key(), and @hash from syndef_flow_hash(). */
struct syndef_handshake syndef_handshake_get(const struct syndef_handshakes *table, u64 key, u64 hash,
					     u32 second);
void syndef_handshake_move(struct syndef_handshakes *table, u64 key, u64 hash,
			   const struct syndef_handshake_news *news, u32 second);

#endif /* _SYNDEF_HANDSHAKES_H */
