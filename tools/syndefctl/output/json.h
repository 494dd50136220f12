/* SPDX-License-Identifier: GPL-2.0 */
/* JSON, which is built only in order to be printed. */
#ifndef SYNDEFCTL_OUTPUT_JSON_H
#define SYNDEFCTL_OUTPUT_JSON_H

#include <json.h>

#include "client/snapshot.h"

/* Set by --json, which main() takes out of the arguments. */
extern bool json_wanted;

struct json_object *new_object(void);
struct json_object *new_array(void);

/* A NULL string becomes null, and so does ANY_NUMBER. */
void put_string(struct json_object *object, const char *key, const char *value);
void put_number(struct json_object *object, const char *key, uint64_t value);
void put_number_or_null(struct json_object *object, const char *key, int value);
void put_decimal(struct json_object *object, const char *key, double value);
void put_bool(struct json_object *object, const char *key, bool value);
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *put_array(struct json_object *object, const char *key);
struct json_object *append_value(struct json_object *array, struct json_object *value);
struct json_object *append_object(struct json_object *array);
void append_string(struct json_object *array, const char *value);

void put_target(struct json_object *object, const struct target *target);
void put_fingerprint(struct json_object *object, const struct fingerprint *syn);

typedef void signature_extender(struct json_object *entry, const struct signature *signature);

/* Every field that the module showed. Unless it is NULL, @extend adds to each signature. */
struct json_object *snapshot_json(const struct snapshot *now, signature_extender *extend);

/* Print @value on one line, or indented on a terminal, and free it. */
void print_json(struct json_object *value);

#endif /* SYNDEFCTL_OUTPUT_JSON_H */
