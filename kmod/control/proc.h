/* SPDX-License-Identifier: GPL-2.0 */
/* The files under /proc/net/syndef. */
#ifndef _SYNDEF_PROC_H
#define _SYNDEF_PROC_H

struct net;

int syndef_proc_init(struct net *net);
void syndef_proc_exit(struct net *net);

#endif /* _SYNDEF_PROC_H */
