// SPDX-License-Identifier: GPL-2.0
#include "tuning.h"

static void override(u32 *knob, u32 value)
{
	if (value != SYNDEF_INHERIT)
		*knob = value;
}

void syndef_tuning_apply(const struct syndef_tuning *tuning, struct syndef_settings *settings)
{
	settings->tuning = tuning->id;
	override(&settings->mode, tuning->rule.mode);
	override(&settings->syn_threshold, tuning->rule.syn_threshold);
	override(&settings->imbalance_threshold, tuning->rule.imbalance_threshold);
	override(&settings->hold_ms, tuning->rule.hold_ms);
}

/* A rule that says "mode off" has the action "pass", and needs no meters. */
static bool has_settings(const struct syndef_policy_tuning *rule)
{
	return rule->mode != SYNDEF_MODE_OFF &&
	       (rule->mode & rule->syn_threshold & rule->imbalance_threshold & rule->hold_ms) !=
	       SYNDEF_INHERIT;
}

/* @tuning is zeroed. */
void syndef_tuning_init(struct syndef_tuning *tuning, const struct syndef_policy_tuning *rule,
			unsigned int index, struct syndef_memory *memory, unsigned long now)
{
	tuning->rule = *rule;
	if (rule->limit)
		syndef_limit_init(&tuning->limit, rule, index);
	if (!has_settings(rule))
		return;
	tuning->id = index + 1;
	syndef_detector_alloc(&tuning->detector, memory, now);
}
