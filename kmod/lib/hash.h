/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SipHash over a few words that are already in registers. The kernel's
 * functions give the same values, at a call and a round of spills each.
 */
#ifndef _SYNDEF_HASH_H
#define _SYNDEF_HASH_H

#include "lib/packet.h"

struct syndef_hash {
	u64 v0, v1, v2, v3;
};

static __always_inline void syndef_hash_round(struct syndef_hash *h)
{
	SIPHASH_PERMUTATION(h->v0, h->v1, h->v2, h->v3);
}

static __always_inline struct syndef_hash syndef_hash_begin(const siphash_key_t *key)
{
	return (struct syndef_hash){
		SIPHASH_CONST_0 ^ key->key[0], SIPHASH_CONST_1 ^ key->key[1],
		SIPHASH_CONST_2 ^ key->key[0], SIPHASH_CONST_3 ^ key->key[1],
	};
}

/* @full is for SipHash-2-4, as in cookies. Otherwise it is SipHash-1-3, as in hsiphash(). */
static __always_inline void syndef_hash_add(struct syndef_hash *h, u64 word, bool full)
{
	h->v3 ^= word;
	syndef_hash_round(h);
	if (full)
		syndef_hash_round(h);
	h->v0 ^= word;
}

static __always_inline void syndef_hash_add_addresses(struct syndef_hash *h,
						      const struct syndef_flow *flow)
{
	if (flow->v6) {
		syndef_hash_add(h, flow->saddr.half[0], false);
		syndef_hash_add(h, flow->saddr.half[1], false);
		syndef_hash_add(h, flow->daddr.half[0], false);
		syndef_hash_add(h, flow->daddr.half[1], false);
	} else {
		syndef_hash_add(h, syndef_flow_addresses4(flow), false);
	}
}

/* @tail is what is left of the message's @len bytes after its whole words. */
static __always_inline u64 syndef_hash_end(struct syndef_hash *h, u32 tail, u8 len, bool full)
{
	syndef_hash_add(h, (u64)len << 56 | tail, full);
	h->v2 ^= 0xff;
	syndef_hash_round(h);
	syndef_hash_round(h);
	syndef_hash_round(h);
	if (full)
		syndef_hash_round(h);
	return h->v0 ^ h->v1 ^ h->v2 ^ h->v3;
}

static inline u64 syndef_flow_hash(const struct syndef_flow *flow, const siphash_key_t *key)
{
	struct syndef_hash h = syndef_hash_begin(key);

	syndef_hash_add_addresses(&h, flow);
	return syndef_hash_end(&h, flow->ports, flow->v6 ? 36 : 12, false);
}

#endif /* _SYNDEF_HASH_H */
