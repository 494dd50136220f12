/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's cookie keys: for quicker cookies, and for gateways in /proc/tcp_secrets. */
#ifndef _SYNDEF_SECRETS_H
#define _SYNDEF_SECRETS_H

#include "compat/kernel.h"
#include "context.h"

struct syndef_secret {
	struct syndef_keys keys;
	const char *missing;	/* why, if they are */
};

extern struct syndef_secret syndef_secrets[2];	/* IPv4 and IPv6 */

/* The cookie that the kernel would give this SYN. */
static inline u32 syndef_host_cookie(const struct syndef_ctx *ctx, unsigned int index)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	const struct syndef_secret *secret = &syndef_secrets[flow->v6];

	if (likely(!secret->missing))
		return syndef_cookie_make(&secret->keys, flow, ctx->pkt.seq, index,
					  tcp_cookie_time());
	return syndef_kernel_cookie(flow->v6, ctx->skb->data, syndef_ctx_tcp(ctx),
				    syndef_cookie_mss(flow->v6, index));
}

/* The MSS in the host's own cookie, or 0 if this ACK returns none. */
static inline u16 syndef_host_cookie_check(const struct syndef_ctx *ctx)
{
	const struct syndef_secret *secret = &syndef_secrets[ctx->pkt.flow.v6];

	if (likely(!secret->missing))
		return syndef_cookie_check(&secret->keys, &ctx->pkt, tcp_cookie_time());
	return syndef_kernel_cookie_check(ctx->pkt.flow.v6, ctx->skb->data,
					  (const struct tcphdr *)syndef_ctx_tcp(ctx));
}

void syndef_secrets_find(void);
void syndef_secrets_export(void);
void syndef_secrets_withdraw(void);
void syndef_secrets_wipe(void);

#endif /* _SYNDEF_SECRETS_H */
