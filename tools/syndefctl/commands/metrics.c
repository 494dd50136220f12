// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "compat/plain.h"
#include "output/describe.h"

struct gauge {
	const char *field;
	const char *name;
	const char *help;
};

static const struct gauge status_gauges[] = {
	{ "attacks_active", "attacks_active", "Attacks in progress" },
	{ "syn_rate", "syn_rate", "SYNs a second" },
	{ "handshake_rate", "handshake_rate", "Completed handshakes a second" },
	{ "known_clients", "known_clients", "Clients that have proved their address" },
	{ "known_capacity", "known_capacity", "Room in the table of known clients" },
	{ "cookie_window_s", "cookie_window_seconds", "Time for which issued cookies stay good" },
	{ "memory_bytes", "memory_bytes", "Memory that the module holds for this namespace" },
	{ "policy_rules", "policy_rules", "Policy rules in force" },
	{ "gateways", "gateway_addresses", "Addresses that this host is a gateway for" },
};

static const struct gauge attack_gauges[] = {
	{ "syn_rate", "attack_syn_rate", "SYNs a second to a target under attack" },
	{ "stray_rate", "attack_stray_rate", "Stray segments a second to a target under attack" },
	{ "seconds", "attack_duration_seconds", "Time since the attack on a target began" },
};

static void declare(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP syndef_%s %s.\n# TYPE syndef_%s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	declare(out, name, type, help);
	fprintf(out, "syndef_%s %" PRIu64 "\n", name, value);
}

static void print_state(FILE *out, struct json_object *now)
{
	static const char * const states[] = { "off", "idle", "mitigating", "degraded" };

	declare(out, "info", "gauge", "The module's version and settings");
	fprintf(out, "syndef_info{version=\"%s\",mode=\"%s\",challenge=\"%s\"} 1\n",
		get_string(now, "version"), get_string(now, "mode"), get_string(now, "challenge"));

	declare(out, "state", "gauge", "1 for the state that the module is in");
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		fprintf(out, "syndef_state{state=\"%s\"} %d\n", states[i],
			string_is(now, "state", states[i]));

	for (size_t i = 0; i < ARRAY_SIZE(status_gauges); i++)
		print_single(out, status_gauges[i].name, "gauge", status_gauges[i].help,
			     get_number(now, status_gauges[i].field));
	print_single(out, "signatures", "gauge", "Flood signatures being shed",
		     json_object_array_length(member(now, "signatures")));
}

static void print_counters(FILE *out, struct json_object *values)
{
	json_object_object_foreach(values, name, value) {
		const struct counter *counter = find_counter(name);

		print_single(out, words("%s_total", name).text, "counter",
			     counter ? counter->help : "A counter that is newer than syndefctl",
			     json_object_get_uint64(value));
	}
}

static void print_attacks(FILE *out, struct json_object *services, const struct gauge *gauge)
{
	struct json_object *service;

	declare(out, gauge->name, "gauge", gauge->help);
	for_each_item(service, services) {
		if (!string_is(service, "state", "attacked"))
			continue;
		fprintf(out, "syndef_%s{scope=\"%s\",address=\"%s\",port=\"%s\"} %" PRIu64 "\n",
			gauge->name, get_string(service, "scope"), get_string(service, "address"),
			get_string(service, "port"), get_number(service, gauge->field));
	}
}

static void print_metrics(FILE *out, struct json_object *now)
{
	print_single(out, "loaded", "gauge", "0 if the module is not loaded", !!now);
	print_single(out, "protected", "gauge",
		     "0 if not protected: the module is missing, off or only observing",
		     now && snapshot_protects(now));
	if (!now)
		return;
	print_state(out, now);
	print_counters(out, member(now, "counters"));
	for (size_t i = 0; i < ARRAY_SIZE(attack_gauges); i++)
		print_attacks(out, member(now, "services"), &attack_gauges[i]);
}

int cmd_metrics(int argc, char **argv)
{
	static const struct option options[] = { { "output", required_argument, NULL, 'o' }, {} };
	const char *path = NULL;
	struct json_object *now;

	while (next_option(argc, argv, options))
		path = optarg;
	operands(argc, argv, 0, 0, "metrics [--output FILE]");

	now = snapshot_try();
	print_or_replace(path, print_metrics, now);
	json_object_put(now);
	return EXIT_SUCCESS;
}
