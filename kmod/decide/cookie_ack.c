// SPDX-License-Identifier: GPL-2.0
/*
 * A cookie ACK is checked at PREROUTING, where its SYN can still be replayed ahead of it. If the
 * rules accept the replay, the flow's record becomes ADMITTED. The hook at the end of LOCAL_IN
 * drops any cookie ACK whose SYN the rules have not accepted. That catches an ACK that became a
 * valid cookie only through NAT or reassembly, or that came by a way that PREROUTING does not
 * watch.
 */
#include "steps.h"

#define LOOPBACK_LINK	1	/* its index in every namespace */

/* Whether the ACK's cookie has been admitted, for this segment or for one just ahead of it. */
static bool is_admitted(struct syndef_facts *f)
{
	return syndef_fact_handshake(f)->state == SYNDEF_HS_ADMITTED &&
	       f->handshake.number == syndef_facts_cookie_name(f);
}

/* Whether the ACK answers a SYN-ACK that we saw leave. If so, its cookie was not sent by us. */
static bool answers_real_synack(struct syndef_facts *f)
{
	const struct syndef_handshake *hs = syndef_fact_handshake(f);

	return (hs->state == SYNDEF_HS_REPLIED || hs->state == SYNDEF_HS_ASKING) &&
	       hs->isn == f->pkt.seq - 1 && hs->number == f->pkt.ack - 1;
}

/* The stack made this cookie itself, and the rules have seen both the SYN and the SYN-ACK. */
static bool was_seen_whole(struct syndef_facts *f)
{
	return answers_real_synack(f) && f->handshake.state == SYNDEF_HS_REPLIED && f->handshake.arrived;
}

/* Count the cookie's SYN as having a real source, unless that was done when the flow was held. */
static void count_answer(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (syndef_fact_held(f))
		return;
	v->verified = true;
	v->answered = 1;
}

/* The client believes that it is connected, so its ACK is kept and tried again. */
static enum syndef_outcome hold_cookie(struct syndef_facts *f, struct syndef_verdict *v,
				       enum syndef_counter reason)
{
	count_answer(f, v);
	v->event = was_seen_whole(f) ? SYNDEF_ON_NOTHING : SYNDEF_ON_WAIT;
	return syndef_because(v, SYNDEF_HOLD, reason);
}

/* The checks that come before a replay. Return SYNDEF_PASS if the replay may go ahead. */
static enum syndef_outcome check_before_asking(struct syndef_facts *f, struct syndef_verdict *v)
{
	const struct syndef_handshake *hs = syndef_fact_handshake(f);
	enum syndef_counter refusal;

	if (hs->state == SYNDEF_HS_REFUSED && hs->number == syndef_facts_cookie_name(f))
		return syndef_reset(v, cookie_refused);
	if (!f->pkt.fragment && !syndef_fact_checksum_ok(f))
		return syndef_refuse_checksum(f, v, SYNDEF_C_cookie_dropped);
	/* Replay at most once a second, as a client would, or we would use up the rules' rate limits. */
	if (hs->state == SYNDEF_HS_ASKING && hs->shown_at == (u8)f->second)
		return syndef_hold(v, cookie_refused);
	refusal = syndef_refuse_source(f, v) ?: syndef_is_barred(f) ? SYNDEF_C_limit_dropped : SYNDEF_C_NONE;
	if (refusal == SYNDEF_C_policy_dropped)
		return syndef_drop(v, policy_dropped);
	return refusal ? hold_cookie(f, v, refusal) : SYNDEF_PASS;
}

static enum syndef_outcome reset_client(struct syndef_facts *f, struct syndef_verdict *v,
					enum syndef_counter reason)
{
	count_answer(f, v);
	v->event = SYNDEF_ON_REFUSE;
	v->release = f->held ? SYNDEF_RELEASE : 0;
	return syndef_because(v, SYNDEF_RESET, reason);
}

/*
 * The replay did not reach the server. If a rule dropped it, hold the flow and try again, as the
 * client would have repeated its SYN. In any other case reset the client, which believes that it is
 * connected. It is now a known client, so its next SYN goes to the firewall in the usual way.
 */
