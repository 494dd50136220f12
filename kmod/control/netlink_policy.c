// SPDX-License-Identifier: GPL-2.0
/* Uploading a compiled policy, swapping it in, and reading it back. */
#include "netlink.h"

/* Each packet sees the old policy or the new one, whole. Return the old one. */
static struct syndef_policy *swap_in(struct syndef_net *sn, struct syndef_policy *policy)
{
	if (policy && syndef_net_policy(sn))
		syndef_policy_inherit(policy, syndef_net_policy(sn));
	sn->policy_generation++;
	if (policy && policy->tree.by_service)
		policy->serial = sn->policy_generation;
	policy = rcu_replace_pointer(sn->dp.policy, policy, lockdep_is_held(&sn->lock));
	syndef_net_apply(sn);
	return policy;
}

static void free_replaced(struct syndef_net *sn, struct syndef_policy *policy)
{
	if (policy) {
		synchronize_net();
		syndef_sets_unbind(&sn->sets, policy);
		syndef_policy_free(policy);
	}
}

static int prepare_for_limits(struct syndef_net *sn)
{
	struct syndef_state *state = &sn->dp.state;
	int err = syndef_net_alloc(sn);

	if (err || syndef_table_ready(&state->seen->table[SYNDEF_DEBTS_OWED]))
		return err;
	err = syndef_table_alloc(&state->seen->table[SYNDEF_DEBTS_OWED], &state->memory, SYNDEF_DEBTS);
	/* A packet that sees the policy must see the table too. */
	synchronize_net();
	return err;
}

int syndef_nl_policy_load(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_net *sn = syndef_nl_net(info);
	struct syndef_settings knobs;
	struct syndef_policy *policy;
	void *image;
	u32 size;
	int err;

	image = syndef_nl_upload(info, 1, &size);
	if (IS_ERR_OR_NULL(image))
		return PTR_ERR_OR_ZERO(image);
	/* This can take long, so it is done without the lock, which the worker needs. */
	policy = syndef_policy_create(image, size, info->extack);
	if (IS_ERR(policy)) {
		kvfree(image);
		return PTR_ERR(policy);
	}
	err = syndef_sets_bind(&sn->sets, policy, info);
	mutex_lock(&sn->lock);
	knobs = syndef_net_settings(sn);
	err = err ?: syndef_policy_follow_knobs(policy, &knobs);
	if (!err && syndef_policy_refusals(policy) & SYNDEF_REFUSES_BY_LIMIT)
		err = prepare_for_limits(sn);
	if (!err)
		policy = swap_in(sn, policy);
	mutex_unlock(&sn->lock);
	free_replaced(sn, policy);
	return err;
}

int syndef_nl_policy_flush(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_net *sn = syndef_nl_net(info);
	struct syndef_policy *policy;

	mutex_lock(&sn->lock);
	policy = swap_in(sn, NULL);
	mutex_unlock(&sn->lock);
	free_replaced(sn, policy);
	return 0;
}

static bool put_image(struct sk_buff *msg, const struct syndef_policy *policy, u32 offset)
{
	offset = min(offset, policy->size);
	return !nla_put_u32(msg, SYNDEF_A_SIZE, policy->size) &&
	       !nla_put(msg, SYNDEF_A_DATA, min_t(u32, policy->size - offset, SYNDEF_POLICY_CHUNK),
			policy->image + offset);
}

static bool put_hits(struct sk_buff *msg, const struct syndef_policy *policy, u32 first)
{
	u32 rules = syndef_policy_rules(policy), count, i;
	struct nlattr *data;

	count = min_t(u32, rules - min(first, rules), SYNDEF_POLICY_CHUNK / sizeof(u64));
	data = nla_reserve(msg, SYNDEF_A_DATA, count * sizeof(u64));
	if (!data)
		return false;
	for (i = 0; i < count; i++)
		put_unaligned(syndef_policy_hits(policy, first + i), (u64 *)nla_data(data) + i);
	return !nla_put_u32(msg, SYNDEF_A_SIZE, rules);
}

static int read_back(struct genl_info *info,
		     bool (*put)(struct sk_buff *msg, const struct syndef_policy *policy, u32 from))
{
	struct sk_buff *msg = syndef_nl_reply_new(info, SYNDEF_POLICY_CHUNK);
	struct syndef_net *sn = syndef_nl_net(info);
	int err = 0;

	if (!msg)
		return -ENOMEM;
	mutex_lock(&sn->lock);
	if (!syndef_net_policy(sn)) {
		GENL_SET_ERR_MSG(info, "no policy is loaded");
		err = -ENOENT;
	} else if (!put(msg, syndef_net_policy(sn), syndef_nl_u32(info, SYNDEF_A_OFFSET)) ||
		   nla_put_u32(msg, SYNDEF_A_GENERATION, sn->policy_generation)) {
		err = -EMSGSIZE;
	}
	mutex_unlock(&sn->lock);
	return syndef_nl_reply_send(info, msg, err);
}

int syndef_nl_policy_get(struct sk_buff *skb, struct genl_info *info)
{
	return read_back(info, put_image);
}

int syndef_nl_policy_hits(struct sk_buff *skb, struct genl_info *info)
{
	return read_back(info, put_hits);
}
