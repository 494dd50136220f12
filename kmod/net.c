// SPDX-License-Identifier: GPL-2.0
#include <net/netns/generic.h>
#include <net/tcp.h>

#include "attack.h"
#include "challenge.h"
#include "hook.h"
#include "limit.h"
#include "listener.h"
#include "proc.h"
#include "sweep.h"
#include "sysctl.h"
#include "tables.h"

#define TICK_BUSY	(HZ / 10)
#define TICK_IDLE	HZ
#define SURVEY_PAUSE	(HZ / 2)

static unsigned int net_id __read_mostly;

struct syndef_net *syndef_net(const struct net *net)
{
	return net_generic(net, net_id);
}

/* Run the tick now. For the packet path, which can neither sleep nor log. */
void syndef_net_wake(struct syndef_net *sn)
{
	mod_delayed_work(system_highpri_wq, &sn->tick, 0);
}

static void update_alert(struct syndef_net *sn)
{
	const struct syndef_policy *policy = rcu_dereference_protected(sn->policy, true);
	bool alert = sn->backstop.registered || sn->gateways.count ||
		     sn->knobs.mode == SYNDEF_MODE_ALWAYS ||
		     syndef_expecting(&sn->probes_until) || syndef_expecting(&sn->resets_until) ||
		     (policy && syndef_policy_sees_all(policy));

	/* An attack that is just starting sets it under this lock. */
	spin_lock_bh(&sn->services->lock);
	alert = alert || syndef_services_attacked(sn->services);
	if (alert != sn->alert)
		WRITE_ONCE(sn->alert, alert);
	spin_unlock_bh(&sn->services->lock);
}

static bool needs_backstop(const struct syndef_net *sn)
{
	return syndef_expecting(&sn->cookies_until) || sn->knobs.mode == SYNDEF_MODE_ALWAYS ||
	       (sn->knobs.mode == SYNDEF_MODE_AUTO && syndef_services_attacked(sn->services));
}

/* The backstop costs every local packet, so it is there only while cookies are about. */
static int update_backstop(struct syndef_net *sn)
{
	int err;

	if (sn->guarded && !needs_backstop(sn)) {
		WRITE_ONCE(sn->guarded, false);
		/* A packet that saw it set may yet send a cookie. */
		synchronize_net();
	}
	err = syndef_hooks_set(sn, &sn->backstop, sn->guarded || needs_backstop(sn));
	update_alert(sn);
	if (sn->guarded != sn->backstop.registered)
		WRITE_ONCE(sn->guarded, sn->backstop.registered);
	return err;
}

static int takes_cookies(const struct sock *sk, void *unused)
{
	return syndef_listener_takes_cookies(sk);
}

static int switch_on(struct syndef_net *sn)
{
	long bucket = 0, skip = 0;
	int err = syndef_tables_alloc(sn);

	if (err)
		return err;
	/* A gateway's cookies can arrive at any time; so can ours from before a reload. */
	if (sn->knobs.behind_gateway ||
	    (!sn->prerouting.registered &&
	     syndef_listeners_walk(sn->net, &bucket, &skip, takes_cookies, NULL)))
		syndef_expect(&sn->cookies_until, SYNDEF_COOKIE_LIFE);
	return syndef_hooks_set(sn, &sn->prerouting, true);
}

static void survey(struct work_struct *work)
{
	struct syndef_net *sn = container_of(work, struct syndef_net, survey);

	syndef_spans_survey(&sn->spans[0], sn->net, false);
	syndef_spans_survey(&sn->spans[1], sn->net, true);
}

static void update_spans(struct syndef_net *sn)
{
	if (!sn->guarded || sn->dying || time_before(jiffies, sn->surveyed_at + SURVEY_PAUSE) ||
	    (syndef_spans_current(&sn->spans[0], syndef_routes_generation(sn->net, false)) &&
	     syndef_spans_current(&sn->spans[1], syndef_routes_generation(sn->net, true))))
		return;
	sn->surveyed_at = jiffies;
	queue_work(system_unbound_wq, &sn->survey);
}

