// SPDX-License-Identifier: GPL-2.0
#include "base/words.h"
#include "policy/list.h"

bool prefix_count(struct text *text, size_t *total)
{
	return ++*total <= POLICY_MAX_PREFIXES ||
	       text_error(text, "the policy has more than the limit of %d prefixes",
			  POLICY_MAX_PREFIXES);
}

bool list_add(struct list *list, const struct prefix *prefix, const char *spelling)
{
	struct set *set = &list->sets[prefix->v6];
	size_t had = set->spans.count;

	if (prefix->host_bits && !list->warned) {
		text_warn(&list->text, "'%s' has bits set past its length; %s", spelling,
			  "this and any like it stand for the whole prefix");
		list->warned = true;
	}
	list->entries++;
	set_add_except(set, prefix->span, &list->exceptions[prefix->v6]);
	/* Exceptions can cut an entry into pieces, and each piece counts towards the limit. */
	if (set->spans.count > had)
		*list->total += set->spans.count - had - 1;
	return prefix_count(&list->text, list->total);
}

/* IPv6 needs its brackets, since 2001:db8::1:80 is an address by itself. */
static bool parse_endpoint(const char *field, struct prefix *prefix)
{
	const char *colon = strrchr(field, ':');
	int len = colon ? colon - field : 0;
	bool bracketed = len > 2 && *field == '[' && colon[-1] == ']';
	struct words host = words("%.*s", len - 2 * bracketed, field + bracketed);
	u32 port;

	return colon && parse_decimal(colon + 1, U16_MAX, &port) && !strpbrk(host.text, "/-") &&
	       bracketed == !!strchr(host.text, ':') && !prefix_parse(host.text, prefix);
}

const char *list_parse_field(const char *field, struct prefix *prefix)
{
	const char *expected = prefix_parse(field, prefix);

	if (!expected || parse_endpoint(field, prefix))
		return NULL;
	if (*field == '[' || (strchr(field, '.') && strchr(field, ':') > strchr(field, '.')))
		return "an address and a port, such as 192.0.2.1:80 or [2001:db8::1]:80";
	return expected;
}

bool list_add_field(struct list *list, const char *field)
{
	struct prefix prefix;
	const char *expected = list_parse_field(field, &prefix);

	if (expected)
		return text_expected(&list->text, expected, field);
	return list_add(list, &prefix, field);
}
