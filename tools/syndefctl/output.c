// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fail.h"
#include "output.h"

#define LINE_WIDTH	79

bool json_wanted;

static json_object *put(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value))
		fail("out of memory");
	return value;
}

void put_string(json_object *object, const char *key, const char *value)
{
	put(object, key, value ? must(json_object_new_string(value)) : NULL);
}

void put_number(json_object *object, const char *key, uint64_t value)
{
	put(object, key, must(json_object_new_uint64(value)));
}

void put_bool(json_object *object, const char *key, bool value)
{
	put(object, key, must(json_object_new_boolean(value)));
}

json_object *put_object(json_object *object, const char *key)
{
	return put(object, key, must(json_object_new_object()));
}

json_object *put_array(json_object *object, const char *key)
{
	return put(object, key, must(json_object_new_array()));
}

json_object *append_object(json_object *array)
{
	json_object *object = must(json_object_new_object());

	if (json_object_array_add(array, object))
		fail("out of memory");
	return object;
}

uint64_t get_number(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

const char *get_string(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

void print_json(json_object *value)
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

static bool colour_wanted(void)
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

struct words count_words(uint64_t count)
{
	struct words words = {};
	char digits[sizeof("18446744073709551615")], *out = words.text;
	int left = sprintf(digits, "%" PRIu64, count);

	for (const char *digit = digits; *digit; digit++) {
		*out++ = *digit;
		if (--left && left % 3 == 0)
			*out++ = ',';
	}
	return words;
}

struct words duration_words(uint64_t seconds)
{
	uint64_t minutes = seconds / 60, hours = minutes / 60;
	struct words words;

	if (!minutes)
		sprintf(words.text, "%" PRIu64 " s", seconds);
	else if (!hours)
		sprintf(words.text, "%" PRIu64 " min %" PRIu64 " s", minutes, seconds % 60);
	else if (hours < 24)
		sprintf(words.text, "%" PRIu64 " h %" PRIu64 " min", hours, minutes % 60);
	else
		sprintf(words.text, "%" PRIu64 " d %" PRIu64 " h", hours / 24, hours % 24);
	return words;
}
