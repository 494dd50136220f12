/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the decision may know about a packet.
 *
 * A front end sets the first few fields and defines the syndef_fetch_*()
 * functions, so they are bound when it is linked. The accessors below call each
 * of them only when its fact is needed, and at most once for a packet.
 */
#ifndef _SYNDEF_FACTS_H
#define _SYNDEF_FACTS_H

#include "state/state.h"

enum syndef_bridging {
	SYNDEF_BRIDGE_NONE,
	SYNDEF_BRIDGE_LOCAL,		/* the frame is for the bridge's own address */
	SYNDEF_BRIDGE_CROSSING,		/* it is on its way to another host */
};

enum syndef_socket {
	SYNDEF_SOCKET_NONE,
	SYNDEF_SOCKET_OTHER_ISN,	/* half-open, and this ACK is not the one it awaits */
	SYNDEF_SOCKET_AWAITED,		/* half-open, and this ACK completes it */
	SYNDEF_SOCKET_EXISTS,
};

enum syndef_tracked {
	SYNDEF_TRACKED_OFF,		/* nothing is tracked here */
	SYNDEF_TRACKED_NO,
	SYNDEF_TRACKED_UNSURE,
	SYNDEF_TRACKED_UNREPLIED,
	SYNDEF_TRACKED_INACTIVE,	/* half-open, closed, or an earlier connection's */
	SYNDEF_TRACKED_REPLIED,
	SYNDEF_TRACKED_AWAITED,		/* replied, and this ACK is for all that the server sent */
	SYNDEF_TRACKED_SPLICED,		/* a proxied connection */
};

/* The way back to the sender. */
enum syndef_return {
	SYNDEF_RETURN_PLAIN,
	SYNDEF_RETURN_BY_RULES,		/* routing rules or IPsec have a say */
	SYNDEF_RETURN_NONE,
	SYNDEF_RETURN_MARTIAN,
	SYNDEF_RETURN_DEFER,		/* it goes through the stack, which takes an sk_buff */
};

/* What stands behind a SYN-ACK that is on its way out. */
enum syndef_maker {
	SYNDEF_MAKER_USUAL,		/* a request socket, or another host */
	SYNDEF_MAKER_COOKIE,		/* nothing: it is a cookie that the stack has sent */
	SYNDEF_MAKER_FAST_OPEN,		/* a connection that the application can already accept */
};

/* These are compared as bytes, so they must have no padding. */
struct syndef_listener_facts {
	bool no_syncookies;	/* it would refuse a cookie */
	bool needs_syn;		/* a cookie would bypass a filter, or lose something */
	bool signs;		/* it may have a TCP-MD5 or TCP-AO key for this peer */
	bool accept_queue_full;
	bool brimming;		/* less than an eighth of its accept queue is free */
	bool syn_queue_full;
	bool crowded;		/* its SYN queue needs pruning */
	bool overflows;		/* a SYN that we pass would get no normal handshake */
	bool choosy;		/* it has a minimum TTL or a filter */
	bool no_timestamps;
	bool behind_nat;	/* a rule may send some of its clients elsewhere */
	bool loses_ecn;		/* it needs ECN, and would not have it after a cookie */
	bool takes_request;	/* it can be handed the handshake behind a cookie of our own */
	bool needs_skb;		/* a program picks it, or it is choosy */
	u16 queued;		/* connections that wait to be accepted */
};

/* A flow whose handshake we are still finishing. */
struct syndef_held {
	enum {
		SYNDEF_HELD_NONE,
		SYNDEF_HELD_COOKIE,	/* it waits for the firewall, or the accept queue */
		SYNDEF_HELD_PROXIED,	/* it waits for the server's SYN-ACK */
		SYNDEF_HELD_QUERY,	/* a query waits for the server's SYN-ACK */
	} kind;
	bool late;		/* the client has had to wait */
	bool closed;		/* it has sent its FIN */
	bool nudged;		/* it has sent a second bare ACK for its cookie */
	bool queued;		/* it waits for room in the accept queue */
	bool stamped;		/* it has agreed to timestamps, so the server must send none */
	struct syndef_segment syn;	/* what the server is sent */
	struct syndef_segment synack;	/* what the client was told */
};

/* Which kind of own cookie an ACK returns. */
enum syndef_own {
	SYNDEF_OWN_NONE,
	SYNDEF_OWN_LATER,	/* perhaps one, but this is not its first segment */
	SYNDEF_OWN_LISTENER,
	SYNDEF_OWN_PROXY,
};

