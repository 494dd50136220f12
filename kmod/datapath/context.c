// SPDX-License-Identifier: GPL-2.0
#include "host/conntrack.h"
#include "host/firewall.h"
#include "host/secrets.h"

#include "commit.h"
#include "context.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* A copy of the context's rx, with this @packet. The fast path needs that, as it leaves rx.pkt unset. */
#define RX(ctx, packet)	(&(const struct syndef_rx){				\
	.pkt = packet, .skb = (ctx)->rx.skb, .in = (ctx)->rx.in,		\
	.net = (ctx)->rx.net, .frame = (ctx)->rx.frame				\
})

/* SYNDEF_KIND_SHORT remains only if memory is short. */
static noinline enum syndef_kind parse_in_full(struct syndef_packet *pkt, struct sk_buff *skb, bool v6)
{
	enum syndef_kind kind;

	do {
		kind = syndef_packet_parse(pkt, v6, skb->data, skb_headlen(skb), skb->len);
	} while (unlikely(kind == SYNDEF_KIND_SHORT) &&
		 pskb_may_pull(skb, min(skb->len, pkt->thoff + SYNDEF_PULL)));
	return kind;
}

void syndef_context_parse(struct syndef_context *ctx, bool v6)
{
	struct syndef_packet *pkt = &ctx->facts.pkt;
	struct sk_buff *skb = ctx->rx.skb;
	u32 at_hand = skb_headlen(skb);

	if (v6 ? syndef_packet_parse_plain(pkt, true, skb->data, at_hand, skb->len) :
		 syndef_packet_parse_plain(pkt, false, skb->data, at_hand, skb->len))
		ctx->facts.kind = SYNDEF_KIND_TCP;
	else
		ctx->facts.kind = parse_in_full(pkt, skb, v6);
}

/* Commit the general decision's verdict, and let the fast path learn from it. */
void syndef_context_commit(struct syndef_context *ctx, const struct syndef_verdict *v)
{
	if (syndef_commit(&ctx->dp->state, &ctx->facts, v))
		syndef_datapath_wake(ctx->dp);
	if (ctx->shortcut)
		syndef_shortcut_learn(ctx->shortcut, &ctx->facts, v);
}

void syndef_context_count(struct syndef_context *ctx, const struct syndef_verdict *v)
{
	if (v->reason) {
		syndef_count(ctx->dp->state.counters, v->reason);
		if (trace_syndef_verdict_enabled())
			trace_syndef_verdict(RX(ctx, SYNDEF_COPY(ctx->facts.pkt)), v->reason,
					     syndef_verdict_passes(v));
	}
	if (ctx->rule != SYNDEF_NO_RULE)
		syndef_policy_count_hit(ctx->policy, ctx->rule);
}

/* What we drop by design is consumed, to spare drop monitors. */
void syndef_context_consume(struct syndef_context *ctx)
{
	if (ctx->rx.skb)
		napi_consume_skb(ctx->rx.skb, 1);
}

/* Return netfilter's verdict. */
unsigned int syndef_context_finish(struct syndef_context *ctx, const struct syndef_verdict *v)
{
	syndef_context_count(ctx, v);
	syndef_context_release(ctx);
	if (syndef_verdict_passes(v))
		return NF_ACCEPT;
	syndef_context_consume(ctx);
	return NF_STOLEN;
}

static struct syndef_context *context_of(struct syndef_facts *f)
{
	return container_of(f, struct syndef_context, facts);
}

static u32 search_policy(struct syndef_context *ctx, bool connection)
{
	return syndef_policy_search(ctx->policy, RX(ctx, SYNDEF_COPY(ctx->facts.pkt)), &ctx->dp->state.known,
				    connection);
}

/* The rule for a SYN, or for the SYN that began the packet's @connection. */
static u32 rule_for_syn(struct syndef_context *ctx, bool connection)
{
	struct syndef_facts *f = &ctx->facts;

	if (!f->policy_serial || syndef_fact_is_new(f, SYNDEF_FACT_SERVICE_RULE))
		f->service_rule = search_policy(ctx, connection);
	return f->service_rule;
}

enum syndef_action syndef_fetch_policy(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);
	u32 rule = f->pkt.thlen && syndef_packet_is_syn(&f->pkt) ? rule_for_syn(ctx, false) :
		   search_policy(ctx, false);

	if (unlikely(rule == SYNDEF_RULE_DEFER))
		return SYNDEF_ACTION_DEFER;
	ctx->rule = rule;
	return syndef_policy_action(ctx->policy, ctx->rule);
}

const struct syndef_tuning *syndef_fetch_tuning(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);

	if (!ctx->policy || !ctx->policy->tunings)
		return NULL;
	if (f->kind == SYNDEF_KIND_TCP && syndef_packet_is_syn(&f->pkt))
		return syndef_policy_rule_tuning(ctx->policy, ctx->rule);
	return syndef_policy_rule_tuning(ctx->policy, rule_for_syn(ctx, true));
}

