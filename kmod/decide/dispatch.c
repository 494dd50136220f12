// SPDX-License-Identifier: GPL-2.0
/* Sorting packets by kind, and what the mode and the policy make of each. */
#include "steps.h"

/*
 * Whether a held flow's SYN is the one that we sent to the server. A late copy of the client's own
 * SYN has the same sequence number, but may differ in having timestamps.
 */
static bool is_rebuilt_syn(struct syndef_facts *f)
{
	const struct syndef_held *held = f->held;

	return held->kind != SYNDEF_HELD_COOKIE && held->syn.seq == f->pkt.seq &&
	       !((syndef_fact_options(f)->has ^ held->syn.has) & SYNDEF_OPT_TIMESTAMP);
}

/*
 * Decide on a SYN that we have sent to a server, which arrives at this hook like any other. Suppose
 * that the server answers our queries but not this SYN, while the client has sent a second ACK as
 * if it had got a second SYN-ACK. Then the server's replies go around this host, so reset the
 * client.
 */
static enum syndef_outcome decide_rebuilt_syn(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_service *service;

	if (f->held->kind == SYNDEF_HELD_PROXIED && f->settings->mode >= SYNDEF_MODE_AUTO &&
	    syndef_fact_banned(f))
		return syndef_drop(v, drop_policy);
	if (!f->held->late || !f->held->nudged)
		return SYNDEF_PASS;
	syndef_facts_look_up_target(f);
	service = f->target.service;
	if (!service || READ_ONCE(service->path) != SYNDEF_PATH_FORWARDED ||
	    READ_ONCE(service->offers.unanswered) > 1)
		return SYNDEF_PASS;
	v->note = SYNDEF_NOTE_ONE_WAY;
	v->offer = SYNDEF_OFFER_BYPASSED;
	v->release = SYNDEF_RELEASE_RESET_CLIENT;
	return syndef_drop(v, proxy_failed);
}

/*
 * In observe mode, turn a challenge or a drop into a pass. If the settings are a rule's, do not
 * charge the reply limits or shedding either, as defended services share those.
 */
static enum syndef_outcome observe_syn(struct syndef_facts *f, struct syndef_verdict *v,
				       enum syndef_outcome outcome)
{
	if (f->settings->tuning) {
		v->challenge = 0;
		v->shedding = v->shedding ? SYNDEF_SHED_UNCLASSED : 0;
	}
	if (outcome == SYNDEF_CHALLENGE)
		return syndef_pass(v, would_challenge);
	return outcome == SYNDEF_DROP ? syndef_pass(v, would_drop) : outcome;
}

/* Whether this SYN has already passed on another link. A frame that crosses two bridges comes twice. */
static bool has_passed_elsewhere(struct syndef_facts *f)
{
	return f->bridging && syndef_handshake_is_open(syndef_fact_handshake(f)) &&
	       f->handshake.link != syndef_handshake_link(f->ifindex);
}

static enum syndef_outcome decide_syn(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_outcome outcome = SYNDEF_PASS;

	if (syndef_fact_held(f) && is_rebuilt_syn(f))
		return decide_rebuilt_syn(f, v);
	/* Any other SYN would spoil the proxy's handshake. If it is a new one, its client repeats it. */
	if (f->held && f->held->kind == SYNDEF_HELD_PROXIED)
		return syndef_challenge_with(v, SYNDEF_ACTION_RETRANSMIT);
	if (has_passed_elsewhere(f))
		return SYNDEF_PASS;
	if (f->settings->mode != SYNDEF_MODE_OFF) {
		if (syndef_fact_policy(f) == SYNDEF_ACTION_DEFER)
			return SYNDEF_DEFER;
		syndef_facts_tune(f, f->has_policy);
		outcome = syndef_decide_syn(f, v);
	}
	if (f->settings->mode == SYNDEF_MODE_OBSERVE)
		outcome = observe_syn(f, v, outcome);
	if (outcome == SYNDEF_PASS)
		v->event = SYNDEF_ON_SYN;
	return outcome;
}

static enum syndef_outcome decide_other(struct syndef_facts *f, struct syndef_verdict *v)
{
	bool on = f->settings->mode != SYNDEF_MODE_OFF;
	enum syndef_action action = on ? syndef_fact_policy(f) : SYNDEF_ACTION_PASS;
	enum syndef_outcome outcome = SYNDEF_PASS;

