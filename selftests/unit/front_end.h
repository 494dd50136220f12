/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A front end that takes its facts from a table, on the module's own state,
 * decision and commit step. It aborts if the decision writes to the state, or
 * if a fact is fetched or a trace is run twice for one packet.
 */
#ifndef _SYNDEF_FRONT_END_H
#define _SYNDEF_FRONT_END_H

#include <assert.h>
#include <sys/mman.h>

#include "decision.h"

/* What the host would say about a packet. All zero is a local listener and no firewall. */
struct host {
	enum syndef_kind kind;
	enum syndef_action policy;
	bool tuned;	/* its rule has sim.tuning */
	bool banned;	/* a rule drops its connection's SYNs */
	bool refusing;	/* the policy has a rule that drops something else */
	enum syndef_maker maker;
	enum syndef_bridging bridging;
	enum syndef_socket socket;
	enum syndef_tracked tracked;
	enum syndef_return way_back;
	struct syndef_listener_facts listener;
	u8 options;
	bool closed, forwarded, cookie, bad_checksum, rules, ipvs, sampled, unsent;
	bool unwelcome, gap, later, untracked, stateless;
	struct syndef_held held;
	/* Where traces end, if not where the routes lead */
	enum syndef_path trace[SYNDEF_TRACES];
	bool short_of_memory;
	u8 conntrack_use;
	bool fleeting;	/* the listener's description does not last */
};

#define SIM_DEBTS	1024

static struct {
	struct syndef_state *state;
	struct syndef_settings settings, tuned;
	struct syndef_tuning tuning;
	unsigned long now;
	const struct host *host;
	bool unguarded;	/* making the state read-only is most of a packet's cost */
	struct syndef_shortcuts *shortcuts;	/* each CPU's, if the fast path is in use */
	bool fast;	/* it has taken the last packet */
	struct syndef_segment reply;	/* to the last SYN that had one */
	u32 fetched;	/* facts and traces, for the last packet */
} sim;

u64 siphash(const void *data, size_t len, const siphash_key_t *key)
{
	return any_keyed_hash(data, len, key);
}

static const struct host *fetch(unsigned int fact)
{
	assert(!(sim.fetched & BIT(fact)));
	sim.fetched |= BIT(fact);
	return sim.host;
}

enum syndef_action syndef_fetch_policy(struct syndef_facts *f)
{
	const struct host *host = fetch(SYNDEF_FACT_POLICY);

	/* As the compiler has it. */
	if (host->tuned && sim.tuning.rule.mode == SYNDEF_MODE_OFF && syndef_packet_is_syn(&f->pkt))
		return SYNDEF_ACTION_PASS;
	return host->policy;
}

const struct syndef_tuning *syndef_fetch_tuning(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_TUNING)->tuned ? &sim.tuning : NULL;
}

bool syndef_fetch_banned(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_BANNED)->banned;
}

const u8 *syndef_fetch_headers(struct syndef_facts *f)
{
	static const u8 headers[SYNDEF_SAMPLE_BYTES];

	return headers;
}

void syndef_fetch_options(struct syndef_facts *f, struct syndef_options *options)
{
	*options = (struct syndef_options){ .has = fetch(SYNDEF_FACT_OPTIONS)->options };
	if (f->pkt.thlen > SYNDEF_TCP_LEN) {
		options->layout = USUAL_LAYOUT;
		options->mss = 1460;
		options->tsval = f->pkt.seq;
		options->has |= SYNDEF_OPT_MSS;
	}
}

bool syndef_fetch_checksum_ok(struct syndef_facts *f)
{
	assert(!f->pkt.fragment);
	return !fetch(SYNDEF_FACT_CHECKSUM)->bad_checksum;
}

enum syndef_socket syndef_fetch_socket(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_SOCKET)->socket;
}

const struct syndef_listener_facts *syndef_fetch_listener(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_LISTENER)->closed ? NULL : &sim.host->listener;
}

bool syndef_fetch_welcome(struct syndef_facts *f)
{
	return !fetch(SYNDEF_FACT_WELCOME)->unwelcome;
}

const struct syndef_held *syndef_fetch_held(struct syndef_facts *f)
{
	return sim.host->held.kind ? &sim.host->held : NULL;
}

bool syndef_fetch_gap(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_GAP)->gap;
}

bool syndef_fetch_later(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_LATER)->later;
}

u16 syndef_fetch_cookie(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_COOKIE)->cookie ? 1440 : 0;
}

