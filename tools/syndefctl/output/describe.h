/* SPDX-License-Identifier: GPL-2.0 */
/* The module's one-word terms, in plain words. */
#ifndef SYNDEFCTL_OUTPUT_DESCRIBE_H
#define SYNDEFCTL_OUTPUT_DESCRIBE_H

#include "output/print.h"

enum counter_group { GROUP_TOTAL, GROUP_PASSED, GROUP_CHALLENGED, GROUP_DROPPED, GROUP_SEGMENT,
		     GROUP_EVENT };

struct counter {
	const char *name;
	const char *help;
	enum counter_group group;
};

extern const struct counter counters[];

#define for_each_counter(c)	for (const struct counter *c = counters; c->name; c++)

const struct counter *find_counter(const char *name);

/* A term that is newer than this tool is returned as it is. */
const char *describe_cause(const char *cause);
const char *describe_path(const char *path);
const char *describe_challenge(const char *challenge);

/* What an object's "address" and "port" stand for; either may be null. */
struct words target_words(struct json_object *object);

/* The range from an object's "ttl_min" to its "ttl_max". */
struct words ttl_words(struct json_object *object);

/* One line on a snapshot's state, and the colour for it. */
struct words headline_words(struct json_object *now);
enum colour headline_colour(struct json_object *now);

#endif /* SYNDEFCTL_OUTPUT_DESCRIBE_H */
