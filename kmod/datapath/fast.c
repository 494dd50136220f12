// SPDX-License-Identifier: GPL-2.0
#include "decide/steps.h"

#include "commit.h"
#include "fast.h"

#define LIFE		SYNDEF_SHORTCUT_LIFE

/* With fewer packets than this in one LIFE, a CPU has the time to decide on each in full. */
#define BUSY		64

/* In each LIFE, up to this many SYNs whose options differ from the flood's are decided in full. */
#define ODD_ONES	32

/* This is coprime to the number of shortcuts, so that a service has another slot for each link. */
#define LINK_STEP	131

static bool holds(const struct syndef_facts *f, unsigned long until)
{
	return likely(time_before(f->now, until));
}

static bool is_busy(struct syndef_shortcuts *cpu, unsigned long now)
{
	if (unlikely(now - cpu->since >= LIFE)) {
		cpu->busy = cpu->packets >= BUSY && now - cpu->since < 2 * LIFE;
		cpu->since = now;
		cpu->packets = 0;
		cpu->odd_ones = 0;
	}
	return ++cpu->packets > BUSY || cpu->busy;
}

static noinline struct syndef_shortcut *
take_shortcut(struct syndef_shortcut *cut, const struct syndef_service *entry, union syndef_addr addr,
	      int link, u8 ruleset, unsigned long now)
{
	/* Keep a shortcut that is in use. Two that kept displacing each other would both be useless. */
	if (cut->ruleset == ruleset && time_before(now, cut->used_at + LIFE))
		return NULL;
	*cut = (struct syndef_shortcut){
		.addr = addr, .entry = entry, .link = link, .ruleset = ruleset, .used_at = now,
	};
	return cut;
}

/* The slot goes by the entry's id, so two services on one link never collide. */
static struct syndef_shortcut *find_shortcut(struct syndef_shortcuts *cpu, struct syndef_facts *f)
{
	const struct syndef_service *entry = f->target.service ?: f->target.attack;
	struct syndef_shortcut *cut = &cpu->shortcut[(entry->id + f->ifindex * LINK_STEP) %
						     (unsigned int)SYNDEF_SERVICES];
	int link = f->pkt.flow.v6 ? -f->ifindex : f->ifindex;

	if (unlikely(cut->entry != entry || cut->link != link || cut->ruleset != f->ruleset ||
		     !syndef_addr_equal(&cut->addr, &f->pkt.flow.daddr)))
		return take_shortcut(cut, entry, f->pkt.flow.daddr, link, f->ruleset, f->now);
	cut->used_at = f->now;
	return cut;
}

void syndef_shortcut_recall(const struct syndef_shortcut *cut, struct syndef_facts *f)
{
	if (!cut)
		return;
	syndef_facts_look_up_target(f);
	if (!holds(f, cut->facts_until))
		return;
	if (cut->onward) {
		f->onward = cut->onward;
		f->known |= BIT(SYNDEF_FACT_ONWARD);
	}
	if (cut->policy_serial && cut->policy_serial == f->policy_serial) {
		f->service_rule = cut->service_rule;
		f->known |= BIT(SYNDEF_FACT_SERVICE_RULE);
	}
}

static bool may_have_handshake(const struct syndef_facts *f)
{
	return unlikely(syndef_handshake_may_exist(&f->state->handshakes, syndef_facts_flow_key(f)));
}

/*
 * Find the template for this SYN. Shortly before one expires, a SYN is handed back so that the
 * decision renews it. Otherwise XDP would hand back a whole batch before the hook saw the first.
 */
static const struct syndef_template *find_template(struct syndef_shortcut *cut, struct syndef_facts *f)
{
	u64 hop = syndef_fetch_hop(f);
	struct syndef_template *template = &cut->template[cut->template[0].hop != hop];

	if (unlikely(template->hop != hop || !holds(f, template->until)))
		return NULL;
	if (unlikely(template->clock_at != f->now)) {
		template->clock_at = f->now;
		template->terms.clock_ms = syndef_fetch_clock_ms();
		if (!template->renewing && !holds(f, template->until - LIFE / 3)) {
			template->renewing = true;
			return NULL;
		}
	}
	return template;
}

/* A gateway's server is looked up each time, as its feed replaces it. */
static bool find_remote(struct syndef_facts *f)
{
	f->server = syndef_server_find(&f->state->servers, &f->pkt.flow);
	if (!f->server || syndef_server_stale(f->server, f->now))
		return false;
	f->remote = syndef_server_listener(f->server, f->pkt.flow.dport);
	return f->remote;
}

