/* SPDX-License-Identifier: GPL-2.0 */
/* The life of an attack: its start, its figures, its end, and the news of both. */
#ifndef _SYNDEF_ATTACK_H
#define _SYNDEF_ATTACK_H

#include "context.h"

struct syndef_event {
	bool end;
	u8 scope;
	u8 cause;
	bool v6;
	__be16 port;
	union syndef_addr addr;
	struct syndef_load total;
	u64 peak_rate;
	u64 age_ms;
};

bool syndef_attack_start(struct syndef_ctx *ctx, enum syndef_scope scope, enum syndef_cause cause,
			 const struct syndef_load *load);
void syndef_attacks_review(struct syndef_net *sn);

#endif /* _SYNDEF_ATTACK_H */
