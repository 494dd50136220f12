// SPDX-License-Identifier: GPL-2.0
/* The commands of the key feed: a server lists its listeners, and a gateway takes them in. */
#include <net/tcp.h>

#include "netlink.h"

struct listener_dump {
	struct sk_buff *msg;
	struct netlink_callback *cb;
	union syndef_metrics metrics[2];	/* IPv4 and IPv6 */
	bool cookies;			/* this host would accept a gateway's */
};

/* The metrics of the default route, which most clients take, or else of the smallest MTU. */
static union syndef_metrics typical_metrics(struct net *net, bool v6)
{
	struct syndef_flow flow = { .saddr = syndef_any_client(v6), .v6 = v6 };
	const struct net_device *dev;
	struct syndef_route route;
	u32 mtu = U16_MAX;

	if (!syndef_route_stack(net, &flow, 0, 0, &route)) {
		syndef_route_put(&route);
		return route.metrics;
	}
	for_each_netdev_rcu(net, dev)
		if (READ_ONCE(dev->flags) & IFF_UP)
			mtu = min(mtu, READ_ONCE(dev->mtu));
	syndef_route_of_link(&route, net, NULL, mtu, v6);
	return route.metrics;
}

static void describe_listener(const struct listener_dump *dump, const struct sock *sk, bool v6,
			      struct syndef_listener *listener)
{
	bool cookies = dump->cookies && !syndef_listener_signs(sk, NULL) &&
		       !syndef_listener_filters(sk);
	unsigned int i;
	u8 wscale;

	/* A gateway is told one window scale, so it makes no cookies if that depends on the MSS. */
	for (i = 0; i < SYNDEF_COOKIE_SIZES; i++) {
		syndef_listener_offer(sk, dump->metrics[v6], syndef_cookie_mss(v6, i), listener);
		if (i && listener->wscale != wscale)
			cookies = false;
		wscale = listener->wscale;
	}
	listener->port = sk->sk_num;
	/* Unless tcp_timestamps is 2, timestamps have an offset that a gateway cannot know. */
	if (READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_timestamps) != 2)
		listener->flags &= ~SYNDEF_LISTENER_TIMESTAMPS;
	if (!cookies)
		listener->flags |= SYNDEF_LISTENER_NO_COOKIE;
}

static int put_listener(struct listener_dump *dump, const struct sock *sk, bool v6)
{
	void *row = syndef_nl_row_new(dump->msg, dump->cb, SYNDEF_CMD_LISTENER_GET);
	struct syndef_listener listener;
	union syndef_addr addr;

	if (v6)
		addr.in6 = *syndef_sk_local6(sk);
	else if (sk->sk_family == AF_INET6)
		addr.word[3] = syndef_sk_local6(sk)->s6_addr32[3];
	else
		addr.word[3] = sk->sk_rcv_saddr;
	describe_listener(dump, sk, v6, &listener);
	return syndef_nl_row_end(dump->msg, row, !row ||
		syndef_nl_put_addr(dump->msg, SYNDEF_A_ADDRESS, &addr, v6) ||
		nla_put(dump->msg, SYNDEF_A_LISTENER, sizeof(listener), &listener));
}

/* A dual-stack listener has two rows, which go out together or not at all. */
static int put_families(const struct sock *sk, void *arg)
{
	struct listener_dump *dump = arg;
	const struct in6_addr *bound = syndef_sk_local6(sk);
	bool v6 = sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(bound);
	bool v4 = !v6 || (ipv6_addr_any(bound) && !ipv6_only_sock(sk));
	void *start = skb_tail_pointer(dump->msg);

	if ((!v4 || !put_listener(dump, sk, false)) && (!v6 || !put_listener(dump, sk, true)))
		return 0;
	nlmsg_trim(dump->msg, start);
	return -EMSGSIZE;
}

int syndef_nl_listener_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	struct listener_dump dump = { .msg = msg, .cb = cb };
	struct net *net = sock_net(msg->sk);
	const struct syndef_settings settings = syndef_net_settings(syndef_net(net));

	dump.cookies = settings.behind_gateway && settings.mode && !READ_ONCE(syndef_unloading) &&
		       READ_ONCE(net->ipv4.sysctl_tcp_syncookies);
	rcu_read_lock();
	dump.metrics[0] = typical_metrics(net, false);
	dump.metrics[1] = typical_metrics(net, true);
	rcu_read_unlock();
	syndef_listeners_walk(net, &cb->args[0], &cb->args[1], put_families, &dump);
	return msg->len;
}

