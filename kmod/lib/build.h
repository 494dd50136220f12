/* SPDX-License-Identifier: GPL-2.0 */
/* From a description to the bytes of a TCP segment without data. */
#ifndef _SYNDEF_BUILD_H
#define _SYNDEF_BUILD_H

#include "lib/packet.h"

#define SYNDEF_BUILD_MAX	(SYNDEF_IP6_LEN + SYNDEF_TCP_LEN + 24)

struct syndef_segment {
	u32 seq;
	u32 ack;
	u32 tsval;
	u32 tsecr;
	u16 window;
	u16 mss;
	u16 flags;
	u8 wscale;
	u8 has;		/* SYNDEF_OPT_MSS to SYNDEF_OPT_TIMESTAMP */
	u8 ttl;
	u8 tos;
};

enum syndef_direction {
	SYNDEF_TO_SERVER,
	SYNDEF_TO_CLIENT,
};

u32 syndef_build(u8 *buf, const struct syndef_flow *flow, enum syndef_direction direction,
		 const struct syndef_segment *seg);

#endif /* _SYNDEF_BUILD_H */