enum syndef_tracked syndef_fetch_tracked(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_TRACKED)->tracked;
}

enum syndef_path syndef_fetch_onward(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_ONWARD)->forwarded ? SYNDEF_PATH_FORWARDED : SYNDEF_PATH_LOCAL;
}

enum syndef_return syndef_fetch_way_back(struct syndef_facts *f)
{
	return fetch(SYNDEF_FACT_RETURN)->way_back;
}

static void sim_guard(bool on)
{
	assert(sim.unguarded || !mprotect(arena, arena_used, on ? PROT_READ : PROT_READ | PROT_WRITE));
}

enum syndef_path syndef_fetch_trace(struct syndef_facts *f, enum syndef_trace trace)
{
	const struct host *host = fetch(trace);
	enum syndef_path path = host->forwarded ? SYNDEF_PATH_FORWARDED : SYNDEF_PATH_LOCAL;

	if (f->settings->mode == SYNDEF_MODE_OBSERVE && syndef_packet_is_syn(&f->pkt))
		return syndef_facts_last_path(f);
	path = host->short_of_memory ? SYNDEF_PATH_UNKNOWN : host->trace[trace] ?: path;
	if (trace == SYNDEF_TRACE_STRAY && path != SYNDEF_PATH_TRANSLATED)
		path = SYNDEF_PATH_LOCAL;
	sim_guard(false);
	syndef_commit_trace(sim.state, f, trace, path);
	sim_guard(true);
	return path;
}

u32 syndef_fetch_new_cookie(struct syndef_facts *f, unsigned int mss_index)
{
	return syndef_cookie_make(&(struct syndef_keys){}, &f->pkt.flow, f->pkt.seq, mss_index, 0);
}

u32 syndef_fetch_ts_offset(struct syndef_facts *f)
{
	return f->pkt.flow.ports;
}

u32 syndef_fetch_clock_ms(void)
{
	return jiffies_to_msecs(sim.now);
}

bool syndef_fetch_listener_lasts(struct syndef_facts *f)
{
	const struct syndef_listener_facts *listener = &sim.host->listener;

	return !sim.host->fleeting && !listener->choosy && !listener->signs &&
	       !listener->accept_queue_full;
}

/* There are three routes, which differ in their MSS. */
u64 syndef_fetch_hop(struct syndef_facts *f)
{
	return 1 + (f->pkt.flow.saddr.in6.s6_addr[15] % 8 == 7) +
	       2 * (f->pkt.flow.saddr.in6.s6_addr[15] % 8 == 6);
}

bool syndef_fetch_has_rules(struct syndef_facts *f)
{
	return sim.host->rules;
}

bool syndef_fetch_has_ipvs(struct syndef_facts *f)
{
	return sim.host->ipvs;
}

u32 syndef_fetch_conntrack_use(struct syndef_facts *f)
{
	return sim.host->conntrack_use;
}

bool syndef_fetch_queue_is_silent(struct syndef_facts *f)
{
	assert(syndef_fact_known(f, SYNDEF_FACT_LISTENER) && f->listener);
	return false;
}

bool syndef_fetch_trusts_first_rtt(struct syndef_facts *f)
{
	assert(f->reply && f->adjustable);
	return false;
}

bool syndef_fetch_greeted(struct syndef_facts *f)
{
	return false;
}

bool syndef_fetch_rule_bans(struct syndef_facts *f)
{
	return sim.host->banned;
}

bool syndef_fetch_can_splice(struct syndef_facts *f)
{
	return !sim.host->stateless;
}

/* What the worker does. */
static void sim_tick(void)
{
	struct syndef_services *table = sim.state->services;
	struct syndef_event event;

	syndef_samples_learn(&sim.state->samples, table);
	for (int i = 0; i < SYNDEF_SERVICES; i++) {
		struct syndef_settings own = sim.settings;

		if (table->pool[i].tuning && own.mode != SYNDEF_MODE_OFF)
			syndef_tuning_apply(&sim.tuning, &own);
		syndef_attack_review(table, &table->pool[i], &own, sim.now, &event);
		syndef_shortage_review(sim.state, &table->pool[i], &sim.settings, sim.now, &event);
	}
	syndef_attacks_widen(table, &sim.settings, sim.now);
	syndef_challenges_turn_key(&sim.state->challenges, sim.now);
	syndef_state_count_replies(sim.state, sim.now);
	syndef_replies_share_out(&sim.state->replies, sim.settings.reply_limit);
}

