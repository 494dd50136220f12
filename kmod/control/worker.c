// SPDX-License-Identifier: GPL-2.0
/* A namespace's periodic work: ending attacks, announcing them, and all that may sleep. */
#include <linux/inet.h>

#include "host/conntrack.h"

#include "control.h"

#define PRUNE_PAUSE	(HZ / 4)
#define SPLICES_A_SECOND 50000	/* the most spliced connections that are reviewed in a second */
#define PRUNE_REST	20	/* after pruning, rest this many times as long as it took */

static void describe_target(char *text, size_t size, const struct syndef_event *event)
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

static void announce_event(struct net *net, const struct syndef_event *event)
{
	char target[INET6_ADDRSTRLEN + sizeof("[]:65535")];

	syndef_netlink_notify(net, event);
	/* Anyone can make a user namespace, and attack it as often as they like. */
	if (net->user_ns != &init_user_ns && !net_ratelimit())
		return;
	describe_target(target, sizeof(target), event);
	if (event->cause >= SYNDEF_CAUSE_ACCEPT_QUEUE)
		pr_notice("%s %s, cause %s, looks like %s, after %llu s (netns %u)\n", target,
			  event->end ? "has places again" : "is out of places",
			  syndef_cause_names[event->cause], syndef_look_names[event->look],
			  event->age_ms / MSEC_PER_SEC, net->ns.inum);
	else if (event->end)
		pr_info("attack ended on %s after %llu s: %llu SYNs, %llu strays, %llu handshakes, peak %llu/s (netns %u)\n",
			target, event->age_ms / MSEC_PER_SEC, event->total.n[SYNDEF_SYNS],
			event->total.n[SYNDEF_STRAYS], event->total.n[SYNDEF_HANDSHAKES],
			event->peak_rate, net->ns.inum);
	else
		pr_notice("attack started on %s, cause %s (netns %u)\n",
			  target, syndef_cause_names[event->cause], net->ns.inum);
}

static void review_attacks(struct syndef_net *sn, bool end_all)
{
	struct syndef_settings settings = syndef_net_settings(sn);
	struct syndef_services *table = sn->dp.state.services;
	struct syndef_state *state = &sn->dp.state;
	struct syndef_event event, shortage;
	int i;

	if (end_all)
		settings.mode = SYNDEF_MODE_OFF;
	if (!state->shortages && syndef_seconds(jiffies) > state->troubled_until)
		WRITE_ONCE(state->known.regular_before, 0);
	if (READ_ONCE(table->listed) == 1 && !READ_ONCE(table->pool[0].cause) && settings.mode)
		return;
	syndef_samples_learn(&sn->dp.state.samples, table);
	for (i = 0; i < SYNDEF_SERVICES; i++) {
		struct syndef_settings tuned;
		bool news, short_news;

		/* This needs no lock: an entry that is being claimed has its turn at the next tick. */
		if (data_race(table->pool[i].life) == SYNDEF_FREE)
			continue;
		spin_lock_bh(&table->lock);
		tuned = syndef_net_tune(sn, settings, table->pool[i].tuning);
		news = syndef_attack_review(table, &table->pool[i], &tuned, jiffies, &event);
		if (news && !event.end)
			syndef_count(sn->dp.state.counters, SYNDEF_C_attacks);
		short_news = syndef_shortage_review(state, &table->pool[i], &settings, jiffies, &shortage);
		if (short_news && !shortage.end)
			syndef_count(state->counters, SYNDEF_C_shortages);
		spin_unlock_bh(&table->lock);
		if (short_news)
			announce_event(sn->dp.net, &shortage);
		if (news)
			announce_event(sn->dp.net, &event);
	}
	local_bh_disable();
	rcu_read_lock();
	syndef_attacks_widen(table, &settings, jiffies);
	rcu_read_unlock();
	local_bh_enable();
}