bool syndef_fetch_banned(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);
	u32 rule = syndef_policy_find_ban(ctx->policy, &ctx->rx, &ctx->dp->state.known);

	if (rule != SYNDEF_NO_RULE)
		ctx->rule = rule;
	return rule != SYNDEF_NO_RULE;
}

bool syndef_fetch_rule_bans(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);

	return ctx->rule != SYNDEF_NO_RULE && ctx->policy->tree.rules[ctx->rule].flags & SYNDEF_RULE_BANS;
}

void syndef_fetch_options(struct syndef_facts *f, struct syndef_options *options)
{
	syndef_options_parse(options, syndef_rx_tcp(RX(context_of(f), &f->pkt)), f->pkt.thlen);
}

const u8 *syndef_fetch_headers(struct syndef_facts *f)
{
	return syndef_rx_ip(RX(context_of(f), &f->pkt));
}

bool syndef_fetch_checksum_ok(struct syndef_facts *f)
{
	return likely(syndef_rx_checksum_ok(RX(context_of(f), &f->pkt)));
}

enum syndef_socket syndef_fetch_socket(struct syndef_facts *f)
{
	return syndef_socket_find(RX(context_of(f), &f->pkt));
}

const struct syndef_listener_facts *syndef_fetch_listener(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);

	return syndef_listener_find(&ctx->rx, &ctx->listener) ? &ctx->listener.facts : NULL;
}

bool syndef_fetch_listener_lasts(struct syndef_facts *f)
{
	return syndef_listener_lasts(&context_of(f)->listener, &context_of(f)->rx);
}

bool syndef_fetch_queue_is_silent(struct syndef_facts *f)
{
	return syndef_listener_queue_is_silent(context_of(f)->listener.sk);
}

bool syndef_fetch_welcome(struct syndef_facts *f)
{
	return syndef_listener_welcomes(&context_of(f)->listener, &context_of(f)->rx);
}

const struct syndef_held *syndef_fetch_held(struct syndef_facts *f)
{
	struct syndef_context *ctx = context_of(f);
	struct syndef_hold *hold = &ctx->dp->hold;
	struct syndef_held held __uninitialized;

	if (syndef_hold_empty(hold) || !syndef_hold_find(hold, SYNDEF_COPY(f->pkt.flow), &held))
		return NULL;
	ctx->held = held;
	return &ctx->held;
}

u16 syndef_fetch_cookie(struct syndef_facts *f)
{
	return syndef_secrets_check(&f->pkt, syndef_fetch_headers(f));
}

u32 syndef_fetch_new_cookie(struct syndef_facts *f, unsigned int mss_index)
{
	return syndef_secrets_cookie(&f->pkt, syndef_fetch_headers(f), mss_index);
}

u32 syndef_fetch_ts_offset(struct syndef_facts *f)
{
	return syndef_host_ts_offset(RX(context_of(f), &f->pkt));
}

u32 syndef_fetch_clock_ms(void)
{
	return syndef_kernel_tcp_clock_ms();
}

bool syndef_fetch_gap(struct syndef_facts *f)
{
	const struct syndef_options *opt = syndef_fact_options(f);

	return opt->has & SYNDEF_OPT_TIMESTAMP &&
	       syndef_cookie_has_gap(opt->tsecr - syndef_fetch_ts_offset(f),
				     syndef_cookie_index(f->pkt.flow.v6, f->cookie),
				     syndef_kernel_tcp_clock_ms());
}

/* Without the keys, there is only the echo of a timestamp to go by. */
bool syndef_fetch_later(struct syndef_facts *f)
{
	const struct syndef_secret *secret = &syndef_secrets[f->pkt.flow.v6];
	const struct syndef_options *opt = syndef_fact_options(f);
	bool stamped = opt->has & SYNDEF_OPT_TIMESTAMP;
	u32 now_ms = syndef_kernel_tcp_clock_ms();

	if (stamped && now_ms - (opt->tsecr - syndef_fetch_ts_offset(f)) >= SYNDEF_FIRST_BYTES_MS)
		return false;
	if (syndef_fact_own(f))
		return true;
	return secret->missing ? stamped :
				 syndef_cookie_is_later(&secret->keys, &f->pkt, tcp_cookie_time());
}

static bool is_tracking(struct syndef_facts *f)
{
	return syndef_fetch_has_rules(f) && syndef_rules_track(context_of(f)->rx.net, f->pkt.flow.v6);
}

enum syndef_tracked syndef_fetch_tracked(struct syndef_facts *f)
{
	return is_tracking(f) ? syndef_conntrack_find(&context_of(f)->rx) : SYNDEF_TRACKED_OFF;
}