	if (action == SYNDEF_ACTION_DEFER)
		return SYNDEF_DEFER;
	if (!syndef_facts_tune(f, on && action != SYNDEF_ACTION_DROP && f->kind == SYNDEF_KIND_TCP))
		action = SYNDEF_ACTION_PASS;
	if (action == SYNDEF_ACTION_DROP)
		outcome = syndef_drop(v, policy_dropped);
	else if (f->kind == SYNDEF_KIND_TCP)
		outcome = syndef_decide_segment(f, v, action == SYNDEF_ACTION_PASS);
	else if (f->kind == SYNDEF_KIND_TAIL &&
		 this_cpu_ptr(f->state->recent)->dropped_datagram == syndef_facts_datagram(f))
		outcome = syndef_drop(v, fragment_dropped);

	/* Do not charge the source for a handshake that does not get in now. It pays when it does. */
	if (v->source == SYNDEF_SOURCE_PAYS &&
	    (outcome == SYNDEF_HOLD || outcome == SYNDEF_DROP || outcome == SYNDEF_RESET))
		v->source = SYNDEF_SOURCE_SAME;
	/* Cookies that are already out are checked in any mode. */
	if (f->settings->mode == SYNDEF_MODE_OBSERVE &&
	    (v->reason == SYNDEF_C_policy_dropped || v->reason == SYNDEF_C_stray_dropped))
		return syndef_pass(v, would_drop_other);
	return outcome;
}

/*
 * Decide on a malformed packet, or a fragment that hides its headers. No honest stack sends these,
 * and they could smuggle in a cookie or something that the policy refuses.
 */
static enum syndef_outcome decide_broken(struct syndef_facts *f, struct syndef_verdict *v)
{
	/* Go by the whole policy, as the rule that seems to match may be wrong for the whole packet. */
	bool policed = f->refusals && f->settings->mode != SYNDEF_MODE_OFF &&
		       (f->settings->mode != SYNDEF_MODE_OBSERVE ||
			f->refusals & SYNDEF_REFUSES_DESPITE_KNOB);
	bool on = f->settings->mode != SYNDEF_MODE_OFF && syndef_facts_tune(f, true);
	enum syndef_mode mode = on ? f->settings->mode : SYNDEF_MODE_OFF;
	bool strict = policed || mode == SYNDEF_MODE_ALWAYS ||
		      (mode == SYNDEF_MODE_AUTO && syndef_services_attacked(f->state->services));

	if (on) {
		syndef_facts_find_target(f);
		v->count_as = SYNDEF_AS_STRAY;
	}
	if (f->kind != SYNDEF_KIND_MALFORMED &&
	    (strict || syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE)))
		return syndef_drop(v, fragment_dropped);
	return strict ? syndef_drop(v, malformed) : syndef_pass(v, malformed);
}

/* The commit step reads these, whichever way the decision goes. */
static void begin_decision(struct syndef_facts *f, struct syndef_verdict *v)
{
	*v = (struct syndef_verdict){};
	f->server = NULL;
	if (!syndef_fact_known(f, SYNDEF_FACT_TARGET))
		f->target = (struct syndef_target){ .attack = f->state->services->pool };
}

void syndef_decide(struct syndef_facts *f, struct syndef_verdict *v)
{
	begin_decision(f, v);
	if (f->kind == SYNDEF_KIND_TCP && syndef_packet_is_syn(&f->pkt))
		v->outcome = decide_syn(f, v);
	else if (f->kind < SYNDEF_KIND_HIDDEN)
		v->outcome = decide_other(f, v);
	else
		v->outcome = decide_broken(f, v);
}

void syndef_decide_unsent(struct syndef_facts *f, struct syndef_verdict *v)
{
	*v = (struct syndef_verdict){};
	v->outcome = syndef_decide_unanswered(f, v, SYNDEF_C_drop_send_failed);
	if (v->outcome == SYNDEF_PASS)
		v->event = SYNDEF_ON_SYN;
}

void syndef_decide_local_in(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_outcome outcome = SYNDEF_PASS;

	begin_decision(f, v);
	if (f->kind == SYNDEF_KIND_TCP)
		outcome = syndef_decide_delivery(f, v);
	else if (f->kind == SYNDEF_KIND_HIDDEN || f->kind == SYNDEF_KIND_SHORT)
		outcome = SYNDEF_DROP;
	if (outcome == SYNDEF_DROP)
		outcome = syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) ?
			  syndef_drop(v, cookie_dropped) : SYNDEF_PASS;
	v->outcome = outcome;
}
