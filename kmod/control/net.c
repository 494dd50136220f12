// SPDX-License-Identifier: GPL-2.0
/* Keeping a namespace's hooks and its worker in step with its settings, policy and attacks. */
#include <net/net_namespace.h>
#include <net/netns/generic.h>
#include <net/tcp.h>

#include "control.h"

#define TICK_BUSY	(HZ / 10)
#define TICK_IDLE	HZ
#define ROUTES_PAUSE	(HZ / 2)

unsigned int syndef_net_id __read_mostly;
bool syndef_unloading;

struct syndef_net *syndef_net(const struct net *net)
{
	return net_generic(net, syndef_net_id);
}

/* A copy of the knobs' present values. The caller needs no lock. */
struct syndef_settings syndef_net_settings(const struct syndef_net *sn)
{
	struct syndef_settings settings;

	rcu_read_lock();
	settings = *rcu_dereference(sn->dp.settings);
	rcu_read_unlock();
	return settings;
}

/* Return @settings, overridden by the policy's tuning with this @id if there is one. */
struct syndef_settings syndef_net_tune(const struct syndef_net *sn, struct syndef_settings settings,
				       unsigned int id)
{
	const struct syndef_tuning *tuning;

	rcu_read_lock();
	tuning = syndef_policy_tuning(rcu_dereference(sn->dp.policy), id);
	if (tuning && settings.mode != SYNDEF_MODE_OFF)
		syndef_tuning_apply(tuning, &settings);
	rcu_read_unlock();
	return settings;
}

/* The highest mode that the knob or any rule sets. If the knob is off, the rules do not count. */
enum syndef_mode syndef_net_strongest_mode(const struct syndef_net *sn)
{
	enum syndef_mode mode = syndef_net_settings(sn).mode;
	const struct syndef_policy *policy;

	rcu_read_lock();
	policy = rcu_dereference(sn->dp.policy);
	if (policy && mode != SYNDEF_MODE_OFF)
		mode = max(mode, policy->strongest_mode);
	rcu_read_unlock();
	return mode;
}

/* Whether any service is being defended, or would be if it were not only observed. */
bool syndef_net_defending(const struct syndef_net *sn)
{
	return syndef_net_strongest_mode(sn) == SYNDEF_MODE_ALWAYS ||
	       syndef_services_attacked(sn->dp.state.services);
}

struct syndef_policy *syndef_net_policy(struct syndef_net *sn)
{
	return rcu_dereference_protected(sn->dp.policy, lockdep_is_held(&sn->lock));
}

void syndef_net_totals(struct syndef_net *sn, struct syndef_totals *totals)
{
	const struct syndef_state *state = syndef_net_state(sn);
	int cpu;

	memset(totals, 0, sizeof(*totals));
	if (state)
		for_each_possible_cpu(cpu)
			syndef_totals_add(totals, per_cpu_ptr(state->counters, cpu));
}

size_t syndef_net_memory(struct syndef_net *sn)
{
	const struct syndef_policy *policy = syndef_net_policy(sn);

	return sn->dp.state.memory.bytes + (policy ? syndef_policy_memory(policy) : 0) +
	       syndef_sets_memory(&sn->sets);
}

/* A namespace takes its memory when it is first switched on, or made a gateway. */
int syndef_net_alloc(struct syndef_net *sn)
{
	lockdep_assert_held(&sn->lock);
	if (sn->ready)
		return 0;
	if (syndef_datapath_alloc(&sn->dp, &syndef_sizes))
		return -ENOMEM;
	syndef_replies_share_out(&sn->dp.state.replies, syndef_net_settings(sn).reply_limit);
	/* Pairs with syndef_net_state(). */
	smp_store_release(&sn->ready, true);
	return 0;
}

static enum syndef_early work_for_xdp(struct syndef_net *sn)
{
	const struct syndef_policy *policy = syndef_net_policy(sn);
	enum syndef_mode mode = syndef_net_strongest_mode(sn);

	if (mode != SYNDEF_MODE_AUTO && mode != SYNDEF_MODE_ALWAYS)
		return SYNDEF_EARLY_NONE;
	if (mode == SYNDEF_MODE_ALWAYS || syndef_services_attacked(sn->dp.state.services) ||
	    (policy && syndef_policy_sees_all(policy)))
		return SYNDEF_EARLY_ALL;
	return policy ? SYNDEF_EARLY_SYNS : SYNDEF_EARLY_NONE;
}

/* With a limit in force, every ACK has to be seen, as it may end a handshake that counts. */
static bool has_limits(struct syndef_net *sn)
{
	return syndef_net_settings(sn).mode != SYNDEF_MODE_OFF &&
	       syndef_policy_refusals(syndef_net_policy(sn)) & SYNDEF_REFUSES_BY_LIMIT;
}

/*
 * Tell the hook and the XDP front end which packets they must look at. A packet that starts an
 * attack sets @alert itself. If this clears it in a race, the worker that it woke sets it again.
 */
