// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU has its own meters, found by a hash of the destination. If a sum
 * is over a threshold then some CPU is over its share of it, and only such a CPU
 * reads the others. Under honest load no meter leaves its CPU's cache.
 */
#include "detector.h"

/*
 * Each scope's thresholds, in halves of those that are set. A wider scope counts all that a narrower
 * one does, so at equal thresholds a few SYNs to other ports would widen a service's attack.
 */
static const u8 scope_halves[SYNDEF_SCOPES] = { 2, 3, 4 };

/* With a threshold of at least this, it is enough to check the meters at every eighth SYN. */
#define COARSE_FROM	256
#define COARSE_MASK	7

/* Fewer unfinished SYNs an interval than this did not fill a listener's queue. */
#define QUEUE_FLOOR	8

void syndef_detector_alloc(struct syndef_detector *detector, struct syndef_memory *memory,
			   unsigned long now)
{
	detector->meters = syndef_alloc_percpu(memory, sizeof(struct syndef_meters));
	syndef_random_odd(detector->key, ARRAY_SIZE(detector->key));
	if (detector->meters)
		syndef_detector_restart(detector, now);
}

static void add_totals(const struct syndef_detector *detector, u32 *totals)
{
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < SYNDEF_METERED; i++)
			totals[i] += READ_ONCE(per_cpu_ptr(detector->meters, cpu)->total[i]);
}

/* Bring the baseline up to date. */
void syndef_detector_review(struct syndef_detector *detector, bool attacked, unsigned long now)
{
	u32 totals[SYNDEF_METERED] = {};

	add_totals(detector, totals);
	syndef_baseline_update(&detector->baseline, totals, attacked, now);
}

/* Begin a new baseline. */
void syndef_detector_restart(struct syndef_detector *detector, unsigned long now)
{
	detector->baseline = (struct syndef_baseline){ .read_at = now, .turned_at = now };
	add_totals(detector, detector->baseline.read);
}

static u64 per_interval(u32 rate, u32 interval_ms)
{
	return DIV_ROUND_UP((u64)rate * interval_ms, MSEC_PER_SEC);
}

/* Count an event, and prepare @reading for the checks below. */
void syndef_detector_add(const struct syndef_detector *detector,
			 const struct syndef_settings *settings, const struct syndef_flow *flow,
			 enum syndef_tally tally, u32 weight, unsigned long now,
			 struct syndef_reading *reading)
{
	u64 time = now * MSEC_PER_SEC * SYNDEF_MOMENT_SCALE / HZ / settings->interval_ms;
	u64 address = syndef_addr_hash(&flow->daddr, 0, detector->key);
	u64 service = syndef_addr_hash(&flow->daddr, (__force u16)flow->dport, detector->key);
	struct syndef_meters __percpu *meters = detector->meters;
	u32 *total = &this_cpu_ptr(meters)->total[tally];
	int scope;

	WRITE_ONCE(*total, *total + weight);
	*reading = (struct syndef_reading){
		.meter = {
			&meters->service[service >> (64 - SYNDEF_SERVICE_METER_BITS)],
			&meters->address[address >> (64 - SYNDEF_ADDRESS_METER_BITS)],
			&meters->namespace,
		},
		.at.interval = time / SYNDEF_MOMENT_SCALE,
		.at.left = SYNDEF_MOMENT_SCALE - time % SYNDEF_MOMENT_SCALE,
		.thresholds.syns = per_interval(settings->syn_threshold, settings->interval_ms),
		.thresholds.imbalance = per_interval(settings->imbalance_threshold, settings->interval_ms),
		.tally = tally,
	};
	for (scope = 0; scope < SYNDEF_SCOPES; scope++)
		syndef_meter_add(this_cpu_ptr(reading->meter[scope]), reading->at.interval, tally,
				 weight);
}

/* Read this CPU's meter. Return false for the SYNs that COARSE_MASK leaves unchecked. */
static bool read_cpu_load(const struct syndef_reading *reading, enum syndef_scope scope,
			  struct syndef_load *load)
{
	const struct syndef_meter *meter = this_cpu_ptr(reading->meter[scope]);

