/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A gateway's or a router's record of which flows are real, for want of conntrack.
 *
 * An admitted flow is one word in a shared table: 20 bits of its hash, and
 * 12 of the time it was last seen, in steps of four seconds.
 *
 * A flow that is older than the gateway, or has moved from another, gives
 * itself away by a segment that repeats or continues the one before. To see
 * that, each CPU keeps the last segment of each unknown flow: 16 bits of the
 * hash, the length, and the sequence number.
 */
#ifndef _SYNDEF_FLOWS_H
#define _SYNDEF_FLOWS_H

#include "compat/runtime.h"
#include "lib/packet.h"

#define SYNDEF_FLOW_WAYS	4

struct syndef_flows {
	u32 *table;
	u64 *segments;		/* each CPU's in turn */
	u64 key;
	u32 sets;
	u32 segments_each;
	bool ready;
};

enum syndef_flow_status {
	SYNDEF_FLOW_UNKNOWN,
	SYNDEF_FLOW_ADMITTED,
	SYNDEF_FLOW_NO_ROOM,	/* its set is full of live flows */
};

static inline bool syndef_flows_ready(const struct syndef_flows *flows)
{
	/* Pairs with syndef_flows_alloc(). */
	return smp_load_acquire(&flows->ready);
}

/* A cookie that the firewall has accepted gets a word of its own, beside its flow's. */
static inline u64 syndef_flows_cookie_hash(const struct syndef_flows *flows, u64 hash, u32 cookie)
{
	return hash + (cookie + 1ULL) * flows->key;
}

/* Segments with data have their own half, out of the way of a flood of bare ACKs. */
static inline u64 *syndef_flows_last_segment(const struct syndef_flows *flows, u64 hash,
					     const struct syndef_packet *pkt)
{
	u32 half = flows->segments_each / 2;

	return flows->segments + (size_t)smp_processor_id() * flows->segments_each +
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

enum syndef_flow_status syndef_flow_status(const struct syndef_flows *flows, u64 hash,
					   unsigned long now);
void syndef_flow_admit(struct syndef_flows *flows, u64 hash, unsigned long now);
int syndef_flows_alloc(struct syndef_flows *flows, u32 count);
void syndef_flows_free(struct syndef_flows *flows);
size_t syndef_flows_memory(const struct syndef_flows *flows);

#endif /* _SYNDEF_FLOWS_H */