/* What a rule that has no settings and no limit would have. */
static const struct syndef_policy_tuning untuned = {
	.mode = SYNDEF_INHERIT, .syn_threshold = SYNDEF_INHERIT, .hold_ms = SYNDEF_INHERIT,
	.imbalance_threshold = SYNDEF_INHERIT, .burst = 1, .limit_s = 1, .length = { 32, 64 },
};

static void sim_set_tuning(const struct syndef_policy_tuning *rule)
{
	sim.tuning = (struct syndef_tuning){};
	syndef_tuning_init(&sim.tuning, rule, 0, NULL, sim.now);
}

/* Give sim.tuning these fields, as in sim_tune(rule.mode = SYNDEF_MODE_OFF). */
#define sim_tune(...) do {						\
	struct syndef_policy_tuning rule = untuned;			\
									\
	__VA_ARGS__;							\
	sim_set_tuning(&rule);						\
} while (0)

static void sim_start(enum syndef_mode mode)
{
	static const struct syndef_sizes sizes = { 64, 16, 64, 61 };

	arena_reset();
	srand48(1);
	sim.now = 1UL << 32;
	sim.state = arena_alloc(sizeof(*sim.state));
	syndef_state_alloc(sim.state, &sizes, sim.now);
	sim.state->challenges.cookies_checked = true;
	assert(!syndef_table_alloc(&sim.state->seen->table[SYNDEF_DEBTS_OWED], NULL, SIM_DEBTS));
	sim.shortcuts = NULL;
	syndef_settings_init(&sim.settings);
	sim.settings.mode = mode;
	sim_set_tuning(&untuned);
	sim_tick();
}

/* Make this host a gateway for the flow's destination. */
static inline struct syndef_server *sim_add_server(const struct syndef_flow *flow)
{
	struct syndef_server *server = arena_alloc(sizeof(*server) + sizeof(*server->listener));

	*server = (struct syndef_server){
		.addr = flow->daddr, .v6 = flow->v6, .count = 1, .fed_at = sim.now,
		.cookie_clock_ms = SYNDEF_MINUTE_MS * 3 / 2,
	};
	server->listener[0] = (struct syndef_listener){ ntohs(flow->dport), 1460 };
	assert(!syndef_flows_alloc(sim.state->seen, NULL, 64));
	assert(!syndef_server_set(&sim.state->servers, server));
	return server;
}

/* A SYN like Linux's, from the n-th client to port 80. */
static struct syndef_packet sim_syn(bool v6, u32 client)
{
	struct syndef_packet pkt = {
		.flow = { .sport = htons(40000), .dport = htons(80), .v6 = v6 },
		.len = syndef_ip_len(v6) + 40, .thoff = syndef_ip_len(v6), .thlen = 40,
		.proto = IPPROTO_TCP, .ttl = 60, .flags = SYNDEF_SYN, .window = 64240, .seq = 1000,
	};

	syndef_client_addr(v6 ? 0x20010db800000001ULL : SYNDEF_CLIENT_IP4 | 0xc6120001,
			   &pkt.flow.daddr);
	syndef_client_addr(v6 ? 0x20010db810000000ULL + client :
				SYNDEF_CLIENT_IP4 | (0x64400001 + client), &pkt.flow.saddr);
	return pkt;
}

static void sim_decide(void (*decide)(struct syndef_facts *, struct syndef_verdict *),
		       struct syndef_facts *f, struct syndef_verdict *v)
{
	sim_guard(true);
	decide(f, v);
	sim_guard(false);
}

/* Make the reply of the general decision, and leave the fast path a template for the next. */
static void sim_reply(struct syndef_facts *f, const struct syndef_verdict *v, struct syndef_shortcut *cut)
{
	struct syndef_template template = {
		.hop = syndef_fetch_hop(f), .by_rules = sim.host->way_back == SYNDEF_RETURN_BY_RULES,
		.terms = {
			.offer = { .mss = 1460, .window = 1000, .flags = 0xf }, .wscale = { 6, 7, 8, 9 },
			.clock_ms = syndef_fetch_clock_ms(), .mss_clamp = U16_MAX, .rules_mss = U16_MAX,
		},
	};

	template.terms.route_mss = 1400 + template.hop;
	template.terms.ttl = 60 + template.hop;
	syndef_make_challenge(f, v, &template.terms, &sim.reply);
	if (cut)
		syndef_shortcut_learn_template(cut, f, &template);
}

