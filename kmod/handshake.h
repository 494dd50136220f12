/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Noticing that a handshake is complete, from the client's side alone. A SYN
 * that passes leaves a tag in a table, and the flow's next ACK finds it.
 */
#ifndef _SYNDEF_HANDSHAKE_H
#define _SYNDEF_HANDSHAKE_H

#include "context.h"

struct syndef_pending {
	u32 *slot;
	u32 tag;
};

/* @addr is the last word of the source, @ports the first of the TCP header. */
static inline struct syndef_pending syndef_pending(const struct syndef_net *sn, const void *addr,
						   const void *ports)
{
	u64 hash = ((u64)get_unaligned((const u32 *)addr) << 32 |
		    get_unaligned((const u32 *)ports)) * sn->key.mix[0];

	return (struct syndef_pending){
		.slot = &sn->pending[hash >> (64 - SYNDEF_PENDING_BITS)],
		.tag = hash >> (32 - SYNDEF_PENDING_BITS) | 1,
	};
}

static inline struct syndef_pending syndef_ctx_pending(const struct syndef_ctx *ctx)
{
	return syndef_pending(ctx->sn, &ctx->pkt.flow.saddr.word[3], &ctx->pkt.flow.sport);
}

static inline bool syndef_pending_test(struct syndef_pending pending)
{
	return READ_ONCE(*pending.slot) == pending.tag;
}

static inline void syndef_handshake_begin(const struct syndef_ctx *ctx)
{
	struct syndef_pending pending = syndef_ctx_pending(ctx);

	WRITE_ONCE(*pending.slot, pending.tag);
}

bool syndef_handshake_finish(struct syndef_ctx *ctx);
void syndef_handshake_count(struct syndef_ctx *ctx);
void syndef_handshake_verified(struct syndef_ctx *ctx, enum syndef_proof proof);

#endif /* _SYNDEF_HANDSHAKE_H */
