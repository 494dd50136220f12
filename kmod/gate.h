/* SPDX-License-Identifier: GPL-2.0 */
/* No ACK that carries a cookie gets in without the firewall's consent to its SYN. */
#ifndef _SYNDEF_GATE_H
#define _SYNDEF_GATE_H

#include "compat/kernel.h"
#include "context.h"

/* The MSS in the host's own cookie, or 0 if this ACK returns none. */
static inline u16 syndef_gate_cookie(const struct syndef_ctx *ctx)
{
	return syndef_kernel_cookie_check(ctx->pkt.flow.v6, ctx->skb->data,
					  (const struct tcphdr *)syndef_ctx_tcp(ctx));
}

enum syndef_counter syndef_gate_local(struct syndef_ctx *ctx, u16 mss, bool counted);
enum syndef_counter syndef_gate_gateway(struct syndef_ctx *ctx, struct syndef_gateway *gateway,
					u16 mss, bool counted);
bool syndef_gate_backstop(struct syndef_ctx *ctx);

#endif /* _SYNDEF_GATE_H */
