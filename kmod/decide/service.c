// SPDX-License-Identifier: GPL-2.0
/* What holds for all of a service's SYNs: where they end, whether they need a challenge, and which. */
#include "steps.h"

/* The default of somaxconn. A server whose queue we cannot see is taken to have this much room. */
#define ORDINARY_QUEUE	4096

/* With no more unfinished handshakes than this, a service is not what the flood is aimed at. */
#define QUIET_SERVICE	256

static bool trace_is_due(struct syndef_facts *f)
{
	const struct syndef_services *table = f->state->services;
	const struct syndef_service *service = f->target.service;

	/* Reassembly might keep a fragment's copy, and the trace would mistake that for NFQUEUE. */
	if (syndef_packet_is_extended(&f->pkt))
		return false;
	if (!service)
		return syndef_services_have_room(table, syndef_facts_claim(f));
	if (!time_before(f->now, READ_ONCE(service->trace_at)))
		return true;
	return READ_ONCE(service->refused) ? syndef_services_afford_trace(table, f->now) :
					     !READ_ONCE(service->path) || f->bridging;
}

/*
 * A listener does not prove that a port is local, or open: DNAT may send its
 * SYNs elsewhere, and the firewall may refuse them. So a copy of a SYN is traced
 * now and then. While the firewall refuses them all, every SYN within a budget
 * is traced, and the rest are left to the firewall. The port then does not look
 * open, and the few sources that may use it are not held up.
 */
static enum syndef_path trace_path(struct syndef_facts *f)
{
	enum syndef_path path;

	if (f->bridging == SYNDEF_BRIDGE_CROSSING)
		return SYNDEF_PATH_BRIDGED;
	if (!syndef_fact_known(f, SYNDEF_TRACE_SYN) && !trace_is_due(f))
		return syndef_facts_last_path(f);
	path = syndef_fact_trace(f, SYNDEF_TRACE_SYN);
	if (path == SYNDEF_PATH_FIREWALLED || path == SYNDEF_PATH_UNTRACED || !f->target.service)
		return path;
	return READ_ONCE(f->target.service->path) ?: path;
}

/*
 * Find out whether a port without a listener is translated. A flood that is sprayed over closed
 * ports uses up the entries of SYNDEF_CLAIM_ANY, and a translated port looks closed too. So trace
 * its retransmitted SYNs within a budget, which gets it an entry if NAT takes them.
 */
static enum syndef_path look_for_nat(struct syndef_facts *f, enum syndef_path otherwise)
{
	enum syndef_path path;

	if (!syndef_fact_known(f, SYNDEF_TRACE_NAT) &&
	    (!syndef_fact_retransmitted(f) || f->target.service || !syndef_fetch_has_rules(f) ||
	     syndef_packet_is_extended(&f->pkt) ||
	     !syndef_services_afford_trace(f->state->services, f->now)))
		return otherwise;
	path = syndef_fact_trace(f, SYNDEF_TRACE_NAT);
	if (path == SYNDEF_PATH_TRANSLATED || path == SYNDEF_PATH_QUEUED)
		return SYNDEF_PATH_TRANSLATED;
	return path == SYNDEF_PATH_UNTRACED ? path : otherwise;
}

static enum syndef_path path_to_server(struct syndef_facts *f)
{
	if (syndef_server_stale(f->server, f->now))
		return SYNDEF_PATH_STALE_KEYS;
	f->remote = syndef_server_listener(f->server, f->pkt.flow.dport);
	return f->remote ? SYNDEF_PATH_GATEWAY : SYNDEF_PATH_CLOSED;
}

/* Set v->path to where the SYN is going. Return its listener if that is on this host. */
const struct syndef_listener_facts *syndef_find_path(struct syndef_facts *f, struct syndef_verdict *v)
{
	f->server = syndef_server_find(&f->state->servers, &f->pkt.flow);
	if (f->server) {
		v->path = path_to_server(f);
		return NULL;
	}
	v->path = trace_path(f);
	if (v->path == SYNDEF_PATH_LOCAL && syndef_fact_listener(f)) {
		if (f->listener->no_syncookies)
			v->path = SYNDEF_PATH_NO_SYNCOOKIES;
		return f->listener;
	}
	if (v->path == SYNDEF_PATH_LOCAL || v->path == SYNDEF_PATH_UNKNOWN)
		v->path = look_for_nat(f, v->path ? SYNDEF_PATH_CLOSED : SYNDEF_PATH_UNKNOWN);
	return NULL;
}

