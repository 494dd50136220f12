// SPDX-License-Identifier: GPL-2.0
/*
 * The command for "syndefctl guard", which walks the sockets and conntrack. It answers the guard's
 * questions about connections, and carries out its orders.
 */
#include "datapath/context.h"
#include "host/conntrack.h"

#include "netlink.h"

#define ORDERS	SZ_128K

/*
 * Whether a tracked connection has carried no data since its handshake. That cannot be known of one
 * that is or was offloaded, as its packets bypass both us and conntrack. Offloading leaves
 * td_maxwin at zero.
 */
static bool has_carried_nothing(struct syndef_facts *f, const struct nf_conn *ct)
{
	const struct syndef_handshake *hs = syndef_fact_handshake(f);
	const struct ip_ct_tcp_state *seen = ct->proto.tcp.seen;

	return hs->state == SYNDEF_HS_OPENED && !test_bit(IPS_OFFLOAD_BIT, &ct->status) &&
	       READ_ONCE(seen[0].td_maxwin) && READ_ONCE(seen[0].td_end) == hs->isn + 1 &&
	       READ_ONCE(seen[1].td_end) == hs->number + 1;
}

static void answer_rule(struct syndef_context *ctx, struct syndef_connection *c)
{
	struct syndef_facts *f = &ctx->facts;
	bool banned = syndef_fact_banned(f);

	c->rule = banned || !ctx->policy ? ctx->rule :
		  syndef_policy_search(ctx->policy, &ctx->rx, &f->state->known, true);
	c->speaker = syndef_facts_speaker(f).value;
	c->flags = (banned ? SYNDEF_IS_BANNED : 0) | (syndef_facts_regular(f) ? SYNDEF_IS_REGULAR : 0);
	if (syndef_facts_tune(f, !banned) && f->settings->mode >= SYNDEF_MODE_AUTO &&
	    syndef_policy_action(ctx->policy, c->rule) != SYNDEF_ACTION_PASS)
		c->flags |= SYNDEF_IS_GUARDED;
}

/* Return true if the connection has been closed. */
static bool handle_entry(struct syndef_context *ctx, struct syndef_connection *c, struct nf_conn *ct)
{
	bool empty = has_carried_nothing(&ctx->facts, ct);

	c->progress = READ_ONCE(ct->proto.tcp.seen[0].td_end) + READ_ONCE(ct->proto.tcp.seen[1].td_end);
	c->seconds = empty ? ctx->facts.second - ctx->facts.handshake.moved_at : 0;
	c->flags |= (empty ? SYNDEF_IS_EMPTY : 0) |
		    (test_bit(IPS_OFFLOAD_BIT, &ct->status) ? SYNDEF_IS_OFFLOADED : 0);
	return c->order && (empty || c->order != SYNDEF_ORDER_CLOSE_EMPTY) &&
	       syndef_splice_abort(ctx->rx.net, ct, c->order != SYNDEF_ORDER_FORGET);
}

