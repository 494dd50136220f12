/* SPDX-License-Identifier: GPL-2.0 */
/* Sending the three challenges that have a reply, and reading two of the answers. */
#ifndef _SYNDEF_CHALLENGE_H
#define _SYNDEF_CHALLENGE_H

#include "context.h"

#define SYNDEF_COOKIE_LIFE	TCP_SYNCOOKIE_VALID

/* What has been found out about a SYN that is to be challenged. */
struct syndef_syn {
	struct syndef_options opt;
	struct syndef_portrait *listener;
	const struct syndef_gateway *gateway;
	const struct syndef_listener *remote;	/* the listener behind the gateway */
	bool spent;				/* its address is known, but has no passes left */
	bool asked;				/* the next field has been worked out */
	bool retransmitted;
};

enum syndef_counter syndef_challenge_send(struct syndef_ctx *ctx, const struct syndef_syn *syn,
					  enum syndef_action challenge);
enum syndef_counter syndef_challenge_send_by(struct syndef_ctx *ctx, const struct syndef_syn *syn,
					     enum syndef_action challenge,
					     const struct syndef_route *route);
bool syndef_challenge_probe_answered(struct syndef_ctx *ctx);
bool syndef_challenge_check_reset(struct syndef_ctx *ctx);
void syndef_challenge_turn_key(struct syndef_net *sn);

/* For an ACK that has no socket. If it is the answer, it gets its RST. */
static inline bool syndef_challenge_reset_answered(struct syndef_ctx *ctx)
{
	return unlikely(syndef_expecting(&ctx->sn->resets_until)) &&
	       syndef_challenge_check_reset(ctx);
}

#endif /* _SYNDEF_CHALLENGE_H */
