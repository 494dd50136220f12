// SPDX-License-Identifier: GPL-2.0
// SOURCES: tools/syndefctl/base/[a-z]*.c tools/syndefctl/client/snapshot.c tools/syndefctl/history/attack.c -Wl,--no-as-needed -lsqlite3
#include <sys/stat.h>

#include "history_support.h"
#include "kselftest_harness.h"

static long byte_limit = HISTORY_BYTES;

#undef HISTORY_BYTES
#define HISTORY_BYTES	byte_limit

#include "history/store.c"

FIXTURE(history) {
	char path[32];
	struct store *store;
	struct attack largest;
};

FIXTURE_SETUP(history)
{
	close(mkstemp(strcpy(self->path, "/tmp/history.XXXXXX")));
	self->store = store_open(self->path, true);
	self->largest = largest_attack();
}

FIXTURE_TEARDOWN(history)
{
	attack_free(&self->largest);
	store_close(self->store);
	unlink(self->path);
}

static void note_id(const struct attack *attack, void *id)
{
	*(uint64_t *)id = *(uint64_t *)id ?: attack->id;
}

TEST_F(history, an_attack_comes_back_as_it_was_stored)
{
	const struct attack *stored = &self->largest;
	struct attack loaded;

	/* The second time replaces the first. */
	ASSERT_TRUE(store_save(self->store, &self->largest, 1));
	ASSERT_TRUE(store_save(self->store, &self->largest, 1));
	ASSERT_TRUE(store_load(self->store, 0, &loaded));
	EXPECT_EQ(1, loaded.id);
	EXPECT_TRUE(target_equal(&stored->target, &loaded.target));
	EXPECT_EQ(0, memcmp(stored->total, loaded.total, sizeof(loaded.total)));
	EXPECT_EQ(0, memcmp(&stored->outcomes, &loaded.outcomes, sizeof(loaded.outcomes)));
	ASSERT_EQ(ATTACK_READINGS, loaded.readings.count);
	EXPECT_EQ(0, memcmp(stored->readings.at, loaded.readings.at,
			    ATTACK_READINGS * sizeof(struct reading)));
	EXPECT_EQ(ATTACK_SIGNATURES, loaded.signatures.count);
	EXPECT_EQ(ATTACK_SOURCES, loaded.sources.count);
	EXPECT_EQ(ATTACK_PACKETS, loaded.packets.count);
	attack_free(&loaded);
	EXPECT_FALSE(store_load(self->store, 2, &loaded));
}

TEST_F(history, a_long_attack_keeps_true_rates_evenly_spread)
{
	const struct reading *first = self->largest.readings.at, *last = first + ATTACK_READINGS - 1;

	EXPECT_EQ(3600 * 1000, first->ms);
	EXPECT_EQ(self->largest.seconds * 1000, last->ms);
	for (const struct reading *each = first + 1; each <= last; each++) {
		EXPECT_EQ(self->largest.peak_rate, (uint64_t)reading_rate(each, SERIES_syns));
		EXPECT_LE(each->ms - each[-1].ms, 2 * last->ms / ATTACK_READINGS);
	}
}

TEST(a_heavy_source_stands_out_among_forged_ones)
{
	struct packet packet = { .source.len = 4 };
	struct attack attack = {};

	for (uint32_t n = 1; n <= 20000; n++) {
		put_unaligned_be32(n % 20 ? n << 8 : 0xc0000201, packet.source.bytes);
		attack_add_packet(&attack, &packet, n);
	}
	attack_rank_sources(&attack);
	EXPECT_STREQ("192.0.2.0/24", attack.sources.at[0].prefix.text);
	EXPECT_EQ(1000, attack.sources.at[0].samples);
	EXPECT_LE(attack.sources.count, 512);
	attack_free(&attack);
}

TEST_F(history, the_oldest_go_beyond_the_count)
{
	uint64_t oldest = 0;

	ASSERT_TRUE(store_copies(self->store, &self->largest, 1));
	ASSERT_TRUE(store_copies(self->store, &(struct attack){}, HISTORY_ATTACKS + 6));
	EXPECT_EQ(HISTORY_ATTACKS, store_list(self->store, HISTORY_ATTACKS, note_id, &oldest));
	EXPECT_EQ(8, oldest);
	EXPECT_EQ(0, run(self->store, "SELECT count(*) FROM readings", NULL));
}

TEST_F(history, the_oldest_go_beyond_the_size)
{
	uint64_t newest = 0;
	struct stat file;

	byte_limit = 2 * SZ_1M;
	ASSERT_TRUE(store_copies(self->store, &self->largest, 300));
	ASSERT_EQ(0, stat(self->path, &file));
	EXPECT_LE(file.st_size, byte_limit);
	EXPECT_GE(store_list(self->store, 1, note_id, &newest), 50);
	EXPECT_EQ(300, newest);
}

TEST_F(history, a_full_disk_changes_nothing_and_can_be_tried_again)
{
	struct attack two[] = { self->largest, self->largest };

	execute(self->store, "PRAGMA max_page_count = 12");
	EXPECT_FALSE(store_save(self->store, two, 2));
	EXPECT_EQ(0, two[0].id);
	EXPECT_EQ(0, store_list(self->store, 0, NULL, NULL));
	execute(self->store, "PRAGMA max_page_count = 1000");
	EXPECT_TRUE(store_save(self->store, two, 2));
	EXPECT_EQ(2, two[1].id);
}

TEST_HARNESS_MAIN
