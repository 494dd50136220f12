// SPDX-License-Identifier: GPL-2.0
#include "servers.h"

/* How far another gateway's copy of the clock may be ahead of ours. */
#define PEER_LEAD_MS	2000

/* Only the address is hashed. */
struct server_key {
	union syndef_addr addr;
	bool v6;
};

static int server_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct syndef_server *server = object;
	const struct server_key *key = arg->key;

	return !syndef_addr_equal(&server->addr, &key->addr) || server->v6 != key->v6;
}

static const struct rhashtable_params server_params = {
	.head_offset	= offsetof(struct syndef_server, hashed),
	.key_offset	= offsetof(struct syndef_server, addr),
	.key_len	= sizeof(union syndef_addr),
	.obj_cmpfn	= server_differs,
};

/* Call this under RCU. */
struct syndef_server *syndef_server_look_up(const struct syndef_servers *table, union syndef_addr addr,
					    bool v6)
{
	const struct server_key key = { addr, v6 };

	return rhashtable_lookup((struct rhashtable *)&table->by_address, &key, server_params);
}

const struct syndef_listener *syndef_server_listener(const struct syndef_server *server,
						     __be16 port)
{
	unsigned int low = 0, high = server->count;

	/* bsearch() would make an indirect call for each step. */
	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (server->listener[middle].port == ntohs(port))
			return &server->listener[middle];
		if (server->listener[middle].port < ntohs(port))
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/* The MSS in the server's cookie that @ack returns, or 0 if it returns none. */
u16 syndef_server_cookie_check(const struct syndef_server *server, const struct syndef_packet *ack,
			       unsigned long now)
{
	u64 clock = server->cookie_clock_ms + syndef_server_elapsed_ms(server, now);
	u32 minute = clock / SYNDEF_MINUTE_MS;

	if (likely(clock % SYNDEF_MINUTE_MS < SYNDEF_MINUTE_MS - PEER_LEAD_MS))
		return syndef_cookie_check(&server->keys, ack, minute);
	return syndef_cookie_check(&server->keys, ack, minute) ?:
	       syndef_cookie_check(&server->keys, ack, minute + 1);
}

static void server_wipe(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct syndef_server, rcu));
}

/* For writers. They exclude each other, so the server stays valid outside the RCU section. */
static struct syndef_server *server_get(struct syndef_servers *table, const union syndef_addr *addr, bool v6)
{
	struct syndef_server *server;

	rcu_read_lock();
	server = table->ready ? syndef_server_look_up(table, *addr, v6) : NULL;
	rcu_read_unlock();
	return server;
}

static int server_add(struct syndef_servers *table, struct syndef_server *server)
{
	int err;

	if (!table->ready) {
		err = rhashtable_init(&table->by_address, &server_params);
		if (err)
			return err;
		/* Pairs with syndef_server_find_any(). */
		smp_store_release(&table->ready, true);
	}
	err = rhashtable_insert_fast(&table->by_address, &server->hashed, server_params);
	if (err)
		return err;
	server->serial = ++table->serial;
	hlist_add_head_rcu(&server->node, &table->list);
	table->count++;
	return 0;
}

/* Add or replace. On success the table owns @server. */
int syndef_server_set(struct syndef_servers *table, struct syndef_server *server)
{
	struct syndef_server *old = server_get(table, &server->addr, server->v6);
	int err;

	if (old && !old->retired)
		server->stateful_until = READ_ONCE(old->stateful_until);
	else if (table->count == SYNDEF_GATEWAY_MAX)
		return -ENOSPC;
	if (!old)
		return server_add(table, server);
	err = rhashtable_replace_fast(&table->by_address, &old->hashed, &server->hashed, server_params);
	if (err)
		return err;
	if (old->retired) {
		table->retired--;
		table->count++;
	}
	server->serial = old->serial;
	hlist_replace_rcu(&old->node, &server->node);
	call_rcu(&old->rcu, server_wipe);
	return 0;
}

/* Stop answering for the flow's server. Its keys stay, so that our rules still apply to its cookies. */
int syndef_server_retire(struct syndef_servers *table, const struct syndef_flow *flow)
{
	struct syndef_server *server = server_get(table, &flow->daddr, flow->v6);

	if (!server || server->retired)
		return -ENOENT;
	WRITE_ONCE(server->retired, true);
	table->retired++;
	table->count--;
	return 0;
}

/* Remove the retired servers whose last record arrived before this time. */
void syndef_servers_expire(struct syndef_servers *table, unsigned long before)
{
	struct syndef_server *server;
	struct hlist_node *next;

	if (!table->retired)
		return;
	hlist_for_each_entry_safe(server, next, &table->list, node) {
		if (!server->retired || !time_before(server->fed_at, before))
			continue;
		rhashtable_remove_fast(&table->by_address, &server->hashed, server_params);
		hlist_del_rcu(&server->node);
		call_rcu(&server->rcu, server_wipe);
		table->retired--;
	}
}

/* Why some address gets probes in place of cookies, if one does. Writers must be excluded. */
const char *syndef_servers_trouble(const struct syndef_servers *table, unsigned long now)
{
	const struct syndef_server *server;

	hlist_for_each_entry(server, &table->list, node) {
		if (server->retired)
			continue;
		if (syndef_server_stale(server, now))
			return "a server's key feed is stale, so its clients get probes";
		if (syndef_server_stateful(server, now))
			return "rules here track or translate a server's connections, so its clients get probes";
	}
	return NULL;
}

/* No packet may still be using the table. */
void syndef_servers_free(struct syndef_servers *table)
{
	struct syndef_server *server;
	struct hlist_node *next;

	if (table->ready)
		rhashtable_destroy(&table->by_address);
	hlist_for_each_entry_safe(server, next, &table->list, node)
		kfree_sensitive(server);
}
