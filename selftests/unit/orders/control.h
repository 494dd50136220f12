/* SPDX-License-Identifier: GPL-2.0 */
/* What kmod/control does for the hooks: setting them up, the knobs, the policy and the worker. */
#ifndef _SYNDEF_ORDERS_CONTROL_H
#define _SYNDEF_ORDERS_CONTROL_H

#include "host.h"
#include "snapshot.h"

static struct syndef_settings settings_for_mode[SYNDEF_MODE_ALWAYS + 1];
static struct syndef_policy plain_policy, limiting_policy;

/* As kmod/control/net.c decides which packets the hooks look at. */
static void control_apply(void)
{
	struct syndef_challenges *challenges = &datapath->state.challenges;
	enum syndef_mode mode = datapath->settings->mode;
	bool limits = mode != SYNDEF_MODE_OFF && datapath->policy == &limiting_policy;

	challenges->cookies_checked = mode == SYNDEF_MODE_ALWAYS || (mode == SYNDEF_MODE_AUTO && limits) ||
				      syndef_challenge_is_out(challenges, SYNDEF_ACTION_COOKIE, jiffies) ||
				      syndef_challenge_is_out(challenges, SYNDEF_ACTION_PROXY, jiffies);
	world->has_local_in |= challenges->cookies_checked;
	datapath->alert = challenges->cookies_checked || limits ||
			  syndef_challenges_any_out(challenges, jiffies);
}

static struct set *control_held_list(void)
{
	return set_of(&datapath->hold, &scene.flow);
}

/* When the worker next has something to do for the flow, or 0. */
static unsigned long control_due_at(void)
{
	const struct entry *held = find_entry(control_held_list(), &scene.flow);
	const struct llist_node *node = datapath->splices.fresh.first ?: datapath->splices.kept;

	for (; node; node = node->next)
		if (nf_ct_is_dying(container_of(node, struct spliced, node)->ct))
			return jiffies + HZ;
	return held ? max(held->retry_at, jiffies + HZ) : 0;
}

static void control_run_worker(void)
{
	srand48(jiffies);
	syndef_challenges_turn_key(&datapath->state.challenges, jiffies);
	retry_set(&datapath->hold, control_held_list(), false);
	syndef_splices_review(&datapath->splices, NULL, false);
	control_apply();
}

static void control_make_policies(void)
{
	static const struct syndef_policy_rule rules[RULES] = {
		[BAN_RULE] = { .action = SYNDEF_ACTION_DROP },
		[LIMIT_RULE] = { .action = SYNDEF_ACTION_PROTECT, .flags = 1 << SYNDEF_RULE_TUNING_AT },
	};
	/* "limit 15/m burst 2": a second charge shows, and a used-up allowance is back in four seconds. */
	static const struct syndef_policy_tuning limit = {
		.mode = SYNDEF_INHERIT, .syn_threshold = SYNDEF_INHERIT, .hold_ms = SYNDEF_INHERIT,
		.imbalance_threshold = SYNDEF_INHERIT, .limit = 15, .limit_s = 60, .burst = 2,
		.length = { 32, 64 },
	};
	static u64 hits[RULES];

	syndef_tuning_init(&limit_rule, &limit, 0, NULL, jiffies);
	plain_policy.tree = (struct syndef_tree){ .rules = rules, .refusals = SYNDEF_REFUSES_BY_DROP };
	plain_policy.hits[0] = hits;
	limiting_policy = plain_policy;
	limiting_policy.tree.refusals |= SYNDEF_REFUSES_BY_LIMIT;
	limiting_policy.tunings = &limit_rule;
}

