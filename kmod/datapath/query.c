// SPDX-License-Identifier: GPL-2.0
#include "host/conntrack.h"
#include "host/rules.h"
#include "host/secrets.h"

#include "query.h"

static struct syndef_query *query_of(struct syndef_facts *f)
{
	return container_of(f, struct syndef_query, facts);
}

enum syndef_action syndef_fetch_policy(struct syndef_facts *f)
{
	struct syndef_query *q = query_of(f);

	return syndef_policy_match(q->policy, &f->pkt, q->rx.skb, q->rx.in, &q->rule);
}

void syndef_fetch_options(struct syndef_facts *f, struct syndef_options *options)
{
	syndef_options_parse(options, query_of(f)->rx.skb->data + f->pkt.thoff, f->pkt.thlen);
}

bool syndef_fetch_checksum_ok(struct syndef_facts *f)
{
	return syndef_rx_checksum_ok(&query_of(f)->rx);
}

enum syndef_socket syndef_fetch_socket(struct syndef_facts *f)
{
	return syndef_socket_find(&query_of(f)->rx);
}

/* Only a SYN can do without the socket itself. */
const struct syndef_listener_facts *syndef_fetch_listener(struct syndef_facts *f)
{
	bool cached = f->pkt.flags & SYNDEF_SYN && !f->bridging;
	struct syndef_query *q = query_of(f);

	q->listener = syndef_listener_get(q->dp->listeners, &q->rx,
					  cached ? f->target.service : NULL, f->now);
	return q->listener ? &q->listener->facts : NULL;
}

bool syndef_fetch_welcome(struct syndef_facts *f)
{
	struct syndef_query *q = query_of(f);

	return syndef_listener_welcomes(q->listener, &q->rx);
}

bool syndef_fetch_held(struct syndef_facts *f)
{
	struct syndef_hold *hold = &query_of(f)->dp->hold;

	return !syndef_hold_empty(hold) && syndef_hold_has(hold, &f->pkt.flow);
}

u16 syndef_fetch_cookie(struct syndef_facts *f)
{
	return syndef_host_cookie_check(&query_of(f)->rx);
}

enum syndef_tracked syndef_fetch_tracked(struct syndef_facts *f)
{
	return syndef_conntrack_find(&query_of(f)->rx);
}

enum syndef_path syndef_fetch_onward(struct syndef_facts *f)
{
	struct syndef_query *q = query_of(f);

	return syndef_route_onward(&q->dp->routes, &q->rx, f->now);
}

static noinline enum syndef_return look_up_way_back(struct syndef_query *q,
						    const struct syndef_origin *origin)
{
	int err = syndef_route_back(&q->dp->routes, &q->rx, origin, &q->route);

	q->way_back = err ? NULL : &q->route;
	if (err)
		return err == -EADDRNOTAVAIL ? SYNDEF_RETURN_MARTIAN : SYNDEF_RETURN_NONE;
	return syndef_route_plain(q->rx.net, q->facts.pkt.flow.v6) ? SYNDEF_RETURN_PLAIN :
								     SYNDEF_RETURN_BY_RULES;
}

/* A new routing rule or IPsec policy moves the routes' generation on, and empties the cache. */
enum syndef_return syndef_fetch_way_back(struct syndef_facts *f)
{
	struct syndef_query *q = query_of(f);
	const struct syndef_listener_info *listener = q->listener;

	q->way_back = syndef_route_cache_get(&q->dp->routes, q->rx.net, f->pkt.flow.v6,
					     f->client_id);
	if (likely(q->way_back && q->way_back->dev == q->rx.in &&
		   f->bridging != SYNDEF_BRIDGE_CROSSING && !(listener && listener->origin.oif)))
		return SYNDEF_RETURN_PLAIN;
	return look_up_way_back(q, listener ? &listener->origin : NULL);
}

bool syndef_fetch_has_rules(struct syndef_facts *f)
{
	return syndef_rules_at_prerouting(query_of(f)->rx.net, f->pkt.flow.v6);
}

bool syndef_fetch_has_ipvs(struct syndef_facts *f)
{
	return syndef_ipvs_enabled(query_of(f)->rx.net);
}
