/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turning BH off keeps other packets away from a CPU's data, but with PREEMPT_RT
 * not on every kernel. There this lock does. Take it with BH off. A packet that
 * we run through the firewall comes back to our hooks, so it may be nested.
 */
#ifndef _SYNDEF_COMPAT_CPU_LOCK_H
#define _SYNDEF_COMPAT_CPU_LOCK_H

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

#endif /* _SYNDEF_COMPAT_CPU_LOCK_H */
