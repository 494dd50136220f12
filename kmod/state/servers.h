/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The remote servers that this host is a gateway for: their keys, clocks and
 * listeners. Packets read the table under RCU. Writers exclude each other.
 */
#ifndef _SYNDEF_SERVERS_H
#define _SYNDEF_SERVERS_H

#include "compat/runtime.h"
#include "lib/cookie.h"

#define SYNDEF_STATEFUL_LIFE	(600 * HZ)

/*
 * A server refuses a cookie from the future, so our copy of its clock must lag.
 * This allows for a jiffy, and for the drift in 10 s.
 */
#define SYNDEF_CLOCK_LAG_MS	50
#define SYNDEF_MINUTE_MS	(60 * MSEC_PER_SEC)

/* Each record from the server's key feed replaces this whole. */
struct syndef_server {
	struct hlist_node node;
	struct rhash_head hashed;
	union syndef_addr addr;
	bool v6;
	bool retired;			/* it has been removed, but its cookies may still come back */
	u16 count;
	long serial;			/* falls along the list, so that a dump can find its place */
	unsigned long stateful_until;	/* no cookies until then: our rules track its flows */
	unsigned long fed_at;
	u64 cookie_clock_ms;
	u64 tcp_clock_ms;
	struct syndef_keys keys;
	struct rcu_head rcu;
	struct syndef_listener listener[];	/* by port */
};

struct syndef_servers {
	unsigned int count, retired;	/* the first leaves out the second */
	long serial;			/* the last that was given out */
	struct hlist_head list;
	struct rhashtable by_address;	/* set up for the first server */
	bool ready;
};

struct syndef_server *syndef_server_look_up(const struct syndef_servers *table, union syndef_addr addr,
					    bool v6);

/* The server that the flow goes to, even if it is retired. */
static inline struct syndef_server *syndef_server_find_any(const struct syndef_servers *table,
							   const struct syndef_flow *flow)
{
	/* Pairs with server_add(). */
	return likely(!smp_load_acquire(&table->ready)) ? NULL :
	       syndef_server_look_up(table, flow->daddr, flow->v6);
}

static inline struct syndef_server *syndef_server_find(const struct syndef_servers *table,
						       const struct syndef_flow *flow)
{
	struct syndef_server *server = syndef_server_find_any(table, flow);

	return server && !READ_ONCE(server->retired) ? server : NULL;
}

/* The age is negative if the record arrived after the caller read @now. */
static inline s64 syndef_server_age_ms(const struct syndef_server *server, unsigned long now)
{
	s64 age = now - server->fed_at;

	return MSEC_PER_SEC % HZ ? age * MSEC_PER_SEC / HZ : age * (MSEC_PER_SEC / HZ);
}

static inline bool syndef_server_stale(const struct syndef_server *server, unsigned long now)
{
	return time_after(now, server->fed_at + SYNDEF_GATEWAY_STALE_S * HZ);
}

static inline bool syndef_server_stateful(const struct syndef_server *server, unsigned long now)
{
	return time_before(now, READ_ONCE(server->stateful_until));
}

/* What to add to the server's clocks as they were fed. */
static inline s64 syndef_server_elapsed_ms(const struct syndef_server *server, unsigned long now)
{
	return syndef_server_age_ms(server, now) - SYNDEF_CLOCK_LAG_MS;
}

const struct syndef_listener *syndef_server_listener(const struct syndef_server *server,
						     __be16 port);
u16 syndef_server_cookie_check(const struct syndef_server *server, const struct syndef_packet *ack,
			       unsigned long now);
int syndef_server_set(struct syndef_servers *table, struct syndef_server *server);
int syndef_server_retire(struct syndef_servers *table, const struct syndef_flow *flow);
void syndef_servers_expire(struct syndef_servers *table, unsigned long before);
const char *syndef_servers_trouble(const struct syndef_servers *table, unsigned long now);
void syndef_servers_free(struct syndef_servers *table);

#endif /* _SYNDEF_SERVERS_H */
