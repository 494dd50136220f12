/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's plain files leave to the kernel, and seeded random numbers. */
#ifndef _SYNDEF_UNIT_SUPPORT_H
#define _SYNDEF_UNIT_SUPPORT_H

#include <stdlib.h>

#include "compat/plain.h"

#define xchg(p, value)		__atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, value)	__sync_val_compare_and_swap(p, old, value)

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

#endif /* _SYNDEF_UNIT_SUPPORT_H */
