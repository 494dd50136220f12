// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "netlink.h"
#include "tables.h"

#define KNOWN_SECONDS_MAX	(365 * 86400)

static struct genl_family family;

/* Ticks run both before the family is registered and after it has gone. */
static DECLARE_RWSEM(family_lock);
static bool family_up;

int syndef_nl_get_addr(struct genl_info *info, int type, union syndef_addr *addr, bool *v6)
{
	const struct nlattr *attr = info->attrs[type];

	if (GENL_REQ_ATTR_CHECK(info, type))
		return -EINVAL;
	*v6 = nla_len(attr) == sizeof(struct in6_addr);
	if (*v6) {
		memcpy(addr, nla_data(attr), sizeof(*addr));
	} else if (nla_len(attr) == sizeof(struct in_addr)) {
		syndef_addr_set4(addr, nla_data(attr));
	} else {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "an address is 4 or 16 bytes long");
		return -EINVAL;
	}
	return 0;
}

int syndef_nl_put_addr(struct sk_buff *msg, int type, const union syndef_addr *addr, bool v6)
{
	return v6 ? nla_put_in6_addr(msg, type, &addr->in6) :
		    nla_put_in_addr(msg, type, addr->word[3]);
}

struct sk_buff *syndef_nl_reply_new(struct genl_info *info, size_t size)
{
	struct sk_buff *msg = genlmsg_new(size + 256, GFP_KERNEL);

	if (msg && !genlmsg_put_reply(msg, info, &family, 0, info->genlhdr->cmd)) {
		nlmsg_free(msg);
		return NULL;
	}
	return msg;
}

int syndef_nl_reply_send(struct genl_info *info, struct sk_buff *msg, bool failed)
{
	if (failed) {
		nlmsg_free(msg);
		return -EMSGSIZE;
	}
	nlmsg_end(msg, (struct nlmsghdr *)msg->data);
	return genlmsg_reply(msg, info);
}

void *syndef_nl_row_new(struct sk_buff *msg, struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(msg, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			   NLM_F_MULTI, cmd);
}

int syndef_nl_row_end(struct sk_buff *msg, void *row, bool failed)
{
	if (failed) {
		genlmsg_cancel(msg, row);
		return -EMSGSIZE;
	}
	genlmsg_end(msg, row);
	return 0;
}

static int get_client(struct genl_info *info, u64 *id)
{
	union syndef_addr addr;
	bool v6;
	int err = syndef_nl_get_addr(info, SYNDEF_A_SOURCE, &addr, &v6);

	if (err)
		return err;
	if (v6 ? ipv6_addr_is_multicast(&addr.in6) || !addr.half[0] :
		 ipv4_is_multicast(addr.word[3])) {
		GENL_SET_ERR_MSG(info, "no client can have this address");
		return -EINVAL;
	}
	*id = syndef_client_id(&addr, v6);
	return 0;
}

static int known_add(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SYNDEF_A_SECONDS];
	struct syndef_net *sn = syndef_nl_net(info);
	u32 seconds = attr ? nla_get_u32(attr) : syndef_knob(sn, known_ttl_s);
	u64 id;
	int err = get_client(info, &id);

	if (err)
		return err;
	if (!seconds || seconds > KNOWN_SECONDS_MAX) {
		GENL_SET_ERR_MSG(info, "a client's life must be from 1 to 31536000 seconds");
		return -EINVAL;
	}
	mutex_lock(&sn->lock);
	err = syndef_tables_alloc(sn);
	mutex_unlock(&sn->lock);
	if (err)
		return err;
	syndef_known_forget(&sn->known, id, syndef_seconds());
	syndef_known_prove(&sn->known, id, SYNDEF_PROOF_HANDSHAKE, syndef_seconds(), seconds,
			   syndef_knob(sn, known_passes));
	return 0;
}

static int known_del(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_net *sn = syndef_nl_net(info);
	u64 id;
	int err = get_client(info, &id);

	if (err)
		return err;
	if (syndef_net_ready(sn) && syndef_known_forget(&sn->known, id, syndef_seconds()))
		return 0;
	GENL_SET_ERR_MSG(info, "not a known client");
	return -ENOENT;
}

static int known_flush(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_net *sn = syndef_nl_net(info);

	if (syndef_net_ready(sn))
		syndef_known_flush(&sn->known);
	return 0;
}

