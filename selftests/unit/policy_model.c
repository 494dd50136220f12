// SPDX-License-Identifier: GPL-2.0
/* Random policies go through text, compiler, validator and walk, and must agree with a list. */
#include "policy_support.h"
#include "kselftest_harness.h"

#define MAX_ITEMS 24

/* A range as big-endian bytes. Numbers take the first two, IPv4 addresses the first four. */
struct model_item {
	bool v6;
	u8 low[16], high[16];
};

struct model_list {
	int count;
	struct model_item items[MAX_ITEMS];
};

struct model_rule {
	struct model_list lists[FIELDS][2];	/* plain, and after "not" */
	int family;				/* 0, 4 or 6 */
	int push;				/* 1 for "flags psh", -1 for "flags !psh" */
	const char *dev;
	bool not_dev, filter, bare;		/* bare is "options none" */
};

static struct model_rule *model;
static unsigned short seed[3];
static u8 sites[8][16];
static int open_percent, extra_percent;

static int below(int limit)
{
	return nrand48(seed) % limit;
}

static bool chance(int percent)
{
	return below(100) < percent;
}

static int width_of(enum field field, bool v6)
{
	return !field_is_address(field) ? 2 : v6 ? 16 : 4;
}

static u16 random_number(enum field field)
{
	static const u8 protocols[] = { 6, 6, 6, 17, 17, 1, 47, 255 };
	static const u16 popular[] = { 0, 1, 22, 80, 443, 1023, 1024, 32768, 65535 };

	if (field == FIELD_PROTO)
		return protocols[below(ARRAY_SIZE(protocols))];
	if (field == FIELD_TTL)
		return below(256);
	if (field == FIELD_LENGTH)
		return 40 + below(60);
	return chance(50) ? popular[below(ARRAY_SIZE(popular))] : below(65536);
}

/* Addresses gather around a few sites, two of which are the ends of the space. */
static void random_value(u8 *value, enum field field, bool v6)
{
	if (!field_is_address(field)) {
		put_unaligned_be16(random_number(field), value);
		return;
	}
	memcpy(value, sites[below(ARRAY_SIZE(sites))], width_of(field, v6));
	for (int changes = below(4); changes; changes--)
		value[below(width_of(field, v6))] ^= below(200);
}

static void write_value_text(FILE *out, enum field field, bool v6, const u8 *value)
{
	char text[INET6_ADDRSTRLEN];

	if (field_is_address(field))
		fputs(inet_ntop(v6 ? AF_INET6 : AF_INET, value, text, sizeof(text)), out);
	else
		fprintf(out, "%u", get_unaligned_be16(value));
}

static void random_item(FILE *out, struct model_item *item, enum field field, bool v6)
{
	int bits = 8 * width_of(field, v6), length = chance(50) ? bits : below(bits + 1);
	bool range = field != FIELD_PROTO && chance(field_is_address(field) ? 5 : 30);
	u8 ends[2][16] = {};

	item->v6 = v6 && field_is_address(field);
	random_value(ends[0], field, v6);
	memcpy(ends[1], ends[0], 16);
	if (range)
		random_value(ends[1], field, v6);
	memcpy(item->low, ends[memcmp(ends[0], ends[1], 16) > 0], 16);
	memcpy(item->high, ends[memcmp(ends[0], ends[1], 16) <= 0], 16);
	write_value_text(out, field, v6, item->low);
	if (range) {
		fputc('-', out);
		write_value_text(out, field, v6, item->high);
	} else if (field_is_address(field)) {
		fprintf(out, "/%d", length);
		for (int bit = length; bit < bits; bit++) {
			item->low[bit / 8] &= ~(0x80 >> bit % 8);
			item->high[bit / 8] |= 0x80 >> bit % 8;
		}
	}
}

static void random_list(FILE *out, struct model_list *list, enum field field, bool invert, bool v6)
{
	list->count = chance(80) ? 1 : 1 + below(chance(80) ? 3 : MAX_ITEMS);
	fprintf(out, " %s%s ", invert ? "not " : "", field_names[field]);
	for (int i = 0; i < list->count; i++) {
		fputs(i ? "," : "", out);
		random_item(out, &list->items[i], field, i && chance(20) ? !v6 : v6);
	}
}

