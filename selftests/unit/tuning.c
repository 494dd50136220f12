// SPDX-License-Identifier: GPL-2.0
/* The table of sources, the baseline, and floods under different settings at one service. */
#include <kselftest_harness.h>

#include "front_end.h"

static const struct host plain, tuned = { .tuned = true };

static bool connects(u32 client)
{
	const struct syndef_flow flow = sim_syn(false, client).flow;

	if (syndef_source_over_limit(&sim.state->sources, &sim.tuning.limit, &flow, sim.now))
		return false;
	syndef_source_connected(&sim.state->sources, &sim.tuning.limit, &flow, sim.now);
	return true;
}

TEST(a_source_gets_its_burst_and_then_its_rate)
{
	u32 connections = 0;

	sim_start(SYNDEF_MODE_AUTO);
	sim_tune(rule.limit = 20, rule.burst = 40);
	while (connects(0))
		connections++;
	EXPECT_EQ(40, connections);
	for (int tick = 0; tick < 10 * HZ; tick++) {
		sim.now++;
		connections += connects(0);
	}
	EXPECT_EQ(240, connections);
	sim.now += 3600 * HZ;
	while (connects(0))
		connections++;
	EXPECT_EQ(280, connections);
}

TEST(a_crowd_neither_frees_a_bot_nor_is_refused)
{
	sim_start(SYNDEF_MODE_AUTO);
	sim_tune(rule.limit = 1, rule.burst = 10);
	while (connects(0))
		;
	for (u32 client = 1; client < 20 * SYNDEF_SOURCES; client++) {
		const struct syndef_flow flow = sim_syn(false, client).flow;

		ASSERT_TRUE(connects(client));
		syndef_source_connected(&sim.state->sources, NULL, &flow, sim.now);
	}
	EXPECT_FALSE(connects(0));
}

static s64 peak_after(struct syndef_baseline *baseline, int seconds, u32 rate, bool attacked)
{
	u32 totals[SYNDEF_METERED] = { baseline->read[SYNDEF_SYNS] };

	while (seconds--) {
		totals[SYNDEF_SYNS] += rate;
		syndef_baseline_update(baseline, totals, attacked, baseline->read_at + HZ);
	}
	return syndef_baseline_peak(baseline).imbalance;
}

TEST(a_baseline_forgets_only_the_start_of_a_flood)
{
	struct syndef_baseline baseline = { .read[SYNDEF_SYNS] = U32_MAX - 100 };

	EXPECT_EQ(70, peak_after(&baseline, 1, 70, false));
	EXPECT_EQ(70, peak_after(&baseline, 10, 20, false));
	EXPECT_EQ(900, peak_after(&baseline, 5, 900, false));
	EXPECT_EQ(70, peak_after(&baseline, 30, 5000, true));
	EXPECT_EQ(70, peak_after(&baseline, 1, 5000, false));
	EXPECT_EQ(80, peak_after(&baseline, 1, 80, false));
}

/* The reason for the last of @count SYNs from as many sources. */
static enum syndef_counter flood(const struct host *host, u32 count)
{
	struct syndef_verdict v = {};

	while (count--) {
		struct syndef_packet syn = sim_syn(false, count << 8);

		v = sim_run(syndef_decide, &syn, host);
	}
	return v.reason;
}

/* As when one link is observed, and the service is also reached by another. */
TEST(an_observed_flood_neither_starts_a_defence_nor_ends_one)
{
	sim_start(SYNDEF_MODE_AUTO);
	sim.settings.imbalance_threshold = 100;
	sim_tune(rule.mode = SYNDEF_MODE_OBSERVE);
	EXPECT_EQ(SYNDEF_C_would_challenge, flood(&tuned, 300));
	EXPECT_EQ(SYNDEF_C_pass_idle, flood(&plain, 50));
	EXPECT_EQ(SYNDEF_C_challenge_cookie, flood(&plain, 100));
	EXPECT_EQ(SYNDEF_C_would_challenge, flood(&tuned, 300));
	EXPECT_EQ(SYNDEF_C_challenge_cookie, flood(&plain, 1));
	EXPECT_EQ(1, syndef_services_attacked(sim.state->services));
}

TEST(traffic_within_its_own_thresholds_keeps_no_attack_going)
{
	sim_start(SYNDEF_MODE_AUTO);
	sim.settings.syn_threshold = 100;
	sim.settings.hold_ms = 1000;
	sim_tune(rule.syn_threshold = 5000);
	EXPECT_EQ(SYNDEF_C_pass_idle, flood(&tuned, 300));
	EXPECT_EQ(SYNDEF_C_challenge_cookie, flood(&plain, 200));
	for (int second = 0; second < 4; second++) {
		flood(&tuned, 300);
		sim.now += HZ;
		sim_tick();
	}
	EXPECT_EQ(0, syndef_services_attacked(sim.state->services));
}

TEST_HARNESS_MAIN
