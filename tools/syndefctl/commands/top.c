// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/samples.h"
#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "output/screen.h"

#define INTERVAL_MAX_S	3600

static uint64_t rate(struct json_object *before, struct json_object *after, const char *name,
		     uint64_t ms)
{
	uint64_t from = get_number(member(before, "counters"), name);
	uint64_t to = get_number(member(after, "counters"), name);

	/* Counters start again when the module is reloaded. */
	return to < from ? 0 : ((to - from) * 1000 + ms / 2) / ms;
}

static void advance(struct view *view, uint64_t ms)
{
	struct json_object *before = view->now, *now = snapshot_try();

	if (!now) {
		screen_close();
		fail_not_loaded();
	}
	memmove(view->history + 1, view->history, sizeof(view->history) - sizeof(struct rates));
	view->history[0] = (struct rates){
		.syns = rate(before, now, "syn_seen", ms),
		.passed = rate(before, now, "syn_passed", ms),
		.challenged = rate(before, now, "syn_challenged", ms),
		.dropped = rate(before, now, "syn_dropped", ms),
		.strays = rate(before, now, "stray_dropped", ms),
		.handshakes = rate(before, now, "handshakes", ms),
	};
	view->samples_error = samples_summarise(now);
	view->now = now;
	json_object_put(before);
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

int cmd_top(int argc, char **argv)
{
	static const struct option options[] = { { "interval", required_argument, NULL, 'i' }, {} };
	static struct view view = { .interval_s = 1 };

	while (next_option(argc, argv, options))
		view.interval_s = parse_number("--interval", optarg, 1, INTERVAL_MAX_S);
	operands(argc, argv, 0, 0, "top [--interval SECONDS]");

	view.now = snapshot();
	view.samples_error = samples_summarise(view.now);
	if (json_wanted && view.samples_error)
		fail_with(view.samples_error == -EPERM ? EXIT_DENIED : EXIT_FAILURE,
			  "cannot read the samples, which needs root (CAP_NET_ADMIN): %s",
			  nl_error());
	if (json_wanted) {
		print_json(view.now);
		return EXIT_SUCCESS;
	}

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		fail_usage("'top' needs a terminal; 'syndefctl top --json' prints one reading");
	watch(&view);
	json_object_put(view.now);
	return EXIT_SUCCESS;
}
