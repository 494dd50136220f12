/* SPDX-License-Identifier: GPL-2.0 */
/* A flood's signature, in words and in the forms that other filters take. */
#ifndef SYNDEFCTL_OUTPUT_SIGNATURE_H
#define SYNDEFCTL_OUTPUT_SIGNATURE_H

#include "client/snapshot.h"

struct signature_forms {
	char *description;
	char *rule;		/* for a policy; NULL if real clients may match it */
	char *filter;		/* for libpcap */
};

struct signature_forms signature_translate(const struct signature *signature);
void signature_forms_free(struct signature_forms *forms);

#endif /* SYNDEFCTL_OUTPUT_SIGNATURE_H */
