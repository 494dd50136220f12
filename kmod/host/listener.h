/* SPDX-License-Identifier: GPL-2.0 */
/* Questions to the host's TCP sockets. */
#ifndef _SYNDEF_LISTENER_H
#define _SYNDEF_LISTENER_H

#include "route.h"

/* All that a challenge needs to know of a listener. */
struct syndef_listener_info {
	struct syndef_listener_facts facts;
	bool needs_ecn;			/* as DCTCP does */
	u16 mss_clamp;
	struct syndef_origin origin;
	struct sock *sk;		/* RCU keeps it alive */
};

enum syndef_socket syndef_socket_find(const struct syndef_rx *rx);
bool syndef_socket_has_greeted(const struct syndef_rx *rx);
bool syndef_listener_find(const struct syndef_rx *rx, struct syndef_listener_info *info);
bool syndef_listener_lasts(const struct syndef_listener_info *info, const struct syndef_rx *rx);
void syndef_listener_arm(const struct syndef_listener_info *info, union syndef_metrics metrics,
			 bool v6, struct syndef_terms *terms);
bool syndef_listener_offer_now(const struct syndef_listener_info *info, const struct syndef_rx *rx,
			       u16 mss, struct syndef_listener *offer);
bool syndef_listener_attach(const struct syndef_listener_info *info, const struct syndef_rx *ack,
			    const struct syndef_segment *syn, const struct syndef_segment *synack);
bool syndef_listener_welcomes(const struct syndef_listener_info *info, const struct syndef_rx *rx);

int syndef_listener_queue_limit(const struct sock *sk);
bool syndef_listener_queue_is_silent(struct sock *sk);
bool syndef_listener_trusts_first_rtt(const struct syndef_flow *synack);
bool syndef_listener_takes_cookies(const struct sock *sk);
bool syndef_listener_signs(const struct sock *sk, const struct syndef_flow *flow);
bool syndef_listener_filters(const struct sock *sk);
void syndef_listener_offer(const struct sock *sk, union syndef_metrics metrics, u16 cookie_mss,
			   struct syndef_listener *offer);

/* Called under a spinlock; a nonzero result stops the walk. */
typedef int syndef_listener_fn(const struct sock *sk, void *arg);
int syndef_listeners_walk(struct net *net, long *bucket, long *skip, syndef_listener_fn *fn,
			  void *arg);

bool syndef_prune_syn_queues(const struct net *net, const struct syndef_known *known);

#endif /* _SYNDEF_LISTENER_H */