	if (reading->tally == SYNDEF_SYNS && meter->now[SYNDEF_SYNS] & COARSE_MASK &&
	    (reading->thresholds.imbalance ?: reading->thresholds.syns) >= COARSE_FROM)
		return false;
	*load = (struct syndef_load){};
	syndef_meter_read(meter, reading->at, load);
	return true;
}

/* Whether it is worth asking if the listener's SYN queue is full. */
bool syndef_reading_has_unfinished(const struct syndef_reading *reading)
{
	struct syndef_load load;

	return reading->tally == SYNDEF_SYNS &&
	       read_cpu_load(reading, SYNDEF_SCOPE_SERVICE, &load) && syndef_load_unfinished(&load);
}

/* If @scope is flooded, say why, and leave the sum over all CPUs in @load. */
enum syndef_cause syndef_reading_check(const struct syndef_reading *reading,
				       enum syndef_scope scope, bool queue_full,
				       struct syndef_load *load)
{
	const struct syndef_rates *thresholds = &reading->thresholds;
	enum syndef_cause cause;
	int cpu, i;

	if (!queue_full &&
	    (!read_cpu_load(reading, scope, load) ||
	     !syndef_load_check(load, thresholds, scope_halves[scope], 2 * num_online_cpus())))
		return SYNDEF_CAUSE_NONE;

	*load = (struct syndef_load){};
	for_each_online_cpu(cpu)
		syndef_meter_read(per_cpu_ptr(reading->meter[scope], cpu), reading->at, load);
	/* SYNs that were blamed on an attack are subtracted, which can leave a meter negative. */
	for (i = 0; i < SYNDEF_METERED; i++)
		load->n[i] = max(load->n[i], 0LL);
	cause = syndef_load_check(load, thresholds, scope_halves[scope], 2);
	if (!cause && queue_full && syndef_load_unfinished(load) >= QUEUE_FLOOR)
		return SYNDEF_CAUSE_QUEUE;
	return cause;
}

/*
 * Subtract an attack's @load from the meters of its @scope and the wider ones, so that the same
 * packets do not start a second attack.
 */
void syndef_reading_discount(const struct syndef_reading *reading, enum syndef_scope scope,
			     const struct syndef_load *load)
{
	int i;

	for (; scope < SYNDEF_SCOPES; scope++)
		for (i = 0; i < SYNDEF_METERED; i++)
			syndef_meter_add(this_cpu_ptr(reading->meter[scope]), reading->at.interval,
					 i, -load->n[i]);
}

/* A peak enters the baseline for good after one or two of these periods without an attack. */
#define TURN	(5 * HZ)

static struct syndef_rates higher(struct syndef_rates a, struct syndef_rates b)
{
	return (struct syndef_rates){ max(a.syns, b.syns), max(a.imbalance, b.imbalance) };
}

/* Call this at every tick. @totals count each kind of event, and wrap. */
void syndef_baseline_update(struct syndef_baseline *baseline, const u32 *totals, bool attacked,
			    unsigned long now)
{
	unsigned long elapsed = now - baseline->read_at;
	struct syndef_peaks *peaks = &baseline->peaks;
	struct syndef_load *rate = &baseline->rate;
	int i;

	if (attacked) {
		peaks->newer = (struct syndef_rates){};
		peaks->older = peaks->newer;
		baseline->spoiled = true;
	}
	if (elapsed < HZ)
		return;
	for (i = 0; i < SYNDEF_METERED; i++) {
		rate->n[i] = (u64)(totals[i] - baseline->read[i]) * HZ / elapsed;
		baseline->read[i] = totals[i];
	}
	if (time_after_eq(now, baseline->turned_at + TURN)) {
		peaks->settled = higher(peaks->settled, peaks->older);
		peaks->older = peaks->newer;
		peaks->newer = (struct syndef_rates){};
		baseline->turned_at = now;
	}
	if (baseline->spoiled) {
		peaks->attacked += elapsed;
	} else {
		peaks->quiet += elapsed;
		peaks->newer = higher(peaks->newer, (struct syndef_rates){
			rate->n[SYNDEF_SYNS], syndef_load_unfinished(rate) });
	}
	baseline->spoiled = attacked;
	baseline->read_at = now;
}

struct syndef_rates syndef_baseline_peak(const struct syndef_baseline *baseline)
{
	const struct syndef_peaks *peaks = &baseline->peaks;

	return higher(peaks->settled, higher(peaks->older, peaks->newer));
}
