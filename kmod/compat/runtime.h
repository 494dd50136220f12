/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What state/ and decide/ may take from the kernel beyond plain.h: memory,
 * per-CPU data, locks and RCU. The unit tests bring a stand-in for it.
 */
#ifndef _SYNDEF_COMPAT_RUNTIME_H
#define _SYNDEF_COMPAT_RUNTIME_H

#include "plain.h"

#ifdef __KERNEL__
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "grace.h"

/* Both are zeroed, and charged to the caller's cgroup. */
#define syndef_alloc(size)	  kvzalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN)
#define syndef_alloc_percpu(type) alloc_percpu_gfp(type, GFP_KERNEL_ACCOUNT | __GFP_NOWARN)
#else
#include <kernel_stand_in.h>
#endif

/* Jiffies start near 2^32, so second zero is always in the past. */
static inline u32 syndef_seconds(unsigned long now)
{
	return now / HZ;
}

/* Multipliers for keyed hashes have to be odd. */
static inline void syndef_random_odd(u64 *key, unsigned int count)
{
	while (count--)
		key[count] = get_random_u64() | 1;
}

#endif /* _SYNDEF_COMPAT_RUNTIME_H */
