// SPDX-License-Identifier: GPL-2.0
#include <net/dst_metadata.h>
#include <net/ip.h>
#include <net/ipv6_stubs.h>
#include <net/l3mdev.h>
#include <net/route.h>
#include <net/tcp.h>

#include "compat/kernel.h"
#include "conntrack.h"
#include "listener.h"
#include "replay.h"
#include "reply.h"

/* A packet under way. Once a hook has kept it, @skb is NULL and @path says why. */
struct run {
	struct syndef_ctx *ctx;
	struct sk_buff *skb;
	enum syndef_path path;
};

/* Where a queued packet ends, if it is ever released. */
static int discard(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	consume_skb(skb);
	return 0;
}

static bool run_hook(struct run *run, unsigned int hook, struct net_device *in,
		     struct net_device *out)
{
	int ret = nf_hook(run->ctx->pkt.flow.v6 ? NFPROTO_IPV6 : NFPROTO_IPV4, hook,
			  run->ctx->sn->net, out ? run->skb->sk : NULL, run->skb, in, out, discard);

	if (ret == 1)
		return true;
	run->skb = NULL;
	run->path = ret ? SYNDEF_PATH_FIREWALLED : SYNDEF_PATH_QUEUED;
	return false;
}

/* A VRF runs hooks of its own, and does not say what they decided. */
static bool run_vrf(struct run *run, struct sk_buff *skb)
{
	run->skb = skb;
	if (!skb)
		run->path = SYNDEF_PATH_FIREWALLED;
	return skb;
}

static bool run_prerouting(struct run *run)
{
	struct sk_buff *skb = run->skb;

	return run_hook(run, NF_INET_PRE_ROUTING, run->ctx->in, NULL) &&
	       run_vrf(run, run->ctx->pkt.flow.v6 ? l3mdev_ip6_rcv(skb) : l3mdev_ip_rcv(skb));
}

/* Whether a rule has rewritten the packet, or picked its socket as TPROXY does. */
static bool diverted(const struct run *run)
{
	const struct syndef_packet *was = &run->ctx->pkt;
	const struct sk_buff *skb = run->skb;
	struct syndef_packet is;

	return skb->sk ||
	       syndef_packet_parse(&is, was->flow.v6, skb->data, skb_headlen(skb), skb->len) !=
	       SYNDEF_KIND_TCP ||
	       memcmp(&is.flow, &was->flow, offsetofend(struct syndef_flow, dport));
}

static enum syndef_path route_in(struct sk_buff *skb, bool v6)
{
	const struct iphdr *iph = ip_hdr(skb);

	if (!skb_valid_dst(skb) &&
	    (v6 ? ipv6_stub->ipv6_route_input(skb) :
		  ip_route_input_noref(skb, iph->daddr, iph->saddr, iph->tos, skb->dev)))
		return SYNDEF_PATH_FIREWALLED;
	if (skb_dst(skb)->error)
		return SYNDEF_PATH_FIREWALLED;
	if (v6 ? container_of(skb_dst(skb), struct rt6_info, dst)->rt6i_flags & RTF_LOCAL :
		 skb_rtable(skb)->rt_type == RTN_LOCAL)
		return SYNDEF_PATH_LOCAL;
	return v6 || skb_rtable(skb)->rt_type == RTN_UNICAST ? SYNDEF_PATH_FORWARDED :
							       SYNDEF_PATH_FIREWALLED;
}

/* Stops short of POSTROUTING, so only a local packet leaves a conntrack entry. */
static enum syndef_path run_inbound(struct syndef_ctx *ctx, struct sk_buff *skb)
{
	struct run run = { ctx, skb };
	bool local;

	if (!skb)
		return SYNDEF_PATH_UNKNOWN;
	ctx->cpu->replaying = true;
	if (run_prerouting(&run))
		run.path = route_in(skb, ctx->pkt.flow.v6);
	local = run.path == SYNDEF_PATH_LOCAL;
	if ((local || run.path == SYNDEF_PATH_FORWARDED) &&
	    run_hook(&run, local ? NF_INET_LOCAL_IN : NF_INET_FORWARD, skb->dev,
		     local ? NULL : skb_dst(skb)->dev) && diverted(&run))
		run.path = SYNDEF_PATH_TRANSLATED;
	ctx->cpu->replaying = false;
	consume_skb(run.skb);
	return run.path;
}

static struct sk_buff *copy(const struct syndef_ctx *ctx)
{
	return pskb_copy(ctx->skb, GFP_ATOMIC | __GFP_NOWARN);
}

enum syndef_path syndef_replay_copy(struct syndef_ctx *ctx)
{
	return run_inbound(ctx, copy(ctx));
}

/* Run a copy through PREROUTING and put @question to it, unless a hook keeps it. */
static bool ask_prerouting(struct syndef_ctx *ctx, bool (*question)(const struct run *run))
{
	struct run run = { ctx };
	bool answer;

	if (syndef_ctx_other_hooks(ctx))
		run.skb = copy(ctx);
	if (!run.skb)
		return false;
	ctx->cpu->replaying = true;
	answer = run_prerouting(&run) ? question(&run) : run.path == SYNDEF_PATH_QUEUED;
	ctx->cpu->replaying = false;
	consume_skb(run.skb);
	return answer;
}

