// SPDX-License-Identifier: GPL-2.0
#include "address.h"
#include "cover.h"

/*
 * Every rule is compared with every earlier one, so the first look is cheap:
 * the ends of the rule's addresses and destination ports.
 */
struct outline {
	struct span src, dst;
	u32 first_port, last_port;
	const struct rule *rule;
};

static struct span hull(const struct rule *rule, enum field field, bool v6)
{
	const struct set *set = rule_set(rule, field, v6);

	return set ? set_hull(set) : address_space(v6);
}

static struct outline outline_of(const struct rule *rule, bool v6)
{
	struct span ports = hull(rule, FIELD_DPORT, false);

	return (struct outline){
		.src = hull(rule, FIELD_SRC, v6),
		.dst = hull(rule, FIELD_DST, v6),
		.first_port = ports.first.low,
		.last_port = ports.last.low,
		.rule = rule,
	};
}

static bool field_covers(const struct rule *outer, const struct rule *inner, enum field field,
			 bool v6)
{
	const struct set *wide = rule_set(outer, field, v6), *narrow = rule_set(inner, field, v6);

	if (!wide)
		return true;
	if (narrow)
		return set_covers(wide, narrow);
	/* Any port includes none at all, which no list has. */
	return field_is_address(field) && set_has(wide, address_space(v6));
}

static bool has_test(const struct rule *rule, const struct syndef_policy_test *test)
{
	for (unsigned int i = 0; i < rule->test_count; i++)
		if (!memcmp(&rule->tests[i], test, sizeof(*test)))
			return true;
	return false;
}

static bool rule_covers(const struct rule *outer, const struct rule *inner, bool v6)
{
	if (outer->flags_mask & ~inner->flags_mask ||
	    (inner->flags & outer->flags_mask) != outer->flags)
		return false;
	for (unsigned int i = 0; i < outer->test_count; i++)
		if (!has_test(inner, &outer->tests[i]))
			return false;
	/* Backwards, to leave the long lists of addresses for last. */
	for (int field = FIELDS - 1; field >= 0; field--)
		if (!field_covers(outer, inner, field, v6))
			return false;
	return true;
}

static const struct rule *find_cover(const struct outline *earlier, const struct outline *inner,
				     bool v6)
{
	for (const struct outline *outer = earlier; outer < inner; outer++)
		if (outer->first_port <= inner->first_port && outer->last_port >= inner->last_port &&
		    span_covers(&outer->dst, &inner->dst) && span_covers(&outer->src, &inner->src) &&
		    rule_covers(outer->rule, inner->rule, v6))
			return outer->rule;
	return NULL;
}

void policy_remove_covered(struct policy *policy)
{
	struct outline *kept = xcalloc(policy->rules.count, sizeof(*kept));

	for (int v6 = 0; v6 < 2; v6++) {
		struct outline *next = kept;

		array_for_each(rule, &policy->rules) {
			if (!(rule->families & FAMILY(v6)))
				continue;
			*next = outline_of(rule, v6);
			rule->covered_by = find_cover(kept, next, v6);
			if (rule->covered_by)
				rule->families &= ~FAMILY(v6);
			else
				next++;
		}
	}
	free(kept);
}
