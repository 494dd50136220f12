/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a list that a rule asks for, written as @FILE[KEY=VALUE,VALUE]. */
#ifndef SYNDEFCTL_POLICY_CHOICE_H
#define SYNDEFCTL_POLICY_CHOICE_H

#include "policy/text.h"

#define CHOICE_MAX_KEYS		8
#define CHOICE_MAX_VALUES	256

struct choice_value {
	const char *text;
	bool found;
};

struct choice {
	const char *key;
	DECLARE_ARRAY(values, struct choice_value);
	bool asked;			/* Some entry of the list had this key. */
};

struct choices {
	DECLARE_ARRAY(keys, struct choice);
};

/* The length of the first item of a list with commas, of which choices may hold more. */
size_t choice_item_length(const char *items);

/* Cut the choices off the end of @path, which they then point into. */
void choices_take(struct choices *choices, char *path);
void choices_free(struct choices *choices);

/* Report choices that are past the limits or lack a value. */
bool choices_check(const struct choices *choices, struct text *text);

/* NULL if nothing was chosen for @key. */
struct choice *choices_find(struct choices *choices, const char *key);

/* Whether an entry with @value is wanted. Case does not matter. */
bool choice_wants(struct choice *choice, const char *value);

/* At the end of a list, report the keys and values that it did not have. */
void choices_report(const struct choices *choices, struct text *text, size_t entries);

#endif /* SYNDEFCTL_POLICY_CHOICE_H */
