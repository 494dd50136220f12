// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "runtime.h"

#define GFP_TABLES	(GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* One of the two pointers is set. */
struct syndef_block {
	struct syndef_block *next;
	void *shared;
	void __percpu *percpu;
};

static bool keep_block(struct syndef_memory *memory, void *shared, void __percpu *percpu, size_t bytes)
{
	struct syndef_block *block = shared || percpu ? kmalloc(sizeof(*block), GFP_TABLES) : NULL;

	if (!block) {
		kvfree(shared);
		free_percpu(percpu);
		memory->failed = true;
		return false;
	}
	*block = (struct syndef_block){ memory->blocks, shared, percpu };
	memory->blocks = block;
	memory->bytes += bytes;
	return true;
}

void *syndef_alloc(struct syndef_memory *memory, size_t size)
{
	void *shared = kvzalloc(size, GFP_TABLES);

	return keep_block(memory, shared, NULL, size) ? shared : NULL;
}

void __percpu *syndef_alloc_percpu(struct syndef_memory *memory, size_t size)
{
	void __percpu *percpu = __alloc_percpu_gfp(size, SMP_CACHE_BYTES, GFP_TABLES);

	return keep_block(memory, NULL, percpu, size * num_possible_cpus()) ? percpu : NULL;
}

void syndef_memory_free(struct syndef_memory *memory)
{
	struct syndef_block *block;

	while ((block = memory->blocks)) {
		memory->blocks = block->next;
		kvfree(block->shared);
		free_percpu(block->percpu);
		kfree(block);
	}
}

#ifdef CONFIG_PREEMPT_RT

struct cpu_lock {
	spinlock_t lock;	/* with PREEMPT_RT, it lends its waiters' priority */
	struct task_struct *owner;
	unsigned int depth;
};

static DEFINE_PER_CPU(struct cpu_lock, cpu_lock) = { .lock = __SPIN_LOCK_UNLOCKED(cpu_lock.lock) };

/* BH is off, so the task stays on this CPU. */
void syndef_cpu_lock(void)
{
	struct cpu_lock *cpu = this_cpu_ptr(&cpu_lock);

	if (READ_ONCE(cpu->owner) != current) {
		spin_lock(&cpu->lock);
		WRITE_ONCE(cpu->owner, current);
	}
	cpu->depth++;
}

void syndef_cpu_unlock(void)
{
	struct cpu_lock *cpu = this_cpu_ptr(&cpu_lock);

	if (--cpu->depth)
		return;
	WRITE_ONCE(cpu->owner, NULL);
	spin_unlock(&cpu->lock);
}

#endif
