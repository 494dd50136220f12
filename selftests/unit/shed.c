// SPDX-License-Identifier: GPL-2.0
/* Learning signatures, and the filter that recognises retransmissions. */
#include <kselftest_harness.h>

#include "lib/retry.h"
#include "../../kmod/lib/shed.c"
#include "support.h"

#define LINES_A_MIB	(1024 * 1024 / sizeof(struct syndef_retry_line))

static const struct syndef_packet flood = { .len = 40, .ttl = 240 };
static const struct syndef_packet honest = { .len = 60, .ttl = 60, .window = 64240 };

static void teach(struct syndef_lessons *lessons, struct syndef_shed *shed,
		  const struct syndef_packet *pkt, u32 syns)
{
	struct syndef_signature sample = syndef_signature_of(pkt, 0);

	for (; syns; syns -= 50)
		syndef_lessons_sample(lessons, &sample, 50);
	syndef_lessons_publish(lessons, shed);
}

TEST(only_what_does_not_finish_is_shed)
{
	struct syndef_lessons lessons = { .finished = 5000 };
	struct syndef_shed shed = {};

	teach(&lessons, &shed, &honest, 10000);
	teach(&lessons, &shed, &flood, 70000);
	ASSERT_FALSE(syndef_shed_match(&shed, &flood, 0));
	teach(&lessons, &shed, &flood, 20000);
	ASSERT_TRUE(syndef_shed_match(&shed, &flood, 0));
	ASSERT_FALSE(syndef_shed_match(&shed, &flood, 3));
	ASSERT_FALSE(syndef_shed_match(&shed, &honest, 0));

	/* Handshakes come in after all: the lesson was wrong. */
	lessons.finished = 12000;
	syndef_lessons_publish(&lessons, &shed);
	ASSERT_FALSE(syndef_shed_match(&shed, &flood, 0));
}

TEST(noise_teaches_nothing_and_hides_nothing)
{
	struct syndef_lessons lessons = {};
	struct syndef_shed shed = {};

	for (int round = 0; round < 20000; round++) {
		struct syndef_packet noise = { .len = 100 + random_below(1000), .ttl = 50 };

		teach(&lessons, &shed, round > 10000 && round % 2 ? &flood : &noise, 50);
		ASSERT_FALSE(syndef_shed_match(&shed, &noise, 0));
	}
	ASSERT_TRUE(syndef_shed_match(&shed, &flood, 0));
}

TEST(a_syn_is_recognised_from_one_second_to_three)
{
	u64 seen[64] = {}, step = 100;
	struct syndef_retry_line line = {};

	/* With one bit each there are no false matches, and a list of times is exact. */
	for (int round = 0; round < 200000; round++) {
		int who = random_below(64), lag = random_below(16) ? 0 : random_below(10);

		ASSERT_EQ(!!(seen[who] << lag & 0x7c),
			  syndef_retry_test(&line, BIT_ULL(who), step + lag));
		for (int i = 0; i < 64; i++)
			seen[i] <<= lag;
		step += lag;
		seen[who] |= 1;
		bool seen = syndef_retry_test(&line, BIT_ULL(who), step);

		ASSERT_EQ(seen, syndef_retry_add(&line, BIT_ULL(who), step));
	}
}

/* The share of new SYNs that pass for retransmissions, at a rate for each MiB. */
static double mistaken(u32 rate)
{
	struct syndef_retry_line *lines = calloc(LINES_A_MIB, sizeof(*lines));
	u32 wrong = 0, each = rate / SYNDEF_RETRY_HZ;

	for (u64 step = 10; step < 10 + SYNDEF_RETRY_AGES; step++) {
		wrong = 0;
		for (u32 n = 0; n < each; n++) {
			u64 hash = random_u64();
			struct syndef_retry_line *line = &lines[(u32)hash % LINES_A_MIB];

			wrong += syndef_retry_add(line, syndef_retry_bits(hash), step);
		}
	}
	free(lines);
	return 100.0 * wrong / each;
}

/* The manual's figures */
TEST(overload_is_gradual)
{
	static const struct { u32 rate; double percent; } limits[] = {
		{ 25000, 0.1 }, { 100000, 1.2 }, { 250000, 15 }, { 500000, 65 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		double percent = mistaken(limits[i].rate);

		TH_LOG("%u SYNs a second for each MiB: %.2f%%", limits[i].rate, percent);
		EXPECT_TRUE(percent < limits[i].percent);
	}
}

TEST_HARNESS_MAIN
