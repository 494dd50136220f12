/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the module runs with what is in sysctl.d and in the policy file. */
#ifndef SYNDEFCTL_COMMANDS_CHECK_CONFIG_H
#define SYNDEFCTL_COMMANDS_CHECK_CONFIG_H

#include "commands/exam.h"

void check_config(struct exam *exam);

/* Only sysctl.d, with the module loaded. A setting that is not in force gets level @unapplied. */
void check_settings(struct exam *exam, enum level unapplied);

#endif /* SYNDEFCTL_COMMANDS_CHECK_CONFIG_H */
