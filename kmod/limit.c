// SPDX-License-Identifier: GPL-2.0
#include "limit.h"
#include "retransmit.h"

/* A /24 or /48 gets this share of reply_limit, and at least the floor. */
#define PREFIX_SHARE	128
#define PREFIX_FLOOR	16U

/* The shared budget is drawn on this often a second, however large the flood. */
#define DRAWS		256

/*
 * Get this CPU more credit. Half of the burst is kept for retransmitted SYNs,
 * which so get ahead of a flood that uses up all it can.
 */
bool syndef_limit_draw(struct syndef_ctx *ctx, struct syndef_syn *syn, u32 limit)
{
	struct syndef_budget *replies = &ctx->sn->replies;
	u32 batch = DIV_ROUND_UP(limit, DRAWS);

	if (ctx->explain)
		return syndef_budget_left(replies, limit, SYNDEF_BURST / 2);
	if (!syndef_budget_take(replies, limit, batch, SYNDEF_BURST / 2)) {
		batch = 1;
		if (!syndef_retransmitted(ctx, syn) ||
		    !syndef_budget_take(replies, limit, batch, SYNDEF_BURST))
			return false;
	}
	ctx->cpu->reply_credit = batch;
	ctx->cpu->reply_credit_limit = limit;
	return true;
}

void syndef_limit_count_cpus(struct syndef_net *sn)
{
	u32 busy = 0;
	int i;

	for_each_possible_cpu(i) {
		struct syndef_cpu *cpu = per_cpu_ptr(sn->cpu, i);
		u64 replies = READ_ONCE(cpu->counter[SYNDEF_C_challenge_cookie]) +
			      READ_ONCE(cpu->counter[SYNDEF_C_challenge_probe]) +
			      READ_ONCE(cpu->counter[SYNDEF_C_challenge_reset]) +
			      READ_ONCE(cpu->counter[SYNDEF_C_drop_prefix_limit]);

		if (replies != cpu->replies_at_tick) {
			cpu->replies_at_tick = replies;
			busy++;
		}
	}
	if (busy)
		sn->replying_cpus = busy;
}

/* Split each prefix's replies between the CPUs that send any. */
void syndef_limit_share_out(struct syndef_net *sn)
{
	u32 each = DIV_ROUND_UP(max(sn->knobs.reply_limit / PREFIX_SHARE, PREFIX_FLOOR),
				sn->replying_cpus);

	if (each != sn->prefix_limit)
		WRITE_ONCE(sn->prefix_limit, each);
}
