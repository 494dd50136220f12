/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clients that have returned their cookie, and whose handshake cannot be finished yet:
 * the firewall has dropped its replay, or the server has yet to answer our SYN.
 *
 * They believe that they are connected, and will not repeat their SYN. So we try again
 * when they would have, and keep their first data meanwhile. Nobody is ever displaced:
 * the room for flows and for bytes is shared out by service and by source.
 */
#ifndef _SYNDEF_HOLD_H
#define _SYNDEF_HOLD_H

#include "host/route.h"

struct syndef_hold {
	atomic_t count;
	struct syndef_hold_table *table;
	u64 key[3];
	struct net *net;
	struct delayed_work round ____cacheline_aligned;
};

void syndef_hold_alloc(struct syndef_hold *hold, struct net *net, struct syndef_memory *memory);
void syndef_hold_stop(struct syndef_hold *hold);

static inline bool syndef_hold_empty(const struct syndef_hold *hold)
{
	return likely(!atomic_read(&hold->count));
}

/* BH is off for the rest. */
bool syndef_hold_find(struct syndef_hold *hold, const struct syndef_flow *flow,
		      struct syndef_held *copy);
bool syndef_hold_start(struct syndef_hold *hold, const struct syndef_rx *rx,
		       const struct syndef_held *what);
void syndef_hold_keep(struct syndef_hold *hold, struct syndef_rx *rx);
void syndef_hold_add_timestamps(struct syndef_hold *hold, const struct syndef_rx *rx);
void syndef_hold_abort_old(struct syndef_hold *hold, const struct syndef_rx *ack);
void syndef_hold_release(struct syndef_hold *hold, const struct syndef_rx *rx, unsigned int how,
			 u32 server_tsval);

#endif /* _SYNDEF_HOLD_H */
