// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel_stat.h>
#include <linux/tick.h>

#include "datapath.h"

#define PASSED_FLOWS	256

/* All of the memory is the state's, and goes with syndef_state_free(). */
int syndef_datapath_alloc(struct syndef_datapath *dp, const struct syndef_sizes *sizes)
{
	struct syndef_memory *memory = &dp->state.memory;
	int cpu;

	dp->cpu = syndef_alloc_percpu(memory, sizeof(struct syndef_hook_cpu));
	dp->xdp = syndef_alloc_percpu(memory, sizeof(struct syndef_xdp_cpu));
	if (dp->xdp)
		for_each_possible_cpu(cpu)
			syndef_table_alloc(&per_cpu_ptr(dp->xdp, cpu)->passed, memory, PASSED_FLOWS);
	dp->shortcuts = syndef_alloc(memory, nr_cpu_ids * sizeof(*dp->shortcuts));
	dp->ranges = syndef_alloc(memory, 2 * sizeof(*dp->ranges));
	syndef_hold_alloc(&dp->hold, dp->net, memory);
	syndef_state_alloc(&dp->state, sizes, jiffies);
	if (!memory->failed)
		return 0;
	syndef_state_free(&dp->state);
	return -ENOMEM;
}

/* Run the worker now. It logs, allocates and registers hooks, which the packet path cannot do. */
void syndef_datapath_wake(struct syndef_datapath *dp)
{
	WRITE_ONCE(dp->alert, true);
	mod_delayed_work(system_highpri_wq, dp->worker, 0);
}

/* Fill in all but the present time. BH is off. */
static void read_cpu_times(struct syndef_cpu_times *times)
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

void syndef_datapath_measure(struct syndef_datapath *dp, u64 reply_began)
{
	struct syndef_pressure *pressure = this_cpu_ptr(dp->state.pressure);
	struct syndef_cpu_times times = { .now = ktime_get_mono_fast_ns() };

	pressure->countdown = SYNDEF_TIME_ONE_IN - 1;
	syndef_pressure_time_reply(pressure, times.now - reply_began);
	if (times.now - pressure->last.now < SYNDEF_PRESSURE_PERIOD)
		return;
	read_cpu_times(&times);
	syndef_pressure_update(pressure, &times, jiffies);
}