static void random_extras(FILE *out, struct model_rule *rule)
{
	static const char * const devices[] = { "eth0", "eth1", "eth*", "eth" };

	rule->family = chance(extra_percent) ? 4 + 2 * below(2) : 0;
	rule->push = chance(extra_percent) ? 1 - 2 * below(2) : 0;
	rule->dev = chance(extra_percent) ? devices[below(ARRAY_SIZE(devices))] : NULL;
	rule->not_dev = chance(30);
	rule->filter = chance(extra_percent);
	rule->bare = chance(extra_percent);
	if (rule->family)
		fprintf(out, " ipv%d", rule->family);
	if (rule->push)
		fprintf(out, " flags %spsh", rule->push < 0 ? "!" : "");
	if (rule->dev)
		fprintf(out, " %sdev %s", rule->not_dev ? "not " : "", rule->dev);
	fputs(rule->filter ? " filter \"len % 2 = 0\"" : "", out);
	fputs(rule->bare ? " options none" : "", out);
}

/* The caller frees the text. */
static char *random_rule(struct model_rule *rule)
{
	bool v6 = chance(50);
	size_t size;
	char *line;
	FILE *out = open_memstream(&line, &size);

	*rule = (struct model_rule){};
	fputs("drop", out);
	for (enum field field = 0; field < FIELDS; field++) {
		if (chance(field < BOX_FIELDS ? 100 - open_percent : extra_percent))
			random_list(out, &rule->lists[field][false], field, false, v6);
		if (chance(extra_percent / 2))
			random_list(out, &rule->lists[field][true], field, true, v6);
	}
	random_extras(out, rule);
	fclose(out);
	return line;
}

static bool in_list(const struct model_list *list, bool v6, const u8 *value)
{
	for (const struct model_item *item = list->items; item < list->items + list->count; item++)
		if (item->v6 == v6 && memcmp(item->low, value, 16) <= 0 &&
		    memcmp(value, item->high, 16) <= 0)
			return true;
	return false;
}

static bool field_matches(const struct model_list lists[2], enum field field,
			  const struct specimen *s)
{
	const u16 numbers[FIELDS] = {
		[FIELD_SPORT] = s->sport, [FIELD_DPORT] = s->dport, [FIELD_PROTO] = s->proto,
		[FIELD_TTL] = s->ttl, [FIELD_WINDOW] = s->window, [FIELD_LENGTH] = specimen_len(s),
	};
	bool tcp = s->proto == IPPROTO_TCP && !s->tail, udp = s->proto == IPPROTO_UDP && !s->tail;
	bool v6 = s->v6 && field_is_address(field);
	u8 value[16] = {};

	if (!lists[false].count && !lists[true].count)
		return true;
	if (!tcp && (field == FIELD_WINDOW ||
		     (!udp && (field == FIELD_SPORT || field == FIELD_DPORT))))
		return false;
	put_unaligned_be16(numbers[field], value);
	if (field_is_address(field))
		memcpy(value, field == FIELD_SRC ? s->src : s->dst, width_of(field, v6));
	return (!lists[false].count || in_list(&lists[false], v6, value)) &&
	       !in_list(&lists[true], v6, value);
}

static bool model_matches(const struct model_rule *rule, const struct specimen *s)
{
	const struct model_list *protocols = rule->lists[FIELD_PROTO];
	bool tcp = s->proto == IPPROTO_TCP && !s->tail;
	bool on_dev = rule->dev && s->dev &&
		      (!strcmp(rule->dev, s->dev) || (strchr(rule->dev, '*') && *s->dev == 'e'));

	for (enum field field = 0; field < FIELDS; field++)
		if (!field_matches(rule->lists[field], field, s))
			return false;
	if (!protocols[false].count && !protocols[true].count &&
	    !(tcp && s->flags & SYNDEF_SYN && !(s->flags & SYNDEF_ACK)))
		return false;
	return (!rule->family || (rule->family == 6) == s->v6) &&
	       (!rule->push || (tcp && (rule->push > 0) == !!(s->flags & 8))) &&
	       (!rule->dev || on_dev != rule->not_dev) &&
	       (!rule->filter || specimen_len(s) % 2 == 0) &&
	       (!rule->bare || (tcp && !s->options_len));
}

/* Mostly an end of one of the rule's ranges, or the value just past it. */
static void value_near(u8 *value, const struct model_rule *rule, enum field field, bool v6)
{
	const struct model_list *list =
		&rule->lists[field][rule->lists[field][true].count && chance(50)];
	const struct model_item *item = list->count ? &list->items[below(list->count)] : NULL;
	int step = chance(50) ? 1 : -1;

	random_value(value, field, v6);
	if (!item || chance(4))
		return;
	memcpy(value, step > 0 ? item->high : item->low, width_of(field, v6));
	if (field == FIELD_PROTO || chance(90))
		return;
	for (int i = width_of(field, v6) - 1; i >= 0; i--) {
		value[i] += step;
		if (value[i] != (step > 0 ? 0 : 0xff))
			break;
	}
}

