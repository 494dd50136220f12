// SPDX-License-Identifier: GPL-2.0
/*
 * The gate is at PREROUTING, where a replayed SYN can still go ahead of its
 * ACK. Its consent is a note, and the backstop at the end of LOCAL_IN drops
 * any cookie ACK without one: an ACK that NAT or reassembly turned into a
 * cookie, or that came by a way that the gate does not watch.
 */
#include "flows.h"
#include "gate.h"
#include "handshake.h"
#include "listener.h"
#include "replay.h"
#include "reply.h"
#include "scout.h"
#include "secrets.h"

static bool intact(const struct syndef_ctx *ctx)
{
	return ctx->pkt.fragment || syndef_ctx_checksum_ok(ctx);
}

/* Adding the same to both numbers leaves a cookie good, so their difference names it. */
static u32 cookie_name(const struct syndef_ctx *ctx, u16 mss)
{
	return ctx->pkt.ack - ctx->pkt.seq - syndef_cookie_index(ctx->pkt.flow.v6, mss);
}

/*
 * The client believes that it is connected, so tell it. It has proved its
 * address, and the firewall will see its next SYN in the usual way.
 */
static enum syndef_counter turn_away(struct syndef_ctx *ctx, u16 mss, enum syndef_path path)
{
	if (path == SYNDEF_PATH_UNKNOWN)
		return SYNDEF_C_cookie_dropped;
	syndef_note_add(ctx, SYNDEF_NOTE_REFUSED, cookie_name(ctx, mss));
	syndef_handshake_verified(ctx, SYNDEF_PROOF_HANDSHAKE);
	if (ctx->service)
		syndef_scout_report(ctx->service, path);
	syndef_reply_reset(ctx);
	return path == SYNDEF_PATH_FIREWALLED ? SYNDEF_C_cookie_refused : SYNDEF_C_cookie_diverted;
}

/* Replaying a refused cookie again would drain the user's rate-limit rules. */
static bool refused_before(struct syndef_ctx *ctx, u16 mss)
{
	if (!syndef_note_test(ctx, SYNDEF_NOTE_REFUSED, cookie_name(ctx, mss)))
		return false;
	syndef_reply_reset(ctx);
	return true;
}

static enum syndef_counter let_in(struct syndef_ctx *ctx, bool counted)
{
	syndef_handshake_verified(ctx, SYNDEF_PROOF_HANDSHAKE);
	if (!counted)
		syndef_handshake_count(ctx);
	return SYNDEF_C_cookie_accepted;
}

/*
 * For an ACK that returns one of this kernel's cookies and has no socket.
 * It may be the stack's own cookie, and then it has been @counted already.
 */
enum syndef_counter syndef_gate_local(struct syndef_ctx *ctx, u16 mss, bool counted)
{
	u32 isn = ctx->pkt.seq - 1;
	enum syndef_path path;
	struct sock *listener;
	bool arrived;

	listener = syndef_ctx_bridged(ctx) ? NULL : syndef_listener_find(ctx);
	if (!listener || syndef_note_test(ctx, SYNDEF_NOTE_ACCEPTED, isn))
		return SYNDEF_UNTOUCHED;
	if (refused_before(ctx, mss))
		return SYNDEF_C_cookie_refused;
	/* The SYN was refused, and the backstop will say so; or SYNPROXY answered it. */
	arrived = syndef_note_test(ctx, SYNDEF_NOTE_ARRIVED, isn);
	if (!arrived && syndef_note_test(ctx, SYNDEF_NOTE_PASSED, isn))
		return SYNDEF_UNTOUCHED;
	/* The stack would drop these, after a replay that the client's next try would repeat. */
	if (sk_acceptq_is_full(listener) || !intact(ctx))
		return SYNDEF_C_cookie_dropped;

	path = arrived ? SYNDEF_PATH_LOCAL : syndef_replay_syn(ctx, mss, false);
	/* Namespaces share the keys, so this may be a container's cookie. */
	if (path == SYNDEF_PATH_FORWARDED)
		return SYNDEF_UNTOUCHED;
	if (path == SYNDEF_PATH_LOCAL)
		path = syndef_replay_synack(ctx, mss, listener);
	if (path != SYNDEF_PATH_LOCAL)
		return turn_away(ctx, mss, path);

	if (arrived)
		syndef_note_take(ctx, SYNDEF_NOTE_ARRIVED, isn);
	syndef_note_add(ctx, SYNDEF_NOTE_ACCEPTED, isn);
	ctx->cpu->welcomed = syndef_ctx_pending(ctx).tag;
	/* Behind a gateway, this is the first that the listener hears of cookies. */
	tcp_synq_overflow(listener);
	return let_in(ctx, counted);
}

/*
 * For an ACK that returns a protected server's cookie, as any later segment
 * may seem to. The gateway has a firewall too.
 */
enum syndef_counter syndef_gate_gateway(struct syndef_ctx *ctx, struct syndef_gateway *gateway,
					u16 mss, bool counted)
{
	enum syndef_path path;

	if (syndef_flows_has_cookie(ctx, cookie_name(ctx, mss)))
		return SYNDEF_UNTOUCHED;
	if (refused_before(ctx, mss))
		return SYNDEF_C_cookie_refused;
	if (!intact(ctx))
		return SYNDEF_C_cookie_dropped;

	path = syndef_replay_syn(ctx, mss, true);
	if (path == SYNDEF_PATH_FIREWALLED || path == SYNDEF_PATH_UNKNOWN)
		return turn_away(ctx, mss, path);
	/* Rules that need to see the whole handshake rule out cookies here. */
	if (path != SYNDEF_PATH_FORWARDED || syndef_replay_is_refused(ctx)) {
		WRITE_ONCE(gateway->stateful, true);
		return turn_away(ctx, mss, SYNDEF_PATH_QUEUED);
	}
	syndef_flows_admit_cookie(ctx, cookie_name(ctx, mss));
	syndef_flows_admit(ctx);
	return let_in(ctx, counted);
}

/* For a TCP segment that the firewall has accepted. Return false to drop it. */
bool syndef_gate_backstop(struct syndef_ctx *ctx)
{
	const struct syndef_packet *pkt = &ctx->pkt;

	/* The stack may answer it with a cookie of its own. */
	if (syndef_packet_is_syn(pkt))
		syndef_note_add(ctx, SYNDEF_NOTE_ARRIVED, pkt->seq);
	return !syndef_packet_is_ack(pkt) || !syndef_host_cookie_check(ctx) ||
	       syndef_socket_find(ctx) >= SYNDEF_SOCKET_AWAITED ||
	       syndef_note_take(ctx, SYNDEF_NOTE_ACCEPTED, pkt->seq - 1) ||
	       syndef_note_test(ctx, SYNDEF_NOTE_ARRIVED, pkt->seq - 1);
}
