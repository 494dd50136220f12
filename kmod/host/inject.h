/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that arrive as if the client had sent them, now or later. */
#ifndef _SYNDEF_INJECT_H
#define _SYNDEF_INJECT_H

#include "rx.h"

struct sk_buff *syndef_skb_copy(const struct syndef_rx *rx);
struct sk_buff *syndef_skb_rebuild(const struct syndef_rx *rx, const struct syndef_segment *seg);
void syndef_skb_park(struct sk_buff *skb);
void syndef_skb_inject(struct sk_buff *skb, struct net_device *in);

#endif /* _SYNDEF_INJECT_H */
