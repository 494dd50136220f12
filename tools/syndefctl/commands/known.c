// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/args.h"
#include "commands/commands.h"

#define TTL_MAX_S	(365 * 24 * 60 * 60)

/* IPv6 clients are known by network. */
#define V6_BITS		64
#define V6_SUFFIX	"/64"

static struct words client_words(struct address client)
{
	return address_is_v6(&client) ? prefix_words(client, V6_BITS) : address_words(client);
}

/* Takes what client_words() gives, too. */
static struct address parse_client(const char *text)
{
	const char *slash = strchr(text, '/');
	struct address client;

	if (slash &&
	    address_parse(&client, words("%.*s", (int)(slash - text), text).text, ADDRESS_SOCKET) &&
	    !strcmp(slash, address_is_v6(&client) ? V6_SUFFIX : "/32"))
		return client;
	return parse_address(text);
}

static void on_client(const struct nl_reply *reply, void *clients)
{
	struct json_object *client = append_object(clients);

	put_string(client, "source", client_words(address_from_reply(reply, SYNDEF_A_SOURCE)).text);
	put_string(client, "proof", nl_string(reply, SYNDEF_A_PROOF));
	put_number(client, "passes", nl_number(reply, SYNDEF_A_KNOWN_PASSES));
	put_number(client, "seconds", nl_number(reply, SYNDEF_A_SECONDS));
}

static int known_list(int argc, char **argv)
{
	struct json_object *clients = must(json_object_new_array()), *client;

	operands(argc, argv, 0, 0, "known list");
	nl_dump(SYNDEF_CMD_KNOWN_GET, on_client, clients);
	if (json_wanted) {
		print_json(clients);
		return EXIT_SUCCESS;
	}

	printf("%-24s %-10s %6s  %s\n", "SOURCE", "PROOF", "PASSES", "EXPIRES IN");
	for_each_item(client, clients)
		printf("%-24s %-10s %6s  %s\n", get_string(client, "source"),
		       get_string(client, "proof"), get_string(client, "passes"),
		       duration_words(get_number(client, "seconds")).text);
	json_object_put(clients);
	return EXIT_SUCCESS;
}

static int change_each(enum syndef_cmd cmd, char **clients, uint32_t seconds)
{
	int code = EXIT_SUCCESS;

	/* A typing mistake anywhere changes nothing. */
	for (char **text = clients; *text; text++)
		parse_client(*text);

	for (char **text = clients; *text; text++) {
		struct address client = parse_client(*text);
		struct nlmsghdr *request = nl_request(cmd);

		address_put(request, SYNDEF_A_SOURCE, &client);
		if (seconds)
			mnl_attr_put_u32(request, SYNDEF_A_SECONDS, seconds);
		if (nl_call(request, NULL, NULL)) {
			complain("'%s': %s", *text, nl_error());
			code = EXIT_FAILURE;
		}
	}
	return code;
}

static int known_add(int argc, char **argv)
{
	static const struct option options[] = { { "ttl", required_argument, NULL, 't' }, {} };
	uint32_t seconds = 0;

	while (next_option(argc, argv, options))
		seconds = parse_number("--ttl", optarg, 1, TTL_MAX_S);
	argv = operands(argc, argv, 1, INT_MAX, "known add [--ttl SECONDS] SOURCE...");
	return change_each(SYNDEF_CMD_KNOWN_ADD, argv, seconds);
}

static int known_del(int argc, char **argv)
{
	argv = operands(argc, argv, 1, INT_MAX, "known del SOURCE...");
	return change_each(SYNDEF_CMD_KNOWN_DEL, argv, 0);
}

static int known_flush(int argc, char **argv)
{
	operands(argc, argv, 0, 0, "known flush");
	if (nl_call(nl_request(SYNDEF_CMD_KNOWN_FLUSH), NULL, NULL))
		fail("cannot forget the known clients: %s", nl_error());
	return EXIT_SUCCESS;
}

int cmd_known(int argc, char **argv)
{
	static const struct subcommand subcommands[] = {
		{ "list", known_list }, { "add", known_add }, { "del", known_del },
		{ "flush", known_flush }, {}
	};

	return run_subcommand(argc, argv, subcommands);
}
