/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses, prefixes and ranges of either family, from text. */
#ifndef SYNDEFCTL_POLICY_PREFIX_H
#define SYNDEFCTL_POLICY_PREFIX_H

#include "base/address.h"
#include "policy/set.h"
#include "policy/text.h"

#define ADDRESS_EXPECTED "an address, a prefix or a range, such as 192.0.2.0/24"

struct prefix {
	struct span span;
	bool v6;
	bool host_bits;		/* written like 192.0.2.1/24 */
};

/* Returns NULL, or what was expected instead of @string. */
const char *prefix_parse(const char *string, struct prefix *prefix);

/* Shorten a single address to @length bits, which its family must have. */
void prefix_widen(struct prefix *prefix, u32 length);

struct span address_space(bool v6);
struct number number_of_address(const struct address *address);
struct address address_of_number(struct number number, bool v6);

/* As an address or a prefix if it is one, and else as a range. */
struct words span_words(struct span span, bool v6);

#endif /* SYNDEFCTL_POLICY_PREFIX_H */
