// SPDX-License-Identifier: GPL-2.0
/*
 * The front end for a frame that is still in the driver. Most take the fast path.
 *
 * The others get the general decision, which changes nothing. If its verdict is
 * anything but a drop or a reply that can go straight back, it is forgotten. The
 * frame goes on, and the hook decides again, and counts it.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>

#include "compat/xdp.h"

#include "context.h"

/*
 * When a segment is left to the hook, so is the rest of its flow for this long: enough for a frame
 * to get through GRO and another CPU's backlog. The driver takes in a batch of frames before the
 * hook sees the first, so the data after a cookie ACK has no socket yet, and would be taken for a
 * stray. This also spares busy connections a second decision.
 */
#define PASSED_LIFE	(HZ / 50)

/* A frame that is known to be for this host, and the IP packet in it. */
struct frame {
	struct syndef_datapath *dp;
	struct xdp_buff *xdp;
	const struct syndef_cached_link *link;
	struct net_device *in;
	u8 *ip;
	u32 len;
	bool v6;
};

/* Return the IP packet's length, or 0 if the IP layer would refuse it. */
static __always_inline u32 ip_length(const u8 *ip, bool v6, u32 at_hand)
{
	u32 len;

	if (unlikely(at_hand < syndef_ip_len(v6) || ip[0] >> 4 != (v6 ? 6 : 4)))
		return 0;
	len = v6 ? SYNDEF_IP6_LEN + get_unaligned_be16(ip + 4) : get_unaligned_be16(ip + 2);
	return len <= at_hand ? len : 0;
}

/* Fragments and whatever else is out of the ordinary are the hook's. */
static noinline bool parse_other(struct syndef_facts *f, const u8 *ip, bool v6, u32 len)
{
	f->kind = syndef_packet_parse(&f->pkt, v6, ip, len, len);
	return f->kind == SYNDEF_KIND_OTHER && !syndef_packet_is_extended(&f->pkt);
}

/* Return false if the frame has to be left to the hook. Otherwise the verdict is committed. */
static noinline bool decide_frame(struct syndef_context *ctx, struct syndef_verdict *v)
{
	syndef_decide(&ctx->facts, v);
	if ((v->outcome != SYNDEF_DROP && v->outcome != SYNDEF_CHALLENGE) || v->release || v->offer)
		return false;
	syndef_context_commit(ctx, v);
	return true;
}

static void count_frame(struct syndef_context *ctx, const struct syndef_verdict *v,
			enum syndef_counter counter)
{
	syndef_context_count(ctx, v);
	syndef_count(ctx->dp->state.counters, counter);
}

static void begin_context(struct syndef_context *ctx, const struct frame *frame)
{
	syndef_context_init(ctx, frame->dp, NULL, frame->in);
	ctx->rx.frame = frame->ip;
}

/* Turn the frame into the reply @seg, with the MAC addresses of @header. */
static void turn_round(const struct frame *frame, const struct syndef_flow *flow, const void *header,
		       const struct syndef_segment *seg)
{
	struct vlan_ethhdr *eth = frame->xdp->data;

	memcpy(eth, header, 2 * ETH_ALEN);
	if (frame->link->vid)
		eth->h_vlan_TCI = htons(frame->link->tci);
	frame->xdp->data_end = frame->ip + syndef_build(frame->ip, flow, SYNDEF_TO_CLIENT, seg);
}

static noinline int handle_syn_in_full(struct frame frame, struct syndef_shortcut *shortcut)
{
	struct syndef_segment seg;
	struct syndef_terms terms;
	struct syndef_verdict v;
	struct syndef_context ctx;
	u64 began;

	begin_context(&ctx, &frame);
	syndef_packet_take_plain(&ctx.facts.pkt, frame.v6, frame.ip, frame.len);
	syndef_context_resume(&ctx, shortcut);
	if (!decide_frame(&ctx, &v))
		return XDP_PASS;
	if (!syndef_verdict_replies(&v)) {
		count_frame(&ctx, &v, SYNDEF_C_xdp_dropped);
		return XDP_DROP;
	}
	began = syndef_reply_begin(frame.dp);
	syndef_answer_prepare(&ctx, &v, &seg, &terms);
	syndef_answer_learn(&ctx, &ctx.way_back, &terms);
	count_frame(&ctx, &v, SYNDEF_C_xdp_answered);
	turn_round(&frame, &ctx.facts.pkt.flow, &ctx.way_back.header, &seg);
	syndef_reply_end(frame.dp, began);
	return XDP_TX;
}

/* Only inlined code sees this context, so that it can stay in registers. */
static int handle_syn(const struct frame *frame)
{
	struct syndef_segment seg __uninitialized;
	struct syndef_verdict v __uninitialized;
	struct syndef_context ctx __uninitialized;
	const struct syndef_template *template = NULL;
	u64 began;

	if (unlikely(frame->ip + SYNDEF_BUILD_MAX > (u8 *)xdp_data_hard_end(frame->xdp)))
		return XDP_PASS;
	syndef_context_init_fast(&ctx, frame->dp, NULL, frame->in);
	ctx.rx.frame = frame->ip;
	syndef_packet_take_plain(&ctx.facts.pkt, frame->v6, frame->ip, frame->len);
	if (unlikely(!syndef_fast_syn(syndef_context_shortcuts(&ctx), &frame->dp->state, &ctx.facts, &v,
				      &ctx.shortcut, &template)))
		return handle_syn_in_full(*frame, ctx.shortcut);
	if (!syndef_verdict_replies(&v)) {
		count_frame(&ctx, &v, SYNDEF_C_xdp_dropped);
		return XDP_DROP;
	}
	began = syndef_reply_begin(frame->dp);
	syndef_make_challenge(&ctx.facts, &v, &template->terms, &seg);
	count_frame(&ctx, &v, SYNDEF_C_xdp_answered);
	turn_round(frame, &ctx.facts.pkt.flow, template->header, &seg);
	syndef_reply_end(frame->dp, began);
	return XDP_TX;
}

