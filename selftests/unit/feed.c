// SPDX-License-Identifier: GPL-2.0
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "base/address.c"
#include "base/words.c"
#include "feed/record.c"

#undef __printf		/* kselftest.h has its own */
#include "kselftest_harness.h"

#define NOW	1800000000000ULL

static struct syndef_listener offers[SYNDEF_LISTENERS_MAX];
static struct feed_parser parser;
static struct feed_record record;
static char text[FEED_TEXT_MAX];

static struct feed_listener at(const char *address)
{
	struct feed_listener listener = { .v6 = strchr(address, ':') };

	inet_pton(listener.v6 ? AF_INET6 : AF_INET, address, listener.address);
	return listener;
}

static void listen_on(const char *address, uint16_t port, uint16_t mss, uint8_t wscale)
{
	record.listeners[record.count] = at(address);
	record.listeners[record.count++].offer =
		(struct syndef_listener){ port, mss, 65160, wscale, SYNDEF_LISTENER_SACK };
}

static int select_for(const char *address)
{
	struct feed_listener key = at(address);

	return feed_select(&record, key.v6, key.address, offers);
}

static size_t sample(void)
{
	record.time = NOW;
	record.cookie_clock = 17179569184;
	record.tcp_clock = 7654;
	for (int i = 0; i < 2 * FEED_KEY_WORDS; i++)
		record.keys[i % 2][i / 2] = 0x9e3779b97f4a7c15 * (i + 1);
	memset(record.has_keys, true, sizeof(record.has_keys));
	listen_on("::", 443, 1440, 7);
	listen_on("192.0.2.1", 80, 1400, 2);
	listen_on("0.0.0.0", 80, 1460, 7);
	listen_on("0.0.0.0", 22, 1460, 7);
	listen_on("192.0.2.2", 25, 1460, 7);
	feed_tidy(&record);
	return feed_format(text, &record);
}

/* How many records a new parser finds. */
static int parse(const char *bytes, size_t len)
{
	int records = 0;

	memset(&parser, 0, offsetof(struct feed_parser, record));
	for (size_t i = 0; i < len; i++)
		records += feed_push(&parser, bytes[i]) == FEED_RECORD;
	return records;
}

static bool refused(const char *bytes, const char *why)
{
	return !parse(bytes, strlen(bytes)) && parser.error && strstr(parser.error, why);
}

TEST(a_record_survives_the_trip)
{
	ASSERT_EQ(1, parse(text, sample()));
	EXPECT_EQ(0, memcmp(&parser.record, &record, offsetof(struct feed_record, listeners)));
	for (unsigned int i = 0; i < record.count; i++) {
		EXPECT_EQ(0, compare_listeners(&parser.record.listeners[i], &record.listeners[i]));
		EXPECT_EQ(0, memcmp(&parser.record.listeners[i].offer, &record.listeners[i].offer,
				    sizeof(struct syndef_listener)));
	}
	EXPECT_FALSE(feed_in_record(&parser));
}

TEST(a_record_inherits_nothing)
{
	size_t len = sample();

	record.has_keys[true] = false;
	record.count = 1;
	len += feed_format(text + len, &record);
	ASSERT_EQ(2, parse(text, len));
	EXPECT_FALSE(parser.record.has_keys[true]);
	EXPECT_EQ(0, parser.record.keys[true][0]);
	EXPECT_EQ(1, parser.record.count);
}

TEST(every_truncation_is_noticed)
{
	for (size_t len = sample() - 1; len; len--) {
		ASSERT_EQ(0, parse(text, len));
		ASSERT_TRUE(feed_in_record(&parser));
	}
}

