// SPDX-License-Identifier: GPL-2.0
/* The table of what has happened lately. */
#include <kselftest_harness.h>

#include "support.h"

#include "lib/stamps.h"

#define START	1000
#define LIFE	300

static struct syndef_stamps stamps;

/* Another key that has the same places. */
static u64 rival_of(u64 hash)
{
	return hash ^ random_u64() >> SYNDEF_STAMP_BITS;
}

TEST(key_that_keeps_coming_outlasts_its_rivals)
{
	u64 regular = random_u64();

	for (u32 second = START; second < START + 100; second++) {
		u64 rival = rival_of(regular);

		syndef_stamp(&stamps, regular, second);
		ASSERT_FALSE(syndef_stamped(&stamps, rival, second, LIFE));
		syndef_stamp(&stamps, rival, second);
		ASSERT_TRUE(syndef_stamped(&stamps, rival, second, LIFE));
		ASSERT_TRUE(syndef_stamped(&stamps, regular, second, LIFE));
	}
}

TEST(each_key_expires_and_is_cleared_by_itself)
{
	u64 first = random_u64(), second = rival_of(first);

	syndef_stamp(&stamps, first, START);
	syndef_stamp(&stamps, second, START + 1);
	EXPECT_TRUE(syndef_stamped(&stamps, first, START + LIFE, LIFE));
	EXPECT_FALSE(syndef_stamped(&stamps, first, START + LIFE + 1, LIFE));
	EXPECT_TRUE(syndef_stamped(&stamps, second, START + LIFE + 1, LIFE));
	syndef_stamp(&stamps, second, 0);
	EXPECT_FALSE(syndef_stamped(&stamps, second, START + 1, LIFE));
	EXPECT_TRUE(syndef_stamped(&stamps, first, START + 1, LIFE));
}

TEST_HARNESS_MAIN
