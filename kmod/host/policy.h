/* SPDX-License-Identifier: GPL-2.0 */
/* A policy in force: its image, and the filters, sets, meters and counts that go with it. */
#ifndef _SYNDEF_POLICY_H
#define _SYNDEF_POLICY_H

#include "lib/policy_tree.h"
#include "state/prefixes.h"
#include "state/tuning.h"

#include "rx.h"

struct netlink_ext_ack;

/* In place of a rule: a filter has a say, and the packet has no sk_buff to run it on. */
#define SYNDEF_RULE_DEFER (SYNDEF_NO_RULE - 1)

/* The per-CPU allocator has no pieces above 32 KiB. */
#define SYNDEF_HITS_PER_BLOCK 2048

struct syndef_policy {
	struct syndef_tree tree;
	u32 serial;	/* differs for each load, to key cached matches; 0 unless tree.by_service */
	u64 __percpu *hits[SYNDEF_POLICY_MAX_RULES / SYNDEF_HITS_PER_BLOCK];
	struct syndef_tuning *tunings;
	struct syndef_settings *settings;	/* of each tuning, in one block */
	enum syndef_mode strongest_mode;	/* the highest that any rule sets */
	struct syndef_prefixes *live_sets[SYNDEF_SETS_MAX];	/* set before it comes into force */
	struct syndef_memory memory;		/* of the hits and the tunings */
	void *image;
	u32 size;
	struct bpf_prog *filters[];
};

struct syndef_policy *syndef_policy_create(void *image, u32 size, struct netlink_ext_ack *extack);
void syndef_policy_free(struct syndef_policy *policy);
size_t syndef_policy_memory(const struct syndef_policy *policy);
int syndef_policy_follow_knobs(struct syndef_policy *policy, const struct syndef_settings *knobs);
void syndef_policy_inherit(struct syndef_policy *policy, const struct syndef_policy *old);
u64 syndef_policy_hits(const struct syndef_policy *policy, u32 rule);
u32 syndef_policy_search(const struct syndef_policy *policy, const struct syndef_rx *rx,
			 const struct syndef_known *known, bool connection);
u32 syndef_policy_find_ban(const struct syndef_policy *policy, const struct syndef_rx *rx,
			   const struct syndef_known *known);

static inline enum syndef_action syndef_policy_action(const struct syndef_policy *policy, u32 rule)
{
	return rule == SYNDEF_NO_RULE ? SYNDEF_ACTION_PROTECT : policy->tree.rules[rule].action;
}

static inline const struct syndef_tuning *
syndef_policy_rule_tuning(const struct syndef_policy *policy, u32 rule)
{
	u32 number = rule == SYNDEF_NO_RULE ? 0 : syndef_tree_tuning(&policy->tree, rule);

	return number ? &policy->tunings[number - 1] : NULL;
}

/* The tuning with settings that has this @id, or NULL. @policy may be NULL. */
static inline struct syndef_tuning *syndef_policy_tuning(const struct syndef_policy *policy, u32 id)
{
	if (!policy || id - 1 >= syndef_tree_count(&policy->tree, SYNDEF_SECTION_TUNINGS))
		return NULL;
	return policy->tunings[id - 1].id ? &policy->tunings[id - 1] : NULL;
}

static inline const struct syndef_policy_rule *
syndef_policy_tuned_rule(const struct syndef_policy *policy, u32 id)
{
	return &policy->tree.rules[policy->tree.tunings[id - 1].rule];
}

static inline u64 __percpu *syndef_policy_hit_counter(const struct syndef_policy *policy, u32 rule)
{
	return policy->hits[rule / SYNDEF_HITS_PER_BLOCK] + rule % SYNDEF_HITS_PER_BLOCK;
}

static inline void syndef_policy_count_hit(const struct syndef_policy *policy, u32 rule)
{
	this_cpu_inc(*syndef_policy_hit_counter(policy, rule));
}

static inline u32 syndef_policy_rules(const struct syndef_policy *policy)
{
	return syndef_tree_count(&policy->tree, SYNDEF_SECTION_RULES);
}

/* SYNDEF_REFUSES_*. @policy may be NULL. */
static inline u8 syndef_policy_refusals(const struct syndef_policy *policy)
{
	return policy ? policy->tree.refusals : 0;
}

/* Whether some rule can match a packet that is not a SYN. */
static inline bool syndef_policy_sees_all(const struct syndef_policy *policy)
{
	return policy->tree.sees_all;
}

#endif /* _SYNDEF_POLICY_H */
