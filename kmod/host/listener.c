// SPDX-License-Identifier: GPL-2.0
#include <linux/bpf-cgroup.h>
#include <linux/inetdevice.h>
#include <net/inet6_hashtables.h>
#include <net/sock_reuseport.h>
#include <net/tcp.h>

#include "compat/kernel.h"
#include "listener.h"
#include "rules.h"
#include "secrets.h"

#define GROUP_MAX	512	/* members of a SO_REUSEPORT group that are worth comparing */
#define PEEK_MAX	64	/* connections at the head of an accept queue that are examined */

/* The stack finds sockets by the VRF's index and then by the real link's. */
static void get_interfaces(const struct syndef_rx *rx, int *dif, int *sdif)
{
	*dif = rx->in->ifindex;
	*sdif = 0;
	if (unlikely(netif_is_l3_slave(rx->in))) {
		*sdif = *dif;
		*dif = l3mdev_master_ifindex_rcu(rx->in);
	} else if (unlikely(netif_is_l3_master(rx->in))) {
		*sdif = rx->pkt->flow.v6 ? inet6_sdif(rx->skb) : inet_sdif(rx->skb);
	}
}

static enum syndef_socket classify_socket(struct sock *sk, const struct syndef_packet *pkt)
{
	enum syndef_socket found = SYNDEF_SOCKET_EXISTS;

	/* The stack hands the wrong ACK for a request to the listener, as a cookie. */
	if (READ_ONCE(sk->sk_state) == TCP_NEW_SYN_RECV && pkt->flags & SYNDEF_ACK)
		found = tcp_rsk(inet_reqsk(sk))->snt_isn + 1 == pkt->ack ? SYNDEF_SOCKET_AWAITED :
									   SYNDEF_SOCKET_OTHER_ISN;
	sock_gen_put(sk);
	return found;
}

/* Put the result with sock_gen_put(). */
static struct sock *look_up_socket(const struct syndef_rx *rx)
{
	const struct syndef_flow *flow = &rx->pkt->flow;
	struct net *net = rx->net;
	int dif, sdif;

	get_interfaces(rx, &dif, &sdif);
	if (flow->v6)
		return __inet6_lookup_established(net, SYNDEF_COPY(flow->saddr.in6), flow->sport,
						  SYNDEF_COPY(flow->daddr.in6), ntohs(flow->dport), dif, sdif);
	return __inet_lookup_established(net, flow->saddr.word[3], flow->sport, flow->daddr.word[3],
					 ntohs(flow->dport), dif, sdif);
}

enum syndef_socket syndef_socket_find(const struct syndef_rx *rx)
{
	struct sock *sk = look_up_socket(rx);

	return sk ? classify_socket(sk, rx->pkt) : SYNDEF_SOCKET_NONE;
}

/* Whether the packet's socket has sent data, and has received none. */
bool syndef_socket_has_greeted(const struct syndef_rx *rx)
{
	struct sock *sk = look_up_socket(rx);
	bool greeted;

	if (!sk)
		return false;
	greeted = sk_fullsock(sk) && READ_ONCE(tcp_sk(sk)->data_segs_out) &&
		  !READ_ONCE(tcp_sk(sk)->data_segs_in);
	sock_gen_put(sk);
	return greeted;
}

/* BPF programs expect a packet as TCP has it: from its TCP header on. */
static int show_as_tcp(const struct syndef_rx *rx)
{
	int transport_offset = skb_transport_offset(rx->skb);

	__skb_pull(rx->skb, rx->pkt->thoff);
	skb_reset_transport_header(rx->skb);
	return transport_offset;
}

static void show_as_before(const struct syndef_rx *rx, int transport_offset)
{
	__skb_push(rx->skb, rx->pkt->thoff);
	skb_set_transport_header(rx->skb, transport_offset);
}

/* RCU keeps the result alive. A reuseport program may move the packet's headers. */
static struct sock *look_up_listener(const struct syndef_rx *rx)
{
	const struct syndef_flow *flow = &rx->pkt->flow;
	struct net *net = rx->net;
	int dif, sdif, offset = 0, doff = rx->pkt->thlen;
	struct sock *sk;

