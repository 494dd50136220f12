// SPDX-License-Identifier: GPL-2.0
#include <linux/filter.h>
#include <linux/netdevice.h>
#include <linux/netlink.h>
#include <linux/percpu.h>
#include <linux/skbuff.h>
#include <linux/slab.h>

#include "compat/kernel.h"

#include "policy.h"

struct policy_lookup {
	struct syndef_tree_lookup base;
	const struct syndef_policy *policy;
	const struct syndef_rx *rx;
	const struct syndef_known *known;
	bool *defer;
};

static int create_filters(struct syndef_policy *policy, struct netlink_ext_ack *extack)
{
	const struct syndef_tree *tree = &policy->tree;
	u32 i;

	for (i = 0; i < syndef_tree_count(tree, SYNDEF_SECTION_FILTERS); i++) {
		struct sock_fprog_kern program = {
			.len = tree->filters[i].count,
			.filter = (struct sock_filter *)tree->insns + tree->filters[i].first,
		};
		int err = bpf_prog_create(&policy->filters[i], &program);

		if (err && err != -ENOMEM)
			NL_SET_ERR_MSG(extack, "the kernel's BPF checker refuses a filter");
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

static void create_hits(struct syndef_policy *policy)
{
	u32 i, count, left = syndef_policy_rules(policy);

	for (i = 0; left; i++, left -= count) {
		count = min_t(u32, left, SYNDEF_HITS_PER_BLOCK);
		policy->hits[i] = syndef_alloc_percpu(&policy->memory, count * sizeof(u64));
	}
}

static u32 count_tunings(const struct syndef_policy *policy)
{
	return syndef_tree_count(&policy->tree, SYNDEF_SECTION_TUNINGS);
}

static void create_tunings(struct syndef_policy *policy)
{
	u32 i;

	if (count_tunings(policy))
		policy->tunings = syndef_alloc(&policy->memory, count_tunings(policy) * sizeof(*policy->tunings));
	for (i = 0; policy->tunings && i < count_tunings(policy); i++) {
		const struct syndef_policy_tuning *rule = &policy->tree.tunings[i];

		syndef_tuning_init(&policy->tunings[i], rule, i, &policy->memory, jiffies);
		if (i && rule->limit && rule->rule == rule[-1].rule)
			policy->tunings[i - 1].second_limit = &policy->tunings[i].limit;
		if (rule->mode != SYNDEF_INHERIT && rule->mode > policy->strongest_mode &&
		    !(policy->tree.rules[rule->rule].flags & SYNDEF_RULE_UNUSED))
			policy->strongest_mode = rule->mode;
	}
}

/**
 * syndef_policy_create - validate an image and make it ready to use
 * @image: from kvmalloc(); on success it belongs to the policy
 * @size: its size
 * @extack: told what is wrong
 *
 * Context: may sleep.
 * Return: the policy, or an error pointer.
 */
struct syndef_policy *syndef_policy_create(void *image, u32 size, struct netlink_ext_ack *extack)
{
	struct syndef_policy *policy;
	struct syndef_tree tree;
	const char *problem;
	u32 filters;
	int err;

	problem = syndef_tree_open(&tree, image, size);
	if (problem) {
		if (extack)
			extack->_msg = problem;
		return ERR_PTR(-EINVAL);
	}

	filters = syndef_tree_count(&tree, SYNDEF_SECTION_FILTERS);
	policy = kvzalloc(struct_size(policy, filters, filters), GFP_KERNEL_ACCOUNT);
	if (!policy)
		return ERR_PTR(-ENOMEM);
	policy->tree = tree;

	create_hits(policy);
	create_tunings(policy);
	err = policy->memory.failed ? -ENOMEM : create_filters(policy, extack);
	if (err) {
		syndef_policy_free(policy);
		return ERR_PTR(err);
	}
	policy->image = image;
	policy->size = size;
	return policy;
}

/* No packet may still be using @policy, which may be NULL. May sleep. */
void syndef_policy_free(struct syndef_policy *policy)
{
	u32 i;

	if (!policy)
		return;
	for (i = 0; i < syndef_tree_count(&policy->tree, SYNDEF_SECTION_FILTERS); i++)
		if (policy->filters[i])
			bpf_prog_destroy(policy->filters[i]);
	syndef_memory_free(&policy->memory);
	kfree(policy->settings);
	kvfree(policy->image);
	kvfree(policy);
}

size_t syndef_policy_memory(const struct syndef_policy *policy)
{
	u32 i, filters = syndef_tree_count(&policy->tree, SYNDEF_SECTION_FILTERS);
	size_t bytes = struct_size(policy, filters, filters) + policy->size + policy->memory.bytes +
		       count_tunings(policy) * sizeof(*policy->settings);

	for (i = 0; i < filters; i++)
		bytes += policy->filters[i]->pages * PAGE_SIZE + policy->filters[i]->jited_len;
	return bytes;
}

/*
 * Work out each rule's settings, so that no packet has to. This is needed before
 * @policy, which may be NULL, comes into force, and whenever the @knobs change.
 */
int syndef_policy_follow_knobs(struct syndef_policy *policy, const struct syndef_settings *knobs)
{
	struct syndef_settings *settings;
	u32 i;

	if (!policy || !policy->tunings)
		return 0;
	settings = kmalloc_array(count_tunings(policy), sizeof(*settings), GFP_KERNEL_ACCOUNT);
	if (!settings)
		return -ENOMEM;
	for (i = 0; i < count_tunings(policy); i++) {
		settings[i] = *knobs;
		syndef_tuning_apply(&policy->tunings[i], &settings[i]);
		rcu_assign_pointer(policy->tunings[i].settings, &settings[i]);
	}
	swap(settings, policy->settings);
	if (settings)
		kfree_rcu(settings, rcu);
	return 0;
}

static const char *tuned_rule_text(const struct syndef_policy *policy, u32 id)
{
	return policy->tree.text + syndef_policy_tuned_rule(policy, id)->text;
}

/* Copy the baseline of each rule whose text is unchanged, so that it survives a reload. */
void syndef_policy_inherit(struct syndef_policy *policy, const struct syndef_policy *old)
{
	u32 id, was;

	for (id = 1; id <= count_tunings(policy); id++) {
		for (was = 1; was <= count_tunings(old); was++) {
			if (strcmp(tuned_rule_text(policy, id), tuned_rule_text(old, was)))
				continue;
			policy->tunings[id - 1].detector.baseline.peaks =
				old->tunings[was - 1].detector.baseline.peaks;
			break;
		}
	}
}

u64 syndef_policy_hits(const struct syndef_policy *policy, u32 rule)
{
	u64 sum = 0;
	int cpu;

	if (rule >= syndef_policy_rules(policy))
		return 0;
	for_each_possible_cpu(cpu)
		/* Each CPU counts on, unlocked, so the sum may be a moment old. */
		sum += data_race(*per_cpu_ptr(syndef_policy_hit_counter(policy, rule), cpu));
	return sum;
}

static bool has_layout(const struct syndef_rx *rx, u64 layout)
{
	const struct syndef_packet *pkt = rx->pkt;
	struct syndef_options options;

	if (!pkt->thlen || (rx->skb && pkt->thoff + pkt->thlen > skb_headlen(rx->skb)))
		return false;
	syndef_options_parse(&options, syndef_rx_tcp(rx), pkt->thlen);
	return options.layout == layout;
}

static bool is_regular(const struct syndef_known *known, const struct syndef_flow *flow)
{
	const struct syndef_client *client = syndef_known_find(known, syndef_client_id(&flow->saddr, flow->v6),
							       syndef_seconds(jiffies));

	return client && syndef_known_regular(known, client - known->clients);
}

static bool run_test(const struct syndef_tree_lookup *base, const struct syndef_policy_test *test)
{
	const struct policy_lookup *lookup = container_of(base, struct policy_lookup, base);
	const struct syndef_rx *rx = lookup->rx;
	const struct syndef_flow *flow = &base->pkt->flow;

	switch (test->type) {
	case SYNDEF_TEST_DEVICE:
		/* A packet that races with a rename may see either name, or neither. */
		return !strncmp(rx->in->name, test->name, test->arg);
	case SYNDEF_TEST_OPTIONS:
		return has_layout(rx, test->layout);
	case SYNDEF_TEST_LIVE_SET:
		return syndef_prefixes_match(lookup->policy->live_sets[test->index],
					     test->arg == SYNDEF_KEY_SRC ? &flow->saddr : &flow->daddr,
					     flow->v6, syndef_seconds(jiffies));
	case SYNDEF_TEST_KNOWN:
		return is_regular(lookup->known, flow);
	default:
		if (rx->skb)
			return bpf_prog_run(lookup->policy->filters[test->index], rx->skb);
		/* Let the test pass, which ends the search sooner. */
		*lookup->defer = true;
		return !test->invert;
	}
}

/**
 * syndef_policy_search - find the first rule that matches a packet
 * @policy: the policy
 * @rx: the packet
 * @known: the known clients
 * @connection: go by the SYN that began its connection instead
 *
 * Context: bottom halves off, under RCU.
 * Return: the rule or SYNDEF_NO_RULE, or for a packet by itself, SYNDEF_RULE_DEFER.
 */
u32 syndef_policy_search(const struct syndef_policy *policy, const struct syndef_rx *rx,
			 const struct syndef_known *known, bool connection)
{
	bool defer = false;
	const struct policy_lookup lookup = {
		.base = { .ask = run_test, .pkt = rx->pkt, .connection = connection },
		.policy = policy,
		.rx = rx,
		.known = known,
		.defer = &defer,
	};
	u32 rule = syndef_tree_match(&policy->tree, &lookup.base);

	return defer && !connection ? SYNDEF_RULE_DEFER : rule;
}

/* The rule that would now drop any SYN of the packet's connection, or SYNDEF_NO_RULE. */
u32 syndef_policy_find_ban(const struct syndef_policy *policy, const struct syndef_rx *rx,
			   const struct syndef_known *known)
{
	const struct policy_lookup lookup = {
		.base = { .ask = run_test, .pkt = rx->pkt },
		.policy = policy,
		.rx = rx,
		.known = known,
	};

	return syndef_tree_find_ban(&policy->tree, &lookup.base);
}