bool syndef_replay_is_translated(struct syndef_ctx *ctx)
{
	return ask_prerouting(ctx, diverted);
}

static bool claimed(const struct run *run)
{
	if (skb_nfct(run->skb))
		return syndef_conntrack_in_zone(run->skb);
	return !run->skb->sk && diverted(run);
}

/*
 * For a segment that looks like a stray: might a rule find it a connection
 * after all, in a conntrack zone or by stateless NAT?
 */
bool syndef_replay_is_claimed(struct syndef_ctx *ctx)
{
	return ask_prerouting(ctx, claimed);
}

/* The SYN arrives as its ACK did: same link, MAC header, mark and IPsec state. */
static struct sk_buff *rebuild_syn(const struct syndef_ctx *ctx, const struct syndef_segment *syn)
{
	const struct sk_buff *ack = ctx->skb;
	unsigned int headroom = skb_headroom(ack);
	bool v6 = ctx->pkt.flow.v6;
	struct sk_buff *skb;

	skb = syndef_skb_build(&ctx->pkt.flow, SYNDEF_TO_SERVER, syn, headroom);
	if (!skb)
		return NULL;
	skb_copy_header(skb, ack);
	if (skb_mac_header_was_set(ack) && ack->mac_header < headroom)
		memcpy(skb_mac_header(skb), skb_mac_header(ack), headroom - ack->mac_header);
	skb_set_transport_header(skb, syndef_ip_len(v6));
	skb_gso_reset(skb);
	skb->encapsulation = 0;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	memset(skb->cb, 0, sizeof(skb->cb));
	if (v6) {
		IP6CB(skb)->iif = ctx->in->ifindex;
		IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	} else {
		IPCB(skb)->iif = ctx->in->ifindex;
	}
	return skb;
}

static struct sk_buff *rebuild_synack(const struct syndef_ctx *ctx, struct sock *listener,
				      const struct syndef_segment *syn)
{
	const struct syndef_options asked = { .has = syn->has, .tsval = syn->tsval };
	struct syndef_segment synack = { .seq = ctx->pkt.ack - 1, .ack = ctx->pkt.seq };
	struct syndef_listener offer;
	struct syndef_route route;
	struct sk_buff *skb;

	if (syndef_route_back(ctx, listener, true, &route))
		return NULL;
	syndef_listener_offer(listener, &route, ctx->pkt.flow.v6, syn->mss, &offer);
	syndef_cookie_negotiate(&synack, &offer, &asked, syn->flags & SYNDEF_ECE, 0);
	synack.ttl = syndef_route_ttl(ctx, &route);
	syndef_listener_headers(listener, ctx, &synack);
	skb = syndef_skb_build(&ctx->pkt.flow, SYNDEF_TO_CLIENT, &synack, MAX_HEADER);
	if (!skb) {
		syndef_route_put(&route);
		return NULL;
	}
	skb_dst_set(skb, route.dst);
	skb->mark = inet_request_mark(listener, ctx->skb);
	/* For rules that match the owner or the cgroup */
	if (refcount_inc_not_zero(&listener->sk_refcnt)) {
		skb->sk = listener;
		skb->destructor = sock_edemux;
	}
	return skb;
}

static enum syndef_path run_outbound(struct syndef_ctx *ctx, struct sk_buff *skb)
{
	struct run run = { ctx, skb, SYNDEF_PATH_LOCAL };

	if (!skb)
		return SYNDEF_PATH_UNKNOWN;
	if (run_vrf(&run, ctx->pkt.flow.v6 ? l3mdev_ip6_out(skb->sk, skb) :
					     l3mdev_ip_out(skb->sk, skb)) &&
	    run_hook(&run, NF_INET_LOCAL_OUT, NULL, skb_dst(skb)->dev)) {
		skb->dev = skb_dst(skb)->dev;
		run_hook(&run, NF_INET_POST_ROUTING, NULL, skb->dev);
	}
	consume_skb(run.skb);
	return run.path;
}

/*
 * Show the firewall the SYN and the SYN-ACK behind a cookie ACK, so that it
 * decides as ever and conntrack holds a normal entry. A gateway has no
 * @listener, and only the SYN to show.
 */
enum syndef_path syndef_replay_handshake(struct syndef_ctx *ctx, struct sock *listener, u16 mss)
{
	const struct syndef_packet *pkt = &ctx->pkt;
	struct syndef_segment syn = {
		.seq	= pkt->seq - 1,
		.window	= U16_MAX,
		.mss	= mss,
		.has	= SYNDEF_OPT_MSS,
		.flags	= SYNDEF_SYN,
		.ttl	= pkt->ttl,
		.tos	= syndef_dsfield(ctx->skb, pkt->flow.v6) & ~INET_ECN_MASK,
	};
	struct syndef_options opt;
	enum syndef_path path;

	syndef_options_parse(&opt, syndef_ctx_tcp(ctx), pkt->thlen);
	syndef_cookie_recall(&syn, &opt,
			     listener ? syndef_kernel_ts_offset(ctx->sn->net, &pkt->flow) : 0);
	path = run_inbound(ctx, rebuild_syn(ctx, &syn));
	if (path == SYNDEF_PATH_LOCAL && listener)
		path = run_outbound(ctx, rebuild_synack(ctx, listener, &syn));
	return path;
}
