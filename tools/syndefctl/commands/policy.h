/* SPDX-License-Identifier: GPL-2.0 */
/* "syndefctl policy" */
#ifndef SYNDEFCTL_COMMANDS_POLICY_H
#define SYNDEFCTL_COMMANDS_POLICY_H

int cmd_policy(int argc, char **argv);

/* A rule in force, as "TEXT (FILE:LINE)", for the caller to free. NULL if there is none. */
char *policy_rule_text(unsigned int rule);

#endif /* SYNDEFCTL_COMMANDS_POLICY_H */
