// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fail.h"
#include "client/snapshot.h"

#define PROC_DIR	"/proc/net/syndef/"
#define LINE_MAX_LEN	1024
#define BLANKS		"\n "

static void put_field(struct json_object *object, const char *name, const char *text)
{
	if (*text && !text[strspn(text, "0123456789")])
		put_number(object, name, strtoull(text, NULL, 10));
	else if (!strcmp(text, "*") || !strcmp(text, "-") || !strcmp(text, "any"))
		put_string(object, name, NULL);
	else
		put_string(object, name, text);
}

static void parse_pairs(FILE *file, struct json_object *object)
{
	char line[LINE_MAX_LEN], *rest;

	while (fgets(line, sizeof(line), file)) {
		const char *name = strtok_r(line, BLANKS, &rest);

		if (name)
			put_field(object, name, strtok_r(NULL, "\n", &rest) ?: "");
	}
}

static void parse_row(struct json_object *row, const char *header, char *line)
{
	char names[LINE_MAX_LEN], *names_left, *line_left;
	const char *name, *field;

	snprintf(names, sizeof(names), "%s", header);
	name = strtok_r(names, BLANKS, &names_left);
	field = strtok_r(line, BLANKS, &line_left);
	while (name && field) {
		put_field(row, name, field);
		name = strtok_r(NULL, BLANKS, &names_left);
		field = strtok_r(NULL, BLANKS, &line_left);
	}
}

static void parse_table(FILE *file, struct json_object *array)
{
	char header[LINE_MAX_LEN], line[LINE_MAX_LEN];

	if (!fgets(header, sizeof(header), file))
		return;
	while (fgets(line, sizeof(line), file))
		parse_row(append_object(array), header, line);
}

/* Returns false if the module is gone, as it may be at any moment. */
static bool load(const char *path, void (*parse)(FILE *, struct json_object *),
		 struct json_object *into)
{
	FILE *file = fopen(path, "re");
	int err = errno;

	if (file) {
		parse(file, into);
		err = ferror(file) ? errno : 0;
		fclose(file);
	}
	if (err && err != ENOENT && err != EIO)
		fail_with(err == EACCES ? EXIT_DENIED : EXIT_FAILURE, "cannot read '%s': %s", path,
			  strerror(err));
	return !err;
}

struct json_object *snapshot_try(void)
{
	struct json_object *now = must(json_object_new_object());

	if (load(PROC_DIR "status", parse_pairs, now) &&
	    load(PROC_DIR "stats", parse_pairs, put_object(now, "counters")) &&
	    load(PROC_DIR "services", parse_table, put_array(now, "services")) &&
	    load(PROC_DIR "signatures", parse_table, put_array(now, "signatures")))
		return now;
	json_object_put(now);
	return NULL;
}

struct json_object *snapshot(void)
{
	struct json_object *now = snapshot_try();

	if (!now)
		fail_not_loaded();
	return now;
}

bool snapshot_protects(struct json_object *now)
{
	return string_is(now, "mode", "auto") || string_is(now, "mode", "always");
}

struct words file_line(const char *path)
{
	FILE *file = fopen(path, "re");
	struct words line = {};

	if (!file)
		return line;
	if (fgets(line.text, sizeof(line.text), file))
		*strchrnul(line.text, '\n') = '\0';
	fclose(file);
	return line;
}

long long sysctl_number(const char *name)
{
	char path[PATH_MAX];
	struct words line;

	snprintf(path, sizeof(path), "/proc/sys/%s", name);
	line = file_line(path);
	return *line.text ? strtoll(line.text, NULL, 10) : -1;
}
