/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joining a client's handshake with us to ours with its server.
 *
 * They differ only in the server's sequence numbers, and conntrack shifts those.
 * Where conntrack is at work, a spliced connection so needs nothing more from us.
 * On a host that tracks nothing we leave it so, and call conntrack ourselves for
 * these connections alone. The module then cannot be unloaded until they end.
 */
#ifndef _SYNDEF_SPLICE_H
#define _SYNDEF_SPLICE_H

#include <linux/llist.h>
#include <linux/netfilter.h>

#include "rx.h"

struct syndef_splices {
	atomic_t count;
	atomic_t pinned;		/* we hold a reference to the module */
	struct llist_head fresh ____cacheline_aligned;

	/* The worker's own */
	struct llist_node *kept;
	unsigned int live, dependent;
};

static inline bool syndef_splices_none(const struct syndef_splices *splices)
{
	return likely(!atomic_read(&splices->count));
}

/* At our last hook on a packet's way, in this order */
bool syndef_splice_is_ours_to_track(const struct net *net, bool v6);
void syndef_splice_track(const struct syndef_rx *rx, const struct nf_hook_state *state, bool create);
void syndef_splice_prepare(struct sk_buff *syn, bool extend);
bool syndef_splice_adjustable(const struct sk_buff *skb);
bool syndef_splice(struct syndef_splices *splices, const struct syndef_rx *synack, u32 cookie);
unsigned int syndef_splice_confirm(const struct syndef_rx *rx);

void syndef_splice_mend_quote(const struct syndef_rx *icmp, u32 offset);
void syndef_splice_expire(const struct sk_buff *skb);
void syndef_splice_clear_way(const struct syndef_rx *rx, bool always);
bool syndef_splices_review(struct syndef_splices *splices, const struct net *net, bool forget);

#endif /* _SYNDEF_SPLICE_H */
