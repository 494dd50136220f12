// SPDX-License-Identifier: GPL-2.0
#include "attacks.h"

#define FADE_PERIOD	(2 * HZ)

static void set_rate(struct syndef_service *service, const struct syndef_load *load, u32 ms)
{
	struct syndef_load *rate = &service->rate;
	int i;

	for (i = 0; i < SYNDEF_TALLIES; i++)
		rate->n[i] = load->n[i] * MSEC_PER_SEC / ms;
	service->peak_rate = max(service->peak_rate, rate->n[SYNDEF_SYNS] + rate->n[SYNDEF_STRAYS]);
}

/* Return false if another CPU was first. The next review announces it. */
bool syndef_attack_start(struct syndef_services *table, struct syndef_service *service,
			 const struct syndef_settings *settings, enum syndef_cause cause,
			 const struct syndef_load *load, unsigned long now)
{
	bool first;

	spin_lock(&table->lock);
	first = service->life == SYNDEF_LISTED && !service->cause;
	if (first) {
		WRITE_ONCE(service->started, now);
		service->hot_at = now;
		service->interval_at = now;
		service->faded_at = now;
		service->total = *load;
		service->interval = (struct syndef_load){};
		service->peak_rate = 0;
		service->peak_unfinished = syndef_load_unfinished(load);
		set_rate(service, load, settings->interval_ms);
		WRITE_ONCE(service->cause, cause);
		WRITE_ONCE(table->attacks[service->scope], table->attacks[service->scope] + 1);
	}
	spin_unlock(&table->lock);
	return first;
}

static void collect_tallies(const struct syndef_services *table, struct syndef_service *service)
{
	u32 sum[SYNDEF_TALLIES] = {};
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < SYNDEF_TALLIES; i++)
			sum[i] += READ_ONCE(per_cpu_ptr(table->tallies, cpu)->n[service->id][i]);
	service->candidates.finished += sum[SYNDEF_HANDSHAKES] - service->seen[SYNDEF_HANDSHAKES];
	for (i = 0; i < SYNDEF_TALLIES; i++) {
		service->total.n[i] += sum[i] - service->seen[i];
		service->interval.n[i] += sum[i] - service->seen[i];
		service->seen[i] = sum[i];
	}
}

/*
 * An attack goes on at half the rate that starts one. A flood too slow for
 * the thresholds, which was caught by a full queue, goes on at half its own.
 */
static bool flood_continues(struct syndef_service *service, const struct syndef_settings *settings)
{
	const struct syndef_limits limits = {
		.syns = settings->syn_threshold,
		.imbalance = settings->imbalance_threshold,
	};
	u64 unfinished = syndef_load_unfinished(&service->interval);

	service->peak_unfinished = max(service->peak_unfinished, unfinished);
	return syndef_load_check(&service->rate, &limits, 1, 2) ||
	       (service->cause == SYNDEF_CAUSE_QUEUE && unfinished * 2 >= service->peak_unfinished);
}

/* Return true when the attack has been quiet for long enough. */
static bool measure_interval(struct syndef_service *service,
			     const struct syndef_settings *settings, unsigned long now)
{
	u32 ms = jiffies_to_msecs(now - service->interval_at);

	if (ms >= settings->interval_ms) {
		set_rate(service, &service->interval, ms);
		service->interval_at = now;
		if (flood_continues(service, settings))
			service->hot_at = now;
		service->interval = (struct syndef_load){};
		return service->hot_at != now &&
		       jiffies_to_msecs(now - service->hot_at) >= settings->hold_ms;
	}
	/* Show a figure before the first interval is over. */
	if (service->interval_at == service->started && ms >= MSEC_PER_SEC / 10)
		set_rate(service, &service->interval, ms);
	return false;
}

static void attack_end(struct syndef_services *table, struct syndef_service *service)
{
	WRITE_ONCE(service->cause, SYNDEF_CAUSE_NONE);
	WRITE_ONCE(table->attacks[service->scope], table->attacks[service->scope] - 1);
	service->announced = false;
	service->rate = (struct syndef_load){};
	service->candidates = (struct syndef_candidates){};
	syndef_candidates_publish(&service->candidates, &service->signatures);
}

/* Return true if there is an event to announce. Read @now under the table's lock. */
bool syndef_attack_review(struct syndef_services *table, struct syndef_service *service,
			  const struct syndef_settings *settings, unsigned long now,
			  struct syndef_event *event)
{
	bool over;

	lockdep_assert_held(&table->lock);
	if (!service->cause) {
		syndef_service_expire(table, service, now);
		return false;
	}
	collect_tallies(table, service);
	if (time_after_eq(now, service->faded_at + FADE_PERIOD)) {
		service->faded_at = now;
		syndef_candidates_fade(&service->candidates);
	}
	syndef_candidates_publish(&service->candidates, &service->signatures);
	over = measure_interval(service, settings, now) || settings->mode == SYNDEF_MODE_OFF;
	if (service->announced && !over)
		return false;

	*event = (struct syndef_event){
		.end		= service->announced,
		.scope		= service->scope,
		.cause		= service->cause,
		.v6		= service->v6,
		.port		= service->port,
		.addr		= service->addr,
		.total		= service->total,
		.peak_rate	= service->peak_rate,
		.age_ms		= jiffies64_to_msecs(now - service->started),
	};
	if (event->end)
		attack_end(table, service);
	else
		service->announced = true;
	return true;
}