static enum syndef_outcome refuse_cookie(struct syndef_facts *f, struct syndef_verdict *v,
					 enum syndef_path path)
{
	if (path == SYNDEF_PATH_UNTRACED)
		return SYNDEF_DEFER;
	if (path == SYNDEF_PATH_UNKNOWN)
		return syndef_drop(v, cookie_dropped);
	v->path = path;
	if (path == SYNDEF_PATH_FIREWALLED)
		return hold_cookie(f, v, SYNDEF_C_cookie_refused);
	return reset_client(f, v, path == SYNDEF_PATH_REJECTED ? SYNDEF_C_cookie_refused :
								 SYNDEF_C_cookie_diverted);
}

static void accept_cookie(struct syndef_facts *f, struct syndef_verdict *v)
{
	count_answer(f, v);
	syndef_charge_source(f, v);
	v->completes = true;
	v->client = SYNDEF_CLIENT_PROVED;
	v->release = f->held ? SYNDEF_RELEASE_DATA : 0;
}

static enum syndef_outcome connect_server(struct syndef_facts *f, struct syndef_verdict *v)
{
	count_answer(f, v);
	syndef_charge_source(f, v);
	v->event = SYNDEF_ON_WAIT;
	return syndef_because(v, SYNDEF_CONNECT, SYNDEF_C_proxy_started);
}

/* Whether the SYNs of the packet's service have been traced to this host's own stack. */
static bool service_is_local(const struct syndef_facts *f)
{
	return f->target.service && READ_ONCE(f->target.service->path) == SYNDEF_PATH_LOCAL;
}

/* Whether a segment returns a kernel's cookie that was sent for a listener of this host. */
bool syndef_returns_local_cookie(struct syndef_facts *f)
{
	return syndef_packet_is_ack(&f->pkt) && !f->server &&
	       syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) &&
	       syndef_fact_socket(f) < SYNDEF_SOCKET_AWAITED && syndef_fact_cookie(f) &&
	       syndef_fact_onward(f) == SYNDEF_PATH_LOCAL &&
	       (syndef_fact_listener(f) || service_is_local(f));
}

/* For an ACK that returns a listener's cookie, the kernel's or our own, and has no socket. */
enum syndef_outcome syndef_decide_local_cookie(struct syndef_facts *f, struct syndef_verdict *v)
{
	bool kernels = !syndef_facts_own_cookie(f), seen = kernels && was_seen_whole(f);
	enum syndef_outcome outcome;
	enum syndef_path path;

	if (f->bridging == SYNDEF_BRIDGE_CROSSING || is_admitted(f))
		return SYNDEF_PASS;
	/* Containers and SYNPROXY make cookies with the same keys. Leave theirs for them to check. */
	if (kernels && answers_real_synack(f) && !f->handshake.arrived) {
		v->event = SYNDEF_ON_WAIT;
		return SYNDEF_PASS;
	}
	/* With no listener, pass the ACK unless we sent the cookie. If we did, it is reset below. */
	if (!syndef_fact_listener(f) && !f->held && kernels && !service_is_local(f))
		return SYNDEF_PASS;
	if (kernels && !seen && (syndef_packet_payload(&f->pkt) || f->pkt.flags & SYNDEF_FIN) &&
	    syndef_fact_gap(f))
		return syndef_drop(v, cookie_dropped);
	outcome = check_before_asking(f, v);
	if (outcome != SYNDEF_PASS)
		return outcome;
	/* A later SYN has reached the listener, which takes no cookie until that request expires. */
	if (syndef_fact_socket(f) == SYNDEF_SOCKET_OTHER_ISN)
		return reset_client(f, v, SYNDEF_C_cookie_diverted);
	if (f->listener && f->listener->accept_queue_full)
		return hold_cookie(f, v, SYNDEF_C_cookie_dropped);

