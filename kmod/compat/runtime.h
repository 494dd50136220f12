/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What state/ and decide/ may take from the kernel beyond plain.h: memory,
 * per-CPU data, locks and RCU. The unit tests bring a stand-in for it.
 */
#ifndef _SYNDEF_COMPAT_RUNTIME_H
#define _SYNDEF_COMPAT_RUNTIME_H

#include "plain.h"

/* Memory that lasts as long as its owner. It is counted as it is taken, and freed in one go. */
struct syndef_memory {
	struct syndef_block *blocks;
	size_t bytes;
	bool failed;	/* an allocation has failed, so that a series of them needs only one check */
};

#ifdef __KERNEL__
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <linux/rcupdate.h>
#include <linux/rhashtable.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* The memory is zeroed, and charged to the caller's cgroup. Callers for one owner exclude each other. */
void *syndef_alloc(struct syndef_memory *memory, size_t size);
void __percpu *syndef_alloc_percpu(struct syndef_memory *memory, size_t size);
void syndef_memory_free(struct syndef_memory *memory);

/* The old name is deprecated, and kernels that have marked it so log a warning at its use. */
#if SYNDEF_EXPORTS(system_dfl_wq)
#define system_unbound_wq	system_dfl_wq
#endif

/*
 * Turning BH off keeps other packets away from a CPU's data, but with PREEMPT_RT
 * not on every kernel. There this lock does. Take it with BH off. A packet that
 * we run through the firewall comes back to our hooks, so it may be nested.
 */
#ifdef CONFIG_PREEMPT_RT
void syndef_cpu_lock(void);
void syndef_cpu_unlock(void);
#else
static inline void syndef_cpu_lock(void)
{
}

static inline void syndef_cpu_unlock(void)
{
}
#endif

#else /* !__KERNEL__ */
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
