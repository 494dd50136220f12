// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "client/requests.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "output/describe.h"
#include "output/json.h"

static struct words time_words(time_t when)
{
	struct words stamp;

	strftime(stamp.text, sizeof(stamp.text), "%FT%TZ", gmtime(&when));
	return stamp;
}

static struct json_object *event_json(const struct attack_event *event)
{
	const char *address = event->target.address.text;
	struct json_object *report = new_object();

	put_string(report, "time", time_words(event->time).text);
	put_string(report, "event", event->start ? "start" : "end");
	put_string(report, "scope", event->scope.text);
	put_string(report, "address", *address ? address : NULL);
	put_number_or_null(report, "port", event->target.port);
	put_string(report, "cause", event->cause.text);
	put_number(report, "peak_rate", event->peak_rate);
	put_number(report, "syns", event->syns);
	put_number(report, "strays", event->strays);
	put_number(report, "verified", event->verified);
	put_number(report, "seconds", event->seconds);
	return report;
}

static void print_event(const struct attack_event *event)
{
	struct words peak = count_words(event->peak_rate);

	printf("%s attack on %s ", time_words(event->time).text, target_words(&event->target).text);
	if (event->start)
		printf("started at %s packets a second: %s\n", peak.text,
		       describe_cause(event->cause.text));
	else
		printf("ended after %s: peak %s a second, %s, %s, %s got in\n",
		       duration_words(event->seconds).text, peak.text,
		       plural_words(event->syns, "SYN").text,
		       plural_words(event->strays, "stray").text,
		       plural_words(event->verified, "connection").text);
}

/* A hook's environment has a variable for each member of the event's JSON form. */
static void export_members(struct json_object *event)
{
	json_object_object_foreach(event, key, value) {
		struct words name = words("SYNDEF_%s", key);

		for (char *letter = name.text; *letter; letter++)
			*letter = toupper(*letter);
		if (setenv(name.text, json_object_get_string(value) ?: "", true))
			fail("cannot set %s: %m", name.text);
	}
}

/* One at a time, so that an end never overtakes its start. */
static void run_hook(char *program)
{
	int err, status;
	pid_t child;

	err = posix_spawn(&child, program, NULL, NULL, (char *[]){ program, NULL }, environ);
	if (err)
		complain("cannot run '%s': %s", program, strerror(err));
	else if (waitpid(child, &status, 0) < 0)
		complain("cannot wait for '%s': %m", program);
	else if (WIFSIGNALED(status))
		complain("'%s' was ended by signal %d", program, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		complain("'%s' failed with exit code %d", program, WEXITSTATUS(status));
}

static void report_event(const struct attack_event *event, void *program)
{
	struct json_object *report = event_json(event);

	if (json_wanted)
		puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_PLAIN));
	else
		print_event(event);
	flush_output();

	if (program) {
		export_members(report);
		run_hook(program);
	}
	json_object_put(report);
}

/* After a reload, a flood is detected again before a restarted watcher is back. */
static void report_ongoing(char *program)
{
	struct snapshot *now = snapshot_take();

	array_for_each(service, &now->services) {
		struct attack_event event = {
			.time = time(NULL) - service->seconds,
			.start = true,
			.scope = words("%s", service->scope),
			.target = service->target,
			.cause = words("%s", service->cause),
			.peak_rate = service->peak_rate,
			.syns = service->syns,
			.strays = service->strays,
			.verified = service->verified,
			.seconds = service->seconds,
		};

		if (service->state == SERVICE_ATTACKED)
			report_event(&event, program);
	}
	snapshot_free(now);
}

static bool is_program(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

/* A wrong name should be noticed now, and not when an attack starts. */
static char *find_program(const char *name)
{
	const char *path = getenv("PATH") ?: "";

	if (strchr(name, '/') && is_program(name))
		return xasprintf("%s", name);
	while (*path && !strchr(name, '/')) {
		int len = strcspn(path, ":");
		char *program = xasprintf("%.*s/%s", len, path, name);

		if (is_program(program))
			return program;
		free(program);
		path += len + strspn(path + len, ":");
	}
	fail_usage("'%s' is not an executable file%s", name,
		   strchr(name, ' ') ? ": --exec takes one program, and uses no shell" : "");
}

int cmd_events(int argc, char **argv)
{
	static const struct option options[] = { { "exec", required_argument, NULL, 'e' }, {} };
	char *program = NULL;

	while (next_option(argc, argv, options))
		program = optarg;
	operands(argc, argv, 0, 0, "events [--exec PROGRAM]");
	if (program)
		program = find_program(program);

	netlink_subscribe();
	report_ongoing(program);
	complain("waiting for attacks to start or end");
	module_watch_events(report_event, program);
	free(program);
	fail_not_loaded();
}
