// SPDX-License-Identifier: GPL-2.0
/*
 * Sending the general decision's replies, and leaving the fast path a template for the next ones.
 *
 * Where there are output rules, such a reply goes through them, and the hook at POSTROUTING sees
 * what they have made of it. The same goes for each real client's replayed SYN-ACK. While the rules
 * treat all alike, the fast path makes the same changes to its replies, and sends them straight to
 * the link.
 */
#include "host/firewall.h"
#include "host/reply.h"

#include "context.h"

/* Record what one of our own packets looks like at the end of POSTROUTING. */
void syndef_answer_watch(struct syndef_departure *left, const struct sk_buff *skb, bool v6)
{
	struct syndef_options opt;
	struct syndef_packet pkt;

	left->seen = true;
	left->is_tcp = syndef_packet_parse(&pkt, v6, skb->data, skb_headlen(skb), skb->len) ==
		       SYNDEF_KIND_TCP && !syndef_packet_is_extended(&pkt);
	if (!left->is_tcp)
		return;
	syndef_options_parse(&opt, skb->data + pkt.thoff, pkt.thlen);
	left->mark = skb->mark;
	left->dst = skb_dst(skb);
	left->flow = syndef_flow_reversed(&pkt.flow);
	left->seg = (struct syndef_segment){
		.seq = pkt.seq, .ack = pkt.ack, .tsval = opt.tsval, .window = pkt.window,
		.mss = opt.mss, .flags = pkt.flags, .wscale = opt.wscale, .has = opt.has,
		.ttl = pkt.ttl, .tos = syndef_ip_dsfield(v6, skb->data),
	};
}

static bool is_otherwise_alike(const struct syndef_segment *sent, const struct syndef_segment *left)
{
	return left->seq == sent->seq && left->ack == sent->ack && left->window == sent->window &&
	       left->flags == (u8)sent->flags && left->has == sent->has && left->mss <= sent->mss &&
	       (!(sent->has & SYNDEF_OPT_WSCALE) || left->wscale == sent->wscale) &&
	       (!(sent->has & SYNDEF_OPT_TIMESTAMP) || left->tsval == sent->tsval);
}

/* An MSS that left as it was sent, such as a proxy's, says nothing against a clamp above it. */
static u16 clamp_seen(const struct syndef_output *output, u16 sent, u16 left)
{
	u16 known = READ_ONCE(output->effect.mss);

	if (left < sent)
		return left;
	return known >= sent ? known : 0;
}

/* Learn from a SYN-ACK that was @sent by this @dst. Return true if the next can skip the rules. */
static bool learn_effect(struct syndef_context *ctx, const struct syndef_segment *sent,
			 const struct dst_entry *dst, union syndef_effect *effect)
{
	const struct syndef_departure *left = &this_cpu_ptr(ctx->dp->cpu)->left;
	struct syndef_service *service = ctx->facts.target.service;
	struct syndef_output *output;

	if (!service || !syndef_rules_see_replies(ctx->rx.net, ctx->facts.pkt.flow.v6))
		return false;
	output = &service->output[sent->has & SYNDEF_OPT_MSS];
	/*
	 * The rules dropped it, so start counting afresh. The fast path may miss such a drop, which
	 * is safe: the rules see the replayed SYN-ACK when that client returns its cookie.
	 */
	if (!left->seen) {
		WRITE_ONCE(output->agreed, 0);
		return false;
	}
	*effect = SYNDEF_EFFECT_OTHER;
	if (left->is_tcp && left->dst == dst && syndef_flow_equal(&left->flow, &ctx->facts.pkt.flow) &&
	    is_otherwise_alike(sent, &left->seg))
		*effect = (union syndef_effect){
			.mark = left->mark,
			.mss = clamp_seen(output, sent->mss, left->seg.mss),
			.ttl = left->seg.ttl != sent->ttl ? left->seg.ttl : 0,
			.tos = left->seg.tos ^ sent->tos,
		};
	return syndef_output_learn(output, *effect, ctx->facts.ruleset);
}

