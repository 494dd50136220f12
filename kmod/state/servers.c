// SPDX-License-Identifier: GPL-2.0
#include "servers.h"

/* How far another gateway's copy of the clock may be ahead of ours. */
#define PEER_LEAD_MS	2000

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
static struct syndef_server *server_get(struct syndef_servers *table,
					const union syndef_addr *addr, bool v6)
{
	struct syndef_server *server;

	rcu_read_lock();
	server = syndef_server_find(table, addr, v6);
	rcu_read_unlock();
	return server;
}

/* Add or replace. On success the table owns @server. */
int syndef_server_set(struct syndef_servers *table, struct syndef_server *server)
{
	struct syndef_server *old = server_get(table, &server->addr, server->v6);

	if (old) {
		server->stateful_until = READ_ONCE(old->stateful_until);
		hlist_replace_rcu(&old->node, &server->node);
		call_rcu(&old->rcu, server_wipe);
		return 0;
	}
	if (table->count == SYNDEF_GATEWAY_MAX)
		return -ENOSPC;
	if (!table->bucket) {
		table->bucket = kvzalloc(sizeof(*table->bucket) << SYNDEF_SERVER_BITS, GFP_KERNEL_ACCOUNT);
		if (!table->bucket)
			return -ENOMEM;
		syndef_random_odd(table->key, ARRAY_SIZE(table->key));
	}
	hlist_add_head_rcu(&server->node, syndef_server_bucket(table, &server->addr));
	/* Pairs with syndef_server_find(). */
	smp_store_release(&table->count, table->count + 1);
	return 0;
}

int syndef_server_remove(struct syndef_servers *table, const union syndef_addr *addr, bool v6)
{
	struct syndef_server *server = server_get(table, addr, v6);

	if (!server)
		return -ENOENT;
	hlist_del_rcu(&server->node);
	call_rcu(&server->rcu, server_wipe);
	WRITE_ONCE(table->count, table->count - 1);
	return 0;
}

/* Remove the servers whose last record arrived before this time. */
void syndef_servers_expire(struct syndef_servers *table, unsigned long before)
{
	struct syndef_server *server;
	struct hlist_node *next;
	unsigned int i;

	for (i = 0; table->count && i < BIT(SYNDEF_SERVER_BITS); i++)
		hlist_for_each_entry_safe(server, next, &table->bucket[i], node)
			if (time_before(server->fed_at, before))
				syndef_server_remove(table, &server->addr, server->v6);
}

/* Why some address gets probes in place of cookies, if one does. Writers must be excluded. */
const char *syndef_servers_trouble(const struct syndef_servers *table, unsigned long now)
{
	const struct syndef_server *server;
	unsigned int i;

	for (i = 0; table->count && i < BIT(SYNDEF_SERVER_BITS); i++) {
		hlist_for_each_entry(server, &table->bucket[i], node) {
			if (syndef_server_stale(server, now))
				return "a server's key feed is stale, so its clients get probes";
			if (syndef_server_stateful(server, now))
				return "rules here track or translate a server's connections, so its clients get probes";
		}
	}
	return NULL;
}

/* No packet may still be using the table. */
void syndef_servers_free(struct syndef_servers *table)
{
	struct syndef_server *server;
	struct hlist_node *next;
	unsigned int i;

	for (i = 0; table->count && i < BIT(SYNDEF_SERVER_BITS); i++)
		hlist_for_each_entry_safe(server, next, &table->bucket[i], node)
			kfree_sensitive(server);
	kvfree(table->bucket);
}
