// SPDX-License-Identifier: GPL-2.0
#include "settings.h"

const char * const syndef_mode_names[] = {
	[SYNDEF_MODE_OFF]	= "off",
	[SYNDEF_MODE_OBSERVE]	= "observe",
	[SYNDEF_MODE_AUTO]	= "auto",
	[SYNDEF_MODE_ALWAYS]	= "always",
};

#define CHALLENGE_NAME(id, name)	[SYNDEF_ACTION_##id] = #name,

const char * const syndef_challenge_names[] = {
	[SYNDEF_ACTION_PROTECT]	= "auto",
	SYNDEF_CHALLENGES(CHALLENGE_NAME)
};

#define KNOB_DEFAULT(name, value, ...)	.name = value,

void syndef_settings_init(struct syndef_settings *settings)
{
	*settings = (struct syndef_settings){ SYNDEF_KNOBS(KNOB_DEFAULT) };
}