static u16 number_near(const struct model_rule *rule, enum field field)
{
	u8 value[2];

	value_near(value, rule, field, false);
	return get_unaligned_be16(value);
}

static struct specimen specimen_near(const struct model_rule *rule)
{
	static const char * const devices[] = { "eth0", "eth1", "eth10", "lo", NULL };
	static const u8 flags[] = { 0x02, 0x02, 0x02, 0x02, 0x0a, 0xc2, 0x12, 0x10, 0x18, 0x04 };
	const struct model_list *list = &rule->lists[rule->lists[0][0].count ? 0 : 1][false];
	struct specimen s = {};

	s.v6 = list->count && chance(90) ? list->items[0].v6 : chance(50);
	value_near(s.src, rule, FIELD_SRC, s.v6);
	value_near(s.dst, rule, FIELD_DST, s.v6);
	s.sport = number_near(rule, FIELD_SPORT);
	s.dport = number_near(rule, FIELD_DPORT);
	s.proto = rule->lists[FIELD_PROTO][0].count || chance(20) ?
		  number_near(rule, FIELD_PROTO) : IPPROTO_TCP;
	s.ttl = number_near(rule, FIELD_TTL);
	s.window = number_near(rule, FIELD_WINDOW);
	s.flags = flags[below(ARRAY_SIZE(flags))];
	s.dev = devices[below(ARRAY_SIZE(devices))];
	s.tail = chance(5);
	s.payload = below(40);
	s.options_len = 4 * below(2);
	return s;
}

/* Rules that contradict themselves are refused, and so are drawn again. */
static const char *load_random(int count)
{
	struct policy scratch = {};
	const char *error;
	size_t size;
	char *all;
	FILE *out = open_memstream(&all, &size);

	for (size_t i = 0; i < sizeof(sites); i++)
		sites[i / 16][i % 16] = i < 16 ? 0 : i < 32 ? 0xff : below(256);
	for (int i = 0; i < count;) {
		struct text text = { .name = "scratch" };
		char *line = random_rule(&model[i]);

		if (policy_parse_line(&scratch, &text, line))
			i += !!fprintf(out, "%s\n", line);
		else
			assert(strstr(text.error, "no packet can match"));
		free(text.error);
		free(line);
	}
	fclose(out);
	policy_free(&scratch);
	error = load(all);
	free(all);
	return error;
}

struct tally {
	int matched, missed, unused, most_trees;
};

static struct tally compare(struct __test_metadata *_metadata, int rounds, int max_rules)
{
	struct tally tally = {};

	model = calloc(max_rules, sizeof(*model));
	for (int round = 0; round < rounds; round++) {
		int count;

		seed[0] = 0x330e;
		seed[1] = round;
		seed[2] = max_rules;
		count = max_rules / 2 + 1 + below(max_rules / 2);
		open_percent = max_rules > 500 ? 10 + 10 * round : 10 + below(60);
		extra_percent = round % 2 * 20;
		ASSERT_STREQ("", load_random(count)) TH_LOG("round %d", round);
		for (int i = 0; i < 1000; i++) {
			struct specimen s = specimen_near(&model[below(count)]);
			int expected = 0;

			while (expected < count && !model_matches(&model[expected], &s))
				expected++;
			ASSERT_EQ(expected < count ? expected : -1, first_match(s))
				TH_LOG("round %d, packet %d", round, i);
			tally.matched += expected < count;
			tally.missed += expected == count;
		}
		array_for_each(rule, &the_policy.rules)
			tally.unused += !rule->families;
		tally.most_trees =
			max_t(int, tally.most_trees, the_image.tree.header->forests[0].count);
	}
	free(model);
	return tally;
}

TEST(small_policies_agree_with_a_list)
{
	struct tally tally = compare(_metadata, 200, 12);

	EXPECT_GT(tally.matched, 40000);
	EXPECT_GT(tally.missed, 40000);
	EXPECT_GT(tally.unused, 0);
}

TEST(medium_policies_agree_with_a_list)
{
	struct tally tally = compare(_metadata, 20, 120);

	EXPECT_GT(tally.matched, 8000);
	EXPECT_GT(tally.unused, 20);
}

TEST(large_policies_agree_with_a_list)
{
	struct tally tally = compare(_metadata, 2, 1200);

	EXPECT_GT(tally.matched, 800);
	EXPECT_GT(tally.most_trees, 2);
}

