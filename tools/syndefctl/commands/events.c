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

#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "compat/plain.h"
#include "output/describe.h"

static struct json_object *new_event(const char *kind, time_t when)
{
	struct json_object *event = must(json_object_new_object());
	struct words stamp;

	strftime(stamp.text, sizeof(stamp.text), "%FT%TZ", gmtime(&when));
	put_string(event, "time", stamp.text);
	put_string(event, "event", kind);
	return event;
}

static struct json_object *decode(const struct nl_reply *reply)
{
	struct address address = address_from_reply(reply, SYNDEF_A_ADDRESS);
	bool start = reply->cmd == SYNDEF_CMD_ATTACK_START;
	struct json_object *event = new_event(start ? "start" : "end", time(NULL));

	put_string(event, "scope", nl_string(reply, SYNDEF_A_SCOPE));
	put_string(event, "address", address.len ? address_words(address).text : NULL);
	if (reply->attr[SYNDEF_A_PORT])
		put_number(event, "port", nl_number(reply, SYNDEF_A_PORT));
	else
		put_string(event, "port", NULL);
	put_string(event, "cause", nl_string(reply, SYNDEF_A_CAUSE));
	put_number(event, "peak_rate", nl_number(reply, SYNDEF_A_PEAK_RATE));
	put_number(event, "syns", nl_number(reply, SYNDEF_A_SYNS));
	put_number(event, "strays", nl_number(reply, SYNDEF_A_STRAYS));
	put_number(event, "verified", nl_number(reply, SYNDEF_A_VERIFIED));
	put_number(event, "seconds", nl_number(reply, SYNDEF_A_AGE_MS) / 1000);
	return event;
}

/* The start of an attack that is older than this process. */
static struct json_object *recall(struct json_object *service)
{
	static const char * const fields[] = {
		"scope", "address", "port", "cause", "peak_rate", "syns", "strays", "verified",
		"seconds",
	};
	struct json_object *event = new_event("start", time(NULL) - get_number(service, "seconds"));

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		json_object_object_add(event, fields[i],
				       json_object_get(member(service, fields[i])));
	return event;
}

static void print_event(struct json_object *event)
{
	struct words peak = count_words(get_number(event, "peak_rate"));

	printf("%s attack on %s ", get_string(event, "time"), target_words(event).text);
	if (string_is(event, "event", "start"))
		printf("started at %s packets a second: %s\n", peak.text,
		       describe_cause(get_string(event, "cause")));
	else
		printf("ended after %s: peak %s a second, %s, %s, %s got in\n",
		       duration_words(get_number(event, "seconds")).text, peak.text,
		       plural_words(get_number(event, "syns"), "SYN").text,
		       plural_words(get_number(event, "strays"), "stray").text,
		       plural_words(get_number(event, "verified"), "connection").text);
}

static void export(struct json_object *event)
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

static void report(struct json_object *event, char *program)
{
	if (json_wanted)
		puts(json_object_to_json_string_ext(event, JSON_C_TO_STRING_PLAIN));
	else
		print_event(event);
	flush_output();

	if (program) {
		export(event);
		run_hook(program);
	}
	json_object_put(event);
}

static void on_event(const struct nl_reply *reply, void *program)
{
	if (reply->cmd == SYNDEF_CMD_ATTACK_START || reply->cmd == SYNDEF_CMD_ATTACK_END)
		report(decode(reply), program);
}

/* After a reload, a flood is detected again before a restarted watcher is back. */
static void report_ongoing(char *program)
{
	struct json_object *now = snapshot(), *service;

	for_each_item(service, member(now, "services")) {
		if (string_is(service, "state", "attacked"))
			report(recall(service), program);
	}
	json_object_put(now);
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

	nl_subscribe();
	report_ongoing(program);
	complain("waiting for attacks to start or end");
	nl_listen(on_event, program);
	free(program);
	fail_not_loaded();
}
