/* SPDX-License-Identifier: GPL-2.0 */
/* reply_limit, in total and for each source prefix, which makes us a poor reflector. */
#ifndef _SYNDEF_LIMIT_H
#define _SYNDEF_LIMIT_H

#include "challenge.h"

#define SYNDEF_PREFIX_COUNT	0xffffffU	/* the rest of a prefix's word is the second */

bool syndef_limit_draw(struct syndef_ctx *ctx, struct syndef_syn *syn, u32 limit);
void syndef_limit_count_cpus(struct syndef_net *sn);
void syndef_limit_share_out(struct syndef_net *sn);

/* Take one reply from the limits: return SYNDEF_UNTOUCHED, or the limit that forbids it. */
static inline enum syndef_counter syndef_limit_take(struct syndef_ctx *ctx, struct syndef_syn *syn)
{
	const struct syndef_net *sn = ctx->sn;
	struct syndef_cpu *cpu = ctx->cpu;
	u32 limit = syndef_knob(sn, reply_limit), second = ctx->second << 24, used, *word;
	u64 prefix = ctx->client >> (ctx->pkt.flow.v6 ? 16 : 8);

	if (!limit)
		return SYNDEF_UNTOUCHED;
	word = &cpu->prefix_replies[prefix * sn->key.mix[1] >> (64 - SYNDEF_PREFIX_BITS)];
	used = *word ^ second;
	if (used > SYNDEF_PREFIX_COUNT)
		used = 0;
	if (used >= READ_ONCE(sn->prefix_limit))
		return SYNDEF_C_drop_prefix_limit;
	if (unlikely(!cpu->reply_credit || cpu->reply_credit_limit != limit) &&
	    !syndef_limit_draw(ctx, syn, limit))
		return SYNDEF_C_drop_reply_limit;
	if (likely(!ctx->explain)) {
		cpu->reply_credit--;
		*word = second | (used + 1);
	}
	return SYNDEF_UNTOUCHED;
}

#endif /* _SYNDEF_LIMIT_H */
