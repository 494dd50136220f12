/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output: JSON, colour, and numbers for people. */
#ifndef SYNDEFCTL_OUTPUT_H
#define SYNDEFCTL_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <json.h>

/* Set by --json, which main() takes out of the arguments. */
extern bool json_wanted;

void put_string(json_object *object, const char *key, const char *value);	/* or null */
void put_number(json_object *object, const char *key, uint64_t value);
void put_bool(json_object *object, const char *key, bool value);
json_object *put_object(json_object *object, const char *key);
json_object *put_array(json_object *object, const char *key);
json_object *append_object(json_object *array);

/* The value of a member: 0 or "" if there is none. */
uint64_t get_number(json_object *object, const char *key);
const char *get_string(json_object *object, const char *key);

#define for_each_item(item, array)							\
	for (size_t index_ = 0; ((item) = json_object_array_get_idx(array, index_)); index_++)

/* Print @value on one line, or indented on a terminal, and free it. */
void print_json(json_object *value);

/* Exits if anything printed so far could not be written. */
void flush_output(void);

enum colour { PLAIN = 0, BOLD = 1, RED = 31, GREEN, YELLOW };

void print_coloured(enum colour colour, const char *text);

/* Print @text from column @indent, where the cursor is, breaking lines between words. */
void print_wrapped(int indent, const char *text);

/* Returned by value, so that a call can be an argument of printf(). */
struct words {
	char text[64];
};

struct words count_words(uint64_t count);		/* 1,234,567 */
struct words duration_words(uint64_t seconds);		/* 2 h 5 min */

#endif /* SYNDEFCTL_OUTPUT_H */
