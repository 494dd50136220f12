// SPDX-License-Identifier: GPL-2.0
/*
 * An admitted flow is one word in a shared table: 20 bits of its hash, and
 * 12 of the time it was last seen, in steps of four seconds.
 *
 * A flow that is older than the gateway, or has moved from another, gives
 * itself away by a segment that repeats or continues the one before. To see
 * that, each CPU keeps the last segment of each unknown flow: 16 bits of the
 * hash, the length, and the sequence number.
 */
#include "flows.h"
#include "tables.h"

#define WAYS		4
#define TIME_MASK	GENMASK(11, 0)
#define ACTIVE_STEPS	4

/* At first every flow is unknown, so more are admitted. */
#define LEARN_TIME	(5 * HZ)
#define LEARN_FACTOR	16

static u32 step(void)
{
	return syndef_seconds() / 4 & TIME_MASK;
}

static u32 age(u32 word)
{
	return word ? (step() - word) & TIME_MASK : TIME_MASK;
}

/* Where a hash is in the table; or else the idlest slot of its set. */
struct place {
	u32 *slot;
	u32 tag;
	bool found;
};

static __always_inline struct place find(const struct syndef_ctx *ctx, u64 hash)
{
	u32 *set = ctx->sn->gateways.flows +
		   reciprocal_scale(hash, syndef_gateway_flows / WAYS) * WAYS;
	struct place place = { set, (hash >> 32 | BIT(31)) & ~TIME_MASK };
	u32 most = 0;
	int i;

#pragma GCC unroll 4
	for (i = 0; i < WAYS; i++)
		if ((READ_ONCE(set[i]) & ~TIME_MASK) == place.tag)
			return (struct place){ &set[i], place.tag, true };
	for (i = 0; i < WAYS && most < TIME_MASK; i++) {
		u32 idle = age(READ_ONCE(set[i]));

		if (idle > most) {
			most = idle;
			place.slot = &set[i];
		}
	}
	return place;
}

static bool has_room(struct place place)
{
	return place.found || age(READ_ONCE(*place.slot)) > ACTIVE_STEPS;
}

static void touch(struct place place)
{
	u32 word = place.tag | step();

	if (READ_ONCE(*place.slot) != word && has_room(place))
		WRITE_ONCE(*place.slot, word);
}

void syndef_flows_admit(struct syndef_ctx *ctx)
{
	touch(find(ctx, syndef_ctx_hash(ctx)));
}

/* A cookie that the firewall has accepted gets a word of its own, beside its flow's. */
static struct place find_cookie(struct syndef_ctx *ctx, u32 name)
{
	return find(ctx, syndef_ctx_hash(ctx) + (name + 1ULL) * ctx->sn->key.mix[0]);
}

void syndef_flows_admit_cookie(struct syndef_ctx *ctx, u32 name)
{
	touch(find_cookie(ctx, name));
}

bool syndef_flows_has_cookie(struct syndef_ctx *ctx, u32 name)
{
	return find_cookie(ctx, name).found;
}

static u32 memory_slots(const struct syndef_net *sn)
{
	return sn->retry_lines * 4;
}

/* Segments with data have their own half, out of the way of a flood of bare ACKs. */
static bool follows_on(struct syndef_ctx *ctx)
{
	u32 half = memory_slots(ctx->sn) / 2, len = syndef_packet_payload(&ctx->pkt);
	u64 hash = syndef_ctx_hash(ctx), last, *slot;

	slot = &ctx->cpu->last_segments[reciprocal_scale(hash, half) + (len ? half : 0)];
	last = *slot;
	*slot = (hash & GENMASK_ULL(63, 48)) | (u64)min_t(u32, len, U16_MAX) << 32 | ctx->pkt.seq;
	return !((last ^ hash) >> 48) && ctx->pkt.seq - (u32)last <= (u16)(last >> 32);
}

static bool afford(const struct syndef_ctx *ctx, struct syndef_budget *budget)
{
	u32 rate = syndef_knob(ctx->sn, unproven_limit);

	if (ctx->attacked && time_before(jiffies, READ_ONCE(ctx->cover->started) + LEARN_TIME))
		rate *= LEARN_FACTOR;
	return syndef_budget_take(budget, rate, 1, SYNDEF_BURST);
}

/* Outside a flood this only learns; the caller drops nothing then. */
enum syndef_counter syndef_flows_judge(struct syndef_ctx *ctx)
{
	struct syndef_service *cover = ctx->cover;
	struct place place = find(ctx, syndef_ctx_hash(ctx));

	if (place.found) {
		touch(place);
		return SYNDEF_UNTOUCHED;
	}
	/* A set full of live flows has no room for this one, which may be as honest. */
	if (!has_room(place))
		return SYNDEF_C_stray_unsure;
	if (ctx->pkt.flags & SYNDEF_RST)
		return SYNDEF_C_stray_dropped;

	if (follows_on(ctx) && (!cover || afford(ctx, &cover->unknown_flows))) {
		touch(place);
		return SYNDEF_C_flow_admitted;
	}
	/* The SYN of a connection that the server opens does not come by here. */
	if (ctx->pkt.flags & SYNDEF_SYN && cover &&
	    syndef_budget_take(&cover->outbound, syndef_knob(ctx->sn, unproven_limit), 1,
			       SYNDEF_BURST)) {
		touch(place);
		return SYNDEF_C_flow_admitted;
	}
	return SYNDEF_C_stray_dropped;
}

/* What a failure leaves behind is used by the next try, or freed with the rest. */
int syndef_flows_alloc(struct syndef_net *sn)
{
	int i;

	for_each_possible_cpu(i) {
		struct syndef_cpu *cpu = per_cpu_ptr(sn->cpu, i);

		if (!cpu->last_segments)
			cpu->last_segments = syndef_table_alloc(memory_slots(sn) * sizeof(u64), i);
		if (!cpu->last_segments)
			return -ENOMEM;
	}
	if (!sn->gateways.flows)
		sn->gateways.flows = syndef_table_alloc(syndef_gateway_flows * sizeof(u32), -1);
	return sn->gateways.flows ? 0 : -ENOMEM;
}

void syndef_flows_free(struct syndef_net *sn)
{
	int i;

	if (sn->cpu)
		for_each_possible_cpu(i)
			kvfree(per_cpu_ptr(sn->cpu, i)->last_segments);
	kvfree(sn->gateways.flows);
}

size_t syndef_flows_memory(const struct syndef_net *sn)
{
	if (!sn->gateways.flows)
		return 0;
	return syndef_gateway_flows * sizeof(u32) +
	       (size_t)num_possible_cpus() * memory_slots(sn) * sizeof(u64);
}
