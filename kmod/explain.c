// SPDX-License-Identifier: GPL-2.0
/* What would happen to a SYN now: the real decision, on a packet made for the purpose. */
#include "netlink.h"
#include "reply.h"
#include "syn.h"

#define SOME_PORT	49999

/* What Linux sends. */
static const struct syndef_segment typical_syn = {
	.window	= 64240,
	.mss	= 1460,
	.wscale	= 7,
	.has	= SYNDEF_OPT_MSS | SYNDEF_OPT_SACK | SYNDEF_OPT_TIMESTAMP | SYNDEF_OPT_WSCALE,
	.flags	= SYNDEF_SYN,
	.ttl	= 64,
};

static int get_flow(struct genl_info *info, struct syndef_flow *flow)
{
	int err = syndef_nl_get_addr(info, SYNDEF_A_ADDRESS, &flow->daddr, &flow->v6);
	bool v6;

	if (err || GENL_REQ_ATTR_CHECK(info, SYNDEF_A_PORT))
		return -EINVAL;
	if (flow->v6 && !ipv6_mod_enabled()) {
		GENL_SET_ERR_MSG(info, "IPv6 is disabled");
		return -EAFNOSUPPORT;
	}
	flow->dport = htons(nla_get_u16(info->attrs[SYNDEF_A_PORT]));
	flow->sport = htons(SOME_PORT);
	flow->saddr = syndef_stranger(flow->v6);
	if (!info->attrs[SYNDEF_A_SOURCE])
		return 0;
	err = syndef_nl_get_addr(info, SYNDEF_A_SOURCE, &flow->saddr, &v6);
	if (!err && v6 != flow->v6) {
		GENL_SET_ERR_MSG(info, "source and address are of different families");
		return -EINVAL;
	}
	return err;
}

/* The link that was named, or else the one that leads to the source. */
static struct net_device *arrival(struct genl_info *info, const struct syndef_flow *flow)
{
	struct net *net = genl_info_net(info);
	struct syndef_route route;

	if (info->attrs[SYNDEF_A_IFINDEX])
		return dev_get_by_index_rcu(net, nla_get_u32(info->attrs[SYNDEF_A_IFINDEX]));
	if (syndef_route_stack(net, flow, 0, 0, &route))
		return net->loopback_dev;
	syndef_route_put(&route);
	return route.dev;
}

static bool put_answer(struct sk_buff *msg, const struct syndef_ctx *ctx,
		       enum syndef_counter reason)
{
	const struct syndef_client *client = NULL;

	if (syndef_net_ready(ctx->sn))
		client = syndef_known_find(&ctx->sn->known, syndef_ctx_client(ctx),
					   syndef_seconds());
	return !(nla_put_string(msg, SYNDEF_A_VERDICT,
				reason < SYNDEF_PASSED_END ? "pass" :
				reason < SYNDEF_CHALLENGED_END ? "challenge" : "drop") ||
		 nla_put_string(msg, SYNDEF_A_REASON, syndef_counter_names[reason]) ||
		 (ctx->attacked &&
		  nla_put_string(msg, SYNDEF_A_SCOPE, syndef_scope_names[ctx->cover->scope])) ||
		 (ctx->path && nla_put_string(msg, SYNDEF_A_PATH, syndef_path_names[ctx->path])) ||
		 (ctx->rule != SYNDEF_NO_RULE && nla_put_u32(msg, SYNDEF_A_RULE, ctx->rule)) ||
		 (client && nla_put_u32(msg, SYNDEF_A_KNOWN_PASSES,
					READ_ONCE(client->state) & SYNDEF_CLIENT_PASSES)));
}

static int ask(struct genl_info *info, const struct syndef_flow *flow, struct sk_buff *syn,
	       struct sk_buff *msg)
{
	struct syndef_net *sn = syndef_nl_net(info);
	struct syndef_ctx ctx = {
		.sn = sn,
		.skb = syn,
		.in = arrival(info, flow),
		.rule = SYNDEF_NO_RULE,
		.mode = syndef_net_ready(sn) ? syndef_knob(sn, mode) : SYNDEF_MODE_OFF,
		.explain = true,
	};
	enum syndef_counter reason = SYNDEF_C_pass_idle;

	if (!ctx.in) {
		GENL_SET_ERR_MSG(info, "no such link");
		return -ENODEV;
	}
	syn->dev = ctx.in;
	syndef_packet_parse(&ctx.pkt, flow->v6, syn->data, syn->len, syn->len);
	if (ctx.mode != SYNDEF_MODE_OFF) {
		ctx.cpu = this_cpu_ptr(sn->cpu);
		reason = syndef_syn_judge(&ctx);
	}
	return put_answer(msg, &ctx, reason) ? 0 : -EMSGSIZE;
}

int syndef_nl_explain(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_flow flow = {};
	struct sk_buff *syn, *msg;
	int err = get_flow(info, &flow);

	if (err)
		return err;
	syn = syndef_skb_build(&flow, SYNDEF_TO_SERVER, &typical_syn, 0);
	msg = syndef_nl_reply_new(info, 0);
	err = -ENOMEM;
	if (syn && msg) {
		local_bh_disable();
		rcu_read_lock();
		err = ask(info, &flow, syn, msg);
		rcu_read_unlock();
		local_bh_enable();
	}
	consume_skb(syn);
	if (!err)
		return syndef_nl_reply_send(info, msg, false);
	nlmsg_free(msg);
	return err;
}
