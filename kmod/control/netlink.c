// SPDX-License-Identifier: GPL-2.0
/* The netlink family: its table of commands, what they share, such as uploads, and the events. */
#include <linux/module.h>

#include "netlink.h"

static struct genl_family syndef_family;

/*
 * A policy, or a set's new entries, of which some chunks have arrived. An upload belongs to the
 * socket that began it, so programs do not disturb each other, and one that dies leaves nothing.
 */
struct upload {
	struct list_head node;
	const struct net *net;	/* only ever compared */
	u32 portid;
	u8 cmd;
	u64 size, filled;	/* in bytes */
	void *data;
};

static LIST_HEAD(uploads);
static DEFINE_SPINLOCK(uploads_lock);

/* Take a socket's upload off the list, or any upload if @net is NULL. The caller then owns it. */
static struct upload *upload_take(const struct net *net, u32 portid)
{
	struct upload *upload, *found = NULL;

	spin_lock(&uploads_lock);
	list_for_each_entry(upload, &uploads, node) {
		if (!net || (upload->net == net && upload->portid == portid)) {
			list_del(&upload->node);
			found = upload;
			break;
		}
	}
	spin_unlock(&uploads_lock);
	return found;
}

static void upload_free(struct upload *upload)
{
	if (upload)
		kvfree(upload->data);
	kfree(upload);
}

static void uploads_abandon(const struct net *net, u32 portid)
{
	struct upload *upload;

	while ((upload = upload_take(net, portid)))
		upload_free(upload);
}

static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		uploads_abandon(socket->net, socket->portid);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_closed };

static struct upload *upload_begin(struct genl_info *info, u64 size)
{
	struct upload *upload = kzalloc(sizeof(*upload), GFP_KERNEL_ACCOUNT);

	uploads_abandon(genl_info_net(info), info->snd_portid);
	if (!upload)
		return NULL;
	upload->net = genl_info_net(info);
	upload->portid = info->snd_portid;
	upload->cmd = info->genlhdr->cmd;
	upload->size = size;
	upload->data = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (upload->data)
		return upload;
	kfree(upload);
	return NULL;
}

/**
 * syndef_nl_upload - add a request's chunk to the upload of its socket
 * @info: the request. Without SIZE, its chunk is the only one.
 * @unit: the bytes in one of the elements that SIZE and OFFSET count
 * @count: set to the number of elements in the whole
 *
 * Return: after the last chunk, all of the data, for the caller to kvfree().
 * Before that NULL, or an error pointer.
 */
void *syndef_nl_upload(struct genl_info *info, size_t unit, u32 *count)
{
	const struct nlattr *chunk = info->attrs[SYNDEF_A_DATA];
	u64 len = chunk ? nla_len(chunk) : 0, size, offset;
	struct upload *upload;
	void *data = NULL;

	*count = info->attrs[SYNDEF_A_SIZE] ? syndef_nl_u32(info, SYNDEF_A_SIZE) : len / unit;
	size = (u64)*count * unit;
	offset = (u64)syndef_nl_u32(info, SYNDEF_A_OFFSET) * unit;
	if (size > SYNDEF_POLICY_MAX_SIZE || offset + len > size) {
		GENL_SET_ERR_MSG(info, "an upload takes at most 128 MiB, and chunks must fit it");
		return ERR_PTR(-EINVAL);
	}
	upload = offset ? upload_take(genl_info_net(info), info->snd_portid) :
			  upload_begin(info, size);
	if (!upload && !offset)
		return ERR_PTR(-ENOMEM);
	if (!upload || upload->cmd != info->genlhdr->cmd || upload->size != size ||
	    upload->filled != offset) {
		upload_free(upload);
		GENL_SET_ERR_MSG(info, "this chunk does not follow the socket's last one");
		return ERR_PTR(-EINVAL);
	}
	if (len)
		memcpy(upload->data + offset, nla_data(chunk), len);
	upload->filled += len;
	if (upload->filled == size) {
		data = upload->data;
		kfree(upload);
	} else {
		spin_lock(&uploads_lock);
		list_add(&upload->node, &uploads);
		spin_unlock(&uploads_lock);
	}
	return data;
}