/*
 * Whether the flood is aimed at this service. One without an entry is about to get one, and counts
 * as quiet until then. If the table has no room, the flood is spread widely, so assume that it is.
 */
static bool is_flooded(struct syndef_facts *f)
{
	if (f->target.service)
		return syndef_unfinished(&f->target.service->unfinished) > QUIET_SERVICE;
	return !syndef_services_have_room(f->state->services, syndef_facts_claim(f));
}

static const struct syndef_listener_facts *local_listener(struct syndef_facts *f)
{
	return syndef_fact_onward(f) == SYNDEF_PATH_LOCAL ? syndef_fact_listener(f) : NULL;
}

/* Find the need by where the SYNs end. A listener with room proves nothing, as NAT may take them. */
static enum syndef_need need_by_path(struct syndef_facts *f, struct syndef_verdict *v, bool many)
{
	const struct syndef_listener_facts *listener = syndef_find_path(f, v);

	/* The trace may have got the service an entry, and shown that the flood is elsewhere. */
	if (v->path == SYNDEF_PATH_FIREWALLED || v->path == SYNDEF_PATH_UNTRACED || !is_flooded(f))
		return SYNDEF_NEED_NONE;
	/*
	 * Under a wider attack, a service that is not quiet may have a crowd, or the flood may have
	 * hopped to it. So those with clients share one queue's worth, and do not get one each.
	 */
	if (f->target.service && f->target.service != f->target.attack &&
	    syndef_facts_claim(f) == SYNDEF_CLAIM_LIKELY)
		return syndef_unfinished(&f->target.attack->queued) > ORDINARY_QUEUE ? SYNDEF_NEED_QUEUE :
										       SYNDEF_NEED_NONE;
	if (listener)
		return many && !f->target.service ? SYNDEF_NEED_QUEUE : SYNDEF_NEED_NONE;
	return READ_ONCE(f->target.attack->confirmed) ? SYNDEF_NEED_CONFIRMED : SYNDEF_NEED_QUEUE;
}

/* SYNs to which a server does not reply take no room in its queue. */
static bool server_is_silent(struct syndef_facts *f)
{
	return READ_ONCE(f->target.attack->unasked) > QUIET_SERVICE && !syndef_facts_one_way(f);
}

static enum syndef_need look_for_shortage(struct syndef_facts *f, struct syndef_verdict *v,
					  bool flooded)
{
	const struct syndef_listener_facts *listener = local_listener(f);
	u32 unfinished = syndef_unfinished(&f->target.attack->unfinished);
	bool confirmed = READ_ONCE(f->target.attack->confirmed);

	if (listener && listener->overflows)
		return SYNDEF_NEED_QUEUE;
	if (!flooded)
		return SYNDEF_NEED_NONE;
	if (unfinished > READ_ONCE(f->state->conntrack_room))
		return SYNDEF_NEED_CONNTRACK;
	/* A crowd can keep a CPU busy too, and gains nothing by being challenged. */
	if (confirmed && syndef_under_pressure(this_cpu_ptr(f->state->pressure), f->now))
		return SYNDEF_NEED_CPU;
	if (!confirmed && (unfinished <= ORDINARY_QUEUE || server_is_silent(f)))
		return SYNDEF_NEED_NONE;
	return need_by_path(f, v, unfinished > ORDINARY_QUEUE);
}

/*
 * Each challenge loses something that a real handshake has, so a SYN gets one only when something
 * is running out. Set v->need to what that is. If there is nothing, return the SYN's outcome.
 *
 * Challenges relieve the shortage, which is no reason to let the flood back in. So once an attack
 * is confirmed, a flooded service keeps its need. Until then it is judged afresh for each SYN.
 */
enum syndef_outcome syndef_find_need(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_need was = f->target.service ? READ_ONCE(f->target.service->need) : SYNDEF_NEED_NONE;
	const struct syndef_listener_facts *listener;
	bool flooded;

	if (syndef_settings_challenge_at_once(f->settings)) {
		v->need = SYNDEF_NEED_CONFIGURED;
		return SYNDEF_CHALLENGE;
	}
	flooded = is_flooded(f);
	if (flooded && was > SYNDEF_NEED_CONFIGURED && READ_ONCE(f->target.attack->confirmed))
		v->need = was;
	else
		v->need = look_for_shortage(f, v, flooded);
	v->unfinished = !flooded || !v->need;
	if (v->need)
		return SYNDEF_CHALLENGE;
	if (v->path == SYNDEF_PATH_UNTRACED)
		return SYNDEF_DEFER;

	/* While the application is behind, a SYN gets no reply and so cannot show that it is real. */
	listener = local_listener(f);
	v->answered = listener && listener->accept_queue_full && syndef_facts_suspecting(f);
	v->path = SYNDEF_PATH_UNKNOWN;
	return syndef_pass(v, pass_room);
}