/* Show the output rules the SYN-ACK that a real client's cookie stands for. */
enum syndef_path syndef_answer_replay(struct syndef_context *ctx, const struct syndef_segment *syn)
{
	struct syndef_segment synack;
	const struct dst_entry *dst;
	union syndef_effect effect;
	enum syndef_path path;

	path = syndef_firewall_replay_synack(&ctx->rx, syn, &ctx->listener, &synack, &dst);
	if (path == SYNDEF_PATH_LOCAL)
		learn_effect(ctx, &synack, dst, &effect);
	return path;
}

void syndef_answer_prepare(struct syndef_context *ctx, const struct syndef_verdict *v,
			   struct syndef_segment *seg, struct syndef_terms *terms)
{
	const struct syndef_route *route = &ctx->way_back;

	*terms = (struct syndef_terms){
		.route_mss = route->metrics.mss, .rules_mss = U16_MAX, .ttl = route->ttl,
	};
	if (v->for_listener) {
		terms->ttl = ctx->listener.origin.ttl ?: terms->ttl;
		terms->tos = ctx->listener.origin.tos;
		if (v->choice == SYNDEF_ACTION_COOKIE)
			syndef_listener_arm(&ctx->listener, route->metrics, ctx->facts.pkt.flow.v6, terms);
	}
	syndef_make_challenge(&ctx->facts, v, terms, seg);
}

/*
 * Leave the fast path a template of this reply. That holds no reference to a link, so it is kept
 * only if the reply leaves by the link that the SYN came in at.
 */
void syndef_answer_learn(struct syndef_context *ctx, const struct syndef_route *route,
			 const struct syndef_terms *terms)
{
	struct syndef_template template = {
		.terms = *terms, .mark = route->mark, .by_rules = route->by_rules,
	};

	if (!ctx->shortcut || !route->via_router || route->dev != ctx->rx.in)
		return;
	template.hop = syndef_fetch_hop(&ctx->facts);
	memcpy(template.header, &route->header, sizeof(template.header));
	if (template.hop)
		syndef_shortcut_learn_template(ctx->shortcut, &ctx->facts, &template);
}

static bool send_through_rules(struct syndef_context *ctx, const struct syndef_verdict *v,
			       const struct syndef_segment *seg, struct syndef_terms *terms)
{
	union syndef_effect effect;
	struct syndef_route direct;
	bool sent;

	this_cpu_ptr(ctx->dp->cpu)->left.seen = false;
	sent = syndef_reply_send(&ctx->rx, &ctx->way_back, seg, v->for_listener);
	/* Make a template only of the service's usual reply, and not of a probe sent in its place. */
	if (!learn_effect(ctx, seg, ctx->way_back.dst, &effect) || !sent || !ctx->shortcut ||
	    (v->challenge == SYNDEF_ACTION_PROBE && v->choice != SYNDEF_ACTION_PROBE) ||
	    !syndef_route_direct(ctx->dp->ranges, &ctx->rx, syndef_context_origin(ctx), &direct))
		return sent;
	terms->rules_mss = effect.mss ?: U16_MAX;
	terms->ttl = effect.ttl ?: terms->ttl;
	terms->tos ^= effect.tos;
	direct.mark = effect.mark;
	syndef_answer_learn(ctx, &direct, terms);
	return true;
}

/* The SYN's own buffer may be used up, even if this fails. */
bool syndef_answer_send(struct syndef_context *ctx, const struct syndef_verdict *v)
{
	struct syndef_segment seg;
	struct syndef_terms terms;

	syndef_answer_prepare(ctx, v, &seg, &terms);
	if (ctx->way_back.dst)
		return send_through_rules(ctx, v, &seg, &terms);
	syndef_answer_learn(ctx, &ctx->way_back, &terms);
	return syndef_reply_send(&ctx->rx, &ctx->way_back, &seg, v->for_listener);
}