	get_interfaces(rx, &dif, &sdif);
	if (rx->skb)
		offset = show_as_tcp(rx);
	if (flow->v6)
		sk = inet6_lookup_listener(net, rx->skb, doff, &flow->saddr.in6, flow->sport,
					   &flow->daddr.in6, ntohs(flow->dport), dif, sdif);
	else
		sk = __inet_lookup_listener(net, rx->skb, doff, flow->saddr.word[3],
					    flow->sport, flow->daddr.word[3], ntohs(flow->dport),
					    dif, sdif);
	if (rx->skb)
		show_as_before(rx, offset);
	return sk;
}

/*
 * Whether a SYN-ACK is from a listener, in any namespace of this host, whose congestion control
 * sends by a model of the path. BBR keeps the least round trip that it has seen.
 */
bool syndef_listener_trusts_first_rtt(const struct syndef_flow *synack)
{
	const struct syndef_packet syn = { .flow = syndef_flow_reversed(synack), .thlen = SYNDEF_TCP_LEN };
	struct net *net;

	for_each_net_rcu(net) {
		const struct syndef_rx rx = { &syn, .in = net->loopback_dev, .net = net };
		const struct sock *sk = look_up_listener(&rx);

		if (sk && READ_ONCE(inet_csk(sk)->icsk_ca_ops)->cong_control &&
		    syndef_route_onward(&rx) == SYNDEF_PATH_LOCAL)
			return true;
	}
	return false;
}

static u8 listener_min_ttl(const struct sock *sk, bool v6)
{
	return v6 ? READ_ONCE(inet6_sk(sk)->min_hopcount) : READ_ONCE(inet_sk(sk)->min_ttl);
}

static bool listener_has_filter(struct sock *sk)
{
	return syndef_kernel_cgroup_filters(sk) || rcu_access_pointer(sk->sk_filter);
}

/* Put a SYN to the tests that the stack makes before the listener sees it. */
bool syndef_listener_welcomes(const struct syndef_listener_info *info, const struct syndef_rx *rx)
{
	struct sock *sk = info->sk;
	int offset, err;

	if (rx->pkt->ttl < listener_min_ttl(sk, rx->pkt->flow.v6))
		return false;
	offset = show_as_tcp(rx);
	err = sk_filter_trim_cap(sk, rx->skb, rx->skb->len);
	show_as_before(rx, offset);
	return !err;
}

/*
 * Whether the listener has overflowed lately, and so accepts cookies. Exclude a stamp of zero,
 * which means never, but looks recent when jiffies wrap.
 */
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

/* Whether the listener has a socket filter or saves its SYNs. A cookie would bypass both. */
bool syndef_listener_filters(const struct sock *sk)
{
	/* A bit field; if it is being set, either answer will do. */
	return rcu_access_pointer(sk->sk_filter) || data_race(!!tcp_sk(sk)->save_syn);
}

static u32 listener_space(const struct sock *sk)
{
	return max(tcp_full_space(sk), 0);
}

/* The most that its window may be, or 0. */
static u32 listener_clamp(const struct sock *sk, union syndef_metrics metrics)
{
	u32 clamp = READ_ONCE(tcp_sk(sk)->window_clamp) ?: metrics.window;

	/* The stack reads this without the lock too. */
	if (data_race(sk->sk_userlocks) & SOCK_RCVBUF_LOCK)
		return min_not_zero(clamp, listener_space(sk));
	return clamp;
}

static u8 listener_wscale(const struct sock *sk, union syndef_metrics metrics, u16 cookie_mss)
{
	u32 most = max_t(u32, READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_rmem[2]),
			 READ_ONCE(sysctl_rmem_max));

	return syndef_cookie_wscale(listener_space(sk), listener_clamp(sk, metrics), most, cookie_mss);
}

/* What the listener would put in a SYN-ACK, and will assume when the ACK arrives. */
void syndef_listener_offer(const struct sock *sk, union syndef_metrics metrics, u16 cookie_mss,
			   struct syndef_listener *offer)
{
	const struct netns_ipv4 *ipv4 = &sock_net(sk)->ipv4;
	u32 clamp = listener_clamp(sk, metrics), space = listener_space(sk), window, mss;

