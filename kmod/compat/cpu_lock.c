// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "cpu_lock.h"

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
