// SPDX-License-Identifier: GPL-2.0
#include "replies.h"

/* A /24 or /48 gets this share of reply_limit, and at least the floor. */
#define PREFIX_SHARE	128
#define PREFIX_FLOOR	16U

/* The shared budget is drawn on this often a second, however large the flood. */
#define DRAWS		256

/* Half of the burst is kept for retransmitted SYNs, so that a flood cannot starve them. */
bool syndef_replies_can_draw(const struct syndef_replies *replies, u32 limit, bool retransmitted,
			     unsigned long now)
{
	return syndef_budget_left(&replies->budget, limit,
				  retransmitted ? SYNDEF_BURST : SYNDEF_BURST / 2, now * TICK_NSEC);
}

/* Get this CPU more credit: a batch, or from the half that is kept, a single reply. */
void syndef_replies_draw(struct syndef_replies *replies, u32 limit, unsigned long now)
{
	struct syndef_replies_cpu *cpu = this_cpu_ptr(replies->cpu);

	cpu->credit = syndef_replies_can_draw(replies, limit, false, now) ?
		      DIV_ROUND_UP(limit, DRAWS) : 1;
	cpu->credit_limit = limit;
	syndef_budget_spend(&replies->budget, limit, cpu->credit, now * TICK_NSEC);
}

/* Split each prefix's replies between the CPUs that send any. */
void syndef_replies_share_out(struct syndef_replies *replies, u32 limit)
{
	u32 each = DIV_ROUND_UP(max(limit / PREFIX_SHARE, PREFIX_FLOOR), replies->busy_cpus);

	if (each != replies->prefix_limit)
		WRITE_ONCE(replies->prefix_limit, each);
}