	offer->wscale = listener_wscale(sk, metrics, cookie_mss);
	offer->mss = tcp_mss_clamp(tcp_sk(sk), metrics.mss);
	offer->flags = (READ_ONCE(ipv4->sysctl_tcp_timestamps) ? SYNDEF_LISTENER_TIMESTAMPS : 0) |
		       (READ_ONCE(ipv4->sysctl_tcp_sack) ? SYNDEF_LISTENER_SACK : 0) |
		       (READ_ONCE(ipv4->sysctl_tcp_window_scaling) ? SYNDEF_LISTENER_WSCALE : 0);
	if (READ_ONCE(ipv4->sysctl_tcp_ecn) || metrics.ecn)
		offer->flags |= SYNDEF_LISTENER_ECN;

	/* Whole segments, as if timestamps were on: they nearly always are. */
	mss = max_t(int, offer->mss - TCPOLEN_TSTAMP_ALIGNED, 1);
	window = min_not_zero(space, clamp);
	if (window > mss)
		window -= window % mss;
	if (unlikely(metrics.initrwnd))
		window = min_t(u32, window, metrics.initrwnd * mss);
	if (unlikely(READ_ONCE(ipv4->sysctl_tcp_workaround_signed_windows)))
		window = min(window, MAX_TCP_WINDOW);
	offer->window = min_t(u32, window, U16_MAX);
}

/* Find out how the listener's own packets leave. GTSM peers, for one, insist on its TTL. */
static void listener_origin(const struct sock *sk, const struct syndef_rx *rx,
			    struct syndef_origin *origin)
{
	bool v6 = rx->pkt->flow.v6;
	int ttl, tos;

	if (v6) {
		ttl = data_race(inet6_sk(sk)->hop_limit); /* a bit field in 6.1 */
		tos = READ_ONCE(inet6_sk(sk)->tclass);
	} else {
		ttl = READ_ONCE(inet_sk(sk)->uc_ttl);
		tos = READ_ONCE(inet_sk(sk)->tos);
	}
	if (unlikely(READ_ONCE(rx->net->ipv4.sysctl_tcp_reflect_tos)))
		tos = syndef_rx_dsfield(rx);
	origin->oif = READ_ONCE(sk->sk_bound_dev_if);
	origin->mark = rx->skb ? inet_request_mark(sk, rx->skb) : READ_ONCE(sk->sk_mark);
	origin->ttl = max(ttl, 0);
	origin->tos = tos & ~INET_ECN_MASK;
}

/* Past this many requests, a SYN gets the stack's cookie, or with those off, nothing. */
int syndef_listener_queue_limit(const struct sock *sk)
{
	int limit = min_t(u32, READ_ONCE(sk->sk_max_ack_backlog), INT_MAX);
	const struct netns_ipv4 *ipv4 = &sock_net(sk)->ipv4;

	if (READ_ONCE(ipv4->sysctl_tcp_syncookies))
		return limit;
	return min(limit, READ_ONCE(ipv4->sysctl_max_syn_backlog) / 4 * 3);
}

bool syndef_listener_queue_is_silent(struct sock *sk)
{
	struct request_sock_queue *queue = &inet_csk(sk)->icsk_accept_queue;
	const struct request_sock *req;
	int seen = 0, silent = 0;

	spin_lock(&queue->rskq_lock);
	for (req = queue->rskq_accept_head; req && seen < PEEK_MAX; req = req->dl_next, seen++)
		silent += !READ_ONCE(tcp_sk(req->sk)->data_segs_in);
	spin_unlock(&queue->rskq_lock);
	return silent > PEEK_MAX / 8 && silent > seen / 2;
}

/* Whether bridge rules would see this SYN. A replay skips those, so it must get no cookie. */
static bool bridge_filters(const struct syndef_rx *rx)
{
	return unlikely(syndef_rx_bridging(rx)) && syndef_rules_follow_bridge(rx->net);
}

static bool listener_needs_ecn(const struct sock *sk)
{
	return READ_ONCE(inet_csk(sk)->icsk_ca_ops)->flags & TCP_CONG_NEEDS_ECN;
}

static bool picked_by_program(const struct sock *sk)
{
	const struct sock_reuseport *group = rcu_dereference(sk->sk_reuseport_cb);

	return group && rcu_access_pointer(group->prog);
}

