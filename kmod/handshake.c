// SPDX-License-Identifier: GPL-2.0
#include "conntrack.h"
#include "detect.h"
#include "handshake.h"
#include "listener.h"
#include "secrets.h"
#include "stray.h"

static u32 pending_here(const struct syndef_ctx *ctx, struct syndef_pending pending)
{
	return pending.tag ^ (ctx->in->ifindex & SYNDEF_PENDING_LINK);
}

/* For a SYN that passes. */
void syndef_handshake_begin(struct syndef_ctx *ctx)
{
	struct syndef_pending pending = syndef_ctx_pending(ctx);

	WRITE_ONCE(*pending.slot, pending_here(ctx, pending));
	if (READ_ONCE(ctx->sn->guarded))
		syndef_note_add(ctx, SYNDEF_NOTE_PASSED, ctx->pkt.seq);
}

/* A frame that crosses two bridges comes by twice. */
bool syndef_handshake_passed_elsewhere(const struct syndef_ctx *ctx)
{
	struct syndef_pending pending = syndef_ctx_pending(ctx);

	return syndef_pending_test(pending) &&
	       READ_ONCE(*pending.slot) != pending_here(ctx, pending);
}

static void remember(const struct syndef_ctx *ctx, enum syndef_proof proof)
{
	struct syndef_net *sn = ctx->sn;

	syndef_known_prove(&sn->known, syndef_ctx_client(ctx), proof, syndef_seconds(),
			   syndef_knob(sn, known_ttl_s), syndef_knob(sn, known_passes));
}

/* The client has answered a challenge. */
void syndef_handshake_verified(struct syndef_ctx *ctx, enum syndef_proof proof)
{
	syndef_count(ctx, SYNDEF_C_clients_verified);
	remember(ctx, proof);
}

void syndef_handshake_count(struct syndef_ctx *ctx)
{
	syndef_count(ctx, SYNDEF_C_handshakes);
	syndef_detect(ctx, SYNDEF_DONE, 1);
}

/* A one-shot pass that led to a connection is over; one that did not shows as spent. */
static void retire(const struct syndef_ctx *ctx)
{
	struct syndef_known *known = &ctx->sn->known;
	u64 id = syndef_ctx_client(ctx);

	if (syndef_known_take(known, id, syndef_seconds(), false) == SYNDEF_SPENT)
		syndef_known_forget(known, id, syndef_seconds());
}

enum evidence { BLIND, LIKELY, PROVED };

/* Only a socket or conntrack can tell a true ACK from a blind one. Elsewhere, believe it. */
static enum evidence weigh(struct syndef_ctx *ctx)
{
	switch (syndef_socket_find(ctx)) {
	case SYNDEF_SOCKET_AWAITED:
		return PROVED;
	case SYNDEF_SOCKET_EXISTS:
		return LIKELY;
	case SYNDEF_SOCKET_OTHER_ISN:
		return BLIND;
	case SYNDEF_SOCKET_NONE:
		break;
	}
	if (syndef_host_cookie_check(ctx))
		return LIKELY;
	switch (syndef_conntrack_find(ctx)) {
	case SYNDEF_TRACKED_AWAITED:
		return PROVED;
	case SYNDEF_TRACKED_REPLIED:
		return BLIND;
	case SYNDEF_TRACKED_UNREPLIED:
		return syndef_route_guess(ctx) == SYNDEF_PATH_LOCAL ? BLIND : LIKELY;
	default:
		return syndef_stray_classify(ctx) == SYNDEF_C_stray_dropped ? BLIND : LIKELY;
	}
}

/* For an ACK of a flow whose SYN passed. Return whether it completes the handshake. */
bool syndef_handshake_finish(struct syndef_ctx *ctx)
{
	enum evidence evidence = weigh(ctx);

	if (evidence == BLIND)
		return false;
	WRITE_ONCE(*syndef_ctx_pending(ctx).slot, 0);
	syndef_handshake_count(ctx);
	if (syndef_knob(ctx->sn, known_passes) == 1)
		retire(ctx);
	else if (evidence == PROVED)
		remember(ctx, SYNDEF_PROOF_HANDSHAKE);
	/* The firewall's consent was for this connection, and for no later one. */
	if (evidence == PROVED && READ_ONCE(ctx->sn->guarded) && syndef_socket_find(ctx))
		syndef_note_take(ctx, SYNDEF_NOTE_ARRIVED, ctx->pkt.seq - 1);
	return true;
}
