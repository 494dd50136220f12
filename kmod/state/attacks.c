// SPDX-License-Identifier: GPL-2.0
#include "attacks.h"

#define FADE_PERIOD	(2 * HZ)

/* A suspected attack is confirmed if SILENT_FLOOR of its SYN-ACKs go unanswered for ANSWER_TIME. */
#define ANSWER_TIME	(HZ * 2 / 5)
#define SILENT_FLOOR	8
#define UNDECIDED_LIFE	(5 * HZ)

/* Each time that an attack comes back it is held four times as long, up to this many times. */
#define RETURNS_MAX	3

/* A flood is hopping if it has left this many services of an address, or this many of any. */
#define LEFT_AT_ADDRESS	2
#define LEFT_ANYWHERE	3
#define LEFT_AFTER	(HZ / 8)

static void set_defended(struct syndef_services *table, struct syndef_service *attack, bool on)
{
	unsigned int *count = &table->attacks[attack->scope];

	lockdep_assert_held(&table->lock);
	WRITE_ONCE(*count, *count + on - attack->defended);
	WRITE_ONCE(attack->defended, on);
	if (!on)
		syndef_service_forget_need(attack);
}

static bool only_observes(const struct syndef_settings *settings)
{
	return settings->mode == SYNDEF_MODE_OBSERVE;
}

static void adopt_settings(struct syndef_service *attack, const struct syndef_settings *settings)
{
	WRITE_ONCE(attack->tuning, settings->tuning);
	WRITE_ONCE(attack->observed, only_observes(settings));
}

/* Start to defend against a new attack, unless a rule is dropping the flood. Its cause is set. */
static void begin_defence(struct syndef_services *table, struct syndef_service *attack,
			  const struct syndef_settings *settings, unsigned long now)
{
	bool blocked = attack->cause == SYNDEF_CAUSE_POLICY;

	adopt_settings(attack, settings);
	attack->blocked_at = blocked ? now : 0;
	syndef_unfinished_add(&attack->unfinished, attack->peak_unfinished);
	set_defended(table, attack, !blocked);
}

/*
 * The detector has fired for an entry that already has an attack, so resume its defence or switch
 * it to these @settings. Return false if there is nothing to change.
 */
static bool renew_defence(struct syndef_services *table, struct syndef_service *attack,
			  const struct syndef_settings *settings, enum syndef_cause cause,
			  const struct syndef_load *load, unsigned long now)
{
	int i;

	if ((attack->defended && attack->tuning == settings->tuning) || cause == SYNDEF_CAUSE_POLICY)
		return false;
	for (i = 0; i < SYNDEF_TALLIES; i++) {
		attack->first.n[i] += load->n[i];
		attack->total.n[i] += load->n[i];
	}
	/* Traffic that is only observed must not take a defence away from the rest. */
	if (attack->defended && !attack->observed && only_observes(settings))
		return true;
	adopt_settings(attack, settings);
	attack->hot_at = now;
	attack->busy_at = now;
	attack->peak_unfinished = syndef_load_unfinished(load);
	syndef_unfinished_add(&attack->unfinished, attack->peak_unfinished);
	WRITE_ONCE(attack->cause, cause);
	set_defended(table, attack, true);
	return true;
}

static bool is_over_half(const struct syndef_load *rate, const struct syndef_settings *settings)
{
	const struct syndef_rates thresholds = { settings->syn_threshold, settings->imbalance_threshold };

	return syndef_load_check(rate, &thresholds, 1, 2);
}

/*
 * Call this at the end of each interval. Note the time if rules are still dropping SYNs at over
 * half of the thresholds, which is the rate that keeps any attack going.
 */
static void measure_blocked(struct syndef_service *attack, const struct syndef_settings *settings,
			    unsigned long now)
{
	const struct syndef_load blocked = { .n[SYNDEF_SYNS] = attack->rate.n[SYNDEF_BLOCKED] };

	/* The mode may have been changed since. */
	WRITE_ONCE(attack->observed, only_observes(settings));
	if (is_over_half(&blocked, settings))
		attack->blocked_at = now;
}

/*
 * Call this when an attack needs no more challenges. If a rule has lately been dropping a flood,
 * end only the defence and return true: the attack goes on with the cause "policy".
 */
static bool leave_to_rule(struct syndef_services *table, struct syndef_service *attack,
			  const struct syndef_settings *settings, unsigned long now)
{
	if (!attack->blocked_at || jiffies64_to_msecs(now - attack->blocked_at) > settings->hold_ms)
		return false;
	WRITE_ONCE(attack->cause, SYNDEF_CAUSE_POLICY);
	attack->candidates = (struct syndef_candidates){};
	set_defended(table, attack, false);
	return true;
}

