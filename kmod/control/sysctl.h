/* SPDX-License-Identifier: GPL-2.0 */
/* The knobs under net.syndef. */
#ifndef _SYNDEF_SYSCTL_H
#define _SYNDEF_SYSCTL_H

#include "net.h"

int syndef_sysctl_init(struct syndef_net *sn);
void syndef_sysctl_exit(struct syndef_net *sn);
int syndef_sysctl_start(void);

#endif /* _SYNDEF_SYSCTL_H */