	path = seen ? SYNDEF_PATH_LOCAL : syndef_fact_trace(f, SYNDEF_TRACE_REPLAY);
	/* NAT sends this client to another server. An own cookie can be proxied to any, so do that. */
	if (path == SYNDEF_PATH_TRANSLATED && !kernels && f->listener && !f->bridging &&
	    syndef_fetch_can_splice(f))
		return connect_server(f, v);
	/* The cookie may have been sent by a container, and the flow's record lost since. */
	if (path == SYNDEF_PATH_FORWARDED && kernels)
		return SYNDEF_PASS;
	if (path == SYNDEF_PATH_LOCAL && !f->listener)
		path = SYNDEF_PATH_REJECTED;
	if (path == SYNDEF_PATH_LOCAL && !seen)
		path = syndef_fact_trace(f, SYNDEF_TRACE_SYNACK);
	if (path != SYNDEF_PATH_LOCAL)
		return refuse_cookie(f, v, path);

	accept_cookie(f, v);
	v->event = SYNDEF_ON_ACCEPT;
	return syndef_because(v, SYNDEF_ADMIT, SYNDEF_C_cookie_accepted);
}

/* Whether an ACK with no socket could have opened a connection, had it returned our own cookie. */
static bool could_open(struct syndef_facts *f)
{
	if (syndef_fact_tracked(f) != SYNDEF_TRACKED_OFF)
		return f->tracked < SYNDEF_TRACKED_REPLIED;
	return syndef_fact_onward(f) == SYNDEF_PATH_LOCAL || service_is_local(f);
}

/* Whether an ACK with no socket returns an own cookie. If not, it may count as a wrong guess. */
bool syndef_returns_own_cookie(struct syndef_facts *f, struct syndef_verdict *v)
{
	if (!syndef_facts_awaiting(f, SYNDEF_ACTION_PROXY))
		return false;
	if (syndef_fact_own(f) > SYNDEF_OWN_LATER)
		return true;
	v->guess = could_open(f);
	return false;
}

/*
 * Whether a segment with no socket has overtaken the ACK that returns its cookie. The stack would
 * answer it with a RST, which must not happen. A segment without timestamps from a known client is
 * excepted: its age cannot be told, so it may be of a connection that the server has lost. The check
 * is weak, so it is made only where we may have sent a cookie, and not for what a server sends.
 */
bool syndef_overtakes_cookie(struct syndef_facts *f)
{
	return (syndef_facts_awaiting(f, SYNDEF_ACTION_COOKIE) || syndef_fact_own(f)) &&
	       syndef_fact_later(f) && could_open(f) &&
	       (f->target.service || syndef_fact_onward(f) == SYNDEF_PATH_LOCAL) &&
	       (syndef_fact_options(f)->has & SYNDEF_OPT_TIMESTAMP || !syndef_fact_client(f));
}

static bool may_be_a_guess(struct syndef_facts *f)
{
	return syndef_guesses_barred(&f->state->guesses, syndef_facts_guess_bucket(f), f->second) &&
	       !f->held && f->tracked != SYNDEF_TRACKED_AWAITED;
}

/* Decide on an ACK that returns an own cookie. A later segment of the connection may seem to, too. */
enum syndef_outcome syndef_decide_own_cookie(struct syndef_facts *f, struct syndef_verdict *v)
{
	bool listener = f->own == SYNDEF_OWN_LISTENER;
	enum syndef_outcome outcome;

	if (is_admitted(f))
		return SYNDEF_PASS;
	/* After a replay, conntrack awaits this very ACK, until the listener has taken it. */
	if (!could_open(f) && !(listener && f->tracked == SYNDEF_TRACKED_AWAITED))
		return SYNDEF_PASS;
	/* Reset it, so that a real client can connect again. It then gets another kind of challenge. */
	if (may_be_a_guess(f))
		return syndef_reset(v, cookie_distrusted);
	if (listener)
		return syndef_decide_local_cookie(f, v);
	if (f->bridging)
		return SYNDEF_PASS;
	outcome = check_before_asking(f, v);
	return outcome == SYNDEF_PASS ? connect_server(f, v) : outcome;
}

