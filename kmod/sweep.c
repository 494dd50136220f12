// SPDX-License-Identifier: GPL-2.0
/*
 * Left alone these last up to a minute, during which known clients lose their
 * normal handshake, and with tcp_syncookies=0 nobody gets in at all. The stack
 * also prunes a full queue; we do it sooner, and spare known clients.
 */
#include "sweep.h"

#define PERIOD	(HZ / 4)
#define BATCH	16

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

static bool is_surplus(const struct syndef_net *sn, struct sock *sk)
{
	/* With TCP_DEFER_ACCEPT, a finished handshake waits here too. That bit is only ever set. */
	return READ_ONCE(sk->sk_state) == TCP_NEW_SYN_RECV && net_eq(sock_net(sk), sn->net) &&
	       needs_room(sn->net, inet_reqsk(sk)->rsk_listener) && !from_known_client(sn, sk) &&
	       !data_race(+inet_rsk(inet_reqsk(sk))->acked);
}

/*
 * Only a request that is in the hash is sure to have a listener. A walk without
 * the lock can reach one that was freed and reused for a cookie, and has none.
 * Return true if a request should go, but has not yet missed its first timeout.
 */
static bool sweep_bucket(const struct syndef_net *sn, struct inet_hashinfo *hash, unsigned int i)
{
	spinlock_t *lock = inet_ehash_lockp(hash, i);
	struct hlist_nulls_node *node;
	struct sock *sk, *batch[BATCH];
	bool more = false;
	int n = 0;

	spin_lock_bh(lock);
	sk_nulls_for_each(sk, node, &hash->ehash[i].chain) {
		if (!is_surplus(sn, sk))
			continue;
		if (n < BATCH && data_race(+inet_reqsk(sk)->num_timeout) && /* it only grows */
		    refcount_inc_not_zero(&sk->sk_refcnt))
			batch[n++] = sk;
		else
			more = true;
	}
	spin_unlock_bh(lock);
	while (n--) {
		tcp_abort(batch[n], ETIMEDOUT);
		sock_gen_put(batch[n]);
	}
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
			more |= sweep_bucket(sn, hash, i);
		if (!(i % 1024))
			cond_resched();
	}
	sn->swept_at = jiffies;
	WRITE_ONCE(sn->sweep_wanted, more && syndef_services_attacked(sn->services));
}