static __fast_path int handle_other(struct frame frame)
{
	struct syndef_hook_cpu *hook = this_cpu_ptr(frame.dp->cpu);
	struct syndef_xdp_cpu *cpu = this_cpu_ptr(frame.dp->xdp);
	struct syndef_verdict v __uninitialized;
	struct syndef_context ctx __uninitialized;
	struct syndef_facts *f = &ctx.facts;
	bool tcp, fast;
	u64 key;

	begin_context(&ctx, &frame);
	tcp = syndef_packet_parse_plain(&f->pkt, frame.v6, frame.ip, frame.len, frame.len);
	if (!tcp && !parse_other(f, frame.ip, frame.v6, frame.len))
		return XDP_PASS;
	key = syndef_facts_flow_key(f);
	f->has_policy = ctx.policy && syndef_policy_sees_all(ctx.policy);
	if (tcp ? syndef_table_has(&cpu->passed, key, f->now) : !f->has_policy)
		return XDP_PASS;
	f->sampled = tcp && hook->stray_countdown <= 1;
	fast = tcp && syndef_fast_stray(syndef_context_shortcuts(&ctx), &frame.dp->state, f, &v,
					&ctx.shortcut);
	if (!fast && !decide_frame(&ctx, &v)) {
		if (tcp)
			syndef_table_put(&cpu->passed, key, 0, f->now, PASSED_LIFE, SYNDEF_DISPLACE);
		return XDP_PASS;
	}
	if (tcp)
		syndef_stray_sample(hook);
	count_frame(&ctx, &v, SYNDEF_C_xdp_dropped);
	return XDP_DROP;
}

static int handle_ip(struct syndef_datapath *dp, const struct syndef_cached_link *link,
		     struct xdp_buff *xdp, u8 *ip, bool v6)
{
	const struct frame frame = {
		.dp = dp, .xdp = xdp, .link = link, .in = syndef_link_end(link, xdp->rxq->dev),
		.ip = ip, .len = ip_length(ip, v6, (u8 *)xdp->data_end - ip), .v6 = v6,
	};

	if (unlikely(!frame.in || !frame.len))
		return XDP_PASS;
	if (likely(syndef_packet_is_plain_syn(v6, ip, frame.len)))
		return handle_syn(&frame);
	return READ_ONCE(dp->early) == SYNDEF_EARLY_ALL ? handle_other(frame) : XDP_PASS;
}

static __fast_path int handle_ip6(struct syndef_datapath *dp, const struct syndef_cached_link *link,
				  struct xdp_buff *xdp, u8 *ip)
{
	return handle_ip(dp, link, xdp, ip, true);
}

static int handle_frame(struct syndef_datapath *dp, struct xdp_buff *xdp)
{
	struct syndef_xdp_cpu *cpu = this_cpu_ptr(dp->xdp);
	const struct vlan_ethhdr *eth = xdp->data;
	const struct syndef_cached_link *link;
	u8 *ip = xdp->data + ETH_HLEN;
	__be16 type;
	u16 vid = 0;

	if (unlikely(xdp->data + VLAN_ETH_HLEN > xdp->data_end || xdp_buff_has_frags(xdp)))
		return XDP_PASS;
	type = eth->h_vlan_proto;
	if (type == htons(ETH_P_8021Q)) {
		vid = ntohs(eth->h_vlan_TCI) & VLAN_VID_MASK;
		type = vid ? eth->h_vlan_encapsulated_proto : 0;
		ip += VLAN_HLEN;
	}
	link = syndef_link_find(&cpu->links, xdp->rxq->dev, vid);
	if (unlikely(!link->ifindex || !ether_addr_equal_unaligned(eth->h_dest, link->addr)))
		return XDP_PASS;
	if (likely(type == htons(ETH_P_IP)))
		return handle_ip(dp, link, xdp, ip, false);
	return type == htons(ETH_P_IPV6) && link->ipv6 ? handle_ip6(dp, link, xdp, ip) : XDP_PASS;
}

__fast_path int syndef_xdp_run(struct syndef_datapath *dp, struct xdp_buff *xdp)
{
	int action = XDP_PASS;

	/* Having BH off holds RCU's grace periods up too, but lockdep wants to be told. */
	if (IS_ENABLED(CONFIG_PROVE_RCU))
		rcu_read_lock();
	syndef_cpu_lock();
	/* A driver such as veth can deliver a packet that we are sending, while we are still busy. */
	if (likely(!this_cpu_ptr(dp->cpu)->busy))
		action = handle_frame(dp, xdp);
	syndef_cpu_unlock();
	if (IS_ENABLED(CONFIG_PROVE_RCU))
		rcu_read_unlock();
	return action;
}
