// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU has its own meters, found by a hash of the destination. If a sum
 * is over a limit then some CPU is over its share of it, and only such a CPU
 * reads the others. Under honest load no meter leaves its CPU's cache.
 */
#include "attack.h"
#include "detect.h"
#include "listener.h"

/*
 * In halves of the thresholds. A wider scope counts all that a narrower one
 * does, so at equal limits any stray scan would widen a service's attack.
 */
static const u8 scope_halves[SYNDEF_SCOPES] = { 2, 3, 4 };

/* From this limit on, adding up every eighth time is early enough. */
#define COARSE_LIMIT	256
#define COARSE_MASK	7

static u64 per_interval(u32 rate, u32 interval_ms)
{
	return DIV_ROUND_UP((u64)rate * interval_ms, MSEC_PER_SEC);
}

struct syndef_limits syndef_detect_limits(const struct syndef_net *sn)
{
	u32 interval_ms = syndef_knob(sn, interval_ms);

	return (struct syndef_limits){
		.syns = per_interval(syndef_knob(sn, syn_threshold), interval_ms),
		.imbalance = per_interval(syndef_knob(sn, imbalance_threshold), interval_ms),
	};
}

static struct syndef_moment moment(const struct syndef_net *sn)
{
	u64 now = get_jiffies_64() * MSEC_PER_SEC * SYNDEF_MOMENT_SCALE / HZ /
		  syndef_knob(sn, interval_ms);

	return (struct syndef_moment){
		.interval = now / SYNDEF_MOMENT_SCALE + READ_ONCE(sn->meter_base),
		.left = SYNDEF_MOMENT_SCALE - now % SYNDEF_MOMENT_SCALE,
	};
}

static struct syndef_meter *meter_of(const struct syndef_ctx *ctx, struct syndef_cpu *cpu,
				     enum syndef_scope scope)
{
	u64 hash = syndef_ctx_target(ctx, scope);

	if (scope == SYNDEF_SCOPE_SERVICE)
		return &cpu->service_meter[hash >> (64 - SYNDEF_SERVICE_METER_BITS)];
	if (scope == SYNDEF_SCOPE_ADDRESS)
		return &cpu->address_meter[hash >> (64 - SYNDEF_ADDRESS_METER_BITS)];
	return &cpu->namespace_meter;
}

static struct syndef_load add_up(const struct syndef_ctx *ctx, enum syndef_scope scope,
				 struct syndef_moment at)
{
	struct syndef_load load = {};
	int cpu;

	for_each_online_cpu(cpu)
		syndef_meter_read(meter_of(ctx, per_cpu_ptr(ctx->sn->cpu, cpu), scope), at, &load);
	return load;
}

/* Return true if this started an attack. */
static bool judge(struct syndef_ctx *ctx, enum syndef_scope scope, enum syndef_tally tally,
		  struct syndef_moment at, const struct syndef_limits *limits)
{
	const struct syndef_meter *meter = meter_of(ctx, ctx->cpu, scope);
	bool coarse = (limits->imbalance ?: limits->syns) >= COARSE_LIMIT;
	struct syndef_load load = {};
	enum syndef_cause cause;
	bool full;

	if (coarse && tally == SYNDEF_SYNS && meter->now[tally] & COARSE_MASK)
		return false;
	syndef_meter_read(meter, at, &load);
	full = scope == SYNDEF_SCOPE_SERVICE && tally == SYNDEF_SYNS &&
	       syndef_load_unfinished(&load) && syndef_listener_overflows(ctx);
	if (!full && !syndef_load_judge(&load, limits, scope_halves[scope], 2 * num_online_cpus()))
		return false;

	load = add_up(ctx, scope, at);
	cause = syndef_load_judge(&load, limits, scope_halves[scope], 2);
	if (!cause && full && syndef_load_unfinished(&load) >= SYNDEF_QUEUE_FLOOR)
		cause = SYNDEF_CAUSE_QUEUE;
	return cause && syndef_attack_start(ctx, scope, cause, &load);
}

void syndef_detect_measure(struct syndef_ctx *ctx, enum syndef_tally tally, u32 weight)
{
	struct syndef_moment at = moment(ctx->sn);
	struct syndef_limits limits;
	enum syndef_scope scope;

	for (scope = 0; scope < SYNDEF_SCOPES; scope++)
		syndef_meter_add(meter_of(ctx, ctx->cpu, scope), at.interval, tally, weight);
	if (tally == SYNDEF_DONE)
		return;

	limits = syndef_detect_limits(ctx->sn);
	for (scope = 0; scope < SYNDEF_SCOPES; scope++) {
		if (judge(ctx, scope, tally, at, &limits)) {
			syndef_service_lookup(ctx);
			return;
		}
	}
}