static void handle_connection(struct syndef_context *ctx, struct syndef_connection *c)
{
	struct syndef_facts *f = &ctx->facts;
	struct syndef_shortage *shortage;
	bool closed = c->order == SYNDEF_ORDER_COUNT, reply;
	struct nf_conn *ct;

	syndef_facts_look_up_target(f);
	shortage = syndef_facts_shortage(f);
	switch (c->order) {
	case SYNDEF_ORDER_RATION ... SYNDEF_ORDER_CAP:
		syndef_table_put(&ctx->dp->state.seen->table[SYNDEF_ORDERS],
				 syndef_facts_order_hash(f, c->order == SYNDEF_ORDER_RATION_PREFIX), c->order,
				 f->second, min_t(u16, c->seconds, SYNDEF_TABLE_LIFE_MAX), SYNDEF_DISPLACE);
		break;
	case SYNDEF_ORDER_BLAME_LOAD ... SYNDEF_ORDER_BLAME_BOTS:
		if (shortage)
			syndef_shortage_blame(shortage, c->order - SYNDEF_ORDER_BLAME_LOAD + SYNDEF_LOOK_LOAD);
		break;
	case SYNDEF_ORDER_PROLONG:
		if (shortage)
			WRITE_ONCE(shortage->hot_at, f->now);
		break;
	case SYNDEF_ORDER_NONE:
		answer_rule(ctx, c);
		fallthrough;
	case SYNDEF_ORDER_CLOSE_EMPTY ... SYNDEF_ORDER_FORGET:
		ct = syndef_conntrack_get(ctx->rx.net, &f->pkt.flow, &reply);
		if (!ct)
			break;
		closed = !reply && handle_entry(ctx, c, ct) && c->order != SYNDEF_ORDER_FORGET;
		nf_conntrack_put(&ct->ct_general);
	}
	if (closed)
		syndef_count(ctx->dp->state.counters, SYNDEF_C_connections_closed);
	if (closed && shortage)
		atomic_inc(&shortage->closed);
}

static void handle_one(struct syndef_datapath *dp, struct syndef_connection *c)
{
	struct syndef_context ctx = { .facts.pkt = { .proto = IPPROTO_TCP, .flags = SYNDEF_ACK } };
	struct syndef_flow *flow = &ctx.facts.pkt.flow;

	*flow = (struct syndef_flow){ .sport = htons(c->sport), .dport = htons(c->port), .v6 = c->v6 };
	syndef_nl_read_addr(&flow->saddr, c->source, c->v6);
	syndef_nl_read_addr(&flow->daddr, c->address, c->v6);
	if (flow->v6 && !ipv6_mod_enabled())
		return;
	local_bh_disable();
	syndef_cpu_lock();
	rcu_read_lock();
	syndef_context_init(&ctx, dp, NULL, rcu_access_pointer(dp->policy) ?
			    syndef_nl_link_to(dp->net, flow) : dp->net->loopback_dev);
	ctx.facts.kind = SYNDEF_KIND_TCP;
	handle_connection(&ctx, c);
	rcu_read_unlock();
	syndef_cpu_unlock();
	local_bh_enable();
}

int syndef_nl_connections(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *data = info->attrs[SYNDEF_A_DATA];
	struct syndef_net *sn = syndef_nl_net(info);
	struct syndef_connection *c;
	struct nlattr *answer;
	struct sk_buff *msg;
	int i, err = 0;

	if (!data || nla_len(data) % sizeof(*c)) {
		GENL_SET_ERR_MSG(info, "the data must be whole connections");
		return -EINVAL;
	}
	for (i = 0, c = nla_data(data); i < nla_len(data) / sizeof(*c); i++) {
		if (c[i].order > SYNDEF_ORDER_PROLONG) {
			GENL_SET_ERR_MSG(info, "a connection has an unknown order");
			return -EINVAL;
		}
	}
	mutex_lock(&sn->lock);
	if (nla_len(data))
		err = syndef_net_alloc(sn) ?:
		      syndef_table_alloc(&sn->dp.state.seen->table[SYNDEF_ORDERS], &sn->dp.state.memory, ORDERS);
	mutex_unlock(&sn->lock);
	msg = err ? NULL : syndef_nl_reply_new(info, nla_len(data));
	if (!msg)
		return -ENOMEM;
	answer = nla_reserve(msg, SYNDEF_A_DATA, nla_len(data));
	c = answer ? memcpy(nla_data(answer), nla_data(data), nla_len(data)) : NULL;
	for (i = 0; c && i < nla_len(data) / sizeof(*c); i++) {
		handle_one(&sn->dp, &c[i]);
		cond_resched();
	}
	mutex_lock(&sn->lock);
	err = nla_put_u32(msg, SYNDEF_A_GENERATION, sn->policy_generation);
	mutex_unlock(&sn->lock);
	return syndef_nl_reply_send(info, msg, c ? err : -EMSGSIZE);
}
