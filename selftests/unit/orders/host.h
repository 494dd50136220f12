/* SPDX-License-Identifier: GPL-2.0 */
/* The answers to the module's questions about sockets, routes and rules, and its packets' fate. */
#ifndef _SYNDEF_ORDERS_HOST_H
#define _SYNDEF_ORDERS_HOST_H

#include "server.h"

/* The policy is "drop from set banned", and then perhaps a limit for everybody. */
enum { BAN_RULE, LIMIT_RULE, RULES };

struct syndef_secret syndef_secrets[2] = {
	[0 ... 1] = { .keys = { { { { 1, 2 } }, { { 3, 4 } } } } },
};

u64 siphash(const void *data, size_t len, const siphash_key_t *key)
{
	return any_keyed_hash(data, len, key);
}

u32 syndef_policy_find_ban(const struct syndef_policy *policy, const struct syndef_rx *rx,
			   const struct syndef_known *known)
{
	return world->banned && syndef_flow_equal(&rx->pkt->flow, &scene.flow) ? BAN_RULE : SYNDEF_NO_RULE;
}

u32 syndef_policy_search(const struct syndef_policy *policy, const struct syndef_rx *rx,
			 const struct syndef_known *known, bool connection)
{
	if (!syndef_flow_equal(&rx->pkt->flow, &scene.flow))
		return SYNDEF_NO_RULE;
	return world->banned ? BAN_RULE : policy->tunings ? LIMIT_RULE : SYNDEF_NO_RULE;
}

/* Sockets */

enum syndef_socket syndef_socket_find(const struct syndef_rx *rx)
{
	const struct server *server = &world->server;

	if (scene.place != LOCAL || server->state == SERVER_LISTENING)
		return SYNDEF_SOCKET_NONE;
	if (server->state == SERVER_CONNECTED || !(rx->pkt->flags & SYNDEF_ACK))
		return SYNDEF_SOCKET_EXISTS;
	return rx->pkt->ack == server->snd_nxt ? SYNDEF_SOCKET_AWAITED : SYNDEF_SOCKET_OTHER_ISN;
}

bool syndef_listener_find(const struct syndef_rx *rx, struct syndef_listener_info *info)
{
	*info = (struct syndef_listener_info){
		.facts = {
			.accept_queue_full = scene.place == LOCAL && server_is_deaf(),
			.overflows = scene.place == LOCAL && scene.overflowing,
			.behind_nat = scene.place == REDIRECTED,
			.takes_request = !scene.no_handover,
		},
		.mss_clamp = U16_MAX,
	};
	return scene.place == REDIRECTED || (scene.place == LOCAL && !world->closed);
}

static void tcp_synq_overflow(struct sock *listener)
{
	world->takes_cookies |= scene.place == LOCAL;
}

void syndef_listener_arm(const struct syndef_listener_info *info, union syndef_metrics metrics,
			 bool v6, struct syndef_terms *terms)
{
	terms->offer = server_offer;
	memset(terms->wscale, server_offer.wscale, sizeof(terms->wscale));
	terms->clock_ms = syndef_kernel_tcp_clock_ms();
	terms->mss_clamp = info->mss_clamp;
	tcp_synq_overflow(info->sk);
}

bool syndef_listener_offer_now(const struct syndef_listener_info *info, const struct syndef_rx *rx,
			       u16 mss, struct syndef_listener *offer)
{
	*offer = server_offer;
	return true;
}

bool syndef_listener_attach(const struct syndef_listener_info *info, const struct syndef_rx *ack,
			    const struct syndef_segment *syn, const struct syndef_segment *synack)
{
	ack->skb->has_request = true;
	return true;
}

/* Routes. Every reply goes straight to the link. */

int syndef_route_stack(struct net *net, const struct syndef_flow *flow, int oif, u32 mark,
		       struct syndef_route *route)
{
	*route = (struct syndef_route){
		.dev = syndef_flow_equal(flow, &scene.flow) ? &outer_link : &inner_link,
		.metrics.mss = server_offer.mss, .has_header = true, .ttl = IPDEFTTL,
	};
	return 0;
}

int syndef_route_back(const struct syndef_ranges *ranges, const struct syndef_rx *rx,
		      const struct syndef_origin *origin, struct syndef_route *route)
{
	return syndef_route_stack(rx->net, &rx->pkt->flow, 0, 0, route);
}

enum syndef_path syndef_route_onward(const struct syndef_rx *rx)
{
	return scene.place == ROUTED ? SYNDEF_PATH_FORWARDED : SYNDEF_PATH_LOCAL;
}

/* The module's own packets */

bool syndef_reply_send(struct syndef_rx *rx, const struct syndef_route *route,
		       const struct syndef_segment *seg, bool own)
{
	struct packet p = make_packet(FROM_MODULE, seg, 0);

	p.stateless = seg->flags & SYNDEF_SYN;
	if (route->dev == &outer_link)
		send_to_client(p);
	else
		server_receive(&p, false);
	return true;
}

