// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "compat/plain.h"
#include "output/describe.h"
#include "output/signature.h"

#define SERVICES_SHOWN	10
#define COUNT_WIDTH	15

#define COUNT(object, key)	(count_words(get_number(object, key)).text)

static void print_headline(struct json_object *now)
{
	print_coloured(headline_colour(now), headline_words(now).text);
	putchar('\n');
	if (member(now, "reason"))
		say(0, "Degraded: %s", get_string(now, "reason"));
	if (string_is(now, "mode", "off"))
		return;
	say(0, "Each second: %s, %s. Known: %s.",
	    plural_words(get_number(now, "syn_rate"), "SYN").text,
	    plural_words(get_number(now, "handshake_rate"), "completed handshake").text,
	    plural_words(get_number(now, "known_clients"), "client").text);
}

static void print_attack(struct json_object *service)
{
	printf(": under attack for %s\n", duration_words(get_number(service, "seconds")).text);
	say(2, "Noticed because %s.", describe_cause(get_string(service, "cause")));
	say(2, "Each second: %s SYNs, %s of them unfinished, and %s strays (peak %s).",
	    COUNT(service, "syn_rate"), COUNT(service, "unfinished_rate"),
	    COUNT(service, "stray_rate"), COUNT(service, "peak_rate"));
	say(2, "So far: %s SYNs and %s strays; %s got in.", COUNT(service, "syns"),
	    COUNT(service, "strays"),
	    plural_words(get_number(service, "verified"), "connection").text);
}

static void print_service(struct json_object *service, bool acting)
{
	putchar('\n');
	print_coloured(BOLD, target_words(service).text);
	if (string_is(service, "state", "attacked"))
		print_attack(service);
	else
		puts(": covered by a wider mitigation");
	if (member(service, "port"))
		say(2, "New clients %s %s: %s.", acting ? "get" : "would get",
		    describe_challenge(get_string(service, "challenge")),
		    describe_path(get_string(service, "reason")));
}

static void print_services(struct json_object *now)
{
	static const char * const states[] = { "attacked", "covered" };
	struct json_object *services = member(now, "services"), *service;
	size_t shown = 0, all = json_object_array_length(services);

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		for_each_item(service, services) {
			if (shown == SERVICES_SHOWN || !string_is(service, "state", states[i]))
				continue;
			print_service(service, snapshot_protects(now));
			shown++;
		}
	}
	if (shown < all)
		printf("\n%zu more are in /proc/net/syndef/services.\n", all - shown);
}

static void print_signature(struct json_object *signature)
{
	putchar('\n');
	say(0, "Flood signature: %s.", get_string(signature, "description"));
	printf("  As a policy rule: %s\n", get_string(signature, "rule"));
	printf("  As a pcap filter: %s\n", get_string(signature, "filter"));
}

static void print_group(struct json_object *values, enum counter_group group, const char *title)
{
	for_each_counter(counter) {
		if (counter->group != group || !get_number(values, counter->name))
			continue;
		if (title)
			puts(title);
		title = NULL;
		printf("%*s  ", COUNT_WIDTH, COUNT(values, counter->name));
		print_wrapped(COUNT_WIDTH + 2, counter->help);
	}
}

static void print_counters(struct json_object *values)
{
	printf("\nSince loading: %s SYNs, of which %s passed, %s challenged, %s dropped\n",
	       COUNT(values, "syn_seen"), COUNT(values, "syn_passed"),
	       COUNT(values, "syn_challenged"), COUNT(values, "syn_dropped"));
	print_group(values, GROUP_PASSED, NULL);
	print_group(values, GROUP_CHALLENGED, NULL);
	print_group(values, GROUP_DROPPED, NULL);
	print_group(values, GROUP_SEGMENT, "Other packets");
	print_group(values, GROUP_EVENT, "Outcomes");
}

int cmd_status(int argc, char **argv)
{
	struct json_object *now, *signature;

	operands(argc, argv, 0, 0, "status");
	now = snapshot();
	for_each_item(signature, member(now, "signatures"))
		signature_translate(signature);
	if (json_wanted) {
		print_json(now);
		return EXIT_SUCCESS;
	}

	print_headline(now);
	print_services(now);
	for_each_item(signature, member(now, "signatures"))
		print_signature(signature);
	print_counters(member(now, "counters"));
	json_object_put(now);
	return EXIT_SUCCESS;
}
