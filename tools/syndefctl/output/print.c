// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fail.h"
#include "output/print.h"

#define LINE_WIDTH	79

bool json_wanted;

static struct json_object *put(struct json_object *object, const char *key,
			       struct json_object *value)
{
	if (json_object_object_add(object, key, value))
		fail("out of memory");
	return value;
}

void put_string(struct json_object *object, const char *key, const char *value)
{
	put(object, key, value ? must(json_object_new_string(value)) : NULL);
}

void put_number(struct json_object *object, const char *key, uint64_t value)
{
	put(object, key, must(json_object_new_uint64(value)));
}

void put_bool(struct json_object *object, const char *key, bool value)
{
	put(object, key, must(json_object_new_boolean(value)));
}

struct json_object *put_object(struct json_object *object, const char *key)
{
	return put(object, key, must(json_object_new_object()));
}

struct json_object *put_array(struct json_object *object, const char *key)
{
	return put(object, key, must(json_object_new_array()));
}

struct json_object *append_object(struct json_object *array)
{
	struct json_object *object = must(json_object_new_object());

	if (json_object_array_add(array, object))
		fail("out of memory");
	return object;
}

uint64_t get_number(struct json_object *object, const char *key)
{
	return json_object_get_uint64(member(object, key));
}

const char *get_string(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

bool string_is(struct json_object *object, const char *key, const char *value)
{
	return !strcmp(get_string(object, key), value);
}

void print_json(struct json_object *value)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (isatty(STDOUT_FILENO))
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	puts(json_object_to_json_string_ext(value, flags));
	json_object_put(value);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write to standard output: %m");
}

bool colour_wanted(void)
{
	const char *refused = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refused && *refused) && term && strcmp(term, "dumb");
}

void print_coloured(enum colour colour, const char *text)
{
	if (colour != PLAIN && colour_wanted())
		printf("\033[1;%dm%s\033[0m", colour, text);
	else
		fputs(text, stdout);
}

void print_wrapped(int indent, const char *text)
{
	int column = indent;

	while (*text) {
		int len = strcspn(text, " ");

		if (column > indent && column + 1 + len > LINE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", len, text);
		text += len + strspn(text + len, " ");
	}
	putchar('\n');
}

void say(int indent, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("%*s", indent, "");
	print_wrapped(indent, text);
}
