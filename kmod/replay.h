/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the firewall: packets that run through its hooks and go no further. */
#ifndef _SYNDEF_REPLAY_H
#define _SYNDEF_REPLAY_H

#include "context.h"

/*
 * The first two return where the SYN got to: SYNDEF_PATH_FIREWALLED if it
 * was refused, and SYNDEF_PATH_UNKNOWN if memory was short.
 */
enum syndef_path syndef_replay_copy(struct syndef_ctx *ctx);
enum syndef_path syndef_replay_handshake(struct syndef_ctx *ctx, struct sock *listener, u16 mss);

/* These two stop after PREROUTING. */
bool syndef_replay_is_translated(struct syndef_ctx *ctx);
bool syndef_replay_is_claimed(struct syndef_ctx *ctx);

#endif /* _SYNDEF_REPLAY_H */
