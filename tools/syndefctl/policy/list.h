/* SPDX-License-Identifier: GPL-2.0 */
/* A file of addresses while it is being read: what the readers of its formats share. */
#ifndef SYNDEFCTL_POLICY_LIST_H
#define SYNDEFCTL_POLICY_LIST_H

#include "policy/choice.h"
#include "policy/prefix.h"

#define POLICY_MAX_PREFIXES	2000000

struct list {
	struct text text;
	struct choices choices;
	struct set *sets;		/* IPv4 and IPv6 */
	struct set exceptions[2];	/* Later entries leave these addresses out. */
	size_t *total;			/* the prefixes of the whole policy */
	size_t entries;
	bool warned;
};

/* Add one to *@total. False if that passes the limit. */
bool prefix_count(struct text *text, size_t *total);

/* @spelling is how the file wrote @prefix. */
bool list_add(struct list *list, const struct prefix *prefix, const char *spelling);

/* Add an address, a prefix, a range, or the address of ADDRESS:PORT. */
bool list_add_field(struct list *list, const char *field);

/* Parse @field as list_add_field() does. Returns NULL, or what was expected instead. */
const char *list_parse_field(const char *field, struct prefix *prefix);

/* Whether the text at @start, which may go on for many lines, opens a JSON value. */
bool list_is_json(const char *start);

/* Read the JSON value that comes next in the text. */
void list_read_json(struct list *list);

/* Each format has a test of its first line, and a reader that goes on from it to the end. */
bool list_is_delegated(const char *line);
void list_read_delegated(struct list *list, char *line);
bool list_is_nginx(const char *line);
void list_read_nginx(struct list *list, char *line);
void list_read_nft(struct list *list, char *line);

#endif /* SYNDEFCTL_POLICY_LIST_H */