static int put_client(struct sk_buff *msg, struct netlink_callback *cb,
		      const struct syndef_client *client, u32 now)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_KNOWN_GET);
	union syndef_addr addr;
	bool v6 = syndef_client_addr(client->id, &addr);

	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_SOURCE, &addr, v6) ||
		nla_put_string(msg, SYNDEF_A_PROOF, syndef_client_proof(client)) ||
		nla_put_u32(msg, SYNDEF_A_KNOWN_PASSES, client->state & SYNDEF_CLIENT_PASSES) ||
		nla_put_u32(msg, SYNDEF_A_SECONDS, client->expires - now));
}

static int known_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct syndef_net *sn = syndef_net(sock_net(msg->sk));
	long *slot = &cb->args[0];
	struct syndef_client client;
	u32 now = syndef_seconds();

	for (; syndef_net_ready(sn) && *slot < syndef_known_size(&sn->known); ++*slot)
		if (syndef_known_copy(&sn->known, *slot, now, &client) &&
		    put_client(msg, cb, &client, now))
			break;
	return msg->len;
}

static int put_sample(struct sk_buff *msg, struct netlink_callback *cb,
		      const struct syndef_sample *sample)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_SAMPLE_GET);
	union syndef_shape shape = sample->signature.shape;
	char layout[SYNDEF_LAYOUT_TEXT];

	syndef_layout_format(layout, sample->signature.layout);
	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_SOURCE, &sample->saddr, shape.v6) ||
		syndef_nl_put_addr(msg, SYNDEF_A_ADDRESS, &sample->daddr, shape.v6) ||
		nla_put_u16(msg, SYNDEF_A_PORT, ntohs(sample->dport)) ||
		nla_put_u64_64bit(msg, SYNDEF_A_AGE_MS, jiffies64_to_msecs(jiffies - sample->at),
				  SYNDEF_A_PAD) ||
		nla_put_string(msg, SYNDEF_A_REASON, syndef_counter_names[sample->reason]) ||
		nla_put_u8(msg, SYNDEF_A_TTL, shape.ttl_min) ||
		nla_put_u16(msg, SYNDEF_A_WINDOW, shape.window) ||
		nla_put_u16(msg, SYNDEF_A_LENGTH, shape.len) ||
		nla_put_string(msg, SYNDEF_A_OPTIONS, layout));
}

static int sample_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct syndef_net *sn = syndef_net(sock_net(msg->sk));
	long *pos = &cb->args[0];
	struct syndef_sample sample;

	for (; syndef_net_ready(sn) && *pos < (long)nr_cpu_ids * SYNDEF_SAMPLES; ++*pos) {
		const struct syndef_samples *samples;
		int cpu = *pos / SYNDEF_SAMPLES;

		if (!cpu_possible(cpu))
			continue;
		samples = &per_cpu_ptr(sn->cpu, cpu)->samples;
		if (syndef_sample_read(samples,
				       READ_ONCE(samples->taken) - 1 - *pos % SYNDEF_SAMPLES,
				       &sample) && put_sample(msg, cb, &sample))
			break;
	}
	return msg->len;
}

static bool put_event(struct sk_buff *msg, const struct syndef_event *event)
{
	const u64 *total = event->total.n;

	return !(nla_put_string(msg, SYNDEF_A_SCOPE, syndef_scope_names[event->scope]) ||
		 (event->scope != SYNDEF_SCOPE_NAMESPACE &&
		  syndef_nl_put_addr(msg, SYNDEF_A_ADDRESS, &event->addr, event->v6)) ||
		 (event->scope == SYNDEF_SCOPE_SERVICE &&
		  nla_put_u16(msg, SYNDEF_A_PORT, ntohs(event->port))) ||
		 nla_put_string(msg, SYNDEF_A_CAUSE, syndef_cause_names[event->cause]) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_PEAK_RATE, event->peak_rate, SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_SYNS, total[SYNDEF_SYNS], SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_STRAYS, total[SYNDEF_STRAYS], SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_VERIFIED, total[SYNDEF_DONE], SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_AGE_MS, event->age_ms, SYNDEF_A_PAD));
}

static void multicast(struct net *net, const struct syndef_event *event)
{
	struct sk_buff *msg = genlmsg_new(256, GFP_KERNEL);
	void *head;

	if (!msg)
		return;
	head = genlmsg_put(msg, 0, 0, &family, 0,
			   event->end ? SYNDEF_CMD_ATTACK_END : SYNDEF_CMD_ATTACK_START);
	if (!head || !put_event(msg, event)) {
		nlmsg_free(msg);
		return;
	}
	genlmsg_end(msg, head);
	genlmsg_multicast_netns(&family, net, msg, 0, 0, GFP_KERNEL);
}

