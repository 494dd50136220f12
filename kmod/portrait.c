// SPDX-License-Identifier: GPL-2.0
#include "compat/kernel.h"
#include "listener.h"
#include "sweep.h"

/* Return false if the packet has no listener. */
bool syndef_portrait_draw(const struct syndef_ctx *ctx, struct syndef_portrait *portrait)
{
	const struct sock *sk = syndef_listener_find(ctx);

	if (!sk)
		return false;
	syndef_sweep_if_crowded(ctx, sk);
	portrait->filters = syndef_listener_filters(sk);
	portrait->signs = syndef_listener_signs(sk, &ctx->pkt.flow);
	portrait->full = sk_acceptq_is_full(sk);
	portrait->mss_clamp = tcp_mss_clamp(tcp_sk(sk), U16_MAX);
	syndef_listener_origin(sk, ctx, &portrait->origin);
	portrait->sk = sk;
	portrait->terms.word = 0;
	return true;
}

/* Whether a fresh portrait holds for other clients too, and is likely to for a while. */
bool syndef_portrait_lasts(const struct syndef_portrait *portrait)
{
	const struct sock *sk = portrait->sk;
	const struct net *net = sock_net(sk);

	return !rcu_access_pointer(sk->sk_reuseport_cb) &&
	       !rcu_access_pointer(net->bpf.run_array[NETNS_BPF_SK_LOOKUP]) &&
	       READ_ONCE(sk->sk_ack_backlog) <= READ_ONCE(sk->sk_max_ack_backlog) / 2 &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_fwmark_accept) &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_reflect_tos) && !syndef_listener_signs(sk, NULL);
}

bool syndef_portrait_prepare(const struct syndef_ctx *ctx, struct syndef_portrait *portrait,
			     union syndef_terms terms, unsigned int index)
{
	const struct sock *sk = portrait->sk ?: syndef_listener_find(ctx);

	if (!sk)
		return false;
	if (portrait->terms.word != terms.word) {
		memset(portrait->offer, 0, sizeof(portrait->offer));
		portrait->terms = terms;
	}
	syndef_listener_offer(sk, terms, syndef_cookie_mss(ctx->pkt.flow.v6, index),
			      &portrait->offer[index]);
	portrait->clock_ms = syndef_kernel_tcp_clock_ms();
	/* A listener ignores cookies unless it believes that it has overflowed. */
	tcp_synq_overflow(sk);
	return true;
}
