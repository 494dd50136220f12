// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <search.h>

#include "policy/firewall.h"

static int compare_chains(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return (int)(a->table_id - b->table_id) ?: strcmp(a->name, b->name);
}

struct chain *firewall_find(const struct firewall *firewall, unsigned int table_id,
			    const char *name)
{
	const struct chain wanted = { .table_id = table_id, .name = (char *)name };
	struct chain **found = tfind(&wanted, &firewall->by_name, compare_chains);

	return found ? *found : NULL;
}

struct chain *firewall_chain(struct firewall *firewall, unsigned int table_id, const char *table,
			     const char *name)
{
	struct chain *chain = firewall_find(firewall, table_id, name);

	if (chain)
		return chain;
	chain = xcalloc(1, sizeof(*chain));
	chain->table_id = table_id;
	chain->table = must(strndup(table, NAME_MAX));
	chain->name = must(strdup(name));
	must(tsearch(chain, &firewall->by_name, compare_chains));
	*array_add(&firewall->chains) = chain;
	return chain;
}

static void chain_free(void *item)
{
	struct chain *chain = item;

	array_for_each(rule, &chain->rules) {
		selector_free(&rule->selector);
		free(rule->text);
		free(rule->obstacle);
		free(rule->target);
	}
	free(chain->rules.at);
	free(chain->table);
	free(chain->name);
	free(chain);
}

void firewall_free(struct firewall *firewall)
{
	tdestroy(firewall->by_name, chain_free);
	free(firewall->chains.at);
}

struct firewall_rule *chain_add_rule(struct chain *chain, const struct text *text, const char *line)
{
	struct firewall_rule *rule = array_add(&chain->rules);

	rule->line = text->line;
	/* Messages show no more of it than this. */
	rule->text = must(strndup(line, sizeof(struct excerpt)));
	rule->selector.families = BOTH_FAMILIES;
	return rule;
}

void rule_add_obstacle(struct firewall_rule *rule, const char *word)
{
	rule->obstacle = rule->obstacle ?: must(strdup(excerpt(word).text));
}

bool rule_add_match(struct firewall_rule *rule, unsigned int kind, bool invert, const char *value)
{
	/* Each match costs more than the last, and no rule of a policy can have more than this. */
	if (rule->selector.terms.count > 2 * FIELDS + RULE_MAX_TESTS ||
	    selector_size(&rule->selector) > TEXT_MAX_LINE / 4 || !term_is_valid(kind, value))
		return false;
	selector_add(&rule->selector, kind, invert, value);
	return true;
}

void rule_add_states(struct firewall_rule *rule, const char *list)
{
	static const char * const names[] = { "established", "related", "dnat" };

	/* A rule with two such matches gets the states of both, which can only widen it. */
	do {
		size_t len = strcspn(list, ","), bit = 0;

		while (bit < ARRAY_SIZE(names) &&
		       (len != strlen(names[bit]) || strncasecmp(list, names[bit], len)))
			bit++;
		rule->states |= BIT(bit);
		list += len;
	} while (*list++);
}