/*
 * Traces and replays, which run a packet through the firewall. Unlike the other facts they have
 * side effects: rules count the packet, conntrack may keep an entry, and the service's entry
 * records where a SYN ended.
 */
enum syndef_trace {
	SYNDEF_TRACE_SYN,	/* a copy of this SYN */
	SYNDEF_TRACE_NAT,	/* the same, but past PREROUTING only if it is translated */
	SYNDEF_TRACE_REPLAY,	/* the SYN behind this cookie ACK */
	SYNDEF_TRACE_SYNACK,	/* and its SYN-ACK */
	SYNDEF_TRACE_FORWARD,	/* a copy of this ACK, on its way to a remote server */
	SYNDEF_TRACE_OTHERS,	/* such a SYN and ACK from another client */
	SYNDEF_TRACE_STRAY,	/* a copy of this segment: TRANSLATED if a rule claims it */
	SYNDEF_TRACES
};

enum syndef_fact {
	SYNDEF_FACT_POLICY = SYNDEF_TRACES,	/* the traces come first */
	SYNDEF_FACT_SERVICE_RULE,
	SYNDEF_FACT_TUNING,
	SYNDEF_FACT_TARGET,
	SYNDEF_FACT_BANNED,
	SYNDEF_FACT_HASH,
	SYNDEF_FACT_HANDSHAKE,
	SYNDEF_FACT_CLIENT,
	SYNDEF_FACT_RETRANSMITTED,
	SYNDEF_FACT_FOLLOWS,
	SYNDEF_FACT_OPTIONS,
	SYNDEF_FACT_CHECKSUM,
	SYNDEF_FACT_SOCKET,
	SYNDEF_FACT_LISTENER,
	SYNDEF_FACT_WELCOME,
	SYNDEF_FACT_HELD,
	SYNDEF_FACT_COOKIE,
	SYNDEF_FACT_GAP,
	SYNDEF_FACT_LATER,
	SYNDEF_FACT_OWN,
	SYNDEF_FACT_TRACKED,
	SYNDEF_FACT_ONWARD,
	SYNDEF_FACT_RETURN,
};

struct syndef_facts {
	/* From the front end */
	struct syndef_packet pkt;
	const struct syndef_state *state;
	const struct syndef_settings *settings;	/* a rule may have the decision replace them */
	unsigned long now;
	u32 second;		/* the same time */
	int ifindex;		/* the link that it came in at, or that a reply leaves by */
	u8 kind;		/* enum syndef_kind */
	u8 bridging;
	bool in_driver;		/* it has no sk_buff yet */
	bool sampled;		/* outside a flood, this segment stands for many */
	bool reply;		/* it is on its way out to a client */
	bool routed;		/* a reply that is forwarded, and not translated */
	bool adjustable;	/* a reply whose sequence numbers conntrack can shift */
	u8 maker;		/* of a reply: enum syndef_maker */
	union syndef_marks marks;	/* of a reply */
	bool has_policy;	/* with a rule that can match this kind of packet */
	u8 refusals;		/* the policy's SYNDEF_REFUSES_* */
	u32 policy_serial;	/* the policy's serial if rules go by the service alone, or 0 */
	u8 ruleset;		/* changes with the firewall's rules, as far as we can tell */
	u32 known;		/* a bit for each fact and trace; zero at first */

	/* Looked up in the state by the decision, for the later steps to reuse */
	struct syndef_target target;
	const struct syndef_tuning *tuning;
	struct syndef_source *source;		/* the sender's entry, if it is over its limit */
	struct syndef_server *server;
	const struct syndef_listener *remote;	/* that server's listener */
	u32 *prefix;
	u32 prefix_word;
	struct syndef_bloom_line *line;
	u64 bits;
	u64 *last_segment;
	u32 step;

	/* Use the accessors */
	u32 service_rule;	/* the rule for the service's SYNs */
	u64 hash;
	struct syndef_handshake handshake;
	struct syndef_client *client;
	struct syndef_options options;
	const struct syndef_listener_facts *listener;
	const struct syndef_held *held;
	u16 cookie;
	u8 policy, own, socket, tracked, onward, way_back;
	bool banned, retransmitted, follows, checksum_ok, welcome, gap, later;
	u8 trace[SYNDEF_TRACES];
};

/* Outside a flood one segment in this many is sampled, to notice a flood of strays. */
#define SYNDEF_STRAY_PERIOD	61