void syndef_netlink_notify(struct net *net, const struct syndef_event *event)
{
	/* A dying namespace may have lost its netlink socket. */
	if (!maybe_get_net(net))
		return;
	down_read(&family_lock);
	if (family_up)
		multicast(net, event);
	up_read(&family_lock);
	put_net(net);
}

#define ADDRESS		NLA_POLICY_RANGE(NLA_BINARY, 4, 16)

static const struct nla_policy explain_attrs[] = {
	[SYNDEF_A_ADDRESS]	= ADDRESS,
	[SYNDEF_A_PORT]		= { .type = NLA_U16 },
	[SYNDEF_A_SOURCE]	= ADDRESS,
	[SYNDEF_A_IFINDEX]	= { .type = NLA_U32 },
};

static const struct nla_policy known_attrs[] = {
	[SYNDEF_A_SOURCE]	= ADDRESS,
	[SYNDEF_A_SECONDS]	= { .type = NLA_U32 },
};

static const struct nla_policy policy_attrs[] = {
	[SYNDEF_A_SIZE]		= { .type = NLA_U32 },
	[SYNDEF_A_OFFSET]	= { .type = NLA_U32 },
	[SYNDEF_A_DATA]		= { .type = NLA_BINARY, .len = SYNDEF_POLICY_CHUNK },
};

static const struct nla_policy gateway_attrs[] = {
	[SYNDEF_A_ADDRESS]	= ADDRESS,
	[SYNDEF_A_DATA]		= { .type = NLA_BINARY,
				    .len = SYNDEF_LISTENERS_MAX * sizeof(struct syndef_listener) },
	[SYNDEF_A_KEYS]		= NLA_POLICY_EXACT_LEN(sizeof(struct syndef_keys)),
	[SYNDEF_A_COOKIE_CLOCK]	= { .type = NLA_U64 },
	[SYNDEF_A_TCP_CLOCK]	= { .type = NLA_U64 },
};

/* Root of a user namespace is not enough: policies are large, and hold programs. */
#define OP(name, ...)	{ .cmd = SYNDEF_CMD_##name, .flags = GENL_ADMIN_PERM, __VA_ARGS__ }
#define ATTRS(attrs)	.policy = attrs, .maxattr = ARRAY_SIZE(attrs) - 1

static const struct genl_ops ops[] = {
	OP(EXPLAIN,	 .doit = syndef_nl_explain, ATTRS(explain_attrs)),
	OP(KNOWN_GET,	 .dumpit = known_dump),
	OP(KNOWN_ADD,	 .doit = known_add, ATTRS(known_attrs)),
	OP(KNOWN_DEL,	 .doit = known_del, ATTRS(known_attrs)),
	OP(KNOWN_FLUSH,	 .doit = known_flush),
	OP(SAMPLE_GET,	 .dumpit = sample_dump),
	OP(POLICY_LOAD,	 .doit = syndef_nl_policy_load, ATTRS(policy_attrs)),
	OP(POLICY_GET,	 .doit = syndef_nl_policy_get, ATTRS(policy_attrs)),
	OP(POLICY_HITS,	 .doit = syndef_nl_policy_hits, ATTRS(policy_attrs)),
	OP(POLICY_FLUSH, .doit = syndef_nl_policy_flush),
	OP(LISTENER_GET, .dumpit = syndef_nl_listener_dump),
	OP(GATEWAY_SET,	 .doit = syndef_nl_gateway_set, ATTRS(gateway_attrs)),
	OP(GATEWAY_DEL,	 .doit = syndef_nl_gateway_del, ATTRS(gateway_attrs)),
	OP(GATEWAY_GET,	 .dumpit = syndef_nl_gateway_dump),
};

static const struct genl_multicast_group groups[] = {
	{ .name = SYNDEF_GENL_EVENTS },
};

static struct genl_family family __ro_after_init = {
	.name		= SYNDEF_GENL_NAME,
	.version	= SYNDEF_GENL_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.ops		= ops,
	.n_ops		= ARRAY_SIZE(ops),
	.mcgrps		= groups,
	.n_mcgrps	= ARRAY_SIZE(groups),
};

static void set_family_up(bool up)
{
	down_write(&family_lock);
	family_up = up;
	up_write(&family_lock);
}

int __init syndef_netlink_init(void)
{
	int err = genl_register_family(&family);

	set_family_up(!err);
	return err;
}

void syndef_netlink_exit(void)
{
	set_family_up(false);
	genl_unregister_family(&family);
}
