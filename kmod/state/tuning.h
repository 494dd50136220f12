/* SPDX-License-Identifier: GPL-2.0 */
/* What one rule of the policy in force sets for the connections that it matches. */
#ifndef _SYNDEF_TUNING_H
#define _SYNDEF_TUNING_H

#include "uapi/policy.h"

#include "detector.h"
#include "sources.h"

struct syndef_tuning {
	struct syndef_policy_tuning rule;
	u8 id;				/* from 1 if it has settings, and then meters too */
	struct syndef_settings __rcu *settings;		/* the knobs, with the rule's overrides */
	struct syndef_limit limit;	/* if the rule has one */
	const struct syndef_limit *second_limit;	/* or NULL */
	struct syndef_detector detector;
};

void syndef_tuning_apply(const struct syndef_tuning *tuning, struct syndef_settings *settings);
void syndef_tuning_init(struct syndef_tuning *tuning, const struct syndef_policy_tuning *rule,
			unsigned int index, struct syndef_memory *memory, unsigned long now);

#endif /* _SYNDEF_TUNING_H */
