/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Noticing that a handshake is complete, from the client's side alone. A SYN
 * that passes leaves a tag in a table, and the flow's next ACK finds it.
 */
#ifndef _SYNDEF_HANDSHAKE_H
#define _SYNDEF_HANDSHAKE_H

#include "context.h"

/* Beside the tag, a slot holds the low bits of the link that the SYN came in at. */
#define SYNDEF_PENDING_LINK	0xff

struct syndef_pending {
	u32 *slot;
	u32 tag;
};

/* From the source address and the two ports, as they lie in the packet. */
static inline struct syndef_pending syndef_pending(const struct syndef_net *sn, bool v6,
						   const void *source, const void *ports)
{
	const u64 *mix = sn->key.mix, *half = source;
	u64 hash = get_unaligned((const u32 *)ports) * mix[0];

	if (v6)
		hash += get_unaligned(&half[0]) * mix[1] + get_unaligned(&half[1]) * mix[2];
	else
		hash += get_unaligned((const u32 *)source) * mix[1];

	return (struct syndef_pending){
		.slot = &sn->pending[hash >> (64 - SYNDEF_PENDING_BITS)],
		.tag = (hash ^ hash >> 32) | SYNDEF_PENDING_LINK,
	};
}

static inline struct syndef_pending syndef_ctx_pending(const struct syndef_ctx *ctx)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;

	return syndef_pending(ctx->sn, flow->v6, &flow->saddr.word[flow->v6 ? 0 : 3], &flow->ports);
}

static inline bool syndef_pending_test(struct syndef_pending pending)
{
	u32 word = READ_ONCE(*pending.slot);

	/* Most slots are empty, and then the tag need not be worked out. */
	return unlikely(word) && (word | SYNDEF_PENDING_LINK) == pending.tag;
}

void syndef_handshake_begin(struct syndef_ctx *ctx);
bool syndef_handshake_passed_elsewhere(const struct syndef_ctx *ctx);
bool syndef_handshake_finish(struct syndef_ctx *ctx);
void syndef_handshake_count(struct syndef_ctx *ctx);
void syndef_handshake_verified(struct syndef_ctx *ctx, enum syndef_proof proof);

#endif /* _SYNDEF_HANDSHAKE_H */
