/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output: JSON, colour, and numbers for people. */
#ifndef SYNDEFCTL_OUTPUT_PRINT_H
#define SYNDEFCTL_OUTPUT_PRINT_H

#include <stdbool.h>
#include <stdint.h>
#include <json.h>

#include "base/words.h"

/* Set by --json, which main() takes out of the arguments. */
extern bool json_wanted;

/* A NULL string becomes null. */
void put_string(struct json_object *object, const char *key, const char *value);
void put_number(struct json_object *object, const char *key, uint64_t value);
void put_bool(struct json_object *object, const char *key, bool value);
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *put_array(struct json_object *object, const char *key);
struct json_object *append_object(struct json_object *array);

/* The value of a member: 0 or "" if there is none. */
uint64_t get_number(struct json_object *object, const char *key);
const char *get_string(struct json_object *object, const char *key);
bool string_is(struct json_object *object, const char *key, const char *value);

/* A member that is there and is not null, or NULL. */
#define member(object, key)	json_object_object_get(object, key)

#define for_each_item(item, array)							\
	for (size_t index_ = 0; ((item) = json_object_array_get_idx(array, index_)); index_++)

/* Print @value on one line, or indented on a terminal, and free it. */
void print_json(struct json_object *value);

/* Exits if anything printed so far could not be written. */
void flush_output(void);

enum colour { PLAIN = 0, BOLD = 1, RED = 31, GREEN, YELLOW };

/* Only on a terminal, and not if NO_COLOR is set. */
bool colour_wanted(void);
void print_coloured(enum colour colour, const char *text);

/* Print @text from column @indent, where the cursor is, breaking lines between words. */
void print_wrapped(int indent, const char *text);

/* Print a whole paragraph, indented and wrapped. */
__printf(2, 3) void say(int indent, const char *format, ...);

#endif /* SYNDEFCTL_OUTPUT_PRINT_H */
