// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/file.h"
#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "compat/plain.h"

/* The module's defaults. A quiet day is no reason to go below them. */
#define IMBALANCE_FLOOR		1000
#define UNPROVEN_FLOOR		500

#define HEADROOM		4
#define FULL_DAY_S		(24 * 60 * 60)

/* Round up to two significant digits: the peaks are no more exact than that. */
static uint64_t round_figure(uint64_t value)
{
	return value < 100 ? value : 10 * round_figure((value + 9) / 10);
}

static void add_setting(struct json_object *advice, const char *name, uint64_t value,
			struct words seen, const char *reason)
{
	struct json_object *setting = append_object(member(advice, "settings"));

	put_string(setting, "name", words("net.syndef.%s", name).text);
	put_number(setting, "value", value);
	put_string(setting, "seen", seen.text);
	put_string(setting, "reason", reason);
}

static void add_settings(struct json_object *advice)
{
	uint64_t imbalance = get_number(advice, "peak_imbalance");
	uint64_t rate = get_number(advice, "peak_syn_rate");
	struct words busiest = words("The busiest second had %s.", plural_words(rate, "SYN").text);

	add_setting(advice, "imbalance_threshold",
		    max_t(uint64_t, round_figure(HEADROOM * imbalance), IMBALANCE_FLOOR),
		    words("SYNs outran handshakes by at most %s a second.",
			  count_words(imbalance).text),
		    "Four times that, and no less than the default, leaves room for a bad day.");
	add_setting(advice, "syn_threshold", 0, busiest,
		    "Left off: a surge of clients that finish their handshakes is no flood.");
	add_setting(advice, "unproven_limit",
		    max_t(uint64_t, round_figure(rate / 2), UNPROVEN_FLOOR), busiest,
		    "At least half of those can then get in even if they cannot answer a probe.");
}

static void add_warning(struct json_object *advice, const char *text)
{
	json_object_array_add(member(advice, "warnings"), must(json_object_new_string(text)));
}

static struct json_object *suggestions(struct json_object *now)
{
	static const char * const facts[] = { "watched_s", "peak_syn_rate", "peak_imbalance" };
	struct json_object *advice = must(json_object_new_object());

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		put_number(advice, facts[i], get_number(now, facts[i]));
	put_array(advice, "warnings");
	put_array(advice, "settings");

	if (get_number(now, "watched_s") < FULL_DAY_S)
		add_warning(advice, "less than a day was watched, which may miss the busiest hour");
	if (get_number(member(now, "counters"), "attacks"))
		add_warning(advice,
			    "an attack was reported; if it was real, these values are too high");
	add_settings(advice);
	return advice;
}

static void print_advice(FILE *out, struct json_object *advice)
{
	struct json_object *item;

	fprintf(out, "# Suggested by syndefctl after watching for %s.\n",
		duration_words(get_number(advice, "watched_s")).text);
	for_each_item(item, member(advice, "warnings"))
		fprintf(out, "# Warning: %s.\n", json_object_get_string(item));
	for_each_item(item, member(advice, "settings"))
		fprintf(out, "\n# %s\n# %s\n%s = %s\n", get_string(item, "seen"),
			get_string(item, "reason"), get_string(item, "name"),
			get_string(item, "value"));
}

int cmd_suggest(int argc, char **argv)
{
	static const struct option options[] = { { "output", required_argument, NULL, 'o' }, {} };
	struct json_object *now, *advice, *warning;
	const char *path = NULL;

	while (next_option(argc, argv, options))
		path = optarg;
	operands(argc, argv, 0, 0, "suggest [--output FILE]");
	if (path && json_wanted)
		fail_usage("'--output' writes sysctl settings, and cannot be used with '--json'");

	now = snapshot();
	if (string_is(now, "mode", "off"))
		fail("nothing is measured while the mode is 'off'\n%s",
		     "Run 'sysctl net.syndef.mode=observe', and ask again after a busy day.");
	advice = suggestions(now);
	json_object_put(now);
	if (json_wanted) {
		print_json(advice);
		return EXIT_SUCCESS;
	}

	print_or_replace(path, print_advice, advice);
	if (path) {
		for_each_item(warning, member(advice, "warnings"))
			complain("warning: %s", json_object_get_string(warning));
	}
	json_object_put(advice);
	return EXIT_SUCCESS;
}
