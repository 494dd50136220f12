// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel_stat.h>
#include <linux/netdevice.h>
#include <linux/tick.h>

#include "cpu.h"

/* Fill in all but the present time. BH is off. */
void syndef_cpu_times(struct syndef_cpu_times *times)
{
	const u64 *spent = kcpustat_this_cpu->cpustat;
	int cpu = smp_processor_id();
	u64 idle_us = get_cpu_idle_time_us(cpu, NULL);

	/* A kernel that stops its tick keeps the idle time apart. */
	times->idle = idle_us == U64_MAX ? spent[CPUTIME_IDLE] + spent[CPUTIME_IOWAIT] :
		      (idle_us + get_cpu_iowait_time_us(cpu, NULL)) * NSEC_PER_USEC;
	times->receiving = spent[CPUTIME_SOFTIRQ] + spent[CPUTIME_IRQ];
	/* Threaded NAPI is charged as system time. */
	if (!in_serving_softirq())
		times->receiving += spent[CPUTIME_SYSTEM];
	times->squeezes = this_cpu_ptr(&softnet_data)->time_squeeze;
}
