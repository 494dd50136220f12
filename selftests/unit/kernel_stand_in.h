/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kmod/compat/runtime.h takes from the kernel, for one thread that plays
 * two CPUs in turn. Memory comes from an arena, which a test can make read-only.
 */
#ifndef _SYNDEF_KERNEL_STAND_IN_H
#define _SYNDEF_KERNEL_STAND_IN_H

#include <assert.h>

#include "support.h"

#define HZ			250
#define MSEC_PER_SEC		1000L
#define NSEC_PER_USEC		1000UL
#define NSEC_PER_MSEC		1000000UL
#define TICK_NSEC		(1000000000UL / HZ)
#define PAGE_SIZE		4096UL
#define totalram_pages()	0UL
#define time_after(a, b)	((long)((b) - (a)) < 0)
#define time_after_eq(a, b)	((long)((a) - (b)) >= 0)
#define time_before(a, b)	time_after(b, a)
#define jiffies_to_msecs(j)	((u32)((j) * (MSEC_PER_SEC / HZ)))
#define jiffies64_to_msecs(j)	((j) * (MSEC_PER_SEC / HZ))
#define DIV_ROUND_UP(n, d)	(((n) + (d) - 1) / (d))
#define reciprocal_scale(x, n)	((u32)((u64)(u32)(x) * (n) >> 32))
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#define get_unaligned(p)	({ __typeof__(*(p) + 0) v_; memcpy(&v_, p, sizeof(v_)); v_; })
#define get_random_u64()	random_u64()
#define get_random_bytes(p, n)	random_fill(p, n)
#define memzero_explicit(p, n)	memset(p, 0, n)

#define ARENA_SIZE		(12UL << 20)
#define PERCPU_SIZE		(128UL << 10)

static char arena[ARENA_SIZE] __attribute__((__aligned__(PAGE_SIZE)));
static size_t arena_used = 2 * PERCPU_SIZE, percpu_used;
static unsigned int current_cpu;

static noinline __attribute__((__unused__)) void *
arena_take(size_t *used, size_t limit, size_t size)
{
	char *start = arena + *used;

	*used += DIV_ROUND_UP(size, 64) * 64;
	assert(*used <= limit);
	return memset(start, 0, size);
}

static inline void arena_reset(void)
{
	memset(arena, 0, 2 * PERCPU_SIZE);
	arena_used = 2 * PERCPU_SIZE;
	percpu_used = 0;
	current_cpu = 0;
}

#define arena_alloc(size)		arena_take(&arena_used, ARENA_SIZE, size)
#define syndef_alloc(memory, size)	((void)(memory), arena_alloc(size))
#define syndef_alloc_percpu(memory, size) ((void)(memory), arena_take(&percpu_used, PERCPU_SIZE, size))
#define syndef_memory_free(memory)	((void)(memory))
#define kfree_sensitive(p)		((void)(p))

#define __percpu
#define __aligned(n)			__attribute__((__aligned__(n)))
#define ____cacheline_aligned
#define nr_cpu_ids			2U
#define num_online_cpus()		nr_cpu_ids
#define num_possible_cpus()		nr_cpu_ids
#define smp_processor_id()		current_cpu
#define for_each_possible_cpu(cpu)	for ((cpu) = 0; (cpu) < (int)nr_cpu_ids; (cpu)++)
#define for_each_online_cpu(cpu)	for_each_possible_cpu(cpu)
#define per_cpu_ptr(p, cpu)		((__typeof__(p))((char *)(p) + (cpu) * PERCPU_SIZE))
#define this_cpu_ptr(p)			per_cpu_ptr(p, current_cpu)

typedef int spinlock_t, atomic_t;

#define atomic_read(p)			(*(p))
#define atomic_set(p, value)		(*(p) = (value))
#define atomic_try_cmpxchg(p, old, new)	(*(p) = (new), true)
#define atomic_inc(p)			(++*(p))
#define atomic_xchg(p, value)		__atomic_exchange_n(p, value, __ATOMIC_RELAXED)
#define spin_lock_init(lock)		((void)(lock))
#define spin_lock(lock)			((void)(lock))
#define spin_unlock(lock)		((void)(lock))
#define spin_lock_bh(lock)		spin_lock(lock)
#define spin_unlock_bh(lock)		spin_unlock(lock)
#define lockdep_assert_held(lock)	((void)(lock))
#define data_race(x)			(x)
#define smp_load_acquire(p)		(*(p))
#define smp_store_release(p, value)	(*(p) = (value))
#define smp_rmb()			((void)0)
#define smp_wmb()			((void)0)

struct rcu_head {
	int unused;
};

#define __rcu
#define rcu_dereference(p)		(p)
#define rcu_read_lock()			((void)0)
#define rcu_read_unlock()		((void)0)
#define call_rcu(head, fn)		fn(head)

struct hlist_node {
	struct hlist_node *next, **back;
};

struct hlist_head {
	struct hlist_node *first;
};

static inline void hlist_link(struct hlist_node *node, struct hlist_node **place)
{
	*node = (struct hlist_node){ *place, place };
	*place = node;
	if (node->next)
		node->next->back = &node->next;
}

static inline void hlist_del_rcu(struct hlist_node *node)
{
	*node->back = node->next;
	if (node->next)
		node->next->back = node->back;
}

/* The node is the first member of everything that is listed. */
#define hlist_add_head_rcu(node, head)	hlist_link(node, &(head)->first)
#define hlist_replace_rcu(old, new)	(hlist_del_rcu(old), hlist_link(new, (old)->back))
#define hlist_for_each_entry(pos, head, member) \
	for (pos = (void *)(head)->first; pos; pos = (void *)pos->member.next)
#define hlist_for_each_entry_rcu	hlist_for_each_entry
#define hlist_for_each_entry_safe(pos, spare, head, member) \
	for (pos = (void *)(head)->first; pos && (spare = pos->member.next, 1); pos = (void *)spare)

/* A hash table with one chain */

#define rhashtable	hlist_head
#define rhash_head	hlist_node

struct rhashtable_compare_arg {
	const void *key;
};

struct rhashtable_params {
	size_t head_offset, key_offset, key_len;
	int (*obj_cmpfn)(struct rhashtable_compare_arg *arg, const void *object);
};

static inline void *rhashtable_lookup(struct rhashtable *table, const void *key,
				      struct rhashtable_params params)
{
	for (struct hlist_node *node = table->first; node; node = node->next) {
		char *object = (char *)node - params.head_offset;

		if (!params.obj_cmpfn(&(struct rhashtable_compare_arg){ key }, object))
			return object;
	}
	return NULL;
}

#define rhashtable_init(table, params)			0
#define rhashtable_destroy(table)			((void)(table))
#define rhashtable_insert_fast(table, node, params)	(hlist_add_head_rcu(node, table), 0)
#define rhashtable_replace_fast(table, old, new, params) (hlist_replace_rcu(old, new), 0)
#define rhashtable_remove_fast(table, node, params)	hlist_del_rcu(node)

#endif /* _SYNDEF_KERNEL_STAND_IN_H */
