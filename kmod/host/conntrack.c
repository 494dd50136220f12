// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/ip_vs.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_zones.h>

#include "conntrack.h"

/* Set once its module is loaded, which our reference then keeps it. */
static typeof(nf_conntrack_find_get) *find_get;

static enum syndef_tracked entry_progress(const struct nf_conn *ct, enum ip_conntrack_dir dir, u32 ack)
{
	u8 state = READ_ONCE(ct->proto.tcp.state);

	if (!test_bit(IPS_SEEN_REPLY_BIT, &ct->status))
		return SYNDEF_TRACKED_UNREPLIED;
	if ((state == TCP_CONNTRACK_SYN_RECV || state == TCP_CONNTRACK_ESTABLISHED) &&
	    dir == IP_CT_DIR_ORIGINAL &&
	    READ_ONCE(ct->proto.tcp.seen[IP_CT_DIR_REPLY].td_end) == ack)
		return SYNDEF_TRACKED_AWAITED;
	return SYNDEF_TRACKED_REPLIED;
}

/* Look in the default zone. */
noinline enum syndef_tracked syndef_conntrack_find(const struct syndef_rx *rx)
{
	const struct syndef_flow *flow = &rx->pkt->flow;
	const struct nf_conntrack_tuple_hash *entry;
	typeof(nf_conntrack_find_get) *find;
	struct nf_conntrack_tuple tuple;
	enum syndef_tracked tracked;
	struct nf_conn *ct;

	if (!rcu_access_pointer(nf_ct_hook) || !syndef_rx_has_rules(rx))
		return SYNDEF_TRACKED_NO;
	find = READ_ONCE(find_get);
	if (!find)
		return SYNDEF_TRACKED_UNSURE;

	memset(&tuple, 0, sizeof(tuple));
	if (flow->v6) {
		tuple.src.l3num = NFPROTO_IPV6;
		tuple.src.u3.in6 = flow->saddr.in6;
		tuple.dst.u3.in6 = flow->daddr.in6;
	} else {
		tuple.src.l3num = NFPROTO_IPV4;
		tuple.src.u3.ip = flow->saddr.word[3];
		tuple.dst.u3.ip = flow->daddr.word[3];
	}
	tuple.src.u.tcp.port = flow->sport;
	tuple.dst.u.tcp.port = flow->dport;
	tuple.dst.protonum = IPPROTO_TCP;
	entry = find(rx->net, &nf_ct_zone_dflt, &tuple);
	if (!entry)
		return SYNDEF_TRACKED_NO;
	ct = nf_ct_tuplehash_to_ctrack(entry);
	tracked = entry_progress(ct, NF_CT_DIRECTION(entry), rx->pkt->ack);
	nf_conntrack_put(&ct->ct_general);
	return tracked;
}

/* After conntrack's hook: was the packet put in a zone, where the above does not look? */
bool syndef_conntrack_in_zone(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && nf_ct_zone(ct)->id != NF_CT_DEFAULT_ZONE_ID;
}

/* IPVS has connections of its own, which we cannot look up. */
bool syndef_ipvs_enabled(const struct net *net)
{
#if IS_ENABLED(CONFIG_IP_VS)
	const struct netns_ipvs *ipvs = READ_ONCE(net->ipvs);
	int enabled;

	/* Nothing that we can hold stops its module from freeing this as it unloads. */
	return unlikely(ipvs) && !get_kernel_nofault(enabled, &ipvs->enable) && enabled;
#else
	return false;
#endif
}

static void hold_conntrack(void)
{
	typeof(nf_conntrack_find_get) *find = symbol_get(nf_conntrack_find_get);

	if (find && cmpxchg(&find_get, NULL, find))
		symbol_put(nf_conntrack_find_get);
}

static int module_event(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (state == MODULE_STATE_LIVE && !strcmp(module->name, "nf_conntrack"))
		hold_conntrack();
	return NOTIFY_DONE;
}

static struct notifier_block module_watcher = { .notifier_call = module_event };

int __init syndef_conntrack_init(void)
{
	int err = register_module_notifier(&module_watcher);

	if (!err)
		hold_conntrack();
	return err;
}

void syndef_conntrack_exit(void)
{
	unregister_module_notifier(&module_watcher);
	if (find_get)
		symbol_put(nf_conntrack_find_get);
}
