// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands/args.h"
#include "commands/commands.h"

static void on_gateway(const struct nl_reply *reply, void *list)
{
	struct address address = address_from_reply(reply, SYNDEF_A_ADDRESS);
	uint64_t age_ms = nl_number(reply, SYNDEF_A_AGE_MS);
	struct json_object *entry = append_object(list);

	put_string(entry, "address", address_words(address).text);
	put_string(entry, "keys", age_ms < SYNDEF_GATEWAY_STALE_S * 1000 ? "fresh" : "stale");
	put_number(entry, "age_ms", age_ms);
	put_number(entry, "listeners", nl_number(reply, SYNDEF_A_SIZE));
}

static int gateway_list(int argc, char **argv)
{
	struct json_object *list = must(json_object_new_array()), *entry;

	operands(argc, argv, 0, 0, "gateway list");
	nl_dump(SYNDEF_CMD_GATEWAY_GET, on_gateway, list);
	if (json_wanted) {
		print_json(list);
		return EXIT_SUCCESS;
	}

	printf("%-39s %9s  %-12s %s\n", "ADDRESS", "LISTENERS", "LAST RECORD", "KEYS");
	for_each_item(entry, list)
		printf("%-39s %9s  %-12s %s\n", get_string(entry, "address"),
		       get_string(entry, "listeners"),
		       duration_words(get_number(entry, "age_ms") / 1000).text,
		       string_is(entry, "keys", "fresh") ? "fresh" : "stale: probing");
	json_object_put(list);
	return EXIT_SUCCESS;
}

static int gateway_remove(int argc, char **argv)
{
	struct address *addresses;
	int code = EXIT_SUCCESS;

	addresses = parse_addresses(operands(argc, argv, 1, INT_MAX, "gateway remove ADDRESS..."));
	for (const struct address *address = addresses; address->len; address++) {
		struct nlmsghdr *request = nl_request(SYNDEF_CMD_GATEWAY_DEL);

		address_put(request, SYNDEF_A_ADDRESS, address);
		if (nl_call(request, NULL, NULL)) {
			complain("'%s': %s", address_words(*address).text, nl_error());
			code = EXIT_FAILURE;
		}
	}
	free(addresses);
	return code;
}

int cmd_gateway(int argc, char **argv)
{
	static const struct subcommand subcommands[] = {
		{ "list", gateway_list }, { "import", cmd_gateway_import },
		{ "remove", gateway_remove }, {}
	};

	return run_subcommand(argc, argv, subcommands);
}
