/* SPDX-License-Identifier: GPL-2.0 */
/* A flood's signature, in words and in the forms that other filters take. */
#ifndef SYNDEFCTL_OUTPUT_SIGNATURE_H
#define SYNDEFCTL_OUTPUT_SIGNATURE_H

#include "output/json.h"

struct signature_forms {
	char *description;
	char *rule;		/* for a policy; NULL if real clients may match it */
	char *filter;		/* for libpcap */
};

struct signature_forms signature_translate(const struct signature *signature);
void signature_forms_free(struct signature_forms *forms);

extern const char no_rule_advice[];

/* All forms, as a paragraph or as members of @entry. */
void print_signature(const struct signature *signature);
void put_signature_forms(struct json_object *entry, const struct signature *signature);

#endif /* SYNDEFCTL_OUTPUT_SIGNATURE_H */
