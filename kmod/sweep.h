/* SPDX-License-Identifier: GPL-2.0 */
/* Clearing out the half-open connections that a flood left before it was noticed. */
#ifndef _SYNDEF_SWEEP_H
#define _SYNDEF_SWEEP_H

#include <net/tcp.h>

#include "context.h"

/* Whether a SYN that we pass would get a cookie from the stack, or with those off, nothing. */
static inline bool syndef_crowded(const struct net *net, const struct sock *listener)
{
	if (unlikely(!READ_ONCE(net->ipv4.sysctl_tcp_syncookies)) &&
	    inet_csk_reqsk_queue_len(listener) > READ_ONCE(net->ipv4.sysctl_max_syn_backlog) / 4 * 3)
		return true;
	return inet_csk_reqsk_queue_is_full(listener);
}

static inline void syndef_sweep_if_crowded(const struct syndef_ctx *ctx,
					   const struct sock *listener)
{
	if (unlikely(syndef_crowded(ctx->sn->net, listener)) && !syndef_ctx_passive(ctx) &&
	    !READ_ONCE(ctx->sn->sweep_wanted))
		WRITE_ONCE(ctx->sn->sweep_wanted, true);
}

void syndef_sweep(struct syndef_net *sn);

#endif /* _SYNDEF_SWEEP_H */
