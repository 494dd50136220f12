/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the filter of retry.h about a SYN. */
#ifndef _SYNDEF_RETRANSMIT_H
#define _SYNDEF_RETRANSMIT_H

#include "challenge.h"

bool syndef_retransmit_check(struct syndef_ctx *ctx);

/* Also remembers this SYN, for the next time. */
static inline bool syndef_retransmitted(struct syndef_ctx *ctx, struct syndef_syn *syn)
{
	if (!syn->asked && !ctx->explain) {
		syn->asked = true;
		syn->retransmitted = syndef_retransmit_check(ctx);
	}
	return syn->retransmitted;
}

#endif /* _SYNDEF_RETRANSMIT_H */
