/* SPDX-License-Identifier: GPL-2.0 */
/* The servers that this host answers for: their keys, clocks and listeners. */
#ifndef _SYNDEF_GATEWAY_H
#define _SYNDEF_GATEWAY_H

#include <linux/jiffies.h>
#include <linux/rculist.h>

#include "lib/cookie.h"

#define SYNDEF_GATEWAY_BITS	15

/* Our copy of a clock must lag, never lead. This covers a jiffy and 10 s of drift. */
#define SYNDEF_CLOCK_LAG_MS	50
#define SYNDEF_MINUTE_MS	(60 * MSEC_PER_SEC)

/* Replaced whole under RCU whenever the feed speaks. */
struct syndef_gateway {
	struct hlist_node node;
	union syndef_addr addr;
	bool v6;
	bool stateful;		/* our firewall needs whole handshakes, so no cookies */
	u16 count;
	unsigned long fed_at;
	u64 cookie_clock_ms;
	u64 tcp_clock_ms;
	struct syndef_keys keys;
	struct rcu_head rcu;
	struct syndef_listener listener[];	/* by port */
};

struct syndef_gateways {
	unsigned int count;
	struct hlist_head *bucket;
	u32 *flows;		/* see flows.c */
	u64 key[2];
};

struct syndef_net;

static inline struct hlist_head *syndef_gateway_bucket(const struct syndef_gateways *table,
						       const union syndef_addr *addr)
{
	return &table->bucket[(addr->half[0] * table->key[0] + addr->half[1] * table->key[1]) >>
			      (64 - SYNDEF_GATEWAY_BITS)];
}

static inline struct syndef_gateway *syndef_gateway_find(const struct syndef_gateways *table,
							 const struct syndef_flow *flow)
{
	struct syndef_gateway *gateway;

	/* Pairs with syndef_gateway_set(), which makes the buckets first. */
	if (likely(!smp_load_acquire(&table->count)))
		return NULL;
	hlist_for_each_entry_rcu(gateway, syndef_gateway_bucket(table, &flow->daddr), node)
		if (syndef_addr_equal(&gateway->addr, &flow->daddr) && gateway->v6 == flow->v6)
			return gateway;
	return NULL;
}

static inline u64 syndef_gateway_age_ms(const struct syndef_gateway *gateway)
{
	u64 age = jiffies - gateway->fed_at;

	return MSEC_PER_SEC % HZ ? age * MSEC_PER_SEC / HZ : age * (MSEC_PER_SEC / HZ);
}

static inline bool syndef_gateway_stale(const struct syndef_gateway *gateway)
{
	return time_after(jiffies, gateway->fed_at + SYNDEF_GATEWAY_STALE_S * HZ);
}

static inline u64 syndef_gateway_cookie_clock(const struct syndef_gateway *gateway)
{
	return gateway->cookie_clock_ms + syndef_gateway_age_ms(gateway) - SYNDEF_CLOCK_LAG_MS;
}

static inline u32 syndef_gateway_tcp_clock(const struct syndef_gateway *gateway)
{
	return gateway->tcp_clock_ms + syndef_gateway_age_ms(gateway) - SYNDEF_CLOCK_LAG_MS;
}

const struct syndef_listener *syndef_gateway_listener(const struct syndef_gateway *gateway,
						      __be16 port);
u16 syndef_gateway_cookie(const struct syndef_gateway *gateway, const struct syndef_packet *ack);
int syndef_gateway_set(struct syndef_net *sn, struct syndef_gateway *gateway);
int syndef_gateway_remove(struct syndef_net *sn, const struct syndef_flow *flow);
const char *syndef_gateways_trouble(const struct syndef_gateways *table);
void syndef_gateways_free(struct syndef_net *sn);

#endif /* _SYNDEF_GATEWAY_H */
