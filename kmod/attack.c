// SPDX-License-Identifier: GPL-2.0
#include <linux/inet.h>

#include "attack.h"
#include "detect.h"
#include "netlink.h"

#define FADE_PERIOD	(2 * HZ)

static void set_rate(struct syndef_service *service, const struct syndef_load *load, u32 ms)
{
	struct syndef_load *rate = &service->rate;
	int i;

	for (i = 0; i < SYNDEF_TALLIES; i++)
		rate->n[i] = load->n[i] * MSEC_PER_SEC / ms;
	service->peak_rate = max(service->peak_rate, rate->n[SYNDEF_SYNS] + rate->n[SYNDEF_STRAYS]);
}

/* The tick announces it. Return false if there is no room; a wider scope then catches it. */
bool syndef_attack_start(struct syndef_ctx *ctx, enum syndef_scope scope, enum syndef_cause cause,
			 const struct syndef_load *load)
{
	struct syndef_service *service = syndef_service_claim(ctx, scope, SYNDEF_CLAIM_ATTACK);
	struct syndef_net *sn = ctx->sn;
	struct syndef_services *table = sn->services;

	if (!service)
		return false;

	spin_lock(&table->lock);
	if (service->life == SYNDEF_LISTED && !service->cause) {
		WRITE_ONCE(service->started, jiffies);
		service->hot_at = service->started;
		service->interval_at = service->started;
		service->total = *load;
		service->interval = (struct syndef_load){};
		service->peak_rate = 0;
		service->peak_unfinished = syndef_load_unfinished(load);
		set_rate(service, load, syndef_knob(sn, interval_ms));
		/* Pairs with syndef_service_lookup(). */
		smp_store_release(&service->cause, cause);
		WRITE_ONCE(table->attacks[scope], table->attacks[scope] + 1);
		WRITE_ONCE(sn->alert, true);
		/* What has been blamed on this attack must not start another. */
		WRITE_ONCE(sn->meter_base, sn->meter_base + 2);
		syndef_count(ctx, SYNDEF_C_attacks);
	}
	spin_unlock(&table->lock);
	syndef_net_wake(sn);
	return true;
}

static void collect(const struct syndef_net *sn, struct syndef_service *service)
{
	u32 sum[SYNDEF_TALLIES] = {};
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < SYNDEF_TALLIES; i++)
			sum[i] += READ_ONCE(per_cpu_ptr(sn->cpu, cpu)->tally[service->id][i]);
	service->lessons.finished += sum[SYNDEF_DONE] - service->seen[SYNDEF_DONE];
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
static bool still_hot(const struct syndef_net *sn, struct syndef_service *service)
{
	const struct syndef_limits limits = {
		.syns = syndef_knob(sn, syn_threshold),
		.imbalance = syndef_knob(sn, imbalance_threshold),
	};
	u64 unfinished = syndef_load_unfinished(&service->interval);

	service->peak_unfinished = max(service->peak_unfinished, unfinished);
	return syndef_load_judge(&service->rate, &limits, 1, 2) ||
	       (service->cause == SYNDEF_CAUSE_QUEUE && unfinished * 2 >= service->peak_unfinished);
}

/* Return true when the attack has been quiet for long enough. */
static bool measure(const struct syndef_net *sn, struct syndef_service *service)
{
	u32 ms = jiffies_to_msecs(jiffies - service->interval_at);

	if (ms >= syndef_knob(sn, interval_ms)) {
		set_rate(service, &service->interval, ms);
		service->interval_at = jiffies;
		if (still_hot(sn, service))
			service->hot_at = service->interval_at;
		service->interval = (struct syndef_load){};
		return service->hot_at != service->interval_at &&
		       jiffies_to_msecs(jiffies - service->hot_at) >= syndef_knob(sn, hold_ms);
	}
	/* Show a figure before the first interval is over. */
	if (service->interval_at == service->started && ms >= MSEC_PER_SEC / 10)
		set_rate(service, &service->interval, ms);
	return false;
}

static void stop(struct syndef_services *table, struct syndef_service *service)
{
	WRITE_ONCE(service->cause, SYNDEF_CAUSE_NONE);
	WRITE_ONCE(table->attacks[service->scope], table->attacks[service->scope] - 1);
	service->announced = false;
	service->rate = (struct syndef_load){};
	service->lessons = (struct syndef_lessons){};
	syndef_lessons_publish(&service->lessons, &service->shed);
}

/* Return true if there is an event to announce. */
static bool review(struct syndef_net *sn, struct syndef_service *service, bool fade,
		   struct syndef_event *event)
{
	bool over;

	if (!service->cause) {
		syndef_service_expire(sn->services, service);
		return false;
	}
	collect(sn, service);
	if (fade)
		syndef_lessons_fade(&service->lessons);
	syndef_lessons_publish(&service->lessons, &service->shed);
	over = measure(sn, service) || sn->knobs.mode == SYNDEF_MODE_OFF;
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
		.age_ms		= jiffies64_to_msecs(jiffies - service->started),
	};
	if (event->end)
		stop(sn->services, service);
	else
		service->announced = true;
	return true;
}

static void describe(char *text, size_t size, const struct syndef_event *event)
{
	int len;

	if (event->scope == SYNDEF_SCOPE_NAMESPACE) {
		strscpy(text, "all addresses", size);
		return;
	}
	if (event->v6)
		len = scnprintf(text, size, "[%pI6c]", &event->addr.in6);
	else
		len = scnprintf(text, size, "%pI4", &event->addr.word[3]);
	if (event->scope == SYNDEF_SCOPE_SERVICE)
		scnprintf(text + len, size - len, ":%u", ntohs(event->port));
}

static void announce(struct syndef_net *sn, const struct syndef_event *event)
{
	char target[INET6_ADDRSTRLEN + sizeof("[]:65535")];

	syndef_netlink_notify(sn->net, event);
	/* Anyone can make a user namespace, and attack it as often as they like. */
	if (sn->net->user_ns != &init_user_ns && !net_ratelimit())
		return;
	describe(target, sizeof(target), event);
	if (event->end)
		pr_info("attack ended on %s after %llu s: %llu SYNs, %llu strays, %llu handshakes, peak %llu/s (netns %u)\n",
			target, event->age_ms / MSEC_PER_SEC, event->total.n[SYNDEF_SYNS],
			event->total.n[SYNDEF_STRAYS], event->total.n[SYNDEF_DONE],
			event->peak_rate, sn->net->ns.inum);
	else
		pr_notice("attack started on %s, cause %s (netns %u)\n",
			  target, syndef_cause_names[event->cause], sn->net->ns.inum);
}

void syndef_attacks_review(struct syndef_net *sn)
{
	bool fade = time_after_eq(jiffies, sn->faded_at + FADE_PERIOD);
	struct syndef_services *table = sn->services;
	struct syndef_event event;
	int i;

	lockdep_assert_held(&sn->lock);
	if (READ_ONCE(table->listed) == 1 && !syndef_services_attacked(table))
		return;
	if (fade)
		sn->faded_at = jiffies;
	syndef_samples_learn(sn);
	for (i = 0; i < SYNDEF_SERVICES; i++) {
		bool news;

		spin_lock_bh(&table->lock);
		news = review(sn, &table->pool[i], fade, &event);
		spin_unlock_bh(&table->lock);
		if (news)
			announce(sn, &event);
	}
}
