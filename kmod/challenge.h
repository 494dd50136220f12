/* SPDX-License-Identifier: GPL-2.0 */
/* Sending the three challenges that have a reply, and reading two of the answers. */
#ifndef _SYNDEF_CHALLENGE_H
#define _SYNDEF_CHALLENGE_H

#include "context.h"

#define SYNDEF_COOKIE_LIFE	TCP_SYNCOOKIE_VALID

/* What has been found out about a SYN that is to be challenged. */
struct syndef_syn {
	struct syndef_options opt;
	const struct sock *listener;
	const struct syndef_gateway *gateway;
	const struct syndef_listener *remote;	/* the listener behind the gateway */
	bool spent;				/* its address is known, but has no passes left */
	bool asked;				/* the next field has been worked out */
	bool retransmitted;
};

enum syndef_counter syndef_challenge_limit(struct syndef_ctx *ctx, bool urgent);
enum syndef_counter syndef_challenge_send(struct syndef_ctx *ctx, const struct syndef_syn *syn,
					  enum syndef_action challenge);
bool syndef_challenge_probe_answered(struct syndef_ctx *ctx);
bool syndef_challenge_reset_answered(struct syndef_ctx *ctx);
void syndef_challenge_tick(struct syndef_net *sn);

#endif /* _SYNDEF_CHALLENGE_H */
