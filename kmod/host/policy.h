/* SPDX-License-Identifier: GPL-2.0 */
/* A policy in force: its image, its filters and its hit counts. Only the counts change. */
#ifndef _SYNDEF_POLICY_H
#define _SYNDEF_POLICY_H

#include "lib/policy_tree.h"

#include "sets.h"

struct net_device;
struct netlink_ext_ack;
struct sk_buff;

/* The per-CPU allocator has no pieces above 32 KiB. */
#define SYNDEF_HITS_PER_BLOCK 2048

struct syndef_policy {
	struct syndef_tree tree;
	u64 __percpu *hits[SYNDEF_POLICY_MAX_RULES / SYNDEF_HITS_PER_BLOCK];
	struct syndef_sets *sets;
	struct syndef_set *live_sets[SYNDEF_SETS_MAX];
	void *image;
	u32 size;
	struct bpf_prog *filters[];
};

struct syndef_policy *syndef_policy_create(void *image, u32 size, struct syndef_sets *sets,
					   struct netlink_ext_ack *extack);
void syndef_policy_free(struct syndef_policy *policy);
size_t syndef_policy_memory(const struct syndef_policy *policy);
void syndef_policy_count_hit(const struct syndef_policy *policy, u32 rule);
u64 syndef_policy_hits(const struct syndef_policy *policy, u32 rule);
enum syndef_action syndef_policy_match(const struct syndef_policy *policy,
				       const struct syndef_packet *pkt, const struct sk_buff *skb,
				       const struct net_device *dev, u32 *rule);

static inline const void *syndef_policy_image(const struct syndef_policy *policy, u32 *size)
{
	*size = policy->size;
	return policy->image;
}

static inline u32 syndef_policy_rules(const struct syndef_policy *policy)
{
	return syndef_tree_count(&policy->tree, SYNDEF_SECTION_RULES);
}

/* Whether some rule can match a packet that is not a SYN. */
static inline bool syndef_policy_sees_all(const struct syndef_policy *policy)
{
	return policy->tree.sees_all;
}

#endif /* _SYNDEF_POLICY_H */
