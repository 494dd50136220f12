/* SPDX-License-Identifier: GPL-2.0 */
/* How a reply leaves, as plain values that can be kept. route.c finds them. */
#ifndef _SYNDEF_HOP_H
#define _SYNDEF_HOP_H

#include <linux/netdevice.h>

/* What a route adds to a listener's offer. */
union syndef_terms {
	struct {
		u32 window;
		u16 mss;
		u16 initrwnd:15, ecn:1;
	};
	u64 word;
};

/* How a listener's own packets leave. Zero is the default for each. */
struct syndef_origin {
	int oif;
	u32 mark;
	u8 ttl;
	u8 tos;
};

/* One of three: a link header (the short cut), a dst, or only a bridge port. */
struct syndef_route {
	struct net_device *dev;
	struct dst_entry *dst;
	union syndef_terms terms;
	u8 header[HH_DATA_MOD];		/* ends where the array does */
	u8 header_len;
	u8 ttl;
};

#endif /* _SYNDEF_HOP_H */
