// SPDX-License-Identifier: GPL-2.0
/*
 * Left alone these last up to a minute, during which known clients lose their
 * normal handshake, and with tcp_syncookies=0 nobody gets in at all. The stack
 * also prunes a full queue; we do it sooner, and spare known clients.
 */
#include "sweep.h"

#define PERIOD	(HZ / 4)

static bool from_known_client(const struct syndef_net *sn, const struct sock *sk)
{
	bool v6 = sk->sk_family == AF_INET6;
	union syndef_addr addr;

	if (v6)
		addr.in6 = sk->sk_v6_daddr;
	else
		syndef_addr_set4(&addr, &sk->sk_daddr);
	return syndef_known_find(&sn->known, syndef_client_id(&addr, v6), syndef_seconds());
}

/* Down to half, or clients would have to come one at a time. */
static bool needs_room(const struct net *net, const struct sock *listener)
{
	return inet_csk_reqsk_queue_len(listener) > syndef_queue_limit(net, listener) / 2;
}

/* Return true if it should go, but has not yet missed its first timeout. */
static bool consider(const struct syndef_net *sn, struct sock *sk)
{
	const struct request_sock *req = inet_reqsk(sk);

	if (sk->sk_state != TCP_NEW_SYN_RECV || !net_eq(sock_net(sk), sn->net) ||
	    !needs_room(sn->net, req->rsk_listener) || from_known_client(sn, sk))
		return false;
	/* Bit fields that only grow. With TCP_DEFER_ACCEPT, a finished handshake waits here too. */
	if (data_race(+inet_rsk(req)->acked))
		return false;
	if (!data_race(+req->num_timeout)) /* as above */
		return true;
	tcp_abort(sk, ETIMEDOUT);
	return false;
}

static bool sweep_bucket(const struct syndef_net *sn, struct inet_ehash_bucket *bucket)
{
	struct hlist_nulls_node *node;
	bool more = false;
	struct sock *sk;

	rcu_read_lock();
	sk_nulls_for_each_rcu(sk, node, &bucket->chain) {
		/* The memory may be reused until we hold it, so consider() looks again. */
		if (READ_ONCE(sk->sk_state) != TCP_NEW_SYN_RECV ||
		    !refcount_inc_not_zero(&sk->sk_refcnt))
			continue;
		more |= consider(sn, sk);
		sock_gen_put(sk);
	}
	rcu_read_unlock();
	return more;
}

void syndef_sweep(struct syndef_net *sn)
{
	struct inet_hashinfo *hash = sn->net->ipv4.tcp_death_row.hashinfo;
	bool more = false;
	unsigned int i;

	if (!READ_ONCE(sn->sweep_wanted) || time_before(jiffies, sn->swept_at + PERIOD))
		return;
	for (i = 0; i <= hash->ehash_mask && sn->knobs.mode >= SYNDEF_MODE_AUTO; i++) {
		if (!hlist_nulls_empty(&hash->ehash[i].chain))
			more |= sweep_bucket(sn, &hash->ehash[i]);
		if (!(i % 1024))
			cond_resched();
	}
	sn->swept_at = jiffies;
	WRITE_ONCE(sn->sweep_wanted, more && syndef_services_attacked(sn->services));
}
