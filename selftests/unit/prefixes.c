// SPDX-License-Identifier: GPL-2.0
/* The trie of a live set, against a plain list. */
#include <kselftest_harness.h>

#include "support.h"

#define kzalloc(size, flags)			(out_of_memory() ? NULL : calloc(1, size))
#define kfree(p)				free(p)
#define kfree_rcu(p, head)			free(p)
#define rcu_dereference_protected(p, held)	(p)
#define rcu_assign_pointer(p, value)		((p) = (value))
#define RCU_INIT_POINTER(p, value)		((p) = (value))
#define cond_resched()				((void)0)
#define fls64(word)				((word) ? ilog2(word) + 1 : 0)
#define roundup_pow_of_two(n)			(2UL << ilog2((n) - 1))

static bool out_of_memory(void)
{
	return !random_below(50);
}

#include "state/prefixes.c"

#define ROUNDS	20000

static struct entry {
	struct syndef_prefix prefix;
	u32 expires;
} list[ROUNDS];
static unsigned int listed;

/* Few bits vary, at both ends of each word, so that prefixes often meet. */
static union syndef_addr random_address(void)
{
	union syndef_addr addr = {};

	for (int i = 0; i < 4; i++)
		addr.word[i] = htonl(random_u64() & random_u64() & (i == 3 ? 0xc0018003 : 0x80000001));
	return addr;
}

static struct syndef_prefix random_prefix(void)
{
	union syndef_addr addr = random_address();
	struct syndef_prefix prefix = syndef_prefix_of(&addr, random_below(2));

	if (random_below(2))
		prefix.len -= random_below(random_below(20) ? prefix.len / 2 + 2 : prefix.len + 1);
	prefix.bits[0] = top_bits(prefix.bits[0], prefix.len);
	prefix.bits[1] = top_bits(prefix.bits[1], prefix.len - 64);
	return prefix;
}

static int compare(const struct syndef_prefix *a, const struct syndef_prefix *b)
{
	if (a->v6 != b->v6)
		return a->v6 - b->v6;
	for (int i = 0; i < 2; i++)
		if (a->bits[i] != b->bits[i])
			return a->bits[i] < b->bits[i] ? -1 : 1;
	return a->len - b->len;
}

/* The entry for @prefix, or else the free one at the end. */
static struct entry *list_find(const struct syndef_prefix *prefix)
{
	struct entry *entry = list;

	while (entry < list + listed && compare(&entry->prefix, prefix))
		entry++;
	if (entry == list + listed)
		*entry = (struct entry){ *prefix };
	return entry;
}

static bool list_matches(const struct syndef_prefix *key, u32 now)
{
	for (const struct entry *entry = list; entry < list + listed; entry++) {
		int bit = 0;

		while (bit < entry->prefix.len &&
		       !((entry->prefix.bits[bit / 64] ^ key->bits[bit / 64]) & BIT_ULL(63 - bit % 64)))
			bit++;
		if (bit == entry->prefix.len && entry->prefix.v6 == key->v6 && entry->expires >= now)
			return true;
	}
	return false;
}

static const struct entry *list_next(const struct syndef_prefix *after)
{
	const struct entry *best = NULL;

	for (const struct entry *entry = list; entry < list + listed; entry++)
		if ((!after || compare(&entry->prefix, after) > 0) &&
		    (!best || compare(&entry->prefix, &best->prefix) < 0))
			best = entry;
	return best;
}

TEST(agrees_with_a_list)
{
	struct syndef_prefixes trie = {};
	unsigned int matched = 0;

	for (int round = 0; round < ROUNDS; round++) {
		/* The set grows and shrinks by turns. */
		bool add = random_below(10) < (round / 500 % 2 ? 2 : 7);
		struct syndef_prefix prefix = listed && random_below(8) < (add ? 1 : 6) ?
					      list[random_below(listed)].prefix : random_prefix();
		struct entry *entry = list_find(&prefix);
		union syndef_addr addr = random_address();
		struct syndef_prefix key = syndef_prefix_of(&addr, round % 2), next;
		u32 expires = 1 + random_below(3), now = 1 + random_below(3);
		const struct syndef_prefix *after = round % 50 ? &prefix : NULL;
		const struct entry *follower;

		ASSERT_TRUE(syndef_prefix_valid(&prefix));
		if (!add) {
			ASSERT_EQ(entry->expires, syndef_prefixes_remove(&trie, &prefix));
			if (entry->expires)
				*entry = list[--listed];
		} else if (!syndef_prefixes_add(&trie, &prefix, expires)) {
			listed += !entry->expires;
			entry->expires = expires;
		}
		ASSERT_EQ(listed, trie.count);
		ASSERT_LE(trie.nodes, 2 * listed);
		ASSERT_EQ(list_matches(&key, now), syndef_prefixes_match(&trie, &addr, key.v6, now));
		matched += list_matches(&key, now);
		follower = list_next(after);
		ASSERT_EQ(follower ? follower->expires : 0, syndef_prefixes_next(&trie, after, &next));
		ASSERT_TRUE(!follower || !compare(&follower->prefix, &next));
	}
	EXPECT_TRUE(matched > ROUNDS / 10 && matched < ROUNDS * 9 / 10);
	syndef_prefixes_clear(&trie);
}

TEST(refuses_what_is_no_prefix)
{
	EXPECT_FALSE(syndef_prefix_valid(&(struct syndef_prefix){ .len = 33 }));
	EXPECT_FALSE(syndef_prefix_valid(&(struct syndef_prefix){ .len = 129, .v6 = true }));
	EXPECT_FALSE(syndef_prefix_valid(&(struct syndef_prefix){ { BIT_ULL(39) }, 24 }));
	EXPECT_FALSE(syndef_prefix_valid(&(struct syndef_prefix){ { 0, 1 }, 127, true }));
}

TEST_HARNESS_MAIN
