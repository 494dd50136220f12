// SPDX-License-Identifier: GPL-2.0
/* Cookie arithmetic. That it is also the kernel's is shown in the guests. */
#include <kselftest_harness.h>

#include "../../kmod/lib/cookie.c"
#include "support.h"

u64 siphash(const void *data, size_t len, const siphash_key_t *key)
{
	return any_keyed_hash(data, len, key);
}

TEST(a_cookie_is_good_for_two_minutes_and_one_flow)
{
	for (int round = 0; round < 50000; round++) {
		u32 minute = round % 2 ? random_u64() : random_below(3) - 1;
		unsigned int index = random_below(SYNDEF_COOKIE_SIZES);
		struct syndef_packet ack = { .seq = random_u64() };
		struct syndef_keys keys;
		u16 mss;

		random_fill(&keys, sizeof(keys));
		random_fill(&ack.flow, offsetof(struct syndef_flow, v6));
		ack.flow.v6 = random_below(2);
		mss = syndef_cookie_mss(ack.flow.v6, index);
		ack.ack = syndef_cookie_make(&keys, &ack.flow, ack.seq - 1, index, minute) + 1;
		for (int age = -1; age <= 2; age++)
			ASSERT_EQ(age == 0 || age == 1 ? mss : 0,
				  syndef_cookie_check(&keys, &ack, minute + age));
		ack.flow.sport ^= 1;
		ASSERT_EQ(0, syndef_cookie_check(&keys, &ack, minute));
	}
}

/* The key and the message are both the bytes 0 to 15, as in SipHash's own test vectors. */
TEST(the_hash_is_siphash)
{
	const siphash_key_t key = { { 0x0706050403020100, 0x0f0e0d0c0b0a0908 } };
	struct syndef_hash h = syndef_hash_begin(&key);

	syndef_hash_add(&h, key.key[0], true);
	syndef_hash_add(&h, key.key[1], true);
	ASSERT_EQ(0x3f2acc7f57c29bdb, syndef_hash_end(&h, 0, 16, true));
}

TEST(the_mss_never_grows)
{
	for (int v6 = 0; v6 < 2; v6++) {
		for (u32 mss = syndef_cookie_mss(v6, 0); mss <= U16_MAX; mss++) {
			unsigned int i = syndef_cookie_index(v6, mss);

			ASSERT_LE(syndef_cookie_mss(v6, i), mss);
			ASSERT_TRUE(i == SYNDEF_COOKIE_SIZES - 1 || syndef_cookie_mss(v6, i + 1) > mss);
		}
	}
}

TEST(what_was_agreed_is_recalled)
{
	for (int round = 0; round < 50000; round++) {
		struct syndef_options asked = { .has = random_below(16), .wscale = random_below(15) };
		struct syndef_listener offer = { .flags = random_below(16) };
		struct syndef_segment synack = {}, syn = { .has = SYNDEF_OPT_MSS };
		u32 now = round % 2 ? random_u64() : random_below(64);
		unsigned int index = random_below(SYNDEF_COOKIE_SIZES);

		syndef_cookie_negotiate(&synack, &offer, &asked, random_below(2), index, now);
		if (synack.has & SYNDEF_OPT_TIMESTAMP) {
			syn.has |= SYNDEF_OPT_TIMESTAMP;
			syndef_cookie_recall(&syn, synack.tsval);
			ASSERT_FALSE(syndef_cookie_has_gap(synack.tsval, index, now));
			ASSERT_TRUE(!index || syndef_cookie_has_gap(synack.tsval, index - 1, now));
		}
		ASSERT_EQ(synack.has, syn.has);
		ASSERT_EQ(0, synack.has & ~(asked.has | SYNDEF_OPT_MSS));
		ASSERT_EQ(synack.flags & SYNDEF_ECE, syn.flags & SYNDEF_ECE);
		ASSERT_EQ(syn.has & SYNDEF_OPT_WSCALE ? asked.wscale : 0, syn.wscale);
		ASSERT_TRUE(!(syn.has & SYNDEF_OPT_TIMESTAMP) || now - synack.tsval < SYNDEF_TS_STEP);
	}
}

TEST(the_scale_is_the_least_that_fits)
{
	for (int round = 0; round < 200000; round++) {
		u32 space = 1U << random_below(31), limit = random_u64() >> (33 + random_below(31));
		u32 clamp = random_below(2) ? 0 : random_u64() >> (33 + random_below(31));
		u64 usable = min(space, clamp ?: 0x3fffc000), window;
		u8 scale = 0;

		window = min(max(usable > 1460 ? usable / 1460 * 1460 : usable, limit),
			     clamp ?: 0x3fffc000);
		while (scale < 14 && window >> scale > U16_MAX)
			scale++;
		ASSERT_EQ(scale, syndef_cookie_wscale(space, clamp, limit, 1460));
	}
}

TEST_HARNESS_MAIN
