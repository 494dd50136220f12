// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "policy/choice.h"

/* The length of the "[KEY=VALUES]" at @start, or 0. Other brackets are part of a file's name. */
static size_t choice_length(const char *start)
{
	const char *c = start + 1;

	if (*start != '[')
		return 0;
	while (isalnum((u8)*c) || *c == '_')
		c++;
	if (c == start + 1 || *c != '=')
		return 0;
	c += strcspn(c, "[]");
	return *c == ']' ? c + 1 - start : 0;
}

size_t choice_item_length(const char *items)
{
	size_t len = 0;

	while (items[len] && items[len] != ',')
		len += choice_length(items + len) ?: 1;
	return len;
}

void choices_take(struct choices *choices, char *path)
{
	char *start;

	while ((start = strrchr(path, '[')) && choice_length(start) == strlen(start)) {
		struct choice *choice = array_add(&choices->keys);
		char *rest = start + 1, *value;

		*start = '\0';
		*strchr(rest, ']') = '\0';
		choice->key = strsep(&rest, "=");
		while ((value = strsep(&rest, ",")))
			array_add(&choice->values)->text = trim(value);
	}
}

void choices_free(struct choices *choices)
{
	array_for_each(choice, &choices->keys)
		free(choice->values.at);
	free(choices->keys.at);
}

bool choices_check(const struct choices *choices, struct text *text)
{
	array_for_each(choice, &choices->keys) {
		if (choices->keys.count > CHOICE_MAX_KEYS ||
		    choice->values.count > CHOICE_MAX_VALUES)
			return text_error(text, "the limit is %d choices, of %d values each",
					  CHOICE_MAX_KEYS, CHOICE_MAX_VALUES);
		array_for_each(value, &choice->values)
			if (!*value->text)
				return text_error(text, "a value is missing in [%s=...]",
						  choice->key);
		for (const struct choice *other = choices->keys.at; other < choice; other++)
			if (!strcasecmp(other->key, choice->key))
				return text_error(text, "[%s=...] is given twice; %s", choice->key,
						  "separate its values with commas");
	}
	return true;
}

struct choice *choices_find(struct choices *choices, const char *key)
{
	array_for_each(choice, &choices->keys)
		if (!strcasecmp(choice->key, key))
			return choice;
	return NULL;
}

bool choice_wants(struct choice *choice, const char *value)
{
	bool wanted = false;

	choice->asked = true;
	array_for_each(each, &choice->values) {
		if (strcasecmp(each->text, value) && strcasecmp(each->text, "any"))
			continue;
		each->found = true;
		wanted = true;
	}
	return wanted;
}

void choices_report(const struct choices *choices, struct text *text, size_t entries)
{
	text->line = 0;
	array_for_each(choice, &choices->keys) {
		size_t found = 0;

		array_for_each(value, &choice->values)
			found += value->found;
		if (!choice->asked)
			text_error(text, "its entries have no '%s' to choose by", choice->key);
		else if (!found)
			text_error(text, "it has no %s '%s'", choice->key,
				   excerpt(choice->values.at[0].text).text);
		array_for_each(value, &choice->values)
			if (!value->found && !text->error)
				complain("%s: warning: it has no %s '%s'", text->name, choice->key,
					 excerpt(value->text).text);
	}
	if (!entries && choices->keys.count > 1)
		text_error(text, "no entry fits all of the choices");
}
