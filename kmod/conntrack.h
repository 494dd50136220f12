/* SPDX-License-Identifier: GPL-2.0 */
/* Asking conntrack, without depending on its module or keeping it loaded. */
#ifndef _SYNDEF_CONNTRACK_H
#define _SYNDEF_CONNTRACK_H

#include "context.h"

enum syndef_tracked {
	SYNDEF_TRACKED_NO,
	SYNDEF_TRACKED_YES,
	SYNDEF_TRACKED_UNSURE,
};

enum syndef_tracked syndef_conntrack_find(const struct syndef_ctx *ctx);
bool syndef_conntrack_in_zone(const struct sk_buff *skb);
int syndef_conntrack_init(void);
void syndef_conntrack_exit(void);

#endif /* _SYNDEF_CONNTRACK_H */
