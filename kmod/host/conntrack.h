/* SPDX-License-Identifier: GPL-2.0 */
/* Asking conntrack, without making its module a prerequisite. */
#ifndef _SYNDEF_CONNTRACK_H
#define _SYNDEF_CONNTRACK_H

#include "rx.h"

enum syndef_tracked syndef_conntrack_find(const struct syndef_rx *rx);
void syndef_conntrack_pose(struct sk_buff *skb, const struct syndef_rx *rx);
bool syndef_conntrack_in_zone(const struct sk_buff *skb);
bool syndef_ipvs_enabled(const struct net *net);
int syndef_conntrack_init(void);
void syndef_conntrack_exit(void);

#endif /* _SYNDEF_CONNTRACK_H */
