// SPDX-License-Identifier: GPL-2.0
#include "context.h"
#include "tables.h"

/* The learner's work for each CPU and tick is bounded by this. */
#define LEARN_BATCH	32

/* In two steps, because the packet may be gone by the time its reason is known. */
void syndef_sample_take(struct syndef_ctx *ctx)
{
	struct syndef_samples *samples = &ctx->cpu->samples;
	const struct syndef_packet *pkt = &ctx->pkt;
	struct syndef_options opt;

	ctx->cpu->sample_countdown = syndef_sample_period - 1;
	syndef_options_parse(&opt, syndef_ctx_tcp(ctx), pkt->thlen);
	WRITE_ONCE(samples->begun, samples->taken + 1);
	smp_wmb(); /* pairs with syndef_sample_read() */
	samples->ring[samples->taken % SYNDEF_SAMPLES] = (struct syndef_sample){
		.saddr		= pkt->flow.saddr,
		.daddr		= pkt->flow.daddr,
		.signature	= syndef_signature_of(pkt, opt.layout),
		.at		= jiffies,
		.dport		= pkt->flow.dport,
		.cover		= ctx->cover->id,
	};
}

void syndef_sample_finish(struct syndef_ctx *ctx, enum syndef_counter reason)
{
	struct syndef_samples *samples = &ctx->cpu->samples;

	samples->ring[samples->taken % SYNDEF_SAMPLES].reason = reason;
	/* Pairs with syndef_sample_read(). */
	smp_store_release(&samples->taken, samples->taken + 1);
}

/* Copy the @n-th sample ever taken, unless it is yet to come or overwritten. */
bool syndef_sample_read(const struct syndef_samples *samples, u32 n, struct syndef_sample *copy)
{
	/* Pairs with syndef_sample_finish(). */
	if (smp_load_acquire(&samples->taken) - n - 1 >= SYNDEF_SAMPLES)
		return false;
	/* A torn copy is noticed below. */
	data_race(memcpy(copy, &samples->ring[n % SYNDEF_SAMPLES], sizeof(*copy)));
	smp_rmb(); /* pairs with syndef_sample_take() */
	return READ_ONCE(samples->begun) - n <= SYNDEF_SAMPLES && copy->signature.shape.word;
}

static bool suspect(enum syndef_counter reason)
{
	return reason != SYNDEF_C_pass_known && reason != SYNDEF_C_pass_proven &&
	       reason != SYNDEF_C_pass_unprotected;
}

static void learn(struct syndef_services *table, struct syndef_samples *samples)
{
	u32 taken = READ_ONCE(samples->taken), fresh = taken - samples->learned;
	u32 n, batch = min_t(u32, fresh, LEARN_BATCH);
	struct syndef_sample sample;

	for (n = taken - batch; n != taken; n++) {
		struct syndef_service *cover;

		if (!syndef_sample_read(samples, n, &sample) || !suspect(sample.reason))
			continue;
		cover = &table->pool[sample.cover];
		if (cover->cause && !time_before(sample.at, cover->started))
			syndef_lessons_sample(&cover->lessons, &sample.signature,
					      (u64)fresh * syndef_sample_period / batch);
	}
	if (fresh)
		samples->learned = taken;
}

void syndef_samples_learn(struct syndef_net *sn)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		spin_lock_bh(&sn->services->lock);
		learn(sn->services, &per_cpu_ptr(sn->cpu, cpu)->samples);
		spin_unlock_bh(&sn->services->lock);
	}
}
