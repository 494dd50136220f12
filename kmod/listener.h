/* SPDX-License-Identifier: GPL-2.0 */
/* Questions to the host's TCP sockets. */
#ifndef _SYNDEF_LISTENER_H
#define _SYNDEF_LISTENER_H

#include "context.h"
#include "route.h"

enum syndef_socket {
	SYNDEF_SOCKET_NONE,
	SYNDEF_SOCKET_OTHER_ISN,	/* half-open, and this ACK is not the one it awaits */
	SYNDEF_SOCKET_AWAITED,		/* half-open, and this ACK completes it */
	SYNDEF_SOCKET_EXISTS,
};

enum syndef_socket syndef_socket_find(const struct syndef_ctx *ctx);
struct sock *syndef_listener_find(const struct syndef_ctx *ctx);
bool syndef_listener_overflows(const struct syndef_ctx *ctx);
bool syndef_listener_takes_cookies(const struct sock *sk);
bool syndef_listener_signs(const struct sock *sk, const struct syndef_flow *flow);
bool syndef_listener_filters(const struct sock *sk);
void syndef_listener_offer(const struct sock *sk, union syndef_terms terms, u16 cookie_mss,
			   struct syndef_listener *offer);
void syndef_listener_origin(const struct sock *sk, const struct syndef_ctx *ctx,
			    struct syndef_origin *origin);

/* Called under a spinlock; a nonzero result stops the walk. */
typedef int syndef_listener_fn(const struct sock *sk, void *arg);
int syndef_listeners_walk(struct net *net, long *bucket, long *skip, syndef_listener_fn *fn,
			  void *arg);

#endif /* _SYNDEF_LISTENER_H */