int syndef_nl_get_addr(struct genl_info *info, int type, union syndef_addr *addr, bool *v6)
{
	const struct nlattr *attr = info->attrs[type];

	if (GENL_REQ_ATTR_CHECK(info, type))
		return -EINVAL;
	*v6 = nla_len(attr) == sizeof(struct in6_addr);
	if (!*v6 && nla_len(attr) != sizeof(struct in_addr)) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "an address is 4 or 16 bytes long");
		return -EINVAL;
	}
	syndef_nl_read_addr(addr, nla_data(attr), *v6);
	return 0;
}

void syndef_nl_read_addr(union syndef_addr *addr, const void *bytes, bool v6)
{
	if (v6)
		memcpy(addr, bytes, sizeof(*addr));
	else
		syndef_addr_set4(addr, bytes);
}

/* The link that leads to the flow's source. Call this under RCU. */
struct net_device *syndef_nl_link_to(struct net *net, const struct syndef_flow *flow)
{
	struct syndef_route route;

	if (syndef_route_stack(net, flow, 0, 0, &route))
		return net->loopback_dev;
	syndef_route_put(&route);
	return route.dev;
}

int syndef_nl_put_addr(struct sk_buff *msg, int type, const union syndef_addr *addr, bool v6)
{
	return v6 ? nla_put_in6_addr(msg, type, &addr->in6) :
		    nla_put_in_addr(msg, type, addr->word[3]);
}

struct sk_buff *syndef_nl_reply_new(struct genl_info *info, size_t size)
{
	struct sk_buff *msg = genlmsg_new(size + 256, GFP_KERNEL);

	if (msg && !genlmsg_put_reply(msg, info, &syndef_family, 0, info->genlhdr->cmd)) {
		nlmsg_free(msg);
		return NULL;
	}
	return msg;
}

/* If there is an error, free @msg instead, which may then be NULL, and return the error. */
int syndef_nl_reply_send(struct genl_info *info, struct sk_buff *msg, int err)
{
	if (err) {
		nlmsg_free(msg);
		return err;
	}
	nlmsg_end(msg, (struct nlmsghdr *)msg->data);
	return genlmsg_reply(msg, info);
}

