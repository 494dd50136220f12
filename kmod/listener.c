// SPDX-License-Identifier: GPL-2.0
#include <linux/inetdevice.h>
#include <net/inet6_hashtables.h>
#include <net/tcp.h>

#include "compat/kernel.h"
#include "listener.h"

/* The stack finds sockets by the VRF's index and then by the real link's. */
static __always_inline void interfaces(const struct syndef_ctx *ctx, int *dif, int *sdif)
{
	*dif = ctx->in->ifindex;
	*sdif = 0;
	if (unlikely(netif_is_l3_slave(ctx->in))) {
		*sdif = *dif;
		*dif = l3mdev_master_ifindex_rcu(ctx->in);
	} else if (unlikely(netif_is_l3_master(ctx->in))) {
		*sdif = ctx->pkt.flow.v6 ? inet6_sdif(ctx->skb) : inet_sdif(ctx->skb);
	}
}

static noinline enum syndef_socket examine(struct sock *sk, const struct syndef_packet *pkt)
{
	enum syndef_socket found = SYNDEF_SOCKET_EXISTS;

	/* The stack hands the wrong ACK for a request to the listener, as a cookie. */
	if (READ_ONCE(sk->sk_state) == TCP_NEW_SYN_RECV && pkt->flags & SYNDEF_ACK)
		found = tcp_rsk(inet_reqsk(sk))->snt_isn + 1 == pkt->ack ? SYNDEF_SOCKET_AWAITED :
									   SYNDEF_SOCKET_OTHER_ISN;
	sock_gen_put(sk);
	return found;
}

static noinline struct sock *find_socket6(const struct syndef_ctx *ctx, struct net *net)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	int dif, sdif;

	interfaces(ctx, &dif, &sdif);
	return __inet6_lookup_established(net, net->ipv4.tcp_death_row.hashinfo, &flow->saddr.in6,
					  flow->sport, &flow->daddr.in6, ntohs(flow->dport),
					  dif, sdif);
}

static struct sock *find_socket4(const struct syndef_ctx *ctx, struct net *net)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	int dif, sdif;

	interfaces(ctx, &dif, &sdif);
	return __inet_lookup_established(net, net->ipv4.tcp_death_row.hashinfo,
					 flow->saddr.word[3], flow->sport, flow->daddr.word[3],
					 ntohs(flow->dport), dif, sdif);
}

enum syndef_socket syndef_socket_find(const struct syndef_ctx *ctx)
{
	struct net *net = ctx->sn->net;
	struct sock *sk = ctx->pkt.flow.v6 ? find_socket6(ctx, net) : find_socket4(ctx, net);

	return sk ? examine(sk, &ctx->pkt) : SYNDEF_SOCKET_NONE;
}

/* RCU keeps the result alive. A reuseport program may move the packet's headers. */
struct sock *syndef_listener_find(const struct syndef_ctx *ctx)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	int doff = ctx->pkt.thoff + ctx->pkt.thlen;
	struct net *net = ctx->sn->net;
	struct inet_hashinfo *hash = net->ipv4.tcp_death_row.hashinfo;
	int dif, sdif;

	interfaces(ctx, &dif, &sdif);
	if (flow->v6)
		return inet6_lookup_listener(net, hash, ctx->skb, doff, &flow->saddr.in6,
					     flow->sport, &flow->daddr.in6, ntohs(flow->dport),
					     dif, sdif);
	return __inet_lookup_listener(net, hash, ctx->skb, doff, flow->saddr.word[3], flow->sport,
				      flow->daddr.word[3], ntohs(flow->dport), dif, sdif);
}

/* A full accept queue is the application falling behind, and no sign of a flood. */
bool syndef_listener_overflows(const struct syndef_ctx *ctx)
{
	const struct sock *sk = syndef_listener_find(ctx);

	return sk && inet_csk_reqsk_queue_is_full(sk) && !sk_acceptq_is_full(sk);
}

/* Whether it has overflowed lately. A stamp of zero only looks recent when jiffies wrap. */
bool syndef_listener_takes_cookies(const struct sock *sk)
{
	const struct sock_reuseport *group = rcu_dereference(sk->sk_reuseport_cb);

	return !tcp_synq_no_recent_overflow(sk) &&
	       (group ? READ_ONCE(group->synq_overflow_ts) :
			READ_ONCE(tcp_sk(sk)->rx_opt.ts_recent_stamp));
}

/* Whether a TCP-MD5 or TCP-AO key may apply to this peer, or to any if @flow is NULL. */
bool syndef_listener_signs(const struct sock *sk, const struct syndef_flow *flow)
{
#ifdef CONFIG_TCP_MD5SIG
	const struct tcp_md5sig_info *info = rcu_dereference(tcp_sk(sk)->md5sig_info);
	const struct tcp_md5sig_key *key;

	if (unlikely(info)) {
		hlist_for_each_entry_rcu(key, &info->head, node) {
			if (!flow)
				return true;
			if (key->family == (flow->v6 ? AF_INET6 : AF_INET) &&
			    (flow->v6 ? ipv6_prefix_equal(&key->addr.a6, &flow->saddr.in6,
							  key->prefixlen) :
			     !((key->addr.a4.s_addr ^ flow->saddr.word[3]) &
			       inet_make_mask(key->prefixlen))))
				return true;
		}
	}
#endif
#ifdef CONFIG_TCP_AO
	if (rcu_access_pointer(tcp_sk(sk)->ao_info))
		return true;
#endif
	return false;
}

