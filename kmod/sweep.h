/* SPDX-License-Identifier: GPL-2.0 */
/* Clearing out the half-open connections that a flood left before it was noticed. */
#ifndef _SYNDEF_SWEEP_H
#define _SYNDEF_SWEEP_H

#include <net/tcp.h>

#include "context.h"

/* Past this many, a SYN that we pass gets the stack's cookie, or with those off, nothing. */
static inline int syndef_queue_limit(const struct net *net, const struct sock *listener)
{
	int limit = min_t(u32, READ_ONCE(listener->sk_max_ack_backlog), INT_MAX);

	if (READ_ONCE(net->ipv4.sysctl_tcp_syncookies))
		return limit;
	return min(limit, READ_ONCE(net->ipv4.sysctl_max_syn_backlog) / 4 * 3);
}

static inline void syndef_sweep_if_crowded(const struct syndef_ctx *ctx,
					   const struct sock *listener)
{
	if (inet_csk_reqsk_queue_len(listener) > syndef_queue_limit(ctx->sn->net, listener) &&
	    !syndef_ctx_passive(ctx) && !READ_ONCE(ctx->sn->sweep_wanted))
		WRITE_ONCE(ctx->sn->sweep_wanted, true);
}

void syndef_sweep(struct syndef_net *sn);

#endif /* _SYNDEF_SWEEP_H */
