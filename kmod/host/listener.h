/* SPDX-License-Identifier: GPL-2.0 */
/* Questions to the host's TCP sockets. */
#ifndef _SYNDEF_LISTENER_H
#define _SYNDEF_LISTENER_H

#include "route.h"

#define SYNDEF_CACHED_LISTENERS	4

/* All that a challenge needs to know of a listener, in a form that can outlive it. */
struct syndef_listener_info {
	struct syndef_listener_facts facts;
	bool needs_ecn;			/* as DCTCP does */
	bool needs_skb;			/* a program picks it, or judges its packets */
	u16 mss_clamp;
	struct syndef_origin origin;
	struct sock *sk;		/* NULL unless it was found for this very packet */

	/* For cookies, worked out when first needed */
	u32 clock_ms;
	union syndef_metrics metrics;
	struct syndef_listener offer[SYNDEF_COOKIE_SIZES];
};

/* One CPU's. It holds no references: the pointers may be compared, not used. */
struct syndef_listener_cache {
	struct syndef_listener_slot {
		const struct syndef_service *service;
		const struct net_device *in;
		unsigned long at;
		u32 lookups;
		bool varies;		/* in this jiffy, no answer is kept */
		struct syndef_listener_info info;
	} slot[SYNDEF_CACHED_LISTENERS];
};

enum syndef_socket syndef_socket_find(const struct syndef_rx *rx);
struct syndef_listener_info *syndef_listener_get(struct syndef_listener_cache __percpu *cache,
						 const struct syndef_rx *rx,
						 const struct syndef_service *service,
						 unsigned long now);
const struct syndef_listener *syndef_listener_arm(struct syndef_listener_info *info,
						  const struct syndef_rx *rx,
						  union syndef_metrics metrics, unsigned int index);

bool syndef_listener_offer_now(const struct syndef_listener_info *info, const struct syndef_rx *rx,
			       u16 mss, struct syndef_listener *offer);
bool syndef_listener_attach(const struct syndef_listener_info *info, const struct syndef_rx *ack,
			    const struct syndef_segment *syn, const struct syndef_segment *synack);
bool syndef_listener_welcomes(const struct syndef_listener_info *info, const struct syndef_rx *rx);

int syndef_listener_queue_limit(const struct sock *sk);
bool syndef_listener_takes_cookies(const struct sock *sk);
bool syndef_listener_signs(const struct sock *sk, const struct syndef_flow *flow);
bool syndef_listener_filters(const struct sock *sk);
void syndef_listener_offer(const struct sock *sk, union syndef_metrics metrics, u16 cookie_mss,
			   struct syndef_listener *offer);

/* Called under a spinlock; a nonzero result stops the walk. */
typedef int syndef_listener_fn(const struct sock *sk, void *arg);
int syndef_listeners_walk(struct net *net, long *bucket, long *skip, syndef_listener_fn *fn,
			  void *arg);

#endif /* _SYNDEF_LISTENER_H */
