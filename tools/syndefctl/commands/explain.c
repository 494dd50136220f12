// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "commands/policy.h"
#include "output/describe.h"

#define USAGE	"explain ADDRESS PORT [--from SOURCE] [--dev LINK] | explain COUNTER"

struct question {
	struct address address;
	struct address source;
	uint16_t port;
	unsigned int ifindex;
};

/* Takes the name of a counter's metric too. */
static const struct counter *parse_counter(const char *text)
{
	struct address address;

	for_each_counter(counter) {
		if (!strcmp(text, counter->name) ||
		    !strcmp(text, words("syndef_%s_total", counter->name).text))
			return counter;
	}
	if (address_parse(&address, text, ADDRESS_SOCKET) || strchr(text, ':'))
		fail_usage("'%s' needs a port after a space\nUsage: syndefctl " USAGE, text);
	fail_usage("'%s' is not a counter; 'syndefctl explain' lists them", text);
}

static struct json_object *counter_object(const struct counter *counter, struct json_object *now)
{
	struct json_object *object = must(json_object_new_object());
	struct json_object *values = member(now, "counters");

	put_string(object, "name", counter->name);
	put_string(object, "help", counter->help);
	if (member(values, counter->name))
		put_number(object, "value", get_number(values, counter->name));
	return object;
}

static void print_counter(struct json_object *counter)
{
	print_coloured(BOLD, get_string(counter, "name"));
	if (member(counter, "value"))
		printf(" = %s", count_words(get_number(counter, "value")).text);
	putchar('\n');
	say(4, "%s.", get_string(counter, "help"));
}

static void explain_counters(const struct counter *only)
{
	struct json_object *list = must(json_object_new_array()), *now = snapshot_try(), *item;

	for_each_counter(counter) {
		if (!only || counter == only)
			json_object_array_add(list, counter_object(counter, now));
	}
	if (json_wanted) {
		print_json(json_object_get(only ? json_object_array_get_idx(list, 0) : list));
	} else {
		for_each_item(item, list)
			print_counter(item);
	}
	json_object_put(list);
	json_object_put(now);
}

static void on_answer(const struct nl_reply *reply, void *answer)
{
	const struct counter *reason = find_counter(nl_string(reply, SYNDEF_A_REASON));

	put_string(answer, "verdict", nl_string(reply, SYNDEF_A_VERDICT));
	put_string(answer, "reason", nl_string(reply, SYNDEF_A_REASON));
	put_string(answer, "help", reason ? reason->help : NULL);
	if (reply->attr[SYNDEF_A_SCOPE])
		put_string(answer, "scope", nl_string(reply, SYNDEF_A_SCOPE));
	if (reply->attr[SYNDEF_A_PATH])
		put_string(answer, "path", nl_string(reply, SYNDEF_A_PATH));
	if (reply->attr[SYNDEF_A_RULE])
		put_number(answer, "rule", nl_number(reply, SYNDEF_A_RULE));
	if (reply->attr[SYNDEF_A_KNOWN_PASSES])
		put_number(answer, "known_passes", nl_number(reply, SYNDEF_A_KNOWN_PASSES));
}

static struct json_object *ask(const struct question *question)
{
	struct nlmsghdr *request = nl_request(SYNDEF_CMD_EXPLAIN);
	struct json_object *answer = must(json_object_new_object());

	address_put(request, SYNDEF_A_ADDRESS, &question->address);
	put_string(answer, "address", address_words(question->address).text);
	mnl_attr_put_u16(request, SYNDEF_A_PORT, question->port);
	put_number(answer, "port", question->port);
	if (question->source.len) {
		address_put(request, SYNDEF_A_SOURCE, &question->source);
		put_string(answer, "source", address_words(question->source).text);
	}
	if (question->ifindex)
		mnl_attr_put_u32(request, SYNDEF_A_IFINDEX, question->ifindex);
	if (nl_call(request, on_answer, answer))
		fail("cannot explain a SYN to %s: %s", target_words(answer).text, nl_error());
	if (member(answer, "rule")) {
		char *text = policy_rule_text(get_number(answer, "rule"));

		put_string(answer, "rule_text", text);
		free(text);
	}
	return answer;
}

static void print_answer(struct json_object *answer)
{
	printf("A SYN from %s to %s: ",
	       member(answer, "source") ? get_string(answer, "source") : "a new client",
	       target_words(answer).text);
	print_coloured(string_is(answer, "verdict", "pass") ? GREEN :
		       string_is(answer, "verdict", "drop") ? RED : YELLOW,
		       get_string(answer, "verdict"));
	putchar('\n');

	say(2, "It would count in %s: %s.", get_string(answer, "reason"),
	    member(answer, "help") ? get_string(answer, "help") : "a new counter");
	if (member(answer, "rule_text"))
		printf("  It matches the policy rule: %s\n", get_string(answer, "rule_text"));
	if (member(answer, "scope"))
		say(2, "Mitigation is on for its %s.", get_string(answer, "scope"));
	if (member(answer, "path"))
		say(2, "About the service: %s.", describe_path(get_string(answer, "path")));
	if (member(answer, "known_passes"))
		say(2, "The source is known, and may leave %s more unfinished.",
		    plural_words(get_number(answer, "known_passes"), "SYN").text);
}

static void explain_syn(const struct question *question)
{
	struct json_object *answer = ask(question);

	if (json_wanted) {
		print_json(answer);
		return;
	}
	print_answer(answer);
	json_object_put(answer);
}

static unsigned int parse_link(const char *name)
{
	unsigned int ifindex = if_nametoindex(name);

	if (!ifindex)
		fail_usage("there is no link called '%s'", name);
	return ifindex;
}

int cmd_explain(int argc, char **argv)
{
	static const struct option options[] = {
		{ "from", required_argument, NULL, 'f' },
		{ "dev", required_argument, NULL, 'd' },
		{}
	};
	struct question question = {};
	int option;

	while ((option = next_option(argc, argv, options))) {
		if (option == 'f')
			question.source = parse_address(optarg);
		else
			question.ifindex = parse_link(optarg);
	}
	argv = operands(argc, argv, question.source.len || question.ifindex ? 2 : 0, 2, USAGE);
	if (!argv[0] || !argv[1]) {
		explain_counters(argv[0] ? parse_counter(argv[0]) : NULL);
		return EXIT_SUCCESS;
	}

	question.address = parse_address(argv[0]);
	question.port = parse_number("port", argv[1], 1, UINT16_MAX);
	if (question.source.len && question.source.len != question.address.len)
		fail_usage("source '%s' and address '%s' are not of the same IP version",
			   address_words(question.source).text, argv[0]);
	explain_syn(&question);
	return EXIT_SUCCESS;
}
