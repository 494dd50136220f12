// SPDX-License-Identifier: GPL-2.0
/* The table that remembers a value until some second. */
#include <kselftest_harness.h>

#include "state/table.c"

#define START	1000
#define LIFE	300

static struct syndef_table table;

/* With one set, all keys are rivals. */
static void start(u32 entries)
{
	arena_reset();
	table = (struct syndef_table){};
	syndef_table_alloc(&table, NULL, entries);
}

static void put(u64 hash, u32 second, int life)
{
	syndef_table_put(&table, hash, hash & SYNDEF_TABLE_VALUE_MAX, second, life, SYNDEF_DISPLACE);
}

static bool alive(u64 hash, u32 second)
{
	assert(syndef_table_has(&table, hash, second) == syndef_table_get(&table, hash, second).alive);
	return syndef_table_has(&table, hash, second);
}

TEST(key_that_keeps_coming_outlasts_its_rivals)
{
	u64 regular = random_u64();

	start(SYNDEF_TABLE_WAYS);
	for (u32 second = START; second < START + 100; second++) {
		u64 rival = random_u64();

		put(regular, second, LIFE);
		ASSERT_FALSE(alive(rival, second));
		put(rival, second, LIFE);
		ASSERT_TRUE(alive(rival, second));
		ASSERT_TRUE(alive(regular, second));
	}
}

TEST(each_key_expires_and_is_cleared_by_itself)
{
	u64 first = random_u64(), second = random_u64();

	start(SYNDEF_TABLE_WAYS);
	put(first, START, LIFE);
	put(second, START + 1, LIFE);
	EXPECT_TRUE(alive(first, START + LIFE));
	EXPECT_FALSE(alive(first, START + LIFE + 1));
	EXPECT_TRUE(alive(second, START + LIFE + 1));
	put(second, START + 1, -1);
	EXPECT_FALSE(alive(second, START + 1));
	EXPECT_TRUE(alive(first, START + 1));
}

/* Against a plain array, over the second at which an entry's clock wraps. */
TEST(no_live_entry_is_lost_if_nothing_may_displace_it)
{
	static struct { u64 hash; u32 until; } model[200];
	u32 second = SECOND_MASK - 2000, refused = 0;

	start(64);
	for (size_t i = 0; i < ARRAY_SIZE(model); i++)
		model[i].hash = random_u64();
	for (int round = 0; round < 100000; round++, second += !random_below(20)) {
		u32 i = random_below(ARRAY_SIZE(model)), life = random_below(10);
		struct syndef_entry entry = syndef_table_get(&table, model[i].hash, second);

		ASSERT_EQ(model[i].until >= second, entry.alive);
		ASSERT_EQ(entry.alive, alive(model[i].hash, second));
		ASSERT_EQ(entry.found ? i : 0, entry.value);
		syndef_table_put(&table, model[i].hash, i, second, life, SYNDEF_GIVE_UP);
		if (entry.fits)
			model[i].until = second + life;
		refused += !entry.fits;
	}
	EXPECT_LT(1000, refused);
}

TEST_HARNESS_MAIN
