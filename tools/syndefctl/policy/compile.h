/* SPDX-License-Identifier: GPL-2.0 */
/* From rules to the image that the module takes. */
#ifndef SYNDEFCTL_POLICY_COMPILE_H
#define SYNDEFCTL_POLICY_COMPILE_H

#include "policy/rule.h"

struct compiled {
	void *image;		/* the caller frees it */
	size_t size;
	struct syndef_tree tree;
};

/* Removes covered rules on the way. Returns NULL, or an error for the caller to free. */
char *policy_compile(struct policy *policy, struct compiled *compiled);

#endif /* SYNDEFCTL_POLICY_COMPILE_H */