void syndef_reply_reset(const struct syndef_ranges *ranges, struct syndef_rx *rx)
{
	const struct syndef_segment rst = { .seq = rx->pkt->ack, .flags = SYNDEF_RST };

	send_to_client(make_packet(FROM_MODULE, &rst, 0));
}

struct sk_buff *syndef_skb_rebuild(const struct syndef_rx *rx, const struct syndef_segment *seg)
{
	const struct packet p = make_packet(FROM_MODULE, seg, 0);

	return skb_of(&p, SYNDEF_TO_SERVER);
}

void syndef_skb_park(struct sk_buff *skb)
{
	nf_reset_ct(skb);
}

void syndef_skb_inject(struct sk_buff *skb, struct net_device *in)
{
	wire_send(HOST_BACKLOG, skb->packet);
	consume_skb(skb);
}

/* Traces and replays. They end where kmod/host/firewall.c ends them. */

static enum syndef_path trace_inbound(struct sk_buff *skb, bool confirm)
{
	enum syndef_path path;

	if (!host_prerouting(skb))
		return SYNDEF_PATH_QUEUED;
	path = skb_is_translated(skb) ? SYNDEF_PATH_TRANSLATED : syndef_route_onward(NULL);
	if (confirm || path == SYNDEF_PATH_TRANSLATED)
		syndef_splice_prepare(skb, true);
	if (!host_filter(skb) || ((confirm || path == SYNDEF_PATH_LOCAL) && !host_last_hooks(skb)))
		return SYNDEF_PATH_FIREWALLED;
	consume_skb(skb);
	return path;
}

/* No rule here claims a stray, and no scene is a gateway or has a full table of services. */
enum syndef_path syndef_firewall_trace(const struct syndef_rx *rx, enum syndef_trace trace)
{
	if (trace == SYNDEF_TRACE_STRAY)
		return SYNDEF_PATH_LOCAL;
	assert(trace == SYNDEF_TRACE_SYN);
	narrate("      the module shows the firewall a copy");
	return trace_inbound(skb_of(&rx->skb->packet, SYNDEF_TO_SERVER), true);
}

enum syndef_path syndef_firewall_replay_syn(const struct syndef_rx *rx, const struct syndef_segment *syn)
{
	narrate("      the module replays the SYN");
	return trace_inbound(syndef_skb_rebuild(rx, syn), false);
}

enum syndef_path syndef_firewall_replay_synack(const struct syndef_rx *rx,
					       const struct syndef_segment *syn,
					       const struct syndef_listener_info *listener,
					       struct syndef_segment *synack, const struct dst_entry **dst)
{
	struct sk_buff *skb;
	struct packet p;

	*synack = (struct syndef_segment){
		.seq = rx->pkt->ack - 1, .ack = rx->pkt->seq, .flags = SYNDEF_SYN | SYNDEF_ACK,
	};
	*dst = NULL;
	p = make_packet(FROM_MODULE, synack, 0);
	skb = skb_of(&p, SYNDEF_TO_CLIENT);
	if (!host_output(skb))
		return SYNDEF_PATH_FIREWALLED;
	consume_skb(skb);
	return SYNDEF_PATH_LOCAL;
}

/* One flow starts no attack and keeps no CPU busy, so these have nothing to do or are not reached. */

void syndef_datapath_wake(struct syndef_datapath *dp)
{
	dp->alert = true;
}

void syndef_datapath_measure(struct syndef_datapath *dp, u64 reply_began)
{
	unmodelled(0);
}

void syndef_witness_keep(struct syndef_datapath *dp, const struct syndef_rx *rx)
{
	unmodelled(0);
}

bool syndef_listener_lasts(const struct syndef_listener_info *info, const struct syndef_rx *rx)
{
	return unmodelled(0);
}

bool syndef_socket_has_greeted(const struct syndef_rx *rx)
{
	return scene.place == LOCAL && world->server.has_spoken;
}

bool syndef_listener_trusts_first_rtt(const struct syndef_flow *synack)
{
	return false;
}

bool syndef_listener_queue_is_silent(struct sock *sk)
{
	return false;
}

bool syndef_listener_welcomes(const struct syndef_listener_info *info, const struct syndef_rx *rx)
{
	return unmodelled(0);
}

u64 syndef_route_hop(const struct syndef_ranges *ranges, const struct syndef_rx *rx)
{
	return unmodelled(0);
}

bool syndef_route_direct(const struct syndef_ranges *ranges, const struct syndef_rx *rx,
			 const struct syndef_origin *origin, struct syndef_route *route)
{
	return unmodelled(0);
}

bool syndef_reply_direct(struct sk_buff **syn, const struct syndef_flow *flow, struct net_device *dev,
			 const void *header, u32 mark, const struct syndef_segment *seg)
{
	return unmodelled(0);
}

#endif /* _SYNDEF_ORDERS_HOST_H */