static void describe_listener(struct sock *sk, const struct syndef_rx *rx,
			      struct syndef_listener_info *info)
{
	bool v6 = rx->pkt->flow.v6, has_rules = syndef_rules_at_prerouting(rx->net, v6);
	u64 queued = READ_ONCE(sk->sk_ack_backlog);

	info->needs_ecn = listener_needs_ecn(sk);
	info->facts = (struct syndef_listener_facts){
		.no_syncookies = !READ_ONCE(rx->net->ipv4.sysctl_tcp_syncookies),
		.needs_syn = syndef_listener_filters(sk) || bridge_filters(rx) ||
			     syndef_secrets[v6].refused || !syndef_kernel_has_ts_offset(rx->net, v6),
		.signs = syndef_listener_signs(sk, &rx->pkt->flow),
		.accept_queue_full = sk_acceptq_is_full(sk),
		.brimming = queued * 8 > READ_ONCE(sk->sk_max_ack_backlog) * 7ULL,
		.queued = min_t(u64, queued, U16_MAX),
		.syn_queue_full = inet_csk_reqsk_queue_is_full(sk),
		.crowded = inet_csk_reqsk_queue_len(sk) > syndef_listener_queue_limit(sk),
		.choosy = listener_min_ttl(sk, v6) || listener_has_filter(sk),
		.no_timestamps = !READ_ONCE(rx->net->ipv4.sysctl_tcp_timestamps),
		.behind_nat = has_rules && syndef_rules_translate(rx->net, v6),
		/* The stack gives a cookie's connection ECN only if tcp_ecn is set. */
		.loses_ecn = info->needs_ecn && !READ_ONCE(rx->net->ipv4.sysctl_tcp_ecn),
		.takes_request = SYNDEF_KERNEL_TAKES_REQUESTS && !sk_is_mptcp(sk),
	};
	/* With tcp_syncookies=2 the stack sends every client a cookie. */
	info->facts.overflows = info->facts.syn_queue_full || info->facts.crowded ||
				READ_ONCE(rx->net->ipv4.sysctl_tcp_syncookies) == 2;
	info->facts.needs_skb = info->facts.choosy || picked_by_program(sk);
	info->mss_clamp = tcp_mss_clamp(tcp_sk(sk), U16_MAX);
	listener_origin(sk, rx, &info->origin);
	info->sk = sk;
}

bool syndef_listener_find(const struct syndef_rx *rx, struct syndef_listener_info *info)
{
	struct sock *sk = look_up_listener(rx);

	if (sk)
		describe_listener(sk, rx, info);
	return sk;
}

/* Whether a listener's description holds for other clients too, and is likely to for a while. */
static bool description_lasts(const struct sock *sk)
{
	const struct net *net = sock_net(sk);

	return !picked_by_program(sk) &&
	       !rcu_access_pointer(net->bpf.run_array[NETNS_BPF_SK_LOOKUP]) &&
	       READ_ONCE(sk->sk_ack_backlog) <= READ_ONCE(sk->sk_max_ack_backlog) / 2 &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_fwmark_accept) &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_reflect_tos) && !syndef_listener_signs(sk, NULL);
}

/* Whether a SYN gets the same answer from @member as from the listener in @info. */
static bool answers_alike(const struct syndef_listener_info *info, struct sock *member,
			  const struct syndef_rx *rx)
{
	const struct sock *sk = info->sk;
	/* The stack reads these without the lock too. */
	u8 other_locks = data_race(member->sk_userlocks ^ sk->sk_userlocks);
	struct syndef_listener_info other;

	describe_listener(member, rx, &other);
	/* Do not compare the queues, which change all the time. Later look-ups will see them. */
	other.facts.syn_queue_full = info->facts.syn_queue_full;
	other.facts.queued = info->facts.queued;
	other.facts.crowded = info->facts.crowded;
	other.facts.overflows = info->facts.overflows;
	return description_lasts(member) && !memcmp(&other.facts, &info->facts, sizeof(other.facts)) &&
	       other.needs_ecn == info->needs_ecn && other.mss_clamp == info->mss_clamp &&
	       other.origin.oif == info->origin.oif && other.origin.mark == info->origin.mark &&
	       other.origin.ttl == info->origin.ttl && other.origin.tos == info->origin.tos &&
	       tcp_full_space(member) == tcp_full_space(sk) &&
	       READ_ONCE(tcp_sk(member)->window_clamp) == READ_ONCE(tcp_sk(sk)->window_clamp) &&
	       !(other_locks & SOCK_RCVBUF_LOCK);
}

