// SPDX-License-Identifier: GPL-2.0
/* Making and sending the replies of the challenges that have one. */
#include "host/reply.h"
#include "host/secrets.h"

#include "query.h"

/*
 * The acknowledgement number is wrong, so the client answers with a RST that
 * quotes it. It is less than a window too low, so that conntrack in the
 * client's own router lets it through, and its low half is our MAC.
 */
static void make_probe(struct syndef_facts *f, struct syndef_segment *seg)
{
	u16 quote = syndef_probe_mac(&f->state->challenges, 0, syndef_fact_hash(f));

	seg->ack = f->pkt.seq - (u16)(f->pkt.seq - quote);
	seg->seq = ~seg->ack;	/* never looked at */
}

static void make_reset(struct syndef_query *q, struct syndef_segment *seg)
{
	struct syndef_facts *f = &q->facts;

	seg->seq = syndef_challenge_mac(&f->state->challenges, 0, syndef_fact_hash(f), f->pkt.seq);
	seg->mss = q->way_back->metrics.mss;
	seg->has = SYNDEF_OPT_MSS;
}

/*
 * RFC 3168: a SYN that is itself marked ECN-capable has met a broken path, unless
 * a reserved bit says that it follows a later standard.
 */
static __always_inline bool wants_ecn(const struct syndef_query *q)
{
	u8 flags = q->facts.pkt.flags;

	return unlikely(flags & SYNDEF_ECE) && flags & SYNDEF_CWR &&
	       (INET_ECN_is_not_ect(syndef_rx_dsfield(&q->rx)) || syndef_rx_tcp(&q->rx)[12] & 0x0f);
}

static bool make_cookie(struct syndef_query *q, struct syndef_listener_info *listener,
			struct syndef_segment *seg)
{
	const struct syndef_options *opt = &q->facts.options;
	const struct syndef_listener *offer;
	unsigned int index;
	bool accecn;

	index = syndef_cookie_index(q->facts.pkt.flow.v6, min(opt->mss, listener->mss_clamp));
	offer = syndef_listener_arm(listener, &q->rx, q->way_back->metrics, index);
	if (unlikely(!offer))
		return false;
	seg->seq = syndef_host_cookie(&q->rx, index);
	accecn = syndef_kernel_grants_accecn(q->rx.net) &&
		 syndef_cookie_asks_accecn(syndef_rx_tcp(&q->rx));
	syndef_cookie_negotiate(seg, offer, opt, accecn || wants_ecn(q), listener->clock_ms);
	if (accecn)
		syndef_cookie_grant_accecn(seg, syndef_rx_dsfield(&q->rx) & INET_ECN_MASK);
	if (seg->has & SYNDEF_OPT_TIMESTAMP)
		seg->tsval += syndef_host_ts_offset(&q->rx);
	return true;
}

static void make_remote_cookie(struct syndef_query *q, struct syndef_segment *seg)
{
	const struct syndef_facts *f = &q->facts;
	const struct syndef_server *server = f->server;
	s64 elapsed = syndef_server_elapsed_ms(server, f->now);
	u16 mss = min(f->options.mss, f->remote->mss);

	seg->seq = syndef_cookie_make(&server->keys, &f->pkt.flow, f->pkt.seq,
				      syndef_cookie_index(f->pkt.flow.v6, mss),
				      (server->cookie_clock_ms + elapsed) / SYNDEF_MINUTE_MS);
	syndef_cookie_negotiate(seg, f->remote, &f->options, wants_ecn(q),
				server->tcp_clock_ms + elapsed);
	seg->mss = min(seg->mss, q->way_back->metrics.mss);
}

/* The SYN's own buffer may be used up, even if this fails. */
bool syndef_challenge_send(struct syndef_query *q, enum syndef_action challenge)
{
	struct syndef_listener_info *listener = q->listener;
	struct syndef_segment seg = {
		.ack = q->facts.pkt.seq + 1,
		.window = U16_MAX,
		.flags = SYNDEF_SYN | SYNDEF_ACK,
	};

	switch (challenge) {
	case SYNDEF_ACTION_COOKIE:
		if (!listener)
			make_remote_cookie(q, &seg);
		else if (!make_cookie(q, listener, &seg))
			return false;
		break;
	case SYNDEF_ACTION_PROBE:
		make_probe(&q->facts, &seg);
		break;
	case SYNDEF_ACTION_RESET:
		make_reset(q, &seg);
		break;
	default:
		return true;
	}
	seg.ttl = q->way_back->ttl;
	if (listener) {
		seg.ttl = listener->origin.ttl ?: seg.ttl;
		seg.tos = listener->origin.tos;
	}
	return syndef_reply_send(&q->rx, q->way_back, &seg, listener);
}