static bool service_takes_cookies(const struct syndef_facts *f, enum syndef_path path,
				  const struct syndef_listener_facts *listener)
{
	if (!syndef_cookies_allowed(&f->state->challenges) && f->settings->mode != SYNDEF_MODE_OBSERVE)
		return false;
	if (path == SYNDEF_PATH_GATEWAY)
		return !(f->remote->flags & SYNDEF_LISTENER_NO_COOKIE) &&
		       !syndef_server_stateful(f->server, f->now) &&
		       f->bridging != SYNDEF_BRIDGE_CROSSING;
	/* Without a trace, it is only a guess that SYNs reach the listener. */
	return path == SYNDEF_PATH_LOCAL && !listener->needs_syn &&
	       (f->target.service || syndef_fact_known(f, SYNDEF_TRACE_SYN));
}

static bool can_proxy(struct syndef_facts *f)
{
	/* A SYN that we send would skip the bridge's own rules. */
	return f->target.service && !f->bridging && syndef_cookies_allowed(&f->state->challenges) &&
	       f->settings->mode != SYNDEF_MODE_OBSERVE && syndef_fetch_can_splice(f);
}

/* Whether the proxy can be used, which needs the server's offer. */
bool syndef_proxy_is_usable(struct syndef_facts *f)
{
	return can_proxy(f) && READ_ONCE(f->target.service->offers.usable);
}

/* The same, and ask for a query if one is due. */
bool syndef_try_proxy(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!can_proxy(f))
		return false;
	/* A query borrows the SYN's source. Spare known clients, as the server's rules would count it. */
	if (syndef_offers_query_due(&f->target.service->offers, f->now) && !syndef_fact_client(f))
		v->offer = SYNDEF_OFFER_QUERY;
	return READ_ONCE(f->target.service->offers.usable);
}

static bool service_takes_proxy(struct syndef_facts *f, struct syndef_verdict *v,
				enum syndef_action wanted)
{
	if (f->server || !f->target.service)
		return false;
	if (v->path == SYNDEF_PATH_FORWARDED &&
	    (syndef_facts_one_way(f) || syndef_offers_bypassed(&f->target.service->offers)))
		return false;
	return (wanted == SYNDEF_ACTION_PROXY ||
		(wanted == SYNDEF_ACTION_PROTECT &&
		 (v->path == SYNDEF_PATH_FORWARDED || v->path == SYNDEF_PATH_TRANSLATED))) &&
	       syndef_try_proxy(f, v);
}

/* Set v->choice to the challenge that suits v->path. Leave in v->path the reason to show for it. */
void syndef_choose_challenge(struct syndef_facts *f, struct syndef_verdict *v, enum syndef_action wanted,
			     const struct syndef_listener_facts *listener)
{
	bool automatic = wanted == SYNDEF_ACTION_PROTECT || wanted == SYNDEF_ACTION_COOKIE;

	if (v->path == SYNDEF_PATH_CLOSED || v->path == SYNDEF_PATH_UNKNOWN ||
	    v->path == SYNDEF_PATH_FIREWALLED) {
		v->choice = SYNDEF_ACTION_RETRANSMIT;	/* any reply would make it look open */
		return;
	}
	if (automatic && service_takes_cookies(f, v->path, listener))
		v->choice = SYNDEF_ACTION_COOKIE;
	else if (automatic || wanted == SYNDEF_ACTION_PROXY)
		v->choice = service_takes_proxy(f, v, wanted) ? SYNDEF_ACTION_PROXY : SYNDEF_ACTION_PROBE;
	/* After a shortage the known table may refuse a newcomer, who would then be reset for ever. */
	else if (wanted == SYNDEF_ACTION_RESET && READ_ONCE(f->state->known.regular_before))
		v->choice = SYNDEF_ACTION_PROBE;
	else
		v->choice = wanted;
	if (!automatic)
		v->path = SYNDEF_PATH_CONFIGURED;
}