/* A server's workers usually set their SO_REUSEPORT sockets up alike. Then any stands for all. */
static bool group_is_uniform(const struct syndef_listener_info *info, const struct syndef_rx *rx)
{
	struct sock_reuseport *group = rcu_dereference(info->sk->sk_reuseport_cb);
	unsigned int count = group ? READ_ONCE(group->num_socks) : 0, i;

	/* Pairs with the barrier that precedes a rise in the count. */
	smp_rmb();
	for (i = 0; i < count; i++)
		if (count > GROUP_MAX || !answers_alike(info, READ_ONCE(group->socks[i]), rx))
			return false;
	return true;
}

bool syndef_listener_lasts(const struct syndef_listener_info *info, const struct syndef_rx *rx)
{
	return !info->facts.choosy && description_lasts(info->sk) && group_is_uniform(info, rx);
}

/* Make the listener ready for cookies, and fill in what they have to offer. */
void syndef_listener_arm(const struct syndef_listener_info *info, union syndef_metrics metrics,
			 bool v6, struct syndef_terms *terms)
{
	unsigned int i;

	syndef_listener_offer(info->sk, metrics, syndef_cookie_mss(v6, 0), &terms->offer);
	for (i = 0; i < SYNDEF_COOKIE_SIZES; i++)
		terms->wscale[i] = listener_wscale(info->sk, metrics, syndef_cookie_mss(v6, i));
	terms->clock_ms = syndef_kernel_tcp_clock_ms();
	terms->mss_clamp = info->mss_clamp;
	terms->needs_ecn = info->needs_ecn;
	terms->accecn = syndef_kernel_grants_accecn(sock_net(info->sk));
	/* A listener ignores cookies unless it believes that it has overflowed. */
	tcp_synq_overflow(info->sk);
}

/* The offer for a listener that has been found for this very ACK, or false if there is no route. */
bool syndef_listener_offer_now(const struct syndef_listener_info *info, const struct syndef_rx *rx,
			       u16 mss, struct syndef_listener *offer)
{
	struct syndef_route route;

	if (syndef_route_back(NULL, rx, &info->origin, &route))
		return false;
	syndef_listener_offer(info->sk, route.metrics, mss, offer);
	syndef_route_put(&route);
	return true;
}

/* Have the listener take an ACK at the end of LOCAL_IN as the answer to these two segments. */
bool syndef_listener_attach(const struct syndef_listener_info *info, const struct syndef_rx *ack,
			    const struct syndef_segment *syn, const struct syndef_segment *synack)
{
	struct request_sock *req;
	struct inet_request_sock *ireq;

	req = syndef_kernel_attach_request(ack->skb, ack->pkt->flow.v6, info->sk);
	if (!req)
		return false;
	ireq = inet_rsk(req);
	req->mss = syn->mss;
	req->ts_recent = syn->tsval;
	ireq->tstamp_ok = !!(synack->has & SYNDEF_OPT_TIMESTAMP);
	ireq->sack_ok = !!(synack->has & SYNDEF_OPT_SACK);
	ireq->wscale_ok = !!(synack->has & SYNDEF_OPT_WSCALE);
	ireq->ecn_ok = !!(synack->flags & SYNDEF_ECE);
	ireq->snd_wscale = syn->wscale;
	ireq->rcv_wscale = synack->wscale;
	tcp_rsk(req)->ts_off = syndef_host_ts_offset(ack);
	return true;
}

/* Visit the namespace's listeners. After a stop, @bucket and @skip say where to resume. */
int syndef_listeners_walk(struct net *net, long *bucket, long *skip, syndef_listener_fn *fn,
			  void *arg)
{
	struct inet_listen_hashbucket *chain;
	int err = 0;

	for (; (chain = syndef_kernel_listeners(net, *bucket)); ++*bucket, *skip = 0) {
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