static void set_rate(struct syndef_service *service, const struct syndef_load *load, u32 ms)
{
	struct syndef_load *rate = &service->rate;
	int i;

	for (i = 0; i < SYNDEF_TALLIES; i++)
		rate->n[i] = load->n[i] * MSEC_PER_SEC / ms;
	service->peak_rate = max(service->peak_rate, syndef_load_syns(rate) + rate->n[SYNDEF_STRAYS]);
}

/* Start to suspect an attack on @service, or renew its defence. Return false if nothing changed. */
bool syndef_attack_start(struct syndef_services *table, struct syndef_service *service,
			 const struct syndef_settings *settings, enum syndef_cause cause,
			 const struct syndef_load *load, unsigned long now)
{
	bool first;

	spin_lock(&table->lock);
	first = service->life == SYNDEF_LISTED && !service->cause;
	if (first) {
		WRITE_ONCE(service->started, now);
		service->returns = time_before(now, service->remembered_until) ?
				   min(service->returns + 1, RETURNS_MAX) : 0;
		service->hot_at = now;
		service->busy_at = now;
		service->interval_at = now;
		service->faded_at = now;
		service->asked_at = now;
		service->asked = 0;
		WRITE_ONCE(service->unasked, 0);
		service->first = *load;
		service->total = *load;
		service->interval = (struct syndef_load){};
		service->peak_rate = 0;
		service->peak_unfinished = syndef_load_unfinished(load);
		set_rate(service, load, settings->interval_ms);
		syndef_outcomes_restart(&table->outcomes, service->id, now);
		WRITE_ONCE(service->many_strays, cause == SYNDEF_CAUSE_STRAYS);
		WRITE_ONCE(service->cause, cause);
		begin_defence(table, service, settings, now);
	} else if (service->life == SYNDEF_LISTED) {
		first = renew_defence(table, service, settings, cause, load, now);
	}
	spin_unlock(&table->lock);
	return first;
}

static void collect_tallies(const struct syndef_services *table, struct syndef_service *service,
			    unsigned long now)
{
	u32 sum[SYNDEF_TALLIES] = {};
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < SYNDEF_TALLIES; i++)
			sum[i] += READ_ONCE(per_cpu_ptr(table->tallies, cpu)->n[service->id][i]);
	if (sum[SYNDEF_STRAYS] - service->seen[SYNDEF_STRAYS] > SYNDEF_FEW_STRAYS)
		WRITE_ONCE(service->many_strays, true);
	if (sum[SYNDEF_SYNS] != service->seen[SYNDEF_SYNS] ||
	    sum[SYNDEF_STRAYS] != service->seen[SYNDEF_STRAYS])
		service->busy_at = now;
	service->candidates.finished += sum[SYNDEF_HANDSHAKES] - service->seen[SYNDEF_HANDSHAKES];
	for (i = 0; i < SYNDEF_TALLIES; i++) {
		service->total.n[i] += sum[i] - service->seen[i];
		service->interval.n[i] += sum[i] - service->seen[i];
		service->seen[i] = sum[i];
	}
}

/*
 * An attack goes on while its rate is over half of the thresholds. One that was found by a full SYN
 * queue may never have reached those, so it goes on while its rate is at least half of its peak.
 */
static bool flood_continues(struct syndef_service *service, const struct syndef_settings *settings)
{
	s64 unfinished = syndef_load_unfinished(&service->interval);

	service->peak_unfinished = max(service->peak_unfinished, unfinished);
	return is_over_half(&service->rate, settings) ||
	       (service->cause == SYNDEF_CAUSE_QUEUE && unfinished * 2 >= service->peak_unfinished);
}

static u64 hold_ms(const struct syndef_settings *settings, unsigned int returns)
{
	return (u64)settings->hold_ms << 2 * returns;
}

/* Return true when the attack has been quiet for long enough. */
static bool measure_interval(struct syndef_service *service,
			     const struct syndef_settings *settings, unsigned long now)
{
	u32 ms = jiffies_to_msecs(now - service->interval_at);

	if (ms >= settings->interval_ms) {
		set_rate(service, &service->interval, ms);
		WRITE_ONCE(service->many_strays,
			   service->rate.n[SYNDEF_STRAYS] > SYNDEF_FEW_STRAYS);
		service->interval_at = now;
		measure_blocked(service, settings, now);
		if (flood_continues(service, settings))
			service->hot_at = now;
		service->interval = (struct syndef_load){};
		return service->hot_at != now &&
		       jiffies64_to_msecs(now - service->hot_at) >= hold_ms(settings, service->returns);
	}
	/* Show a figure before the first interval is over. */
	if (service->interval_at == service->started && ms >= MSEC_PER_SEC / 10)
		set_rate(service, &service->interval, ms);
	return false;
}

