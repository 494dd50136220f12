/* SPDX-License-Identifier: GPL-2.0 */
/* All that one namespace remembers about its traffic: the parts, side by side. */
#ifndef _SYNDEF_STATE_H
#define _SYNDEF_STATE_H

#include "lib/bloom.h"
#include "uapi/counters.h"

#include "attacks.h"
#include "challenges.h"
#include "detector.h"
#include "guesses.h"
#include "handshakes.h"
#include "pressure.h"
#include "replies.h"
#include "samples.h"
#include "seen.h"
#include "servers.h"
#include "tuning.h"

/* The module's parameters. */
struct syndef_sizes {
	unsigned int known_size;
	unsigned int retry_kib;
	unsigned int gateway_flows;
	unsigned int sample_period;
};

/* Each CPU writes its own counters, with BH off. */
struct syndef_counters {
	u64 n[SYNDEF_COUNTER_MAX];
};

struct syndef_totals {
	u64 syn_seen;
	u64 syn_passed;
	u64 syn_challenged;
	u64 syn_dropped;
	u64 n[SYNDEF_COUNTER_MAX];
};

extern const char * const syndef_counter_names[SYNDEF_COUNTER_MAX];

static inline void syndef_count(struct syndef_counters __percpu *counters, enum syndef_counter id)
{
	u64 *n = &this_cpu_ptr(counters)->n[id];

	WRITE_ONCE(*n, *n + 1);
}

void syndef_totals_add(struct syndef_totals *totals, const struct syndef_counters *counters);

/* The filter that recognises retransmitted SYNs, whichever CPU saw the first. */
struct syndef_retransmits {
	struct syndef_bloom_line *line;
	u64 key[SYNDEF_BLOOM_KEYS];
	u32 lines;
};

static inline struct syndef_bloom_line *syndef_retransmits_line(const struct syndef_retransmits *filter,
								u64 hash)
{
	return &filter->line[reciprocal_scale(hash, filter->lines)];
}

static inline u32 syndef_retransmits_step(unsigned long now)
{
	return now / (HZ * SYNDEF_BLOOM_STEP_MS / MSEC_PER_SEC);
}

#define SYNDEF_AUDITS_A_SECOND	20

struct syndef_strays {
	/* A rule was seen to find a connection for a segment that seemed to have none. */
	bool hidden;
	struct syndef_budget audits ____cacheline_aligned;
};

/* What a CPU's last packets mean for its next. */
struct syndef_recent {
	u64 dropped_datagram;	/* the datagram whose first fragment was dropped last */
	u64 stray_hash;
	unsigned long watched_at;	/* when a SYN was last checked for a place */
};

struct syndef_state {
	siphash_key_t flow_key;
	struct syndef_counters __percpu *counters;
	struct syndef_recent __percpu *recent;
	struct syndef_pressure __percpu *pressure;
	struct syndef_services *services;
	struct syndef_seen *seen;
	struct syndef_detector detector;
	struct syndef_detector blocked;		/* for the SYNs that rules drop */
	struct syndef_samples samples;
	struct syndef_known known;
	struct syndef_sources sources;
	struct syndef_handshakes handshakes;
	struct syndef_retransmits retransmits;
	struct syndef_challenges challenges;
	struct syndef_guesses guesses;
	struct syndef_servers servers;
	struct syndef_replies replies;
	struct syndef_strays strays;
	u32 conntrack_room;	/* syndef_conntrack_room(), as of the last tick */
	u32 shortages;		/* confirmed ones. The worker keeps this and the next */
	u32 troubled_until;	/* the second after which every known client is regular again */
	/* Jobs for the worker */
	bool prune_wanted;	/* a listener's queue is clogged by the flood's first SYNs */
	bool flows_wanted;	/* this host is a router, and sees replies */
	struct syndef_memory memory;	/* of all the parts */
};

void syndef_state_alloc(struct syndef_state *state, const struct syndef_sizes *sizes, unsigned long now);
void syndef_state_free(struct syndef_state *state);
void syndef_state_count_replies(struct syndef_state *state, unsigned long now);

/* shortages.c */
bool syndef_shortage_review(struct syndef_state *state, struct syndef_service *service,
			    const struct syndef_settings *settings, unsigned long now,
			    struct syndef_event *event);

#endif /* _SYNDEF_STATE_H */
