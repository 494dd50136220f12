/* SPDX-License-Identifier: GPL-2.0 */
/* Sending a segment back to a packet's sender. */
#ifndef _SYNDEF_REPLY_H
#define _SYNDEF_REPLY_H

#include "route.h"

struct sk_buff *syndef_skb_build(const struct syndef_flow *flow, enum syndef_direction direction,
				 const struct syndef_segment *seg, unsigned int headroom);
bool syndef_reply_send(struct syndef_rx *rx, const struct syndef_route *route,
		       const struct syndef_segment *seg, bool own);
void syndef_reply_reset(struct syndef_route_cache *cache, struct syndef_rx *rx);

#endif /* _SYNDEF_REPLY_H */
