/* SPDX-License-Identifier: GPL-2.0 */
/* What a verdict means for the client, if there is one behind the packet. */
#ifndef _SYNDEF_ACCOUNT_H
#define _SYNDEF_ACCOUNT_H

#include "decide/verdict.h"

/* For each reason, its hurdle. Without a flag, there is only an unanswered SYN to count. */
#define SYNDEF_ACCOUNT_HURDLE	0x3f
#define SYNDEF_ACCOUNT_BLOCKED	0x40	/* it may be a known client's */
#define SYNDEF_ACCOUNT_CLIENT	0x80	/* it takes a closer look */

extern const u8 syndef_account_reasons[SYNDEF_COUNTER_MAX];

void syndef_account_client(struct syndef_state *state, struct syndef_facts *f,
			   const struct syndef_verdict *v);
void syndef_account_known(struct syndef_state *state, struct syndef_facts *f, u64 id,
			  enum syndef_hurdle hurdle);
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

static __always_inline void syndef_account_blocked(struct syndef_state *state,
						   struct syndef_facts *f, enum syndef_hurdle hurdle)
{
	u64 id = syndef_client_id(&f->pkt.flow.saddr, f->pkt.flow.v6);

	syndef_outcomes_unanswered(&state->services->outcomes, syndef_account_row(&f->target),
				   hurdle);
	if (syndef_known_find(&state->known, id, syndef_seconds(f->now)))
		syndef_account_known(state, f, id, hurdle);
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
	else if (what & SYNDEF_ACCOUNT_BLOCKED)
		syndef_account_blocked(state, f, what & SYNDEF_ACCOUNT_HURDLE);
	else
		syndef_outcomes_unanswered(&state->services->outcomes,
					   syndef_account_row(&f->target), what);
}

#endif /* _SYNDEF_ACCOUNT_H */