static void update_alert(struct syndef_net *sn, bool checking_cookies)
{
	const struct syndef_policy *policy = syndef_net_policy(sn);
	const struct syndef_state *state = &sn->dp.state;
	enum syndef_early early = work_for_xdp(sn);
	bool alert = checking_cookies || state->servers.count || syndef_net_defending(sn) ||
		     syndef_challenges_any_out(&state->challenges, jiffies) ||
		     (policy && syndef_policy_sees_all(policy)) || has_limits(sn);

	if (alert != READ_ONCE(sn->dp.alert))
		WRITE_ONCE(sn->dp.alert, alert);
	if (early != sn->dp.early)
		/* Pairs with syndef_xdp(), which may not have seen the tables yet. */
		smp_store_release(&sn->dp.early, early);
}

static bool needs_local_in(struct syndef_net *sn)
{
	const struct syndef_state *state = &sn->dp.state;
	enum syndef_mode mode = syndef_net_strongest_mode(sn);

	return syndef_challenge_is_out(&state->challenges, SYNDEF_ACTION_COOKIE, jiffies) ||
	       syndef_challenge_is_out(&state->challenges, SYNDEF_ACTION_PROXY, jiffies) ||
	       mode == SYNDEF_MODE_ALWAYS || (mode == SYNDEF_MODE_AUTO && has_limits(sn)) ||
	       (mode == SYNDEF_MODE_AUTO && syndef_services_attacked(state->services));
}

/*
 * The LOCAL_IN hook checks returning cookies, and none is issued without it. It slows down every
 * local packet, so it is not registered until cookies are first needed.
 */
int syndef_net_update_local_in(struct syndef_net *sn)
{
	bool *checked = &sn->dp.state.challenges.cookies_checked;
	bool check;
	int err;

	lockdep_assert_held(&sn->lock);
	if (*checked && !needs_local_in(sn)) {
		WRITE_ONCE(*checked, false);
		/* A packet that saw the flag may still send a cookie, so wait and ask again. */
		synchronize_net();
	}
	check = *checked || needs_local_in(sn);
	err = check ? syndef_hooks_register(sn->dp.net, &sn->local_in) : 0;
	check = check && !err;
	update_alert(sn, check);
	if (*checked != check)
		WRITE_ONCE(*checked, check);
	return err;
}

static int takes_cookies(const struct sock *sk, void *unused)
{
	return syndef_listener_takes_cookies(sk);
}

static int switch_on(struct syndef_net *sn)
{
	struct syndef_challenges *challenges = &sn->dp.state.challenges;
	long bucket = 0, skip = 0;
	int err = syndef_net_alloc(sn);

	if (err)
		return err;
	if (READ_ONCE(syndef_unloading)) {
		WRITE_ONCE(challenges->closing, true);
	} else if (syndef_net_settings(sn).behind_gateway) {
		/* A gateway can issue cookies for us until its copy of our keys goes stale. */
		syndef_challenge_sent(challenges, SYNDEF_ACTION_COOKIE,
				      jiffies + SYNDEF_GATEWAY_STALE_S * HZ);
	} else if (!sn->watch.registered &&
		   syndef_listeners_walk(sn->dp.net, &bucket, &skip, takes_cookies, NULL)) {
		/* Cookies that were issued before we were switched on are still valid. */
		syndef_challenge_sent(challenges, SYNDEF_ACTION_COOKIE, jiffies);
	}
	return syndef_hooks_register(sn->dp.net, &sn->watch);
}

static void update_ranges(struct syndef_net *sn)
{
	if (!sn->dp.state.challenges.cookies_checked || sn->dying ||
	    time_before(jiffies, sn->routes_at + ROUTES_PAUSE) ||
	    (syndef_ranges_current(&sn->dp.ranges[0], sn->dp.net, false) &&
	     syndef_ranges_current(&sn->dp.ranges[1], sn->dp.net, true)))
		return;
	sn->routes_at = jiffies;
	queue_work(system_unbound_wq, &sn->route_work);
}

/* Make hooks and tick agree with the settings, the attacks and the cookies that are out. */
int syndef_net_apply(struct syndef_net *sn)
{
	const struct syndef_settings settings = syndef_net_settings(sn);
	struct syndef_state *state = &sn->dp.state;
	bool on = settings.mode != SYNDEF_MODE_OFF;
	int err = on ? switch_on(sn) : 0;

	lockdep_assert_held(&sn->lock);
	if (err || !sn->ready)
		return err;
	syndef_replies_share_out(&state->replies, settings.reply_limit);
	err = syndef_net_update_local_in(sn);
	update_ranges(sn);

	if (READ_ONCE(state->services->listed) > 1 || syndef_services_attacked(state->services) ||
	    state->services->confirmed)
		queue_delayed_work(system_highpri_wq, &sn->tick, TICK_BUSY);
	else if (on || READ_ONCE(sn->dp.alert) || state->servers.retired ||
		 !syndef_splices_none(&sn->dp.splices))
		queue_delayed_work(system_highpri_wq, &sn->tick, TICK_IDLE);
	return err;
}