/* Make hooks and tick agree with the knobs, the attacks and the cookies that are out. */
int syndef_net_apply(struct syndef_net *sn)
{
	bool on = sn->knobs.mode != SYNDEF_MODE_OFF;
	int err = on ? switch_on(sn) : 0;

	lockdep_assert_held(&sn->lock);
	if (err || !sn->ready)
		return err;
	syndef_limit_share_out(sn);
	if (!on && syndef_services_attacked(sn->services)) {
		synchronize_net();
		/* Twice, as an attack's start is always announced before its end. */
		syndef_attacks_review(sn);
		syndef_attacks_review(sn);
	}
	err = update_backstop(sn);
	update_spans(sn);
	if (!on && !sn->backstop.registered)
		syndef_hooks_set(sn, &sn->prerouting, false);

	if (READ_ONCE(sn->services->listed) > 1 || syndef_services_attacked(sn->services))
		queue_delayed_work(system_highpri_wq, &sn->tick, TICK_BUSY);
	else if (sn->prerouting.registered)
		queue_delayed_work(system_highpri_wq, &sn->tick, TICK_IDLE);
	return err;
}

static void update_history(struct syndef_net *sn)
{
	struct syndef_history *history = &sn->history;
	unsigned long elapsed = jiffies - history->at;
	struct syndef_load load = {};
	struct syndef_totals totals;

	if (elapsed < HZ)
		return;
	syndef_totals_read(&totals, sn);
	history->syn_rate = (totals.syn_seen - history->syns) * HZ / elapsed;
	history->handshake_rate = (totals.counter[SYNDEF_C_handshakes] - history->handshakes) *
				  HZ / elapsed;
	history->syns = totals.syn_seen;
	history->handshakes = totals.counter[SYNDEF_C_handshakes];
	history->at += elapsed;

	load.n[SYNDEF_SYNS] = history->syn_rate;
	load.n[SYNDEF_DONE] = history->handshake_rate;
	history->peak_syn_rate = max(history->peak_syn_rate, history->syn_rate);
	history->peak_imbalance = max(history->peak_imbalance, syndef_load_unfinished(&load));
}

/* After a change of mode: watch the traffic afresh. */
void syndef_net_restart(struct syndef_net *sn)
{
	struct syndef_totals totals;

	syndef_totals_read(&totals, sn);
	sn->history = (struct syndef_history){
		.since = jiffies,
		.at = jiffies,
		.syns = totals.syn_seen,
		.handshakes = totals.counter[SYNDEF_C_handshakes],
	};
	if (sn->knobs.mode == SYNDEF_MODE_OFF)
		WRITE_ONCE(sn->strays_hidden, false);
}

static void tick(struct work_struct *work)
{
	struct syndef_net *sn = container_of(work, struct syndef_net, tick.work);

	mutex_lock(&sn->lock);
	if (!sn->dying) {
		/* Cookies wait for the backstop, so it goes ahead of the log line. */
		update_backstop(sn);
		syndef_attacks_review(sn);
		syndef_sweep(sn);
		syndef_challenge_turn_key(sn);
		syndef_limit_count_cpus(sn);
		update_history(sn);
		/* If memory is short, probes stand in until a later tick succeeds. */
		syndef_net_apply(sn);
	}
	mutex_unlock(&sn->lock);
}

static void __net_exit net_pre_exit(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);

	syndef_sysctl_exit(sn);
	syndef_proc_exit(net);
	mutex_lock(&sn->lock);
	sn->dying = true;
	syndef_hooks_set(sn, &sn->prerouting, false);
	syndef_hooks_set(sn, &sn->backstop, false);
	mutex_unlock(&sn->lock);
	cancel_work_sync(&sn->survey);
}

/* A grace period has passed since the hooks went. */
static void __net_exit net_exit(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);

	cancel_delayed_work_sync(&sn->tick);
	syndef_policy_free(rcu_dereference_protected(sn->policy, true));
	kvfree(sn->upload.image);
	syndef_gateways_free(sn);
	syndef_tables_free(sn);
	memzero_explicit(&sn->key, sizeof(sn->key));
	mutex_destroy(&sn->lock);
}

static int __net_init net_init(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);
	int err;

	sn->net = net;
	mutex_init(&sn->lock);
	INIT_DELAYED_WORK(&sn->tick, tick);
	INIT_WORK(&sn->survey, survey);
	syndef_hooks_prepare(sn);
	syndef_sysctl_defaults(&sn->knobs);
	err = syndef_proc_init(net);
	if (err)
		return err;
	err = syndef_sysctl_init(sn);
	if (err)
		syndef_proc_exit(net);
	return err;
}

static struct pernet_operations net_ops = {
	.init		= net_init,
	.pre_exit	= net_pre_exit,
	.exit		= net_exit,
	.id		= &net_id,
	.size		= sizeof(struct syndef_net),
};

int __init syndef_nets_init(void)
{
	return register_pernet_subsys(&net_ops);
}

void syndef_nets_exit(void)
{
	unregister_pernet_subsys(&net_ops);
	/* Replaced gateways are wiped by a callback of ours. */
	rcu_barrier();
}