enum finding { UNDECIDED, SOURCES_ANSWER, SOURCES_SILENT };

static s64 since_start(const struct syndef_service *service, enum syndef_tally tally)
{
	return service->total.n[tally] - service->first.n[tally];
}

/*
 * Decide whether a suspect's sources are real, by comparing the handshakes completed so far with
 * the SYNs that had come ANSWER_TIME ago. SYNs that the server itself has not answered are left
 * out, as it may be down. After UNDECIDED_LIFE they count as a flood too.
 */
static enum finding examine_suspect(struct syndef_service *service, unsigned long now)
{
	s64 unasked = max(since_start(service, SYNDEF_UNASKED) - since_start(service, SYNDEF_ASKED), 0LL);
	bool first = service->asked_at == service->started;
	bool late = time_after(now, service->started + UNDECIDED_LIFE);
	bool mute = unasked >= service->unasked + SILENT_FLOOR;
	struct syndef_load load = {};
	s64 silent;

	/* These causes hold whether or not the sources answer, so confirm them at once. */
	if (service->cause == SYNDEF_CAUSE_RATE || service->cause >= SYNDEF_CAUSE_STRAYS)
		return SOURCES_SILENT;
	if (time_before(now, service->asked_at + (first ? ANSWER_TIME / 8 : ANSWER_TIME)))
		return UNDECIDED;
	if (!first) {
		load.n[SYNDEF_SYNS] = service->asked;
		load.n[SYNDEF_ANSWERED] = since_start(service, SYNDEF_ANSWERED);
		silent = syndef_load_unfinished(&load);
		if (silent >= SILENT_FLOOR || (mute && late))
			return SOURCES_SILENT;
		if ((!silent && !mute) || late)
			return SOURCES_ANSWER;
	}
	service->asked = since_start(service, SYNDEF_SYNS) - unasked;
	WRITE_ONCE(service->unasked, unasked);
	service->asked_at = now;
	return UNDECIDED;
}

static void stop_defending(struct syndef_services *table, struct syndef_service *service)
{
	set_defended(table, service, false);
	WRITE_ONCE(table->confirmed, table->confirmed - service->confirmed);
	WRITE_ONCE(service->cause, SYNDEF_CAUSE_NONE);
	WRITE_ONCE(service->confirmed, false);
	service->rate = (struct syndef_load){};
	service->candidates = (struct syndef_candidates){};
	syndef_candidates_publish(&service->candidates, &service->signatures);
}

/* End a false alarm, and do not count it as a return of an earlier attack. */
static void drop_suspicion(struct syndef_services *table, struct syndef_service *service)
{
	service->returns -= !!service->returns;
	stop_defending(table, service);
}

static void describe_attack(const struct syndef_service *service, unsigned long now,
			    struct syndef_event *event)
{
	*event = (struct syndef_event){
		.end		= service->confirmed,
		.scope		= service->scope,
		.cause		= service->cause,
		.v6		= service->v6,
		.port		= service->port,
		.addr		= service->addr,
		.total		= service->total,
		.peak_rate	= service->peak_rate,
		.age_ms		= jiffies64_to_msecs(now - service->started),
	};
	event->total.n[SYNDEF_SYNS] = syndef_load_syns(&service->total);
}

/* Return true if there is an event to announce. Read @now under the table's lock. */
bool syndef_attack_review(struct syndef_services *table, struct syndef_service *service,
			  const struct syndef_settings *settings, unsigned long now,
			  struct syndef_event *event)
{
	bool off = settings->mode == SYNDEF_MODE_OFF, over;
	enum finding finding;

	lockdep_assert_held(&table->lock);
	if (!service->cause) {
		if (off)
			service->remembered_until = now;
		if (!table->attacks[SYNDEF_SCOPE_ADDRESS] && !table->attacks[SYNDEF_SCOPE_NAMESPACE] &&
		    READ_ONCE(service->need) != SYNDEF_NEED_CONFIGURED)
			syndef_service_forget_need(service);
		syndef_service_expire(table, service, now);
		return false;
	}
	collect_tallies(table, service, now);
	if (time_after_eq(now, service->faded_at + FADE_PERIOD)) {
		service->faded_at = now;
		syndef_candidates_fade(&service->candidates);
	}
	syndef_candidates_publish(&service->candidates, &service->signatures);
	over = measure_interval(service, settings, now) || off;

