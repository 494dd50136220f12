/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's ring of sampled flood SYNs, for shedding and for operators. */
#ifndef _SYNDEF_SAMPLE_H
#define _SYNDEF_SAMPLE_H

#include "counters.h"
#include "lib/shed.h"

#define SYNDEF_SAMPLES		128

struct syndef_sample {
	union syndef_addr saddr;
	union syndef_addr daddr;
	struct syndef_signature signature;
	unsigned long at;
	__be16 dport;
	u16 cover;	/* the id of the attack */
	u8 reason;
};

struct syndef_samples {
	u32 begun;	/* runs one ahead of taken while a sample is being written */
	u32 taken;
	u32 learned;	/* how far the learner has read */
	struct syndef_sample ring[SYNDEF_SAMPLES];
};

struct syndef_ctx;

void syndef_sample_take(struct syndef_ctx *ctx);
void syndef_sample_finish(struct syndef_ctx *ctx, enum syndef_counter reason);
bool syndef_sample_read(const struct syndef_samples *samples, u32 n, struct syndef_sample *copy);
void syndef_samples_learn(struct syndef_net *sn);

#endif /* _SYNDEF_SAMPLE_H */