/* Such a listener judges or keeps the SYN itself, so a cookie would go behind its back. */
bool syndef_listener_filters(const struct sock *sk)
{
	/* A bit field; if it is being set, either answer will do. */
	return rcu_access_pointer(sk->sk_filter) || data_race(!!tcp_sk(sk)->save_syn);
}

/* What the listener would put in a SYN-ACK, and will assume when the ACK arrives. */
void syndef_listener_offer(const struct sock *sk, union syndef_terms terms, u16 cookie_mss,
			   struct syndef_listener *offer)
{
	const struct netns_ipv4 *ipv4 = &sock_net(sk)->ipv4;
	u32 clamp = READ_ONCE(tcp_sk(sk)->window_clamp) ?: terms.window;
	u32 space = max(tcp_full_space(sk), 0), window, mss;

	/* The stack reads this without the lock too. */
	if (data_race(sk->sk_userlocks) & SOCK_RCVBUF_LOCK)
		clamp = min_not_zero(clamp, space);
	offer->wscale = syndef_cookie_wscale(space, clamp,
					     max_t(u32, READ_ONCE(ipv4->sysctl_tcp_rmem[2]),
						   READ_ONCE(sysctl_rmem_max)), cookie_mss);
	offer->mss = tcp_mss_clamp(tcp_sk(sk), terms.mss);
	offer->flags = (READ_ONCE(ipv4->sysctl_tcp_timestamps) ? SYNDEF_LISTENER_TIMESTAMPS : 0) |
		       (READ_ONCE(ipv4->sysctl_tcp_sack) ? SYNDEF_LISTENER_SACK : 0) |
		       (READ_ONCE(ipv4->sysctl_tcp_window_scaling) ? SYNDEF_LISTENER_WSCALE : 0);
	if (READ_ONCE(ipv4->sysctl_tcp_ecn) || terms.ecn)
		offer->flags |= SYNDEF_LISTENER_ECN;

	/* Whole segments, as if timestamps were on: they nearly always are. */
	mss = max_t(int, offer->mss - TCPOLEN_TSTAMP_ALIGNED, 1);
	window = min_not_zero(space, clamp);
	if (window > mss)
		window -= window % mss;
	if (unlikely(terms.initrwnd))
		window = min_t(u32, window, terms.initrwnd * mss);
	if (unlikely(READ_ONCE(ipv4->sysctl_tcp_workaround_signed_windows)))
		window = min(window, MAX_TCP_WINDOW);
	offer->window = min_t(u32, window, U16_MAX);
}

/* GTSM peers insist on the listener's own TTL. */
void syndef_listener_origin(const struct sock *sk, const struct syndef_ctx *ctx,
			    struct syndef_origin *origin)
{
	bool v6 = ctx->pkt.flow.v6;
	int ttl, tos;

	if (v6) {
		ttl = data_race(inet6_sk(sk)->hop_limit); /* a bit field in 6.1 */
		tos = READ_ONCE(inet6_sk(sk)->tclass);
	} else {
		ttl = READ_ONCE(inet_sk(sk)->uc_ttl);
		tos = READ_ONCE(inet_sk(sk)->tos);
	}
	if (unlikely(READ_ONCE(ctx->sn->net->ipv4.sysctl_tcp_reflect_tos)))
		tos = syndef_dsfield(ctx->skb, v6);
	origin->oif = READ_ONCE(sk->sk_bound_dev_if);
	origin->mark = inet_request_mark(sk, ctx->skb);
	origin->ttl = max(ttl, 0);
	origin->tos = tos & ~INET_ECN_MASK;
}

/* Visit the namespace's listeners. After a stop, @bucket and @skip say where to resume. */
int syndef_listeners_walk(struct net *net, long *bucket, long *skip, syndef_listener_fn *fn,
			  void *arg)
{
	struct inet_hashinfo *hash = net->ipv4.tcp_death_row.hashinfo;
	int err = 0;

	for (; *bucket <= hash->lhash2_mask; ++*bucket, *skip = 0) {
		struct inet_listen_hashbucket *chain = &hash->lhash2[*bucket];
		struct hlist_nulls_node *node;
		struct sock *sk;
		long n = 0;

		if (hlist_nulls_empty(&chain->nulls_head))
			continue;
		rcu_read_lock();
		spin_lock(&chain->lock);
		sk_nulls_for_each(sk, node, &chain->nulls_head) {
			if (!net_eq(sock_net(sk), net) || n++ < *skip)
				continue;
			err = fn(sk, arg);
			if (err)
				break;
			*skip = n;
		}
		spin_unlock(&chain->lock);
		rcu_read_unlock();
		if (err)
			break;
	}
	return err;
}
