/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family of uapi/syndef.h, and its events. */
#ifndef _SYNDEF_NETLINK_H
#define _SYNDEF_NETLINK_H

#include "net.h"

void syndef_netlink_notify(struct net *net, const struct syndef_event *event);
int syndef_netlink_init(void);
void syndef_netlink_exit(void);

#endif /* _SYNDEF_NETLINK_H */
