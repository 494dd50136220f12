/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the rules that an earlier rule leaves nothing for. */
#ifndef SYNDEFCTL_POLICY_COVER_H
#define SYNDEFCTL_POLICY_COVER_H

#include "policy/rule.h"

/* Take from each rule the families in which a single earlier rule matches all that it does. */
void policy_remove_covered(struct policy *policy);

#endif /* SYNDEFCTL_POLICY_COVER_H */
