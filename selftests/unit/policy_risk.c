// SPDX-License-Identifier: GPL-2.0
#include "policy_support.h"
#include "kselftest_harness.h"

static struct set known_clients[2];

/* Each risk as "LINE: TEXT;", or the error. */
static const char *risks_of(const char *policy)
{
	static char all[4096];
	struct risks risks;

	if (*load(policy))
		return the_error;
	policy_find_risks(&the_policy, &the_image.tree, known_clients, &risks);
	all[0] = '\0';
	for (size_t i = 0; i < risks.count; i++)
		sprintf(strchr(all, '\0'), "%u: %s;", risks.found[i].rule->line,
			risks.found[i].text.text);
	return all;
}

TEST(rules_that_drop_everything)
{
	static const char * const cases[][2] = {
		{ "drop", "1: drops every SYN;" },
		{ "drop proto any", "1: drops every SYN;" },
		{ "drop not proto udp port 1-65535 to any", "1: drops every SYN;" },
		{ "drop from 0.0.0.0/0\ndrop ipv6", "1: drops every IPv4 SYN;2: drops every IPv6 SYN;" },
		{ "protect port 22,80,443\ndrop", "2: drops every SYN that no earlier rule takes;" },
	};

	for_each_case(c, cases)
		EXPECT_STREQ((*c)[1], risks_of((*c)[0]));
}

TEST(rules_that_drop_real_stacks)
{
	static const char * const cases[][2] = {
		{ "drop to 192.0.2.1 port 8443 ttl 64 window 64240 length 60 options mss,sok,ts,nop,ws",
		  "Linux" },
		{ "drop to 2001:db8::1 ttl 50-52 window 64800 length 80", "Linux" },
		{ "drop signature *:64:0:*:mss*44,7:mss,sok,ts,nop,ws:df,id+:0", "Linux" },
		{ "drop ipv4 filter \"ip[8] = 128\" dev wan*", "Windows" },
		{ "drop ttl 100-120 not from 10.0.0.0/8", "Windows" },
		{ "drop length 64 ipv4", "macOS" },
		{ "drop not options none", "Linux" },
		{ "drop sport 1024-65535", "Linux" },
		{ "pass port 443\ndrop from 101.0.0.0/8\ndrop window 8192", "3: drops SYNs like" },
	};

	for_each_case(c, cases)
		EXPECT_HAS(risks_of((*c)[0]), (*c)[1]);
}

TEST(rules_that_do_what_they_say)
{
	static const char * const cases[] = {
		"pass", "probe ttl 64", "drop port 23", "drop to 192.0.2.1", "drop dev eth1",
		"drop proto udp", "drop proto tcp flags fin", "drop from 203.0.113.0/24 ttl 64",
		"drop window 0", "drop ttl 240-255", "drop ttl 1-20", "drop options none",
		"drop sport 0-1023", "drop ttl 128 options mss,sok,ts,nop,ws", "drop length 40",
		"drop ipv4 filter \"tcp[4:4] = 0\"", "drop port 22 not from 192.0.2.0/24",
		"protect window 8192-65535\ndrop ttl 64",
	};

	for_each_case(c, cases) {
		EXPECT_STREQ("", risks_of(*c)) TH_LOG("%s", *c);
	}
}

TEST(rules_that_drop_known_clients)
{
	static const char * const clients[] = { "192.0.2.1", "192.0.2.9", "2001:db8:7::" };

	for_each_case(client, clients) {
		struct prefix prefix;

		ASSERT_EQ(NULL, prefix_parse(*client, &prefix));
		set_add(&known_clients[prefix.v6], prefix.span);
	}
	EXPECT_STREQ("2: drops the known client 192.0.2.9;",
		     risks_of("pass from 192.0.2.1\ndrop from 10.0.0.0/8,192.0.2.0/24 port 80"));
	EXPECT_STREQ("1: drops the known client 2001:db8:7::;", risks_of("drop from 2001:db8::/32"));
	EXPECT_STREQ("", risks_of("drop from 192.0.2.0,192.0.2.2-192.0.2.8,192.0.2.10"));
	EXPECT_STREQ("", risks_of("drop from 192.0.2.0/24 window 0"));
}

TEST(only_the_first_are_named)
{
	char *text = repeat("drop port 1%d ttl 64\n", 2 * MAX_RISKS);

	EXPECT_HAS(risks_of(text), ";20: ");
	EXPECT_EQ(NULL, strstr(risks_of(text), ";21: "));
	free(text);
}

TEST(no_rule_is_offered_for_a_real_stack)
{
	for (const struct stack *stack = stacks; stack->name; stack++) {
		const struct syn_path path = { .src.len = 4, .dst.len = 4 };
		char layout[SYNDEF_LAYOUT_TEXT];
		struct syndef_options options;
		u8 ip[STACK_MAX_SYN];
		u32 len = stack_build_syn(ip, stack, &path);

		syndef_options_parse(&options, ip + SYNDEF_IP4_LEN, len - SYNDEF_IP4_LEN);
		syndef_layout_format(layout, options.layout);
		EXPECT_EQ(0, options.has & SYNDEF_OPT_BROKEN);
		EXPECT_TRUE(stacks_may_send(stack->ttl, stack->window, layout));
		EXPECT_TRUE(stacks_may_send(stack->ttl - STACK_MAX_HOPS, -1, layout));
		EXPECT_FALSE(stacks_may_send(stack->ttl, 512, layout));
		EXPECT_FALSE(stacks_may_send(240, stack->window, layout));
	}
	EXPECT_TRUE(stacks_may_send(250, 5744, "mss"));
	EXPECT_FALSE(stacks_may_send(64, 64240, "none"));
}

TEST_HARNESS_MAIN
