/* SPDX-License-Identifier: GPL-2.0 */
/* Where packets come in from netfilter, and verdicts go back. */
#ifndef _SYNDEF_HOOK_H
#define _SYNDEF_HOOK_H

#include "net.h"

void syndef_hooks_prepare(struct syndef_net *sn);
int syndef_hooks_set(struct syndef_net *sn, struct syndef_hooks *hooks, bool on);

#endif /* _SYNDEF_HOOK_H */
