/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's plain files leave to the kernel, and seeded random numbers. */
#ifndef _SYNDEF_UNIT_SUPPORT_H
#define _SYNDEF_UNIT_SUPPORT_H

#include <stdlib.h>

#include "compat/plain.h"

#define xchg(p, value)		__atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, value)	__sync_val_compare_and_swap(p, old, value)
#define hweight64(word)		((unsigned int)__builtin_popcountll(word))

/* The same numbers in every run. Unseeded, the first few would be nearly zero. */
static void __attribute__((__constructor__)) random_seed(void)
{
	srand48(1);
}

static inline u64 random_u64(void)
{
	return (u64)mrand48() << 32 ^ (u32)mrand48();
}

static inline u32 random_below(u32 limit)
{
	return random_u64() % limit;
}

static inline void random_fill(void *buffer, size_t size)
{
	while (size--)
		((u8 *)buffer)[size] = random_u64();
}

/* To stand in for siphash(), where any keyed hash will do. */
static inline u64 any_keyed_hash(const void *data, size_t len, const siphash_key_t *key)
{
	u64 state = key->key[0];

	while (len--) {
		state = (state + ((const u8 *)data)[len]) * 0x9e3779b97f4a7c15ULL;
		state ^= state >> 29 ^ key->key[1];
	}
	return state;
}

#endif /* _SYNDEF_UNIT_SUPPORT_H */
