// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_zones.h>

#include "conntrack.h"

/*
 * No reference is held on its module. That clears nf_ct_hook and waits for
 * a grace period before it frees anything, so under RCU this may be called
 * while both are set.
 */
static typeof(nf_conntrack_find_get) *find_get;

/* Look in the default zone. */
enum syndef_tracked syndef_conntrack_find(const struct syndef_ctx *ctx)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	const struct nf_conntrack_tuple_hash *entry;
	typeof(nf_conntrack_find_get) *find;
	struct nf_conntrack_tuple tuple;

	if (!rcu_access_pointer(nf_ct_hook) || !syndef_ctx_other_hooks(ctx))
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
	entry = find(ctx->sn->net, &nf_ct_zone_dflt, &tuple);
	if (!entry)
		return SYNDEF_TRACKED_NO;
	nf_conntrack_put(&nf_ct_tuplehash_to_ctrack(entry)->ct_general);
	return SYNDEF_TRACKED_YES;
}

/* After conntrack's hook: was the packet put in a zone, where the above does not look? */
bool syndef_conntrack_in_zone(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && nf_ct_zone(ct)->id != NF_CT_DEFAULT_ZONE_ID;
}

static void look_up(void)
{
	typeof(nf_conntrack_find_get) *find = symbol_get(nf_conntrack_find_get);

	if (find) {
		WRITE_ONCE(find_get, find);
		symbol_put(nf_conntrack_find_get);
	}
}

static int module_event(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (strcmp(module->name, "nf_conntrack"))
		return NOTIFY_DONE;
	if (state == MODULE_STATE_LIVE)
		look_up();
	else
		WRITE_ONCE(find_get, NULL);
	return NOTIFY_OK;
}

static struct notifier_block module_watcher = { .notifier_call = module_event };

int __init syndef_conntrack_init(void)
{
	int err = register_module_notifier(&module_watcher);

	if (!err)
		look_up();
	return err;
}

void syndef_conntrack_exit(void)
{
	unregister_module_notifier(&module_watcher);
}