/*
 * At a gateway, decide on an ACK that returns a remote server's cookie. Its SYN is replayed,
 * because the gateway has a firewall too. A later segment of the connection may also seem to return
 * the cookie, and passes.
 */
enum syndef_outcome syndef_decide_remote_cookie(struct syndef_facts *f, struct syndef_verdict *v)
{
	enum syndef_outcome outcome;
	enum syndef_path path;

	if (syndef_facts_flow(f, syndef_facts_handshake_hash(f, syndef_facts_cookie_name(f))).found)
		return SYNDEF_PASS;
	outcome = check_before_asking(f, v);
	if (outcome != SYNDEF_PASS)
		return outcome;

	path = syndef_fact_trace(f, SYNDEF_TRACE_REPLAY);
	if (path == SYNDEF_PATH_FIREWALLED || path == SYNDEF_PATH_REJECTED ||
	    path == SYNDEF_PATH_UNKNOWN || path == SYNDEF_PATH_UNTRACED)
		return refuse_cookie(f, v, path);
	if (path == SYNDEF_PATH_FORWARDED && !syndef_packet_is_extended(&f->pkt) &&
	    syndef_fact_trace(f, SYNDEF_TRACE_FORWARD) == SYNDEF_PATH_FIREWALLED)
		path = SYNDEF_PATH_FIREWALLED;
	if (path != SYNDEF_PATH_FORWARDED) {
		/*
		 * If a stand-in for any other client fails too, then the rules need to see whole
		 * handshakes. Reset this client, and the commit step stops this server's cookies.
		 */
		if (syndef_fact_trace(f, SYNDEF_TRACE_OTHERS) != SYNDEF_PATH_FORWARDED)
			path = SYNDEF_PATH_QUEUED;
		return refuse_cookie(f, v, path);
	}
	accept_cookie(f, v);
	v->event = SYNDEF_ON_END;
	v->real_flow = true;
	return syndef_pass(v, cookie_accepted);
}

/* Whether the input rules have accepted a real SYN of the handshake that this ACK would complete. */
static bool has_arrived(struct syndef_facts *f)
{
	const struct syndef_handshake *hs = syndef_fact_handshake(f);

	return syndef_handshake_is_open(hs) && hs->arrived && hs->isn == f->pkt.seq - 1;
}

/* Decide on a TCP segment at the end of LOCAL_IN. Drop a cookie whose SYN the rules never accepted. */
enum syndef_outcome syndef_decide_delivery(struct syndef_facts *f, struct syndef_verdict *v)
{
	/* We send no cookies on the loopback link, and SYNPROXY uses it to reach the listener. */
	if (f->ifindex == LOOPBACK_LINK)
		return SYNDEF_PASS;
	/* Record that the input rules accepted the SYN, as the stack may answer it with a cookie. */
	if (syndef_packet_is_syn(&f->pkt))
		v->event = SYNDEF_ON_ARRIVAL;
	if (!syndef_packet_is_ack(&f->pkt) ||
	    (!syndef_fact_cookie(f) && syndef_fact_own(f) != SYNDEF_OWN_LISTENER) ||
	    syndef_fact_socket(f) >= SYNDEF_SOCKET_AWAITED)
		return SYNDEF_PASS;

	/*
	 * The ACK has not been admitted to this listener. (A proxied client's record is ADMITTED,
	 * but the input rules have not seen it.) An own cookie can pass, as it means nothing to the
	 * stack. A kernel's cookie passes only if its real SYN arrived here, as when NAT hid it
	 * from PREROUTING.
	 */
	if (!is_admitted(f) || !f->handshake.arrived || f->handshake.isn != f->pkt.seq - 1)
		return !f->cookie || has_arrived(f) ? SYNDEF_PASS : SYNDEF_DROP;
	/* End the record, so that it cannot admit a later connection of the same flow. */
	v->event = SYNDEF_ON_END;
	if (f->cookie)
		return SYNDEF_PASS;
	return !f->socket && syndef_fact_listener(f) && f->listener->takes_request ? SYNDEF_ATTACH :
										     SYNDEF_DROP;
}
