/* SPDX-License-Identifier: GPL-2.0 */
/* The lists of addresses, numbers and protocols in a rule. */
#ifndef SYNDEFCTL_POLICY_VALUES_H
#define SYNDEFCTL_POLICY_VALUES_H

#include "policy/rule.h"
#include "policy/text.h"

/*
 * The values in the list @wanted, or all if that is NULL, less those in
 * @unwanted. They belong to @policy. NULL after an error.
 */
const struct values *values_parse(struct policy *policy, struct text *text, enum field field,
				  const char *wanted, const char *unwanted);
void values_free_all(struct policy *policy);

const char *field_expects(enum field field);

/* By number or by name. */
bool protocol_parse(const char *string, u32 *protocol);

#endif /* SYNDEFCTL_POLICY_VALUES_H */