static bool listeners_valid(const struct syndef_server *server)
{
	unsigned int i;

	for (i = 0; i < server->count; i++) {
		const struct syndef_listener *listener = &server->listener[i];

		if ((i && listener[-1].port >= listener->port) || !listener->mss ||
		    listener->wscale > SYNDEF_WSCALE_MAX ||
		    listener->flags & ~SYNDEF_LISTENER_FLAGS)
			return false;
	}
	return true;
}

static int fill_server(struct syndef_server *server, struct genl_info *info, int bytes)
{
	struct nlattr **attrs = info->attrs;

	if (GENL_REQ_ATTR_CHECK(info, SYNDEF_A_KEYS) ||
	    GENL_REQ_ATTR_CHECK(info, SYNDEF_A_COOKIE_CLOCK) ||
	    GENL_REQ_ATTR_CHECK(info, SYNDEF_A_TCP_CLOCK))
		return -EINVAL;
	server->fed_at = jiffies;
	server->cookie_clock_ms = nla_get_u64(attrs[SYNDEF_A_COOKIE_CLOCK]);
	server->tcp_clock_ms = nla_get_u64(attrs[SYNDEF_A_TCP_CLOCK]);
	memcpy(&server->keys, nla_data(attrs[SYNDEF_A_KEYS]), sizeof(server->keys));
	server->count = bytes / sizeof(*server->listener);
	if (bytes)
		memcpy(server->listener, nla_data(attrs[SYNDEF_A_DATA]), bytes);
	if (bytes % sizeof(*server->listener) || !listeners_valid(server)) {
		GENL_SET_ERR_MSG(info, "listeners must be whole, valid and in order of port");
		return -EINVAL;
	}
	return syndef_nl_get_addr(info, SYNDEF_A_ADDRESS, &server->addr, &server->v6);
}

static int install_server(struct syndef_net *sn, struct syndef_server *server, struct genl_info *info)
{
	int err;

	mutex_lock(&sn->lock);
	err = syndef_net_alloc(sn) ?:
	      syndef_flows_alloc(sn->dp.state.seen, &sn->dp.state.memory, syndef_sizes.gateway_flows) ?:
	      syndef_server_set(&sn->dp.state.servers, server);
	if (!err)
		syndef_net_apply(sn);
	mutex_unlock(&sn->lock);
	if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "a gateway protects at most 65536 addresses");
	return err;
}

int syndef_nl_gateway_set(struct sk_buff *skb, struct genl_info *info)
{
	int bytes = info->attrs[SYNDEF_A_DATA] ? nla_len(info->attrs[SYNDEF_A_DATA]) : 0;
	struct syndef_server *server = kzalloc(sizeof(*server) + bytes, GFP_KERNEL_ACCOUNT);
	struct nlattr *keys = info->attrs[SYNDEF_A_KEYS];
	int err = -ENOMEM;

	if (server)
		err = fill_server(server, info, bytes) ?:
		      install_server(syndef_nl_net(info), server, info);
	if (err)
		kfree_sensitive(server);
	/* Wipe the request's keys, or they would stay in freed memory and in an error reply. */
	if (keys)
		memzero_explicit(nla_data(keys), nla_len(keys));
	return err;
}

int syndef_nl_gateway_del(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_net *sn = syndef_nl_net(info);
	struct syndef_flow flow;
	int err = syndef_nl_get_addr(info, SYNDEF_A_ADDRESS, &flow.daddr, &flow.v6);

	if (err)
		return err;
	mutex_lock(&sn->lock);
	err = syndef_server_retire(&sn->dp.state.servers, &flow);
	syndef_net_apply(sn);
	mutex_unlock(&sn->lock);
	if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, "this gateway does not protect that address");
	return err;
}

static int put_server(struct sk_buff *msg, struct netlink_callback *cb, const struct syndef_server *server)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_GATEWAY_GET);

	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_ADDRESS, &server->addr, server->v6) ||
		nla_put_u64_64bit(msg, SYNDEF_A_AGE_MS, syndef_server_age_ms(server, jiffies), SYNDEF_A_PAD) ||
		nla_put_u32(msg, SYNDEF_A_SIZE, server->count));
}

int syndef_nl_gateway_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	struct syndef_net *sn = syndef_net(sock_net(msg->sk));
	const struct syndef_server *server;
	long *last = &cb->args[0];

	mutex_lock(&sn->lock);
	hlist_for_each_entry(server, &sn->dp.state.servers.list, node) {
		if (server->retired || (*last && server->serial >= *last))
			continue;
		if (put_server(msg, cb, server))
			break;
		*last = server->serial;
	}
	mutex_unlock(&sn->lock);
	return msg->len;
}
