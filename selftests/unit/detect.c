// SPDX-License-Identifier: GPL-2.0
/* The sliding meter and the detector's rule, against plain counting. */
#include <kselftest_harness.h>

#include "lib/meter.h"
#include "support.h"

#define CPUS	5

TEST(a_meter_shows_this_interval_and_the_rest_of_the_last)
{
	static u32 counts[40000];
	struct syndef_meter meter = {};
	u32 interval = 1;

	while (interval < ARRAY_SIZE(counts) - 4) {
		struct syndef_moment at = { interval, random_below(SYNDEF_MOMENT_SCALE) + 1 };
		struct syndef_load load = {};
		u32 weight = random_below(100);

		if (random_below(2)) {
			syndef_meter_add(&meter, interval, SYNDEF_STRAYS, weight);
			counts[interval] += weight;
		}
		syndef_meter_read(&meter, at, &load);
		ASSERT_EQ(counts[interval] + counts[interval - 1] * at.left / SYNDEF_MOMENT_SCALE,
			  load.n[SYNDEF_STRAYS]);
		if (!random_below(4))
			interval += random_below(3) + 1;
	}
}

/* The reason why a CPU that is under its share need not look at the others. */
TEST(a_flood_puts_some_cpu_over_its_share)
{
	for (int round = 0; round < 200000; round++) {
		struct syndef_rates thresholds = { random_below(2) * 3000, random_below(1500) };
		struct syndef_load sum = {}, one;
		bool noticed = false;

		for (int cpu = 0; cpu < CPUS; cpu++) {
			for (int i = 0; i < SYNDEF_TALLIES; i++)
				sum.n[i] += one.n[i] = random_below(i ? 400 : 1000);
			noticed |= syndef_load_check(&one, &thresholds, 1, CPUS);
		}
		ASSERT_TRUE(noticed || !syndef_load_check(&sum, &thresholds, 1, 1));
	}
}

TEST(honest_load_is_never_a_flood)
{
	const struct syndef_rates thresholds = { .imbalance = 1000 };

	for (u64 syns = 10; syns < 1000000000; syns *= 3) {
		struct syndef_load load = { { syns, syns - syns / 6 } };

		ASSERT_EQ(SYNDEF_CAUSE_NONE, syndef_load_check(&load, &thresholds, 1, 1));
		load.n[SYNDEF_SYNS] += syns / 10 + 1001;
		ASSERT_EQ(SYNDEF_CAUSE_IMBALANCE, syndef_load_check(&load, &thresholds, 1, 1));
	}
}

TEST(zero_turns_a_test_off)
{
	const struct syndef_load load = { { 1000000, 0, 1000000 } };

	ASSERT_EQ(SYNDEF_CAUSE_NONE, syndef_load_check(&load, &(struct syndef_rates){}, 1, 1));
	ASSERT_EQ(SYNDEF_CAUSE_RATE, syndef_load_check(&load, &(struct syndef_rates){ 5 }, 1, 1));
}

TEST_HARNESS_MAIN
