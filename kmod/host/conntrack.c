// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#if IS_ENABLED(CONFIG_IP_VS)
#include <net/ip_vs.h>
#endif
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_zones.h>

#include "compat/netfilter.h"

#include "conntrack.h"
#include "rules.h"

#define CONNTRACK_FUNCTIONS(X)	X(nf_conntrack_alloc) X(nf_conntrack_find_get)

/* Set once its module is loaded, which our references then keep it. */
static struct conntrack {
#define DECLARE(name)	typeof(name) *name;
	CONNTRACK_FUNCTIONS(DECLARE)
} functions, *conntrack;

static DEFINE_MUTEX(conntrack_lock);

static const struct conntrack *get_conntrack(void)
{
	/* Pairs with hold_conntrack(). */
	return smp_load_acquire(&conntrack);
}

static void make_tuple(struct nf_conntrack_tuple *tuple, const struct syndef_flow *flow)
{
	memset(tuple, 0, sizeof(*tuple));
	if (flow->v6) {
		tuple->src.l3num = NFPROTO_IPV6;
		tuple->src.u3.in6 = flow->saddr.in6;
		tuple->dst.u3.in6 = flow->daddr.in6;
	} else {
		tuple->src.l3num = NFPROTO_IPV4;
		tuple->src.u3.ip = flow->saddr.word[3];
		tuple->dst.u3.ip = flow->daddr.word[3];
	}
	tuple->src.u.tcp.port = flow->sport;
	tuple->dst.u.tcp.port = flow->dport;
	tuple->dst.protonum = IPPROTO_TCP;
}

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
	const struct conntrack *call = get_conntrack();
	const struct nf_conntrack_tuple_hash *entry;
	struct nf_conntrack_tuple tuple;
	enum syndef_tracked tracked;
	struct nf_conn *ct;

	if (!IS_ENABLED(CONFIG_NF_CONNTRACK) || !rcu_access_pointer(nf_ct_hook) ||
	    !syndef_rules_at_prerouting(rx->net, rx->pkt->flow.v6))
		return SYNDEF_TRACKED_NO;
	if (!call)
		return SYNDEF_TRACKED_UNSURE;
	make_tuple(&tuple, &rx->pkt->flow);
	entry = call->nf_conntrack_find_get(rx->net, &nf_ct_zone_dflt, &tuple);
	if (!entry)
		return SYNDEF_TRACKED_NO;
	ct = nf_ct_tuplehash_to_ctrack(entry);
	tracked = entry_progress(ct, NF_CT_DIRECTION(entry), rx->pkt->ack);
	nf_conntrack_put(&ct->ct_general);
	return tracked;
}

/*
 * Have rules take @skb for the reply in a tracked connection. The entry never
 * gets into the table, as only a connection's first packet can confirm one.
 */
void syndef_conntrack_pose(struct sk_buff *skb, const struct syndef_rx *rx)
{
	const struct syndef_flow back = syndef_flow_reversed(&rx->pkt->flow);
	const struct conntrack *call = get_conntrack();
	struct nf_conntrack_tuple original, reply;
	struct nf_conn *ct = NULL;

	if (call && syndef_rules_track(rx->net, back.v6) && syndef_rules_see_replies(rx->net, back.v6)) {
		make_tuple(&original, &rx->pkt->flow);
		make_tuple(&reply, &back);
		reply.dst.dir = IP_CT_DIR_REPLY;
		ct = call->nf_conntrack_alloc(rx->net, &nf_ct_zone_dflt, &original, &reply,
					      GFP_ATOMIC | __GFP_NOWARN);
	}
	if (IS_ERR_OR_NULL(ct)) {
		nf_ct_set(skb, NULL, IP_CT_UNTRACKED);
		return;
	}
	ct->status = IPS_SEEN_REPLY;
	syndef_kernel_ct_unlisted(ct);
	/* A look-up that still has this memory's last entry must see the new tuples. */
	smp_wmb();
	refcount_set(&ct->ct_general.use, 1);
	nf_ct_set(skb, ct, IP_CT_ESTABLISHED_REPLY);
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

static void put_functions(void)
{
#define PUT(name)	if (xchg(&functions.name, NULL)) symbol_put(name);
	CONNTRACK_FUNCTIONS(PUT)
}

static void hold_conntrack(void)
{
	bool whole = true;

	mutex_lock(&conntrack_lock);
	if (!conntrack) {
#define GET(name)	whole &= !!(functions.name = symbol_get(name));
		CONNTRACK_FUNCTIONS(GET)
		if (whole)
			smp_store_release(&conntrack, &functions); /* for get_conntrack() */
		else
			put_functions();
	}
	mutex_unlock(&conntrack_lock);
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
	put_functions();
}