/* Leave the state as a flood's earlier SYNs would have: the service is traced, its server queried. */
static void control_warm_up(void)
{
	static const enum syndef_path paths[] = {
		[LOCAL] = SYNDEF_PATH_LOCAL, [ROUTED] = SYNDEF_PATH_FORWARDED,
		[CONTAINER] = SYNDEF_PATH_TRANSLATED, [REDIRECTED] = SYNDEF_PATH_LOCAL,
	};
	struct syndef_state *state = &datapath->state;
	const struct syndef_facts facts = { .pkt.flow = scene.flow, .state = state };
	struct syndef_service *service;

	service = syndef_service_claim(state->services, &scene.flow, SYNDEF_SCOPE_SERVICE,
				       SYNDEF_CLAIM_LIKELY, jiffies);
	if (!scene.untraced)
		syndef_service_report(service, paths[scene.place], jiffies);
	for (int i = 0; i < SYNDEF_FIRST_QUERIES; i++) {
		syndef_offers_queried(&service->offers, jiffies);
		syndef_offers_learn(&service->offers, (union syndef_offer){ server_offer },
				    &scene.flow.daddr, true);
	}
	/* A query would be a second flow. */
	service->offers.query_at = jiffies + 3600 * HZ;
	snapshot_ignore(&service->unproven, sizeof(service->unproven));

	if (scene.place == ROUTED) {
		assert(!syndef_flows_alloc(state->seen, NULL, 64));
		syndef_seen_note(state->seen, SYNDEF_TWO_WAY, syndef_facts_address_hash(&facts),
				 syndef_seconds(jiffies));
	}
	if (scene.known) {
		syndef_known_prove(&state->known, syndef_facts_client_id(&facts), SYNDEF_PROOF_HANDSHAKE,
				   syndef_seconds(jiffies), 3600, 1);
		syndef_challenge_sent(&state->challenges, SYNDEF_ACTION_COOKIE, jiffies);
	}
}

/* What only counts, or is a budget that one flow cannot use up. All per-CPU memory is such. */
static void control_ignore_counts(void)
{
	const struct syndef_state *state = &datapath->state;
	const struct syndef_table *hurdles = &state->seen->table[SYNDEF_HURDLES_MET];
	const struct syndef_table *speakers = &state->seen->table[SYNDEF_SPEAKERS];

	snapshot_ignore(arena, nr_cpu_ids * PERCPU_SIZE);
	snapshot_ignore(datapath->shortcuts, sizeof(*datapath->shortcuts));
	snapshot_ignore(&state->services->outcomes, sizeof(state->services->outcomes));
	snapshot_ignore(&state->services->pool[0].unproven, sizeof(struct syndef_budget));
	snapshot_ignore(hurdles->sets, hurdles->count * sizeof(*hurdles->sets));
	snapshot_ignore(speakers->sets, speakers->count * sizeof(*speakers->sets));
	snapshot_ignore(&state->replies.budget, sizeof(state->replies.budget));
	snapshot_ignore(datapath->hold.table->paces, sizeof(datapath->hold.table->paces));
	snapshot_ignore(&state->strays.audits, sizeof(state->strays.audits));
}

static void control_start(void)
{
	static const struct syndef_sizes sizes = { 64, 1, 64, 61 };

	for (u32 mode = 0; mode < ARRAY_SIZE(settings_for_mode); mode++) {
		syndef_settings_init(&settings_for_mode[mode]);
		settings_for_mode[mode].mode = mode;
		settings_for_mode[mode].challenge = scene.challenge;
	}
	control_make_policies();
	datapath->settings = &settings_for_mode[scene.mode];
	datapath->policy = scene.limited ? &limiting_policy : &plain_policy;
	datapath->cpu = syndef_alloc_percpu(NULL, sizeof(struct syndef_hook_cpu));
	datapath->cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	datapath->shortcuts = arena_alloc(sizeof(*datapath->shortcuts));
	syndef_hold_alloc(&datapath->hold, NULL, NULL);
	syndef_state_alloc(&datapath->state, &sizes, jiffies);
	assert(!syndef_conntrack_init() &&
	       !syndef_table_alloc(&datapath->state.seen->table[SYNDEF_DEBTS_OWED], NULL, 64));
	syndef_replies_share_out(&datapath->state.replies, datapath->settings->reply_limit);
	control_warm_up();
	control_ignore_counts();
	control_apply();
}

#endif /* _SYNDEF_ORDERS_CONTROL_H */