/*
 * This function, decide_fast_syn() and decide_fast_stray() return SYNDEF_PASS to hand a packet
 * back. Without likely() and unlikely(), the compiler takes the code after so many tests for cold,
 * and makes it small and slow.
 */
static enum syndef_outcome answer_syn(struct syndef_shortcut *cut, struct syndef_facts *f,
				      struct syndef_verdict *v, const struct syndef_template **template)
{
	enum syndef_action challenge = cut->choice;
	enum syndef_counter limit;

	if (unlikely(challenge == SYNDEF_ACTION_RETRANSMIT))
		return syndef_fact_retransmitted(f) ? SYNDEF_PASS : syndef_challenge_with(v, challenge);
	if (unlikely(challenge == SYNDEF_ACTION_PROXY && syndef_facts_guessing(f)))
		return SYNDEF_PASS;
	v->for_listener = cut->has_listener;
	if (likely(cut->has_listener) && (challenge == SYNDEF_ACTION_COOKIE || challenge == SYNDEF_ACTION_PROXY)) {
		if (unlikely(syndef_fact_socket(f)))
			return SYNDEF_PASS;
		if (likely(challenge == SYNDEF_ACTION_COOKIE))
			challenge = syndef_choose_cookie(f, v, &cut->listener, cut->proxy_usable);
	} else if (challenge == SYNDEF_ACTION_COOKIE && !find_remote(f)) {
		return SYNDEF_PASS;
	}
	if (unlikely(challenge == SYNDEF_ACTION_PROBE && (challenge != cut->choice || syndef_facts_deaf(f))))
		return SYNDEF_PASS;

	limit = syndef_check_reply_limits(f);
	if (unlikely(limit))
		return syndef_fact_retransmitted(f) ? SYNDEF_PASS : syndef_because(v, SYNDEF_DROP, limit);
	*template = find_template(cut, f);
	if (unlikely(!*template))
		return SYNDEF_PASS;
	if (unlikely(challenge == SYNDEF_ACTION_PROBE || (*template)->by_rules) && syndef_fact_retransmitted(f))
		return SYNDEF_PASS;
	return syndef_challenge_with(v, challenge);
}

static enum syndef_outcome decide_fast_syn(struct syndef_shortcuts *cpu, struct syndef_shortcut *cut,
					   struct syndef_facts *f, struct syndef_verdict *v,
					   const struct syndef_template **template)
{
	enum syndef_action wanted = syndef_fact_policy(f);
	const struct syndef_options *opt;
	enum syndef_counter blocked;

	syndef_facts_tune(f, f->has_policy);
	syndef_facts_find_target(f);
	if (unlikely(wanted == SYNDEF_ACTION_PASS || wanted == SYNDEF_ACTION_DEFER ||
		     f->settings->mode < SYNDEF_MODE_AUTO || syndef_fact_client(f)))
		return SYNDEF_PASS;
	blocked = syndef_block_syn(f, v);
	if (unlikely(blocked))
		return syndef_because(v, SYNDEF_DROP, blocked);

	if (unlikely(!cut || !holds(f, cut->need_until) || cut->settings != f->settings ||
		     !f->target.attacked || syndef_is_martian(&f->pkt.flow) || may_have_handshake(f)))
		return SYNDEF_PASS;
	opt = syndef_fact_options(f);
	if (unlikely(opt->has & ~SYNDEF_OPT_PLAIN || syndef_needs_stack(&f->pkt, opt)))
		return SYNDEF_PASS;
	v->count_as = SYNDEF_AS_SYN;
	if (syndef_should_shed(f, v))
		return syndef_drop(v, drop_shed);

	if (unlikely(!holds(f, cut->choice_until) || cut->wanted != wanted ||
		     cut->cookies_allowed != syndef_cookies_allowed(&f->state->challenges) ||
		     !syndef_fact_checksum_ok(f)))
		return SYNDEF_PASS;
	/* A SYN that differs from the flood's may be real, and the output rules should see its reply. */
	if (unlikely(opt->layout != cut->layout) && cpu->odd_ones < ODD_ONES) {
		cpu->odd_ones++;
		return SYNDEF_PASS;
	}
	return answer_syn(cut, f, v, template);
}

