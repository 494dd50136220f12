// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/snapshot.h"
#include "commands/args.h"
#include "commands/check.h"
#include "commands/commands.h"

#define LEVEL_WIDTH	9
#define TOPIC_WIDTH	12

static const char * const level_names[] = { "ok", "note", "warning", "problem" };

static void put_formatted(struct json_object *finding, const char *key, const char *format,
			  va_list args)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, args);
	put_string(finding, key, text);
}

void find(struct exam *exam, enum level level, const char *topic, const char *format, ...)
{
	struct json_object *finding = append_object(exam->findings);
	va_list args;

	put_string(finding, "level", level_names[level]);
	put_string(finding, "topic", topic);
	va_start(args, format);
	put_formatted(finding, "text", format, args);
	va_end(args);
	if (level > exam->worst)
		exam->worst = level;
}

void advise(struct exam *exam, const char *format, ...)
{
	size_t last = json_object_array_length(exam->findings) - 1;
	va_list args;

	va_start(args, format);
	put_formatted(json_object_array_get_idx(exam->findings, last), "advice", format, args);
	va_end(args);
}

static enum colour level_colour(struct json_object *finding)
{
	if (string_is(finding, "level", "problem"))
		return RED;
	if (string_is(finding, "level", "warning"))
		return YELLOW;
	return string_is(finding, "level", "ok") ? GREEN : PLAIN;
}

static void print_finding(struct json_object *finding)
{
	print_coloured(level_colour(finding),
		       words("%-*s", LEVEL_WIDTH, get_string(finding, "level")).text);
	printf("%-*s", TOPIC_WIDTH, get_string(finding, "topic"));
	print_wrapped(LEVEL_WIDTH + TOPIC_WIDTH, get_string(finding, "text"));
	if (member(finding, "advice"))
		say(LEVEL_WIDTH + TOPIC_WIDTH, "-> %s", get_string(finding, "advice"));
}

int cmd_check(int argc, char **argv)
{
	struct exam exam = {};
	struct json_object *finding;

	operands(argc, argv, 0, 0, "check");
	exam.now = snapshot_try();
	exam.findings = must(json_object_new_array());
	check_kernel(&exam);
	check_module(&exam);
	check_network(&exam);

	if (json_wanted) {
		print_json(json_object_get(exam.findings));
	} else {
		for_each_item(finding, exam.findings)
			print_finding(finding);
	}
	json_object_put(exam.findings);
	json_object_put(exam.now);
	return exam.worst == LEVEL_PROBLEM ? EXIT_PROBLEMS : EXIT_SUCCESS;
}
