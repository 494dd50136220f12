// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/netlink.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "output/heavy.h"
#include "output/json.h"
#include "output/screen.h"

#define INTERVAL_MAX_S	3600

static uint64_t rate(const struct snapshot *before, const struct snapshot *after,
		     enum counter_id id, uint64_t ms)
{
	uint64_t from = before->counters[id], to = after->counters[id];

	/* Counters start again when the module is reloaded. */
	return to < from ? 0 : ((to - from) * 1000 + ms / 2) / ms;
}

static void advance(struct view *view, uint64_t ms)
{
	struct snapshot *before = view->now, *now = snapshot_try();

	if (!now) {
		screen_close();
		fail_not_loaded();
	}
	memmove(view->history + 1, view->history, sizeof(view->history) - sizeof(struct rates));
	view->history[0] = (struct rates){
		.syns = rate(before, now, COUNTER_syn_seen, ms),
		.passed = rate(before, now, COUNTER_syn_passed, ms),
		.challenged = rate(before, now, COUNTER_syn_challenged, ms),
		.dropped = rate(before, now, COUNTER_syn_dropped, ms),
		.strays = rate(before, now, COUNTER_stray_dropped, ms),
		.handshakes = rate(before, now, COUNTER_handshakes, ms),
	};
	samples_free(&view->samples);
	view->samples_error = samples_read(&view->samples);
	view->now = now;
	snapshot_free(before);
}

static void watch(struct view *view)
{
	uint64_t interval = view->interval_s * 1000, last = clock_ms(CLOCK_MONOTONIC), waited;

	screen_open();
	do {
		waited = clock_ms(CLOCK_MONOTONIC) - last;
		if (waited >= interval) {
			advance(view, waited);
			last += waited;
			waited = 0;
		}
		screen_draw(view);
	} while (screen_wait(interval - waited) && isatty(STDIN_FILENO));
	screen_close();
}

static void print_reading(const struct view *view)
{
	struct json_object *report = snapshot_json(view->now, NULL), *list, *entry;

	put_number(report, "samples", view->samples.count);
	list = put_array(report, "prefixes");
	array_for_each(group, &view->samples.prefixes.groups) {
		entry = append_object(list);
		put_number(entry, "samples", (*group)->samples);
		put_string(entry, "prefix", (*group)->key.text);
	}
	list = put_array(report, "fingerprints");
	array_for_each(group, &view->samples.fingerprints.groups) {
		entry = append_object(list);
		put_number(entry, "samples", (*group)->samples);
		put_fingerprint(entry, &(*group)->syn);
	}
	heavy_sources_put(report);
	print_json(report);
}

int cmd_top(int argc, char **argv)
{
	static const struct option options[] = { { "interval", required_argument, NULL, 'i' }, {} };
	static struct view view = { .interval_s = 1 };

	while (next_option(argc, argv, options))
		view.interval_s = parse_number("--interval", optarg, 1, INTERVAL_MAX_S);
	operands(argc, argv, 0, 0, "top [--interval SECONDS]");

	view.now = snapshot_take();
	view.samples_error = samples_read(&view.samples);
	if (json_wanted && view.samples_error)
		fail_with(view.samples_error == -EPERM ? EXIT_DENIED : EXIT_FAILURE,
			  "cannot read the samples, which needs root (CAP_NET_ADMIN): %s",
			  netlink_error());
	if (json_wanted)
		print_reading(&view);
	else if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		watch(&view);
	else
		fail_usage("'top' needs a terminal; 'syndefctl top --json' prints one reading");
	samples_free(&view.samples);
	snapshot_free(view.now);
	return EXIT_SUCCESS;
}
