// SPDX-License-Identifier: GPL-2.0
/* The gateway's end of the key feed. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "client/requests.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "feed/record.h"
#include "feed/vault.h"
#include "output/json.h"

#define UNCHANGED	"; the previous keys stay in force"

struct import {
	const struct address *addresses;
	struct feed_pace pace;
	bool late;		/* the last record was */
	char input[4096];
	struct feed_parser parser;
};

static int select_offers(const struct feed_record *record, const struct address *address,
			 struct syndef_listener *offers)
{
	bool v6 = address_is_v6(address);
	int count = feed_select(record, v6, address->bytes, offers);

	if (!record->has_keys[v6])
		fail("the server sent no IPv%d keys, which '%s' needs" UNCHANGED, v6 ? 6 : 4,
		     address_words(*address).text);
	if (count < 0)
		fail("'%s' has more than %d listeners" UNCHANGED, address_words(*address).text,
		     SYNDEF_LISTENERS_MAX);
	return count;
}

static void install(const struct feed_record *record, const struct address *address)
{
	struct syndef_listener offers[SYNDEF_LISTENERS_MAX];
	struct server_keys server = {
		.keys = record->keys[address_is_v6(address)],
		.cookie_clock = record->cookie_clock,
		.tcp_clock = record->tcp_clock,
		.offers = offers,
		.offer_count = select_offers(record, address, offers),
	};
	int err = module_gateway_set(address, &server);

	if (err == -ENOENT)
		fail_with(EXIT_NOT_LOADED, "the module was unloaded, and has forgotten the keys");
	if (err)
		fail("cannot be a gateway for '%s': %s", address_words(*address).text,
		     netlink_error());
}

static void install_all(const struct feed_record *record, const struct address *addresses)
{
	struct syndef_listener offers[SYNDEF_LISTENERS_MAX];

	/* A record that does not suit one address changes none. */
	for (const struct address *address = addresses; address->len; address++)
		select_offers(record, address, offers);
	for (const struct address *address = addresses; address->len; address++)
		install(record, address);
}

static void on_record(struct import *import)
{
	struct feed_record *record = &import->parser.record;
	uint64_t now = clock_ms(CLOCK_REALTIME);
	bool timely = feed_is_timely(&import->pace, record, now, clock_ms(CLOCK_BOOTTIME));

	if (timely)
		install_all(record, import->addresses);
	else if (!import->late)
		complain("skipping a record dated %s %s: it was held up, or the two clocks differ",
			 duration_words(llabs((long long)(now - record->time)) / 1000).text,
			 now > record->time ? "ago" : "ahead");
	import->late = !timely;
	explicit_bzero(record->keys, sizeof(record->keys));
}

/* Returns false at the end of the input. */
static bool read_some(struct import *import)
{
	ssize_t len = read(STDIN_FILENO, import->input, sizeof(import->input));

	if (len < 0)
		fail("cannot read the feed: %m" UNCHANGED);
	for (ssize_t i = 0; i < len; i++) {
		enum feed_step step = feed_push(&import->parser, import->input[i]);

		if (step == FEED_BAD)
			fail("line %lu: %s" UNCHANGED, import->parser.lines + 1,
			     import->parser.error);
		if (step == FEED_RECORD)
			on_record(import);
	}
	explicit_bzero(import->input, len);
	vault_wipe_stack();
	return len;
}

static int gateway_import(int argc, char **argv)
{
	struct address *addresses;
	struct import *import;

	argv = operands(argc, argv, 1, INT32_MAX, "gateway import ADDRESS...");
	if (argc - optind > SYNDEF_GATEWAY_MAX)
		fail_usage("a gateway takes at most %d addresses", SYNDEF_GATEWAY_MAX);
	addresses = parse_addresses(argv);
	if (isatty(STDIN_FILENO))
		fail_usage("standard input is a terminal; pipe 'syndefctl secrets' into it");
	/* Fail for want of the module or of privilege before any key is read. */
	free(module_gateway_list().servers.at);
	if (!strcmp(file_line("/proc/sys/net/syndef/mode").text, "off"))
		complain("warning: net.syndef.mode is off, so this gateway will answer nothing");

	import = vault_alloc(sizeof(*import));
	import->addresses = addresses;
	while (read_some(import))
		;
	if (feed_in_record(&import->parser))
		fail("the feed is truncated after line %lu" UNCHANGED, import->parser.lines);
	if (!import->parser.lines)
		fail("the feed is empty" UNCHANGED);
	if (import->late)
		fail("the last record was not within %d s of this host's time" UNCHANGED,
		     FEED_AGE_MAX_MS / 1000);
	free(addresses);
	return EXIT_SUCCESS;
}

static struct json_object *servers_json(const struct server_list *all)
{
	struct json_object *list = new_array();

	array_for_each(server, &all->servers) {
		struct json_object *entry = append_object(list);

		put_string(entry, "address", address_words(server->address).text);
		put_string(entry, "keys", server->fresh ? "fresh" : "stale");
		put_number(entry, "age_ms", server->age_ms);
		put_number(entry, "listeners", server->listeners);
	}
	return list;
}

static void print_servers(const struct server_list *all)
{
	printf("%-39s %9s  %-12s %s\n", "ADDRESS", "LISTENERS", "LAST RECORD", "KEYS");
	array_for_each(server, &all->servers)
		printf("%-39s %9u  %-12s %s\n", address_words(server->address).text,
		       server->listeners, duration_words(server->age_ms / 1000).text,
		       server->fresh ? "fresh" : "stale: probing");
}

static int gateway_list(int argc, char **argv)
{
	struct server_list all;

	operands(argc, argv, 0, 0, "gateway list");
	all = module_gateway_list();
	if (json_wanted)
		print_json(servers_json(&all));
	else
		print_servers(&all);
	free(all.servers.at);
	return EXIT_SUCCESS;
}

static int gateway_remove(int argc, char **argv)
{
	struct address *addresses;
	int code = EXIT_SUCCESS;

	addresses = parse_addresses(operands(argc, argv, 1, INT_MAX, "gateway remove ADDRESS..."));
	for (const struct address *address = addresses; address->len; address++) {
		if (module_gateway_del(address)) {
			complain("'%s': %s", address_words(*address).text, netlink_error());
			code = EXIT_FAILURE;
		}
	}
	free(addresses);
	return code;
}

int cmd_gateway(int argc, char **argv)
{
	static const struct subcommand subcommands[] = {
		{ "list", gateway_list }, { "import", gateway_import },
		{ "remove", gateway_remove }, {}
	};

	return run_subcommand(argc, argv, subcommands);
}