/* One packet at one hook, as the datapath handles it. */
static struct syndef_verdict sim_run(void (*decide)(struct syndef_facts *, struct syndef_verdict *),
				     const struct syndef_packet *pkt, const struct host *host)
{
	struct syndef_shortcut *shortcut = NULL;
	const struct syndef_template *template = NULL;
	struct syndef_verdict v;
	struct syndef_facts f;

	/* Whatever a front end need not set is garbage. */
	memset(&f, 0xa5, sizeof(f));
	f.pkt = *pkt;
	f.state = sim.state;
	f.settings = &sim.settings;
	f.now = sim.now;
	f.second = syndef_seconds(f.now);
	f.ifindex = 2;
	f.reply = decide == syndef_decide_reply;
	f.kind = host->kind;
	f.bridging = host->bridging;
	f.sampled = host->sampled && host->kind == SYNDEF_KIND_TCP && !syndef_packet_is_syn(pkt);
	f.routed = host->forwarded;
	f.adjustable = !host->untracked;
	f.has_policy = host->policy || host->tuned;
	f.refusals = (host->banned || host->refusing ? SYNDEF_REFUSES_BY_DROP : 0) |
		     (sim.tuning.limit.name ? SYNDEF_REFUSES_BY_LIMIT : 0);
	f.maker = host->maker;
	f.marks.word = 0;
	f.policy_serial = 0;
	f.ruleset = 0;
	f.in_driver = false;
	f.known = 0;
	sim.tuned = sim.settings;
	syndef_tuning_apply(&sim.tuning, &sim.tuned);
	sim.tuning.settings = &sim.tuned;
	sim.host = host;
	sim.fetched = 0;

	sim.fast = sim.shortcuts && decide == syndef_decide && f.kind == SYNDEF_KIND_TCP &&
		   !syndef_packet_is_extended(pkt) &&
		   (syndef_packet_is_syn(pkt) ?
		    syndef_fast_syn(&sim.shortcuts[current_cpu], sim.state, &f, &v, &shortcut, &template) :
		    syndef_fast_stray(&sim.shortcuts[current_cpu], sim.state, &f, &v, &shortcut));
	if (sim.fast) {
		if (syndef_verdict_replies(&v))
			syndef_make_challenge(&f, &v, &template->terms, &sim.reply);
	} else {
		sim_decide(decide, &f, &v);
		syndef_commit(sim.state, &f, &v);
		if (shortcut)
			syndef_shortcut_learn(shortcut, &f, &v);
		if (syndef_verdict_replies(&v))
			sim_reply(&f, &v, shortcut);
	}
	if (host->unsent && v.outcome == SYNDEF_CHALLENGE &&
	    v.challenge != SYNDEF_ACTION_RETRANSMIT) {
		sim_decide(syndef_decide_unsent, &f, &v);
		syndef_commit(sim.state, &f, &v);
	}
	return v;
}

/* The RST that answers a probe, or the ACK that answers a reset challenge. */
static inline void sim_answer(struct syndef_packet *pkt, enum syndef_action challenge)
{
	u64 hash = syndef_flow_hash(&pkt->flow, &sim.state->flow_key);

	if (challenge == SYNDEF_ACTION_PROBE) {
		pkt->flags = SYNDEF_RST;
		pkt->seq = syndef_probe_mac(&sim.state->challenges, 0, hash);
	} else {
		pkt->flags = SYNDEF_ACK;
		pkt->ack = syndef_challenge_mac(&sim.state->challenges, 0, hash, pkt->seq++) + 1;
	}
}

/* The ACK that returns a cookie of our own, for a listener or with a server's @promise. */
static inline void sim_answer_own(struct syndef_packet *pkt, u16 promise)
{
	struct syndef_own_cookie cookie;

	cookie = syndef_own_cookie_begin(&sim.state->challenges.cookie_key, &pkt->flow, 0,
					 sim.now / (SYNDEF_OWN_EPOCH_S * HZ));
	pkt->flags = SYNDEF_ACK;
	pkt->ack = syndef_own_cookie_end(cookie, pkt->seq++, promise) + 1;
}

/* The ACK that returns a remote server's cookie. */
static inline void sim_answer_remote(struct syndef_packet *pkt, const struct syndef_server *server)
{
	u64 clock = server->cookie_clock_ms + syndef_server_elapsed_ms(server, sim.now);

	pkt->flags = SYNDEF_ACK;
	pkt->ack = syndef_cookie_make(&server->keys, &pkt->flow, pkt->seq++, 2,
				      clock / SYNDEF_MINUTE_MS) + 1;
}

#endif /* _SYNDEF_FRONT_END_H */