static void prune_if_wanted(struct syndef_net *sn)
{
	struct syndef_state *state = &sn->dp.state;
	unsigned long began = jiffies;
	bool more;

	if (!READ_ONCE(state->prune_wanted) || time_before(began, sn->prune_at))
		return;
	more = syndef_net_strongest_mode(sn) >= SYNDEF_MODE_AUTO &&
	       syndef_prune_syn_queues(sn->dp.net, &state->known);
	sn->prune_at = jiffies + clamp_t(long, (jiffies - began) * PRUNE_REST, PRUNE_PAUSE, 2 * HZ);
	WRITE_ONCE(state->prune_wanted, more && syndef_services_attacked(state->services));
}

static void serve_routed_hosts(struct syndef_net *sn)
{
	struct syndef_state *state = &sn->dp.state;

	/* If memory is short, their strays pass until a later tick succeeds. */
	if (READ_ONCE(state->flows_wanted))
		syndef_flows_alloc(state->seen, &state->memory, syndef_sizes.gateway_flows);
	/* Without cookies out, no retired server has to be kept. */
	syndef_servers_expire(&state->servers,
			      syndef_challenge_is_out(&state->challenges, SYNDEF_ACTION_COOKIE, jiffies) ?
			      jiffies - SYNDEF_GATEWAY_STALE_S * HZ - SYNDEF_COOKIE_LIFE : jiffies);
}

static void review_splices(struct syndef_net *sn)
{
	struct syndef_splices *splices = &sn->dp.splices;

	if (syndef_splices_none(splices) || time_before(jiffies, sn->splices_at))
		return;
	syndef_splices_review(splices, sn->dp.net, false);
	sn->splices_at = jiffies + atomic_read(&splices->count) / (SPLICES_A_SECOND / HZ);
}

static void run_tick(struct work_struct *work)
{
	struct syndef_net *sn = container_of(work, struct syndef_net, tick.work);

	mutex_lock(&sn->lock);
	if (!sn->dying) {
		/*
		 * Do this first, as no cookie is sent until the hook is there, and logging can be
		 * slow.
		 */
		syndef_net_update_local_in(sn);
		WRITE_ONCE(sn->dp.state.conntrack_room, syndef_conntrack_room(sn->dp.net));
		syndef_services_review_outcomes(sn->dp.state.services, jiffies);
		review_attacks(sn, false);
		prune_if_wanted(sn);
		syndef_challenges_turn_key(&sn->dp.state.challenges, jiffies);
		syndef_state_count_replies(&sn->dp.state, jiffies);
		syndef_witness_review(&sn->dp, syndef_net_defending(sn));
		serve_routed_hosts(sn);
		review_splices(sn);
		syndef_baselines_update(sn);
		/* If memory is short, probes stand in until a later tick succeeds. */
		syndef_net_apply(sn);
	}
	mutex_unlock(&sn->lock);
}

/* This takes the RTNL. It is a work item of its own, so that the tick never waits for that. */
static void rebuild_ranges(struct work_struct *work)
{
	struct syndef_net *sn = container_of(work, struct syndef_net, route_work);

	syndef_ranges_rebuild(&sn->dp.ranges[0], sn->dp.net, false);
	syndef_ranges_rebuild(&sn->dp.ranges[1], sn->dp.net, true);
}

void syndef_worker_init(struct syndef_net *sn)
{
	INIT_DELAYED_WORK(&sn->tick, run_tick);
	INIT_WORK(&sn->route_work, rebuild_ranges);
	sn->dp.worker = &sn->tick;
}

/* After a change of mode: if it is now off, end all attacks. */
void syndef_worker_restart(struct syndef_net *sn)
{
	lockdep_assert_held(&sn->lock);
	if (syndef_net_settings(sn).mode != SYNDEF_MODE_OFF || !sn->ready)
		return;
	syndef_witness_forget(&sn->dp);
	if (syndef_services_attacked(sn->dp.state.services))
		synchronize_net();
	review_attacks(sn, true);
}

/* Announce the end of every attack. With no more ticks, no other is ever announced. */
void syndef_worker_stop(struct syndef_net *sn)
{
	mutex_lock(&sn->lock);
	sn->dying = true;
	if (sn->ready)
		review_attacks(sn, true);
	mutex_unlock(&sn->lock);
}