/* Whether a segment could be the answer to a probe or a reset challenge. */
static bool may_answer(const struct syndef_facts *f)
{
	return syndef_facts_awaiting(f, f->pkt.flags & SYNDEF_RST ? SYNDEF_ACTION_PROBE :
								    SYNDEF_ACTION_RESET);
}

static enum syndef_outcome decide_fast_stray(const struct syndef_shortcut *cut, struct syndef_facts *f,
					     struct syndef_verdict *v)
{
	enum syndef_action action = syndef_fact_policy(f);
	enum syndef_counter class = SYNDEF_C_stray_dropped;

	if (action == SYNDEF_ACTION_DROP)
		return f->settings->mode < SYNDEF_MODE_AUTO ? SYNDEF_PASS : syndef_drop(v, policy_dropped);
	if (!cut || !holds(f, cut->strays_until) || action == SYNDEF_ACTION_PASS || action == SYNDEF_ACTION_DEFER ||
	    !syndef_facts_tune(f, true) || cut->settings != f->settings || syndef_facts_limit(f))
		return SYNDEF_PASS;
	syndef_facts_find_target(f);
	/* While strays are few, some of them pass. */
	if (!(f->target.attacked ? READ_ONCE(f->target.attack->many_strays) :
				   f->settings->mode == SYNDEF_MODE_ALWAYS) ||
	    syndef_packet_payload(&f->pkt) || f->pkt.flags & SYNDEF_FIN || may_answer(f) ||
	    may_have_handshake(f))
		return SYNDEF_PASS;

	f->server = syndef_server_find_any(&f->state->servers, &f->pkt.flow);
	if (!!f->server != cut->has_server || (f->server && READ_ONCE(f->server->retired)) ||
	    (!f->server && !cut->routed && syndef_fact_socket(f)))
		return SYNDEF_PASS;
	if (syndef_packet_is_ack(&f->pkt) &&
	    ((!cut->routed && syndef_fact_cookie(f)) ||
	     (syndef_facts_awaiting(f, SYNDEF_ACTION_PROXY) && syndef_returns_own_cookie(f, v))))
		return SYNDEF_PASS;
	if (f->server)
		class = syndef_classify_flow(f, v);
	else if (cut->has_rules || syndef_fact_onward(f) != SYNDEF_PATH_LOCAL)
		class = syndef_classify_stray(f, v);
	if (class != SYNDEF_C_stray_dropped)
		return SYNDEF_PASS;
	if (f->target.attacked || f->sampled)
		v->count_as = SYNDEF_AS_STRAY;
	return syndef_drop(v, stray_dropped);
}

static bool begin_fast(struct syndef_shortcuts *cpu, struct syndef_facts *f, struct syndef_verdict *v,
		       struct syndef_shortcut **shortcut)
{
	if (unlikely(!is_busy(cpu, f->now) || f->bridging || f->settings->mode == SYNDEF_MODE_OFF ||
		     syndef_fetch_held(f)))
		return false;
	syndef_facts_look_up_target(f);
	*shortcut = find_shortcut(cpu, f);
	syndef_shortcut_recall(*shortcut, f);
	*v = (struct syndef_verdict){};
	return true;
}

/* A packet that no attack accounts for is left to the general path, which has the detector. */
static bool commit_fast(struct syndef_state *state, struct syndef_facts *f, const struct syndef_verdict *v)
{
	const struct syndef_service *attack;

	if (unlikely(v->outcome == SYNDEF_PASS))
		return false;
	attack = syndef_attack_of(f, v->count_as);
	if (unlikely(v->count_as && !attack))
		return false;
	syndef_commit_flood(state, f, v, attack);
	return true;
}

bool syndef_fast_syn(struct syndef_shortcuts *cpu, struct syndef_state *state, struct syndef_facts *f,
		     struct syndef_verdict *v, struct syndef_shortcut **shortcut,
		     const struct syndef_template **template)
{
	if (!begin_fast(cpu, f, v, shortcut))
		return false;
	v->outcome = decide_fast_syn(cpu, *shortcut, f, v, template);
	return commit_fast(state, f, v);
}

bool syndef_fast_stray(struct syndef_shortcuts *cpu, struct syndef_state *state, struct syndef_facts *f,
		       struct syndef_verdict *v, struct syndef_shortcut **shortcut)
{
	if (!begin_fast(cpu, f, v, shortcut))
		return false;
	v->outcome = decide_fast_stray(*shortcut, f, v);
	return commit_fast(state, f, v);
}