u32 syndef_fetch_conntrack_use(struct syndef_facts *f)
{
	return syndef_conntrack_use(context_of(f)->rx.net);
}

bool syndef_fetch_greeted(struct syndef_facts *f)
{
	const struct syndef_rx *rx = &context_of(f)->rx;

	return syndef_socket_has_greeted(rx) ||
	       (is_tracking(f) && syndef_conntrack_has_greeted(rx, syndef_fact_handshake(f)));
}

bool syndef_fetch_trusts_first_rtt(struct syndef_facts *f)
{
	const struct nf_conn *ct = (struct nf_conn *)skb_nfct(context_of(f)->rx.skb);
	const struct syndef_flow sent = syndef_conntrack_flow(ct, IP_CT_DIR_REPLY);

	return syndef_listener_trusts_first_rtt(&sent);
}

bool syndef_fetch_can_splice(struct syndef_facts *f)
{
	return is_tracking(f) && syndef_conntrack_calls();
}

enum syndef_path syndef_fetch_onward(struct syndef_facts *f)
{
	return syndef_route_onward(&context_of(f)->rx);
}

/* The origin of the packet's listener, or NULL if no listener has been found. */
const struct syndef_origin *syndef_context_origin(const struct syndef_context *ctx)
{
	const struct syndef_facts *f = &ctx->facts;

	return syndef_fact_known(f, SYNDEF_FACT_LISTENER) && f->listener ? &ctx->listener.origin : NULL;
}

enum syndef_return syndef_fetch_way_back(struct syndef_facts *f)
{
	u64 hash = syndef_facts_marks_hash(f, syndef_handshake_link(f->ifindex));
	struct syndef_context *ctx = context_of(f);
	int err;

	ctx->rx.reply_marks = syndef_marks_find(f->state->seen, hash, f->second);
	err = syndef_route_back(ctx->dp->ranges, &ctx->rx, syndef_context_origin(ctx), &ctx->way_back);
	if (!err)
		return ctx->way_back.by_rules ? SYNDEF_RETURN_BY_RULES : SYNDEF_RETURN_PLAIN;
	ctx->way_back.dst = NULL;
	if (err == -EXDEV)
		return SYNDEF_RETURN_DEFER;
	return err == -EADDRNOTAVAIL ? SYNDEF_RETURN_MARTIAN : SYNDEF_RETURN_NONE;
}

u64 syndef_fetch_hop(struct syndef_facts *f)
{
	return syndef_route_hop(context_of(f)->dp->ranges, RX(context_of(f), &f->pkt));
}

enum syndef_path syndef_fetch_trace(struct syndef_facts *f, enum syndef_trace trace)
{
	struct syndef_context *ctx = context_of(f);
	struct syndef_departure *left = &this_cpu_ptr(ctx->dp->cpu)->left;
	struct syndef_segment syn;
	enum syndef_path path;

	/* In observe mode the SYN itself goes on, and rules must not see it twice. */
	if (ctx->dry || (f->settings->mode == SYNDEF_MODE_OBSERVE && syndef_packet_is_syn(&f->pkt)))
		return syndef_facts_last_path(f);
	if (!ctx->rx.skb)
		return SYNDEF_PATH_UNTRACED;
	left->seen = false;
	if (trace == SYNDEF_TRACE_REPLAY || trace == SYNDEF_TRACE_SYNACK) {
		syn = syndef_recall_syn(f);
		if (trace == SYNDEF_TRACE_SYNACK)
			return syndef_answer_replay(ctx, &syn);
		path = syndef_firewall_replay_syn(&ctx->rx, &syn);
		/* A hook reports the same for a drop and a reject, but a reject has sent its answer. */
		return path == SYNDEF_PATH_FIREWALLED && left->seen ? SYNDEF_PATH_REJECTED : path;
	}

	path = syndef_firewall_trace(&ctx->rx, trace);
	if (trace == SYNDEF_TRACE_STRAY && path == SYNDEF_PATH_TRANSLATED)
		syndef_witness_keep(ctx->dp, &ctx->rx);
	if (syndef_packet_is_syn(&f->pkt) && path == SYNDEF_PATH_QUEUED)
		syndef_commit_kept_syn(&ctx->dp->state, f, left->seen && left->is_tcp ? &left->seg : NULL);
	if (syndef_commit_trace(&ctx->dp->state, f, trace, path))
		syndef_datapath_wake(ctx->dp);
	return path;
}

bool syndef_fetch_has_rules(struct syndef_facts *f)
{
	return syndef_rules_at_prerouting(context_of(f)->rx.net, f->pkt.flow.v6);
}

bool syndef_fetch_has_ipvs(struct syndef_facts *f)
{
	return syndef_rules_use_ipvs(context_of(f)->rx.net);
}