TEST(every_flipped_bit_is_noticed)
{
	size_t len = sample();

	for (size_t bit = 0; bit < 8 * len; bit++) {
		text[bit / 8] ^= 1 << bit % 8;
		ASSERT_EQ(0, parse(text, len));
		text[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(a_terminals_line_ends_are_harmless)
{
	size_t len = sample();
	enum feed_step step = FEED_BAD;

	for (size_t i = 0; i < len; i++) {
		if (text[i] == '\n')
			feed_push(&parser, '\r');
		step = feed_push(&parser, text[i]);
	}
	EXPECT_EQ(FEED_RECORD, step);
}

#define HEAD	"syndef-feed 1\nclocks 1 2 3\n"

TEST(errors_name_their_cause)
{
	EXPECT_TRUE(refused("Welcome to the server\n", "not the output"));
	EXPECT_TRUE(refused("syndef-feed 2\n", "newer version"));
	EXPECT_TRUE(refused("syndef-feed 1\nclocks 1 2 18446744073709551616\n", "clocks"));
	EXPECT_TRUE(refused("syndef-feed 1\nclocks 1 -2 3\n", "clocks"));
	EXPECT_TRUE(refused(HEAD "keys4 1 2 3\n", "keys"));
	EXPECT_TRUE(refused(HEAD "keys4 1 2 3 4\nkeys4 1 2 3 4\n", "does not belong"));
	EXPECT_TRUE(refused(HEAD HEAD, "truncated"));
	EXPECT_TRUE(refused(HEAD "listener :: 65616 1440 65535 7 0\n", "listener"));
	EXPECT_TRUE(refused(HEAD "listener :: 80 1440 65535 15 0\n", "listener"));
	EXPECT_TRUE(refused(HEAD "listener :: 80 1440 65535 7 32\n", "listener"));
	EXPECT_TRUE(refused(HEAD "listener :: 80 1 1 1 1\nlistener :: 80 1 1 1 1\n", "order"));
	EXPECT_TRUE(refused(HEAD "end 0\n", "checksum"));
	EXPECT_TRUE(refused(HEAD "\x80", "plain text"));
	memset(text, 'a', FEED_LINE_MAX);
	EXPECT_TRUE(refused(text, "oversized"));
}

TEST(the_largest_record_fits_and_one_more_listener_does_not)
{
	const char *longest = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
	size_t len;

	sample();
	for (record.count = 0; record.count < FEED_LISTENERS_MAX;)
		listen_on(longest, 10000 + record.count, 65535, 14);
	len = feed_format(text, &record);
	ASSERT_EQ(1, parse(text, len));

	sprintf(text + len - strlen("end 12345678\n"), "listener :: 1 1 1 1 1\n");
	EXPECT_TRUE(refused(text, "more than 16384"));
}

TEST(a_bound_listener_comes_before_a_wildcard)
{
	sample();
	ASSERT_EQ(2, select_for("192.0.2.1"));
	EXPECT_EQ(22, offers[0].port);
	EXPECT_EQ(1400, offers[1].mss);
	ASSERT_EQ(3, select_for("192.0.2.2"));
	EXPECT_EQ(25, offers[1].port);
	EXPECT_EQ(1460, offers[2].mss);
	ASSERT_EQ(1, select_for("2001:db8::1"));
	EXPECT_EQ(443, offers[0].port);
}

TEST(an_address_has_a_limit_of_listeners)
{
	while (record.count < SYNDEF_LISTENERS_MAX)
		listen_on("0.0.0.0", record.count + 1, 1460, 7);
	listen_on("192.0.2.1", 5000, 1460, 7);
	EXPECT_EQ(SYNDEF_LISTENERS_MAX, select_for("192.0.2.2"));
	EXPECT_EQ(-1, select_for("192.0.2.1"));
}

TEST(a_reuseport_group_gets_cookies_only_if_it_agrees)
{
	listen_on("0.0.0.0", 80, 1460, 7);
	listen_on("0.0.0.0", 81, 1460, 7);
	listen_on("0.0.0.0", 80, 1400, 7);
	listen_on("0.0.0.0", 81, 1460, 2);
	feed_tidy(&record);
	ASSERT_EQ(2, select_for("192.0.2.1"));
	EXPECT_EQ(1400, offers[0].mss);
	EXPECT_FALSE(offers[0].flags & SYNDEF_LISTENER_NO_COOKIE);
	EXPECT_TRUE(offers[1].flags & SYNDEF_LISTENER_NO_COOKIE);
}

/* A record made at @made comes at @came, to a gateway whose time of day is off by @skew. */
static bool timely(uint64_t made, uint64_t came, int64_t skew)
{
	static struct feed_pace pace;

	record.time = NOW + made;
	record.cookie_clock = 555000 + made;
	return feed_is_timely(&pace, &record, NOW + came + skew, 9000 + came);
}

TEST(a_backlog_is_skipped_until_it_has_caught_up)
{
	EXPECT_TRUE(timely(0, 10, 0));
	for (uint64_t made = 2000; made <= 90000; made += 2000)
		EXPECT_EQ(made >= 70000, timely(made, 90000, 0));
}

TEST(a_live_feed_needs_no_agreement_on_the_time_of_day)
{
	const int64_t hour = 3600000;

	EXPECT_FALSE(timely(0, 10, -hour));
	EXPECT_TRUE(timely(2000, 2300, -hour));
	EXPECT_FALSE(timely(4000, 60000, -hour));
	EXPECT_FALSE(timely(6000, 60000, -hour));
	EXPECT_FALSE(timely(60000, 60010, -hour));
	EXPECT_TRUE(timely(62000, 62010, -hour));
}

TEST_HARNESS_MAIN
