/* SPDX-License-Identifier: GPL-2.0 */
/* What a verdict means for the client, if there is one behind the packet. */
#ifndef _SYNDEF_ACCOUNT_H
#define _SYNDEF_ACCOUNT_H

#include "decide/verdict.h"

/* For each reason, its hurdle, and whether that is all there is to count. */
#define SYNDEF_ACCOUNT_HURDLE	0x7f
#define SYNDEF_ACCOUNT_CLIENT	0x80

extern const u8 syndef_account_reasons[SYNDEF_COUNTER_MAX];

void syndef_account_client(struct syndef_state *state, struct syndef_facts *f,
			   const struct syndef_verdict *v);
void syndef_account_served(struct syndef_state *state, struct syndef_facts *f,
			   const struct syndef_verdict *v);

/* The row that holds a target's unanswered SYNs. */
static inline unsigned int syndef_account_row(const struct syndef_target *target)
{
	return READ_ONCE(target->attack->cause) || !target->service ? target->attack->id :
								      target->service->id;
}

/* In quiet times a handshake is not worth the count. */
static inline void syndef_account_handshake(struct syndef_state *state, struct syndef_facts *f,
					    const struct syndef_verdict *v)
{
	if (v->updates & SYNDEF_DO_COMPLETE &&
	    (READ_ONCE(f->target.attack->cause) || syndef_facts_mitigating(f)))
		syndef_account_served(state, f, v);
}

/* Call this before the verdict's updates are made. */
static __always_inline void syndef_account(struct syndef_state *state, struct syndef_facts *f,
					   const struct syndef_verdict *v)
{
	u8 what = syndef_account_reasons[v->reason];

	if (likely(!(what | v->release)))
		return;
	if (what & SYNDEF_ACCOUNT_CLIENT || v->release)
		syndef_account_client(state, f, v);
	else
		syndef_outcomes_unanswered(&state->services->outcomes,
					   syndef_account_row(&f->target), what);
}

#endif /* _SYNDEF_ACCOUNT_H */
