/* SPDX-License-Identifier: GPL-2.0 */
/* Where a flood comes from and what it looks like, from the module's samples. */
#ifndef SYNDEFCTL_CLIENT_SAMPLES_H
#define SYNDEFCTL_CLIENT_SAMPLES_H

#include "client/snapshot.h"

/* Recent samples that have either their source prefix or their fingerprint in common. */
struct sample_group {
	struct words key;	/* the prefix, or the length and options */
	uint64_t samples;
	struct fingerprint syn;
};

struct ranking {
	DECLARE_ARRAY(groups, struct sample_group *);	/* the commonest first */
	void *by_key;					/* a tsearch() tree of the same */
};

struct samples {
	uint64_t count;
	struct ranking prefixes;
	struct ranking fingerprints;
};

/* Returns 0 or a negative errno. Call samples_free() either way. */
int samples_read(struct samples *samples);
void samples_free(struct samples *samples);

#endif /* SYNDEFCTL_CLIENT_SAMPLES_H */