/* In one tree, these would need a leaf for every combination of four rules. */
TEST(wildcards_do_not_explode)
{
	struct specimen s = syn("10.9.9.9", "10.9.9.9", 1);
	size_t size;
	char *all;
	FILE *out = open_memstream(&all, &size);

	for (int i = 0; i < 500; i++)
		fprintf(out,
			"drop from 10.0.%d.%d\ndrop to 10.1.%d.%d\ndrop port %d\ndrop sport %d\n",
			i / 50, i % 50, i / 50, i % 50, 1000 + 7 * i, 1000 + 7 * i);
	fclose(out);
	ASSERT_STREQ("", load(all));
	free(all);
	EXPECT_LT(the_image.size, 1 << 20);
	EXPECT_LT(the_image.tree.work, 32);
	EXPECT_EQ(-1, first_match(s));
	s.sport = 1000 + 7 * 499;
	EXPECT_EQ(1999, first_match(s));
	s.dport = 1007;
	EXPECT_EQ(6, first_match(s));
}

/* Every plan gets its turn, down to the plain list. */
TEST(frugal_plans_agree_with_a_list)
{
	for (budget.bytes = 1 << 14; budget.bytes > 100; budget.bytes /= 4) {
		compare(_metadata, 2, 120);
		EXPECT_LT(syndef_tree_count(&the_image.tree, SYNDEF_SECTION_NODES),
			  budget.bytes / 8);
	}
	budget.bytes = 1 << 20;
	budget.effort = 0;
	EXPECT_EQ(1, compare(_metadata, 2, 120).most_trees);
}

TEST(many_lists_do_not_multiply)
{
	struct specimen s = syn("10.0.0.1", "10.0.0.2", 31);
	const char *odd = "1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31";
	size_t size;
	char *all;
	FILE *out = open_memstream(&all, &size);

	for (int i = 0; i < 512; i++)
		fprintf(out, "drop from 10.0.%d.%d port %s sport %s\n", i >> 8, i & 255, odd, odd);
	fclose(out);
	ASSERT_STREQ("", load(all));
	free(all);
	EXPECT_EQ(512 * 16, syndef_tree_count(&the_image.tree, SYNDEF_SECTION_BOXES));
	for (int i = 0; i < 33 * 33; i++) {
		s.sport = i / 33;
		s.dport = i % 33;
		EXPECT_EQ(s.sport & s.dport & 1 ? 1 : -1, first_match(s));
	}
}

TEST(long_list_agrees_with_a_bitmap)
{
	enum { SIZE = 1 << 16 };
	static bool listed[SIZE];
	size_t size;
	char *all;
	FILE *out = open_memstream(&all, &size);

	/* Entry n stands for the addresses that start with n, so that all buckets are used. */
	for (int i = 0; i < 9000; i++) {
		int free_bits = below(3);
		int n = (i ? below(SIZE) : SIZE - 1) >> free_bits << free_bits;

		fprintf(out, "%d.%d.0.0/%d\n%x::/%d\n", n >> 8, n & 255, 16 - free_bits, n,
			16 - free_bits);
		memset(listed + n, true, 1 << free_bits);
	}
	fclose(out);
	put_file("list", all, size);
	ASSERT_STREQ("", load("drop from @list"));
	for (int i = 0; i < 4 * SIZE; i++) {
		struct specimen s = syn_from(i & 1 ? "::" : "0.0.0.0");

		memset(s.src, i & 2 ? 0xff : 0, sizeof(s.src));
		put_unaligned_be16(i / 4, s.src);
		ASSERT_EQ(listed[i / 4] ? 0 : -1, first_match(s)) TH_LOG("packet %d", i);
	}
	free(all);
}

/* One bucket holds them all, and only their low halves differ. */
TEST(crowded_list_agrees_with_its_formula)
{
	for (int count = 300; count < 310; count++) {
		struct specimen s = syn_from("2001:db8::");
		size_t size;
		char *all;
		FILE *out = open_memstream(&all, &size);

		for (int i = 0; i < count; i++)
			fprintf(out, "2001:db8::%x\n", 3 * i + 1);
		fclose(out);
		put_file("list", all, size);
		ASSERT_STREQ("", load("drop from @list"));
		free(all);
		for (int i = 0; i < 1000; i++) {
			put_unaligned_be16(i, s.src + 14);
			ASSERT_EQ(i % 3 == 1 && i < 3 * count ? 0 : -1, first_match(s));
		}
	}
}

TEST_HARNESS_MAIN
