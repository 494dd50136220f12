// SPDX-License-Identifier: GPL-2.0
/* The shedding controller, against a model of a CPU. */
#include <kselftest_harness.h>

#include "state/pressure.c"

#define RECEIVE_NS	500
#define REPLY_NS	1000

struct cpu {
	struct syndef_pressure pressure;
	struct syndef_cpu_times times;
	double rate[SYNDEF_CLASSES];	/* SYNs a second */
	double traffic, application;	/* shares of the CPU that other work wants */
	double busy;			/* the share that receiving wanted in the last period */
};

static void run_for(struct cpu *cpu, double seconds)
{
	const u64 period = SYNDEF_PRESSURE_PERIOD;

	for (u64 end = cpu->times.now + seconds * 1e9; cpu->times.now < end;) {
		cpu->busy = cpu->traffic;
		for (int i = 0; i < SYNDEF_CLASSES; i++) {
			double answered = 1 - cpu->pressure.shed[i] / 256.0;

			cpu->busy += cpu->rate[i] * (RECEIVE_NS + answered * REPLY_NS) / 1e9;
			cpu->pressure.syns[i] = cpu->rate[i] * period / 1e9;
		}
		cpu->times.now += period;
		cpu->times.receiving += min(cpu->busy, 1) * period;
		cpu->times.idle += max(1 - cpu->busy - cpu->application, 0) * period;
		cpu->times.squeezes += cpu->busy > 1;
		for (int i = 0; i < 20; i++)
			syndef_pressure_time_reply(&cpu->pressure, REPLY_NS);
		syndef_pressure_update(&cpu->pressure, &cpu->times, cpu->times.now / TICK_NSEC);
	}
}

static int total_shed(const struct cpu *cpu)
{
	return cpu->pressure.shed[0] + cpu->pressure.shed[1] + cpu->pressure.shed[2];
}

TEST(nothing_is_shed_while_there_is_room)
{
	struct cpu cpu = { .rate[SYNDEF_CLASS_LEARNED] = 600000 };

	run_for(&cpu, 5);
	EXPECT_EQ(0, total_shed(&cpu));
}

TEST(a_cpu_that_is_busy_with_other_work_sheds_nothing)
{
	struct cpu application = { .rate[SYNDEF_CLASS_LEARNED] = 200000, .application = 1 };
	struct cpu router = { .rate[SYNDEF_CLASS_LEARNED] = 20000, .traffic = 1.2 };

	run_for(&application, 5);
	run_for(&router, 5);
	EXPECT_EQ(0, total_shed(&application));
	EXPECT_EQ(0, total_shed(&router));
}

TEST(only_as_much_as_is_needed_and_only_while_it_is)
{
	struct cpu cpu = { .rate[SYNDEF_CLASS_LEARNED] = 900000 };

	run_for(&cpu, 1);
	for (int i = 0; i < 50; i++) {
		run_for(&cpu, 0.03);
		EXPECT_TRUE(cpu.busy > 0.8 && cpu.busy < 1.05) TH_LOG("busy %f", cpu.busy);
	}
	cpu.rate[SYNDEF_CLASS_LEARNED] = 300000;
	run_for(&cpu, 0.2);
	EXPECT_EQ(0, total_shed(&cpu));
}

TEST(what_clients_send_goes_last)
{
	struct cpu cpu = { .rate = { 600000, 80000, 80000 } };

	run_for(&cpu, 2);
	EXPECT_LT(0, cpu.pressure.shed[SYNDEF_CLASS_ODD]);
	EXPECT_EQ(cpu.pressure.shed[SYNDEF_CLASS_ODD], total_shed(&cpu));
}

TEST(beyond_hope_some_are_answered_and_the_few_are_spared)
{
	struct cpu cpu = { .rate = { 5000000, 0, 1000 } };

	run_for(&cpu, 5);
	EXPECT_EQ(SHED_MOST, cpu.pressure.shed[SYNDEF_CLASS_ODD]);
	EXPECT_EQ(0, cpu.pressure.shed[SYNDEF_CLASS_OTHER]);
}

TEST_HARNESS_MAIN