void *syndef_nl_row_new(struct sk_buff *msg, struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(msg, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &syndef_family,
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

static bool put_event(struct sk_buff *msg, const struct syndef_event *event)
{
	const s64 *total = event->total.n;

	return !(nla_put_string(msg, SYNDEF_A_SCOPE, syndef_scope_names[event->scope]) ||
		 (event->scope != SYNDEF_SCOPE_NAMESPACE &&
		  syndef_nl_put_addr(msg, SYNDEF_A_ADDRESS, &event->addr, event->v6)) ||
		 (event->scope == SYNDEF_SCOPE_SERVICE &&
		  nla_put_u16(msg, SYNDEF_A_PORT, ntohs(event->port))) ||
		 nla_put_string(msg, SYNDEF_A_CAUSE, syndef_cause_names[event->cause]) ||
		 (event->cause >= SYNDEF_CAUSE_ACCEPT_QUEUE &&
		  nla_put_string(msg, SYNDEF_A_LOOKS, syndef_look_names[event->look])) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_PEAK_RATE, event->peak_rate, SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_SYNS, total[SYNDEF_SYNS], SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_STRAYS, total[SYNDEF_STRAYS], SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_VERIFIED, total[SYNDEF_HANDSHAKES],
				   SYNDEF_A_PAD) ||
		 nla_put_u64_64bit(msg, SYNDEF_A_AGE_MS, event->age_ms, SYNDEF_A_PAD));
}

/* The family is registered whenever a namespace can be switched on. */
void syndef_netlink_notify(struct net *net, const struct syndef_event *event)
{
	u8 start = event->cause >= SYNDEF_CAUSE_ACCEPT_QUEUE ? SYNDEF_CMD_SHORTAGE_START : SYNDEF_CMD_ATTACK_START;
	struct sk_buff *msg = genlmsg_new(256, GFP_KERNEL);
	void *head = msg ? genlmsg_put(msg, 0, 0, &syndef_family, 0, start + event->end) : NULL;

	/* A dying namespace may have lost its netlink socket. */
	if (!head || !put_event(msg, event) || !maybe_get_net(net)) {
		nlmsg_free(msg);
		return;
	}
	genlmsg_end(msg, head);
	genlmsg_multicast_netns(&syndef_family, net, msg, 0, 0, GFP_KERNEL);
	put_net(net);
}

#define ADDRESS		NLA_POLICY_RANGE(NLA_BINARY, 4, 16)

static const struct nla_policy explain_attrs[] = {
	[SYNDEF_A_ADDRESS]	= ADDRESS,
	[SYNDEF_A_PORT]		= { .type = NLA_U16 },
	[SYNDEF_A_SOURCE]	= ADDRESS,
	[SYNDEF_A_IFINDEX]	= { .type = NLA_U32 },
	[SYNDEF_A_TTL]		= NLA_POLICY_MIN(NLA_U8, 1),
};

static const struct nla_policy known_attrs[] = {
	[SYNDEF_A_SOURCE]	= ADDRESS,
	[SYNDEF_A_DATA]		= { .type = NLA_BINARY, .len = SYNDEF_POLICY_CHUNK },
	[SYNDEF_A_REPLACE]	= { .type = NLA_FLAG },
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

static const struct nla_policy set_attrs[] = {
	[SYNDEF_A_SIZE]		= { .type = NLA_U32 },
	[SYNDEF_A_OFFSET]	= { .type = NLA_U32 },
	[SYNDEF_A_DATA]		= { .type = NLA_BINARY, .len = SYNDEF_POLICY_CHUNK },
	[SYNDEF_A_NAME]		= { .type = NLA_NUL_STRING, .len = SYNDEF_SET_NAME - 1 },
};

/* Root of a user namespace is not enough, as a policy takes much memory and holds BPF programs. */
#define OP(name, ...)	{ .cmd = SYNDEF_CMD_##name, .flags = GENL_ADMIN_PERM, __VA_ARGS__ }
#define ATTRS(attrs)	.policy = attrs, .maxattr = ARRAY_SIZE(attrs) - 1

static const struct genl_ops ops[] = {
	OP(EXPLAIN,	 .doit = syndef_nl_explain, ATTRS(explain_attrs)),
	OP(KNOWN_GET,	 .dumpit = syndef_nl_known_dump),
	OP(KNOWN_DEL,	 .doit = syndef_nl_known_del, ATTRS(known_attrs)),
	OP(KNOWN_FLUSH,	 .doit = syndef_nl_known_flush),
	OP(POLICY_LOAD,	 .doit = syndef_nl_policy_load, ATTRS(policy_attrs)),
	OP(POLICY_GET,	 .doit = syndef_nl_policy_get, ATTRS(policy_attrs)),
	OP(POLICY_HITS,	 .doit = syndef_nl_policy_hits, ATTRS(policy_attrs)),
	OP(POLICY_FLUSH, .doit = syndef_nl_policy_flush),
	OP(LISTENER_GET, .dumpit = syndef_nl_listener_dump),
	OP(GATEWAY_SET,	 .doit = syndef_nl_gateway_set, ATTRS(gateway_attrs)),
	OP(GATEWAY_DEL,	 .doit = syndef_nl_gateway_del, ATTRS(gateway_attrs)),
	OP(GATEWAY_GET,	 .dumpit = syndef_nl_gateway_dump),
	OP(SET_GET,	 .dumpit = syndef_nl_set_dump),
	OP(SET_ADD,	 .doit = syndef_nl_set_add, ATTRS(set_attrs)),
	OP(SET_DEL,	 .doit = syndef_nl_set_del, ATTRS(set_attrs)),
	OP(SET_REPLACE,	 .doit = syndef_nl_set_replace, ATTRS(set_attrs)),
	OP(SET_READ,	 .doit = syndef_nl_set_read, ATTRS(set_attrs)),
	OP(SOURCE_GET,	 .dumpit = syndef_nl_source_dump),
	OP(PACKET_GET,	 .dumpit = syndef_nl_packet_dump),
	OP(KNOWN_RESTORE, .doit = syndef_nl_known_restore, ATTRS(known_attrs)),
	OP(CONNECTIONS,	 .doit = syndef_nl_connections, ATTRS(policy_attrs)),
};

static const struct genl_multicast_group groups[] = {
	{ .name = SYNDEF_GENL_EVENTS },
};

static struct genl_family syndef_family __ro_after_init = {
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

int __init syndef_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&syndef_family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void syndef_netlink_exit(void)
{
	genl_unregister_family(&syndef_family);
	netlink_unregister_notifier(&socket_notifier);
	uploads_abandon(NULL, 0);
}
