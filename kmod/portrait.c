// SPDX-License-Identifier: GPL-2.0
#include <net/inet_hashtables.h>

#include "compat/kernel.h"
#include "listener.h"
#include "sweep.h"

/* Whether the next SYN would find the same, whoever sends it. */
static bool lasting(const struct syndef_ctx *ctx, const struct sock *sk)
{
	const struct net *net = ctx->sn->net;

	return !rcu_access_pointer(sk->sk_reuseport_cb) && ctx->service &&
	       !rcu_access_pointer(net->bpf.run_array[NETNS_BPF_SK_LOOKUP]) &&
	       READ_ONCE(sk->sk_ack_backlog) <= READ_ONCE(sk->sk_max_ack_backlog) / 2 &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_fwmark_accept) &&
	       !READ_ONCE(net->ipv4.sysctl_tcp_reflect_tos) && !syndef_listener_signs(sk, NULL) &&
	       !ctx->explain;
}

static noinline struct syndef_portrait *draw(const struct syndef_ctx *ctx,
					     struct syndef_portrait *portrait, u8 sittings)
{
	const struct sock *sk = syndef_listener_find(ctx);

	portrait->sittings = sk && lasting(ctx, sk) ? sittings + 1 : 0;
	if (!sk)
		return NULL;
	syndef_sweep_if_crowded(ctx, sk);
	portrait->service = ctx->service;
	portrait->at = jiffies;
	portrait->ifindex = ctx->in->ifindex;
	portrait->filters = syndef_listener_filters(sk);
	portrait->signs = syndef_listener_signs(sk, &ctx->pkt.flow);
	portrait->full = sk_acceptq_is_full(sk);
	portrait->mss_clamp = tcp_mss_clamp(tcp_sk(sk), U16_MAX);
	syndef_listener_origin(sk, ctx, &portrait->origin);
	portrait->sk = sk;
	portrait->terms.word = 0;
	return portrait;
}

/* Of the packet's listener, or NULL if it has none. Good until a reply is sent. */
struct syndef_portrait *syndef_portrait_get(const struct syndef_ctx *ctx)
{
	const struct syndef_service *service = ctx->service;
	struct syndef_portrait *portrait;

	portrait = &ctx->cpu->portrait[service ? service->id % SYNDEF_PORTRAITS : 0];
	if (portrait->service != service || portrait->at != jiffies ||
	    portrait->ifindex != ctx->in->ifindex)
		return draw(ctx, portrait, 0);
	if (portrait->sittings < SYNDEF_SITTINGS)
		return draw(ctx, portrait, portrait->sittings);
	portrait->sk = NULL;
	return portrait;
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