/* In place of an action: a rule's filter has a say, which takes an sk_buff. */
#define SYNDEF_ACTION_DEFER	__SYNDEF_ACTION_MAX

/* The action of the first rule that matches. */
enum syndef_action syndef_fetch_policy(struct syndef_facts *f);
/* The tuning of the rule for the packet's connection, or NULL. For a SYN, fetch the policy first. */
const struct syndef_tuning *syndef_fetch_tuning(struct syndef_facts *f);
/* Whether a rule would now drop any SYN of the packet's connection. */
bool syndef_fetch_banned(struct syndef_facts *f);
void syndef_fetch_options(struct syndef_facts *f, struct syndef_options *options);
/* A TCP segment's bytes, from the IP header to the end of the options. */
const u8 *syndef_fetch_headers(struct syndef_facts *f);
bool syndef_fetch_checksum_ok(struct syndef_facts *f);
enum syndef_socket syndef_fetch_socket(struct syndef_facts *f);
/* NULL if nothing listens. */
const struct syndef_listener_facts *syndef_fetch_listener(struct syndef_facts *f);
/* Whether a choosy listener takes this SYN. */
bool syndef_fetch_welcome(struct syndef_facts *f);
/* NULL if the flow is not held. */
const struct syndef_held *syndef_fetch_held(struct syndef_facts *f);
/* The MSS in this host's cookie, or 0 if this ACK returns none. */
u16 syndef_fetch_cookie(struct syndef_facts *f);
/* Whether bytes are missing ahead of a segment that returns that cookie. */
bool syndef_fetch_gap(struct syndef_facts *f);
/* Whether a segment seems to follow such a cookie, or one of our own, by its numbers and its echo. */
bool syndef_fetch_later(struct syndef_facts *f);
enum syndef_tracked syndef_fetch_tracked(struct syndef_facts *f);
/* Where the packet would go if no rule interfered: LOCAL, FORWARDED or UNKNOWN. */
enum syndef_path syndef_fetch_onward(struct syndef_facts *f);
enum syndef_return syndef_fetch_way_back(struct syndef_facts *f);
/* Where the packet got to, or SYNDEF_PATH_UNTRACED from a front end that cannot run it. */
enum syndef_path syndef_fetch_trace(struct syndef_facts *f, enum syndef_trace trace);
/* The kernel's cookie for a SYN, and the offset that listeners add to the flow's timestamps. */
u32 syndef_fetch_new_cookie(struct syndef_facts *f, unsigned int mss_index);
u32 syndef_fetch_ts_offset(struct syndef_facts *f);
u32 syndef_fetch_clock_ms(void);
/* Whether the fetched listener's description holds for all clients, and is likely to for a while. */
bool syndef_fetch_listener_lasts(struct syndef_facts *f);
/* A number that two clients share only if replies to them take the same route, or 0. */
u64 syndef_fetch_hop(struct syndef_facts *f);
/* These are cheap, so they are not remembered. Without rules, nothing is tracked or translated. */
bool syndef_fetch_has_rules(struct syndef_facts *f);
bool syndef_fetch_has_ipvs(struct syndef_facts *f);
/* How many 64ths of conntrack's table are in use. */
u32 syndef_fetch_conntrack_use(struct syndef_facts *f);
/* Whether most of the first connections in the fetched listener's accept queue have sent nothing. */
bool syndef_fetch_queue_is_silent(struct syndef_facts *f);
/* Whether the server has sent data on this connection, and the client none. */
bool syndef_fetch_greeted(struct syndef_facts *f);
/* Whether an adjustable SYN-ACK's sender is known to send by its handshake's round trip, as BBR does. */
bool syndef_fetch_trusts_first_rtt(struct syndef_facts *f);
/* Whether the rule that has been found for the packet drops the sources that it names. */
bool syndef_fetch_rule_bans(struct syndef_facts *f);
/* Whether conntrack is at work, which a proxied connection needs. */
bool syndef_fetch_can_splice(struct syndef_facts *f);

enum syndef_own syndef_facts_check_own(const struct syndef_facts *f);

static inline bool syndef_fact_known(const struct syndef_facts *f, unsigned int fact)
{
	return f->known & BIT(fact);
}

/* Return true the first time that it is called for a @fact. */
static inline bool syndef_fact_is_new(struct syndef_facts *f, unsigned int fact)
{
	if (syndef_fact_known(f, fact))
		return false;
	f->known |= BIT(fact);
	return true;
}

