// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "flows.h"

/* How far another gateway's copy of the clock may be ahead of ours. */
#define PEER_LEAD_MS	2000

const struct syndef_listener *syndef_gateway_listener(const struct syndef_gateway *gateway,
						      __be16 port)
{
	unsigned int low = 0, high = gateway->count;

	/* bsearch() would make an indirect call for each step. */
	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (gateway->listener[middle].port == ntohs(port))
			return &gateway->listener[middle];
		if (gateway->listener[middle].port < ntohs(port))
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/* The MSS in the server's cookie that @ack returns, or 0 if it returns none. */
u16 syndef_gateway_cookie(const struct syndef_gateway *gateway, const struct syndef_packet *ack)
{
	u64 now = syndef_gateway_cookie_clock(gateway);
	u32 minute = now / SYNDEF_MINUTE_MS;

	if (likely(now % SYNDEF_MINUTE_MS < SYNDEF_MINUTE_MS - PEER_LEAD_MS))
		return syndef_cookie_check(&gateway->keys, ack, minute);
	return syndef_cookie_check(&gateway->keys, ack, minute) ?:
	       syndef_cookie_check(&gateway->keys, ack, minute + 1);
}

static void wipe(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct syndef_gateway, rcu));
}

static struct syndef_gateway *find(struct syndef_net *sn, const struct syndef_flow *flow)
{
	struct syndef_gateway *gateway;

	lockdep_assert_held(&sn->lock);
	rcu_read_lock();
	gateway = syndef_gateway_find(&sn->gateways, flow);
	rcu_read_unlock();
	return gateway;
}

static int prepare(struct syndef_net *sn)
{
	struct syndef_gateways *table = &sn->gateways;

	if (!table->bucket) {
		table->bucket = kvcalloc(BIT(SYNDEF_GATEWAY_BITS), sizeof(*table->bucket),
					 GFP_KERNEL_ACCOUNT);
		if (!table->bucket)
			return -ENOMEM;
		table->key[0] = get_random_u64() | 1;
		table->key[1] = get_random_u64() | 1;
	}
	return syndef_flows_alloc(sn);
}

/* Add or replace. On success the table owns @gateway. */
int syndef_gateway_set(struct syndef_net *sn, struct syndef_gateway *gateway)
{
	const struct syndef_flow flow = { .daddr = gateway->addr, .v6 = gateway->v6 };
	struct syndef_gateway *old = find(sn, &flow);
	struct syndef_gateways *table = &sn->gateways;
	int err;

	if (old) {
		gateway->stateful = READ_ONCE(old->stateful);
		hlist_replace_rcu(&old->node, &gateway->node);
		call_rcu(&old->rcu, wipe);
		return 0;
	}
	if (table->count == SYNDEF_GATEWAY_MAX)
		return -ENOSPC;
	err = prepare(sn);
	if (err)
		return err;
	hlist_add_head_rcu(&gateway->node, syndef_gateway_bucket(table, &gateway->addr));
	/* Pairs with syndef_gateway_find(). */
	smp_store_release(&table->count, table->count + 1);
	return 0;
}

int syndef_gateway_remove(struct syndef_net *sn, const struct syndef_flow *flow)
{
	struct syndef_gateway *gateway = find(sn, flow);

	if (!gateway)
		return -ENOENT;
	hlist_del_rcu(&gateway->node);
	call_rcu(&gateway->rcu, wipe);
	WRITE_ONCE(sn->gateways.count, sn->gateways.count - 1);
	return 0;
}

/* Why some address gets probes in place of cookies, if one does. Under the namespace's lock. */
const char *syndef_gateways_trouble(const struct syndef_gateways *table)
{
	const struct syndef_gateway *gateway;
	unsigned int i;

	for (i = 0; table->count && i < BIT(SYNDEF_GATEWAY_BITS); i++) {
		hlist_for_each_entry(gateway, &table->bucket[i], node) {
			if (syndef_gateway_stale(gateway))
				return "a server's key feed is stale, so its clients get probes";
			if (READ_ONCE(gateway->stateful))
				return "rules here track or translate a server's connections, so its clients get probes";
		}
	}
	return NULL;
}

/* Once no packet can be looking. */
void syndef_gateways_free(struct syndef_net *sn)
{
	struct syndef_gateways *table = &sn->gateways;
	struct syndef_gateway *gateway;
	struct hlist_node *next;
	unsigned int i;

	for (i = 0; table->count && i < BIT(SYNDEF_GATEWAY_BITS); i++)
		hlist_for_each_entry_safe(gateway, next, &table->bucket[i], node)
			kfree_sensitive(gateway);
	kvfree(table->bucket);
	syndef_flows_free(sn);
}
