/* SPDX-License-Identifier: GPL-2.0 */
/* Starting an attack from the packet path. attack.h ends it. */
#ifndef _SYNDEF_DETECT_H
#define _SYNDEF_DETECT_H

#include "context.h"

/* Fewer unfinished SYNs an interval than this did not fill a listener's queue. */
#define SYNDEF_QUEUE_FLOOR	8

struct syndef_limits syndef_detect_limits(const struct syndef_net *sn);
void syndef_detect_measure(struct syndef_ctx *ctx, enum syndef_tally tally, u32 weight);

/* Count an event. If that starts an attack, @ctx shows it on return. */
static inline void syndef_detect(struct syndef_ctx *ctx, enum syndef_tally tally, u32 weight)
{
	u32 *count;

	if (!ctx->attacked) {
		syndef_detect_measure(ctx, tally, weight);
		return;
	}
	count = &ctx->cpu->tally[ctx->cover->id][tally];
	WRITE_ONCE(*count, *count + weight);
}

#endif /* _SYNDEF_DETECT_H */
