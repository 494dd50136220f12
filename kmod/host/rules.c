// SPDX-License-Identifier: GPL-2.0
#include "compat/netfilter.h"

#include "rules.h"

/* IPv6 has the same priorities. */
static bool is_nat(const struct nf_hook_ops *ops)
{
	return !syndef_kernel_may_be_chain(ops) &&
	       (ops->priority == NF_IP_PRI_NAT_DST || ops->priority == NF_IP_PRI_NAT_SRC);
}

/* A chain or a table has data, which conntrack and security modules do not. */
static bool has_chain(const struct nf_hook_entries *hooks)
{
	struct nf_hook_ops **ops = hooks ? nf_hook_entries_get_hook_ops(hooks) : NULL;
	int i;

	for (i = 0; hooks && i < hooks->num_hook_entries; i++) {
		const struct nf_hook_ops *one = READ_ONCE(ops[i]);

		if (one->priv && one->priority != SYNDEF_LAST_PRIORITY && !is_nat(one))
			return true;
	}
	return false;
}

/* Whether a rule could change or drop a SYN-ACK. NAT only looks at a connection's first packet. */
bool syndef_rules_see_replies(const struct net *net, bool v6)
{
	return has_chain(syndef_hooks_at(net, v6, NF_INET_LOCAL_OUT)) ||
	       has_chain(syndef_hooks_at(net, v6, NF_INET_POST_ROUTING));
}

/* Whether there may be destination NAT for packets that come in. */
bool syndef_rules_translate(const struct net *net, bool v6)
{
	const struct nf_hook_entries *hooks = syndef_hooks_at(net, v6, NF_INET_PRE_ROUTING);
	int i;

	for (i = 0; hooks && i < hooks->num_hook_entries; i++)
		if (READ_ONCE(nf_hook_entries_get_hook_ops(hooks)[i])->priority == NF_IP_PRI_NAT_DST)
			return true;
	return false;
}

/* Whether conntrack is at work. Its last hook comes after all others. */
bool syndef_rules_track(const struct net *net, bool v6)
{
	const struct nf_hook_entries *hooks = syndef_hooks_at(net, v6, NF_INET_POST_ROUTING);
	int i = hooks ? hooks->num_hook_entries : 0;

	while (i--) {
		if (READ_ONCE(nf_hook_entries_get_hook_ops(hooks)[i])->priority !=
		    NF_IP_PRI_CONNTRACK_CONFIRM)
			break;
		if (!hooks->hooks[i].priv)
			return true;
	}
	return false;
}
