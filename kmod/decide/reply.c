// SPDX-License-Identifier: GPL-2.0
/* What the servers, here or behind this host, send back to their clients. */
#include "decide.h"

/*
 * A server repeats its SYN-ACK five times or more, which multiplies even a slow
 * flood for whoever owns the forged addresses. A real client that has missed the
 * first one repeats its SYN, and the answer to that counts as a first one again.
 */
static enum syndef_outcome decide_repeat(struct syndef_facts *f, struct syndef_verdict *v)
{
	u64 word = syndef_repeats_word(f->state->seen, syndef_facts_prefix_hash(f),
				       syndef_seconds(f->now));

	if ((word & SYNDEF_REPEAT_COUNT) < SYNDEF_REPEATS) {
		v->updates |= SYNDEF_DO_SPEND_REPEAT;
		return SYNDEF_PASS;
	}
	return f->settings->mode == SYNDEF_MODE_OBSERVE ? syndef_pass(v, would_drop_other) :
							  syndef_drop(v, synack_dropped);
}

static enum syndef_outcome decide_synack(struct syndef_facts *f, struct syndef_verdict *v)
{
	struct syndef_pending pending = syndef_facts_pending(f);

	if (!syndef_pending_test(pending))
		return SYNDEF_PASS;
	if (syndef_pending_replied(pending)) {
		/* On another link, it is the same packet again. */
		if (!syndef_pending_replied_by(pending, f->ifindex) ||
		    !syndef_pending_owed(pending) || syndef_facts_client(f))
			return SYNDEF_PASS;
		return decide_repeat(f, v);
	}
	v->updates |= SYNDEF_DO_REPLIED;
	/* With no socket here, this is how to tell the client's true ACK. */
	if (f->forwarded)
		syndef_set_stage(v, SYNDEF_STAGE_REPLIED, f->pkt.seq);
	return SYNDEF_PASS;
}

void syndef_decide_reply(struct syndef_facts *f, struct syndef_verdict *v)
{
	*v = (struct syndef_verdict){};
	if (f->kind == SYNDEF_KIND_TCP && syndef_packet_is_synack(&f->pkt) &&
	    f->settings->mode != SYNDEF_MODE_OFF)
		v->outcome = decide_synack(f, v);
}
