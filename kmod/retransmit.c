// SPDX-License-Identifier: GPL-2.0
#include "retransmit.h"

#define PEEK_CPUS	8

/*
 * A multiqueue card brings a flow's SYNs to one CPU. Without one, the first
 * SYN may have gone to another, and on a small machine we go and look.
 */
static bool may_be_elsewhere(const struct syndef_ctx *ctx)
{
	unsigned int cpus = num_online_cpus();

	return cpus > 1 && cpus <= PEEK_CPUS && !skb_rx_queue_recorded(ctx->skb);
}

static noinline bool seen_elsewhere(const struct syndef_net *sn, u32 line, u64 bits, u64 step)
{
	int cpu;

	for_each_online_cpu(cpu)
		if (cpu != smp_processor_id() &&
		    syndef_retry_test(&per_cpu_ptr(sn->cpu, cpu)->retries[line], bits, step))
			return true;
	return false;
}

bool syndef_retransmit_check(struct syndef_ctx *ctx)
{
	u64 hash = syndef_ctx_hash(ctx) + ctx->pkt.seq * ctx->sn->key.mix[0];
	u64 bits = syndef_retry_bits(hash), step = get_jiffies_64() / (HZ / SYNDEF_RETRY_HZ);
	u32 line = reciprocal_scale(hash, ctx->sn->retry_lines);

	return syndef_retry_add(&ctx->cpu->retries[line], bits, step) ||
	       (may_be_elsewhere(ctx) && seen_elsewhere(ctx->sn, line, bits, step));
}
