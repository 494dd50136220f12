/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the firewall: packets that run through its hooks and go no further. */
#ifndef _SYNDEF_REPLAY_H
#define _SYNDEF_REPLAY_H

#include "context.h"

/*
 * These return where the packet got to: SYNDEF_PATH_FIREWALLED if it was
 * refused, and SYNDEF_PATH_UNKNOWN if memory was short.
 */
enum syndef_path syndef_replay_scout(struct syndef_ctx *ctx, bool only_translated);
enum syndef_path syndef_replay_syn(struct syndef_ctx *ctx, u16 mss, bool gateway);
enum syndef_path syndef_replay_synack(struct syndef_ctx *ctx, u16 mss, struct sock *listener);

bool syndef_replay_is_refused(struct syndef_ctx *ctx);
bool syndef_replay_is_claimed(struct syndef_ctx *ctx);

#endif /* _SYNDEF_REPLAY_H */