#define SYNDEF_FACT(type, name, id, fetch)				\
static inline type syndef_fact_##name(struct syndef_facts *f)		\
{									\
	if (syndef_fact_is_new(f, SYNDEF_FACT_##id))			\
		f->name = fetch;					\
	return f->name;							\
}

static inline u64 syndef_facts_client_id(const struct syndef_facts *f)
{
	return syndef_client_id(&f->pkt.flow.saddr, f->pkt.flow.v6);
}

SYNDEF_FACT(enum syndef_action, policy, POLICY,
	    f->has_policy ? syndef_fetch_policy(f) : SYNDEF_ACTION_PROTECT)
SYNDEF_FACT(bool, banned, BANNED, f->refusals & SYNDEF_REFUSES_BY_DROP && syndef_fetch_banned(f))
SYNDEF_FACT(u64, hash, HASH, syndef_flow_hash(&f->pkt.flow, &f->state->flow_key))
SYNDEF_FACT(struct syndef_client *, client, CLIENT,
	    syndef_known_find(&f->state->known, syndef_facts_client_id(f), f->second))
SYNDEF_FACT(bool, checksum_ok, CHECKSUM, syndef_fetch_checksum_ok(f))
SYNDEF_FACT(enum syndef_socket, socket, SOCKET, syndef_fetch_socket(f))
SYNDEF_FACT(const struct syndef_listener_facts *, listener, LISTENER, syndef_fetch_listener(f))
SYNDEF_FACT(bool, welcome, WELCOME, syndef_fetch_welcome(f))
SYNDEF_FACT(const struct syndef_held *, held, HELD, syndef_fetch_held(f))
SYNDEF_FACT(u16, cookie, COOKIE,
	    f->server ? syndef_server_cookie_check(f->server, &f->pkt, f->now) : syndef_fetch_cookie(f))
SYNDEF_FACT(bool, gap, GAP, syndef_fetch_gap(f))
SYNDEF_FACT(bool, later, LATER, syndef_fetch_later(f))
SYNDEF_FACT(enum syndef_own, own, OWN, syndef_facts_check_own(f))
SYNDEF_FACT(enum syndef_tracked, tracked, TRACKED, syndef_fetch_tracked(f))
SYNDEF_FACT(enum syndef_path, onward, ONWARD,
	    f->bridging == SYNDEF_BRIDGE_CROSSING ? SYNDEF_PATH_BRIDGED : syndef_fetch_onward(f))
SYNDEF_FACT(enum syndef_return, way_back, RETURN, syndef_fetch_way_back(f))

static inline bool syndef_look_for_earlier_syn(struct syndef_facts *f)
{
	const struct syndef_retransmits *filter = &f->state->retransmits;
	u64 hash = syndef_bloom_hash(&f->pkt, filter->key);

	f->line = syndef_retransmits_line(filter, hash);
	f->bits = syndef_bloom_bits(hash);
	f->step = syndef_retransmits_step(f->now);
	return syndef_bloom_test(f->line, f->bits, f->step);
}

static inline bool syndef_look_for_earlier_segment(struct syndef_facts *f)
{
	f->last_segment = syndef_last_segment(f->state->seen, syndef_fact_hash(f), &f->pkt);
	return syndef_segment_follows(*f->last_segment, f->hash, &f->pkt);
}

/*
 * Whether the packet repeats or continues an earlier one. Asking also has the commit step remember
 * this packet, so that the next can be recognised.
 */
SYNDEF_FACT(bool, retransmitted, RETRANSMITTED, syndef_look_for_earlier_syn(f))
SYNDEF_FACT(bool, follows, FOLLOWS, syndef_look_for_earlier_segment(f))

static inline const struct syndef_options *syndef_fact_options(struct syndef_facts *f)
{
	if (syndef_fact_is_new(f, SYNDEF_FACT_OPTIONS))
		syndef_fetch_options(f, &f->options);
	return &f->options;
}

static inline enum syndef_path syndef_fact_trace(struct syndef_facts *f, enum syndef_trace trace)
{
	if (syndef_fact_is_new(f, trace))
		f->trace[trace] = syndef_fetch_trace(f, trace);
	return f->trace[trace];
}

static inline u64 syndef_facts_flow_key(const struct syndef_facts *f)
{
	return syndef_flow_key(&f->state->handshakes, &f->pkt.flow);
}

/* A copy of the flow's record, whose state is SYNDEF_HS_NONE if it has none. */
static inline const struct syndef_handshake *syndef_fact_handshake(struct syndef_facts *f)
{
	const struct syndef_handshakes *table = &f->state->handshakes;

	if (syndef_fact_is_new(f, SYNDEF_FACT_HANDSHAKE)) {
		u64 key = syndef_facts_flow_key(f);

		f->handshake = syndef_handshake_may_exist(table, key) ?
			       syndef_handshake_get(table, key, syndef_fact_hash(f), f->second) :
			       (struct syndef_handshake){};
	}
	return &f->handshake;
}

/* Take on the settings of the connection's rule. Return false if that rule says "mode off". */
static inline bool syndef_facts_tune(struct syndef_facts *f, bool may_have_rule)
{
	if (syndef_fact_is_new(f, SYNDEF_FACT_TUNING)) {
		f->tuning = may_have_rule ? syndef_fetch_tuning(f) : NULL;
		if (f->tuning && f->tuning->id)
			f->settings = rcu_dereference(f->tuning->settings);
	}
	return !f->tuning || f->tuning->rule.mode != SYNDEF_MODE_OFF;
}

/* Whether the attack that covers the packet was found under the settings of another rule. */
static inline bool syndef_facts_foreign_attack(const struct syndef_facts *f)
{
	return unlikely(READ_ONCE(f->target.attack->tuning) != f->settings->tuning);
}

static inline void syndef_facts_look_up_target(struct syndef_facts *f)
{
	if (syndef_fact_is_new(f, SYNDEF_FACT_TARGET))
		syndef_services_lookup(f->state->services, &f->pkt.flow, &f->target);
}

/*
 * Find the packet's service and attack. Call syndef_facts_tune() first. An attack that was found
 * under another rule's settings, which only observe, does not cover this packet.
 */
static inline void syndef_facts_find_target(struct syndef_facts *f)
{
	syndef_facts_look_up_target(f);
	if (syndef_facts_foreign_attack(f) && READ_ONCE(f->target.attack->observed))
		f->target.attacked = false;
}

/* The first limit of the connection's rule, or NULL. */
static inline const struct syndef_limit *syndef_facts_limit(const struct syndef_facts *f)
{
	return f->tuning && f->tuning->limit.name ? &f->tuning->limit : NULL;
}

static inline bool syndef_facts_over_limit(struct syndef_facts *f)
{
	if (!syndef_facts_limit(f))
		return false;
	f->source = syndef_source_over_limit(&f->state->sources, &f->tuning->limit,
					     SYNDEF_COPY(f->pkt.flow), f->now);
	return f->source;
}

/*
 * Whether the source is over either of its rule's limits. The fast path checks only the first, so
 * there the second takes effect when the handshake's ACK arrives.
 */
static inline bool syndef_facts_over_limits(struct syndef_facts *f)
{
	if (!syndef_facts_over_limit(f) && syndef_facts_limit(f) && f->tuning->second_limit)
		f->source = syndef_source_over_limit(&f->state->sources, f->tuning->second_limit,
						     &f->pkt.flow, f->now);
	return syndef_facts_limit(f) && f->source;
}

static inline bool syndef_facts_regular(struct syndef_facts *f)
{
	const struct syndef_known *known = &f->state->known;

	return syndef_fact_client(f) && syndef_known_regular(known, f->client - known->clients);
}

/* The shortage of the packet's service, whether suspected or confirmed, or NULL. */
static inline struct syndef_shortage *syndef_facts_shortage(const struct syndef_facts *f)
{
	struct syndef_service *service = f->target.service;

	return service && READ_ONCE(service->shortage.cause) ? &service->shortage : NULL;
}

static inline bool syndef_facts_conntrack_full(struct syndef_facts *f)
{
	return syndef_fetch_conntrack_use(f) >= 63;
}

/* Whether the packet's destination is being defended. */
static inline bool syndef_facts_mitigating(const struct syndef_facts *f)
{
	return f->target.attacked || f->settings->mode == SYNDEF_MODE_ALWAYS;
}

/* Whether the attack on the packet's destination is only suspected so far. */
static inline bool syndef_facts_suspecting(const struct syndef_facts *f)
{
	return f->settings->mode != SYNDEF_MODE_ALWAYS && syndef_service_suspected(f->target.attack);
}

static inline bool syndef_facts_awaiting(const struct syndef_facts *f, enum syndef_action challenge)
{
	return syndef_challenge_is_out(&f->state->challenges, challenge, f->now);
}

/* Whether the packet has been found to return a cookie of our own. */
static inline bool syndef_facts_own_cookie(const struct syndef_facts *f)
{
	return syndef_fact_known(f, SYNDEF_FACT_OWN) && f->own > SYNDEF_OWN_LATER;
}

static inline u32 syndef_facts_epoch(const struct syndef_facts *f)
{
	return f->second / SYNDEF_OWN_EPOCH_S;
}

/* The keys under which the packet's parts are found in the tables. */
static inline u64 syndef_facts_prefix_hash(const struct syndef_facts *f)
{
	return syndef_prefix_hash(&f->state->replies, syndef_facts_client_id(f), f->pkt.flow.v6);
}

static inline u32 syndef_facts_guess_bucket(const struct syndef_facts *f)
{
	return syndef_guess_bucket(syndef_facts_prefix_hash(f));
}

static inline u64 syndef_facts_address_hash(const struct syndef_facts *f)
{
	return syndef_addr_hash(&f->pkt.flow.daddr, 0, f->state->detector.key);
}

static inline u64 syndef_facts_service_hash(const struct syndef_facts *f)
{
	return syndef_addr_hash(&f->pkt.flow.daddr, (__force u16)f->pkt.flow.dport,
				f->state->detector.key);
}

/* The key of a service's reply marks. @link is from syndef_handshake_link(). */
static inline u64 syndef_facts_marks_hash(const struct syndef_facts *f, u8 link)
{
	return syndef_facts_service_hash(f) + link * f->state->known.key;
}

/* The key of the guard's order for this service and this source, or the source's @prefix. */
static inline u64 syndef_facts_order_hash(const struct syndef_facts *f, bool prefix)
{
	return syndef_facts_service_hash(f) +
	       (prefix ? syndef_facts_prefix_hash(f) : syndef_facts_client_id(f) * f->state->known.key);
}

static inline struct syndef_entry syndef_facts_speaker(const struct syndef_facts *f)
{
	return syndef_table_get(&f->state->seen->table[SYNDEF_SPEAKERS], syndef_facts_service_hash(f),
				f->second);
}

/* The key of one handshake: its flow, and a @number that tells the flow's handshakes apart. */
static inline u64 syndef_facts_handshake_hash(struct syndef_facts *f, u32 number)
{
	return syndef_fact_hash(f) + (number + 1ULL) * f->state->known.key;
}

/* Whether the source is to get no cookie of our own, as its prefix has been guessing them. */
static inline bool syndef_facts_guessing(const struct syndef_facts *f)
{
	return syndef_guesses_wary(&f->state->guesses, syndef_facts_guess_bucket(f), f->second);
}

/* Whether the packet's service has lately completed a handshake. */
static inline bool syndef_facts_served(const struct syndef_facts *f)
{
	return syndef_seen(f->state->seen, SYNDEF_SERVED, syndef_facts_service_hash(f), f->second);
}

/* Whether this very SYN has gone on before, and its handshake is still open. */
static inline bool syndef_facts_repeats_syn(struct syndef_facts *f)
{
	return syndef_handshake_is_open(syndef_fact_handshake(f)) && f->handshake.isn == f->pkt.seq;
}

/* Whether the destination has lately been found to reply by another way than through us. */
static inline bool syndef_facts_one_way(const struct syndef_facts *f)
{
	return syndef_seen(f->state->seen, SYNDEF_ONE_WAY, syndef_facts_address_hash(f), f->second);
}

/* Whether the source has lately repeated a SYN in place of answering its probe. */
static inline bool syndef_facts_deaf(const struct syndef_facts *f)
{
	return syndef_seen(f->state->seen, SYNDEF_DEAF, syndef_facts_client_id(f), f->second);
}

/* The entry of a flow, or of one of its cookies, at a router or a gateway. */
static inline struct syndef_entry syndef_facts_flow(const struct syndef_facts *f, u64 hash)
{
	return syndef_table_get(&f->state->seen->table[SYNDEF_FLOWS], hash, f->second);
}

u32 syndef_facts_cookie_name(const struct syndef_facts *f);
u64 syndef_facts_datagram(const struct syndef_facts *f);
enum syndef_claim syndef_facts_claim(struct syndef_facts *f);
enum syndef_path syndef_facts_last_path(struct syndef_facts *f);

#endif /* _SYNDEF_FACTS_H */