static void learn_facts(struct syndef_shortcut *cut, const struct syndef_facts *f)
{
	if (!holds(f, cut->facts_until)) {
		cut->facts_until = f->now + LIFE;
		cut->policy_serial = 0;
		cut->onward = SYNDEF_PATH_UNKNOWN;
	}
	if (syndef_fact_known(f, SYNDEF_FACT_ONWARD))
		cut->onward = f->onward;
	if (syndef_fact_known(f, SYNDEF_FACT_SERVICE_RULE) && cut->entry == f->target.service) {
		cut->policy_serial = f->policy_serial;
		cut->service_rule = f->service_rule;
	}
}

static void forget_templates(struct syndef_shortcut *cut)
{
	memset(cut->template, 0, sizeof(cut->template));
}

/* Whether the service's next SYNs would get as far, and meet the same choice. */
static bool choice_lasts(struct syndef_facts *f, const struct syndef_verdict *v)
{
	if (v->outcome != SYNDEF_CHALLENGE && v->reason != SYNDEF_C_drop_reply_limit &&
	    v->reason != SYNDEF_C_drop_prefix_limit)
		return false;
	/* A port that seems closed may be opened at any moment, and its first client would wait. */
	if (v->path == SYNDEF_PATH_CLOSED || v->path == SYNDEF_PATH_UNKNOWN ||
	    v->path == SYNDEF_PATH_FIREWALLED)
		return false;
	return !v->offer && !f->client && (!v->for_listener || syndef_fetch_listener_lasts(f));
}

static void learn_choice(struct syndef_shortcut *cut, struct syndef_facts *f,
			 const struct syndef_verdict *v)
{
	unsigned long query_at = READ_ONCE(f->target.service->offers.query_at);

	if (cut->choice != v->choice || cut->has_listener != v->for_listener)
		forget_templates(cut);
	if (!holds(f, cut->choice_until))
		cut->layout = f->options.layout;
	cut->choice_until = holds(f, query_at) && time_before(query_at, f->now + LIFE) ? query_at :
											 f->now + LIFE;
	cut->wanted = f->policy;
	cut->choice = v->choice;
	cut->cookies_allowed = syndef_cookies_allowed(&f->state->challenges);
	cut->has_listener = v->for_listener;
	if (!v->for_listener)
		return;
	cut->listener = *f->listener;
	cut->proxy_usable = syndef_may_need_proxy(f->listener) && syndef_proxy_is_usable(f);
}

void syndef_shortcut_learn(struct syndef_shortcut *cut, struct syndef_facts *f,
			   const struct syndef_verdict *v)
{
	bool need = v->need && !v->unfinished && cut->entry == f->target.service;
	bool stray = v->reason == SYNDEF_C_stray_dropped && !v->release;

	learn_facts(cut, f);
	if (!(need || stray) || f->settings->mode < SYNDEF_MODE_AUTO)
		return;
	if (cut->settings != f->settings) {
		cut->settings = f->settings;
		cut->need_until = 0;
		cut->choice_until = 0;
		cut->strays_until = 0;
	}
	if (stray) {
		cut->strays_until = f->now + LIFE;
		cut->has_server = f->server;
		cut->has_rules = syndef_fetch_has_rules(f);
		cut->routed = !f->server && !syndef_fact_known(f, SYNDEF_FACT_SOCKET);
		return;
	}
	/* If the attack is only suspected, keep the need for one jiffy, as the queue may soon drain. */
	cut->need_until = f->now + (v->need != SYNDEF_NEED_CONFIGURED && syndef_facts_suspecting(f) ?
				    1 : LIFE);
	if (choice_lasts(f, v))
		learn_choice(cut, f, v);
	else if (v->choice && !v->offer)
		cut->choice_until = 0;
}

/* Store a template in one of the shortcut's two slots. While both are in use, a third route gets none. */
void syndef_shortcut_learn_template(struct syndef_shortcut *cut, const struct syndef_facts *f,
				    const struct syndef_template *template)
{
	struct syndef_template *slot = &cut->template[0];

	if (slot->hop != template->hop && (cut->template[1].hop == template->hop || holds(f, slot->until)))
		slot++;
	if (!holds(f, cut->choice_until) || (slot->hop != template->hop && holds(f, slot->until)))
		return;
	*slot = *template;
	slot->until = f->now + LIFE;
	slot->clock_at = f->now;
	slot->renewing = false;
}
