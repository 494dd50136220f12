/* SPDX-License-Identifier: GPL-2.0 */
/* Asking conntrack, without making its module a prerequisite. */
#ifndef _SYNDEF_CONNTRACK_H
#define _SYNDEF_CONNTRACK_H

#include "context.h"

enum syndef_tracked {
	SYNDEF_TRACKED_NO,
	SYNDEF_TRACKED_UNSURE,
	SYNDEF_TRACKED_UNREPLIED,
	SYNDEF_TRACKED_REPLIED,
	SYNDEF_TRACKED_AWAITED,		/* and this ACK is for just what the server has sent */
};

enum syndef_tracked syndef_conntrack_find(const struct syndef_ctx *ctx);
bool syndef_conntrack_in_zone(const struct sk_buff *skb);
int syndef_conntrack_init(void);
void syndef_conntrack_exit(void);

#endif /* _SYNDEF_CONNTRACK_H */
