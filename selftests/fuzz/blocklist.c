// SPDX-License-Identifier: GPL-2.0
/* A list that loads must match both ends of each of its ranges, and its negation neither. */
#include "../unit/policy_support.h"

static int match_address(struct number address, bool v6)
{
	struct specimen s = syn_from(v6 ? "::" : "0.0.0.0");

	for (int word = 0; word < 4; word++)
		put_unaligned_be32(word_of(address, v6 ? word : 3), s.src + 4 * word);
	return first_match(s);
}

static void check_set_ends(const struct set *set, bool v6)
{
	array_for_each(span, &set->spans) {
		assert(match_address(span->first, v6) == 1);
		assert(match_address(span->last, v6) == 1);
		if (number_less(span->last, address_space(v6).last))
			assert(match_address(number_next(span->last), v6) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	put_file("list", data, size);
	if (!*load("pass not from @list\ndrop from @list")) {
		check_set_ends(rule_set(&the_policy.rules.at[1], FIELD_SRC, false), false);
		check_set_ends(rule_set(&the_policy.rules.at[1], FIELD_SRC, true), true);
	}
	assert(!the_error || strstr(the_error, "policy:1: list") == the_error);
	unload();
	return 0;
}