	if (service->confirmed) {
		if (!over || (!off && leave_to_rule(table, service, settings, now)))
			return false;
		describe_attack(service, now, event);
		service->remembered_until = off || !service->defended ? now : service->hot_at +
			hold_ms(settings, service->returns + 1) * HZ / MSEC_PER_SEC;
		stop_defending(table, service);
		return true;
	}
	finding = off ? SOURCES_ANSWER : examine_suspect(service, now);
	if (finding == SOURCES_ANSWER)
		drop_suspicion(table, service);
	if (finding != SOURCES_SILENT)
		return false;
	describe_attack(service, now, event);
	WRITE_ONCE(service->confirmed, true);
	WRITE_ONCE(table->confirmed, table->confirmed + 1);
	return true;
}

/* The entry whose defence has started last, if that was in the last second. */
static const struct syndef_service *find_newest(const struct syndef_services *table,
						unsigned long now)
{
	const struct syndef_service *service, *newest = NULL;

	for (service = table->pool + 1; service < table->pool + SYNDEF_SERVICES; service++)
		if (service->defended && !(service->tuning && service->observed) &&
		    time_after(service->started, newest ? newest->started : now - HZ))
			newest = service;
	return newest;
}

static bool same_address(const struct syndef_service *a, const struct syndef_service *b)
{
	return syndef_addr_equal(&a->addr, &b->addr) && a->v6 == b->v6;
}

/*
 * Count the attacked entries that have gone quiet. If there are enough, the flood has hopped from
 * them to @newest, so return the wider scope that covers them. Otherwise return @newest's scope.
 */
static enum syndef_scope scope_of_hops(const struct syndef_services *table,
				       const struct syndef_service *newest, unsigned long now)
{
	const struct syndef_service *service;
	unsigned int near = 0, far = 0;

	for (service = table->pool + 1; service < table->pool + SYNDEF_SERVICES; service++) {
		if (service == newest || (service->tuning && service->observed) ||
		    time_before(now, service->busy_at + LEFT_AFTER) ||
		    !(service->defended || time_before(now, service->remembered_until)))
			continue;
		if (same_address(service, newest))
			near++;
		else
			far++;
	}
	return far >= LEFT_ANYWHERE ? SYNDEF_SCOPE_NAMESPACE :
	       near >= LEFT_AT_ADDRESS ? SYNDEF_SCOPE_ADDRESS : newest->scope;
}

/* What is only suspected becomes part of the @wider attack, and is not reported by itself. */
static void absorb_suspects(struct syndef_services *table, struct syndef_service *wider)
{
	struct syndef_service *service;
	int i;

	for (service = table->pool + 1; service < table->pool + SYNDEF_SERVICES; service++) {
		if (service == wider || !syndef_service_suspected(service) ||
		    (wider->scope == SYNDEF_SCOPE_ADDRESS && !same_address(service, wider)))
			continue;
		for (i = 0; i < SYNDEF_TALLIES; i++) {
			wider->first.n[i] += service->total.n[i];
			wider->total.n[i] += service->total.n[i];
		}
		syndef_unfinished_add(&wider->unfinished, syndef_unfinished(&service->unfinished));
		syndef_unfinished_add(&wider->queued, syndef_unfinished(&service->unfinished));
		drop_suspicion(table, service);
	}
}

/*
 * Start a wider attack if the flood is hopping. A flood that moves on as soon as it is noticed
 * stays under the wider scopes' thresholds, but leaves a trail of quiet attacks. Call this with BH
 * off.
 */
void syndef_attacks_widen(struct syndef_services *table, const struct syndef_settings *settings,
			  unsigned long now)
{
	enum syndef_scope scope = SYNDEF_SCOPE_SERVICE;
	enum syndef_cause cause = SYNDEF_CAUSE_NONE;
	const struct syndef_service *newest;
	const struct syndef_load none = {};
	struct syndef_service *wider;
	struct syndef_flow flow = {};

	spin_lock(&table->lock);
	newest = find_newest(table, now);
	if (newest) {
		scope = scope_of_hops(table, newest, now);
		cause = scope > newest->scope ? newest->cause : SYNDEF_CAUSE_NONE;
		flow.daddr = newest->addr;
		flow.v6 = newest->v6;
	}
	spin_unlock(&table->lock);
	if (!cause)
		return;

	wider = syndef_service_claim(table, &flow, scope, SYNDEF_CLAIM_ATTACK, now) ?: table->pool;
	syndef_attack_start(table, wider, settings, cause, &none, now);
	spin_lock(&table->lock);
	if (wider->defended)
		absorb_suspects(table, wider);
	spin_unlock(&table->lock);
}
