// SPDX-License-Identifier: GPL-2.0
#include "detect.h"
#include "gate.h"
#include "handshake.h"
#include "listener.h"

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

/*
 * For the first ACK after a passed SYN; return whether it counts. Only a
 * local socket can tell a true ACK from a blind one, so only that is proof.
 */
bool syndef_handshake_finish(struct syndef_ctx *ctx)
{
	enum syndef_socket socket = syndef_socket_find(ctx);

	if (socket == SYNDEF_SOCKET_OTHER_ISN ||
	    (socket == SYNDEF_SOCKET_NONE && syndef_listener_overflows(ctx) &&
	     !syndef_gate_cookie(ctx)))
		return false;

	WRITE_ONCE(*syndef_ctx_pending(ctx).slot, 0);
	syndef_handshake_count(ctx);
	if (syndef_knob(ctx->sn, known_passes) == 1)
		retire(ctx);
	else if (socket == SYNDEF_SOCKET_AWAITED)
		remember(ctx, SYNDEF_PROOF_HANDSHAKE);
	/* The firewall's consent was for this connection, and for no later one. */
	if (socket != SYNDEF_SOCKET_NONE && READ_ONCE(ctx->sn->guarded))
		syndef_note_take(ctx, SYNDEF_NOTE_ACCEPTED, ctx->pkt.seq - 1);
	return true;
}
