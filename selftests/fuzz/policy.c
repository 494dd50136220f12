// SPDX-License-Identifier: GPL-2.0
/* A policy that parses must compile to a valid image, or be past a stated limit. */
#include "../unit/policy_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char list[] = "10.0.0.0/8\n2001:db8::/48\n";
	const char *error;

	put_file("list", list, strlen(list));
	error = load_bytes(data, size);
	assert(strstr(error, "policy: the compiler went wrong") != error);
	if (!*error) {
		static const struct set known[2];
		struct risks risks;

		policy_find_risks(&the_policy, &the_image.tree, known, &risks);
		assert(first_match(syn_from("10.0.0.1")) < (int)the_policy.rules.count);
		assert(first_match(syn_from("2001:db8::1")) < (int)the_policy.rules.count);
	}
	unload();
	return 0;
}
