/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one network namespace. */
#ifndef _SYNDEF_NET_H
#define _SYNDEF_NET_H

#include <linux/mutex.h>
#include <linux/netfilter.h>
#include <linux/workqueue.h>

#include "counters.h"
#include "gateway.h"
#include "lib/known.h"
#include "notes.h"
#include "portrait.h"
#include "lib/retry.h"
#include "sample.h"
#include "service.h"
#include "spans.h"

#define SYNDEF_SERVICE_METER_BITS	8
#define SYNDEF_ADDRESS_METER_BITS	6
#define SYNDEF_PREFIX_BITS		10
#define SYNDEF_PENDING_BITS		17
#define SYNDEF_PLANS			4

enum syndef_mode {
	SYNDEF_MODE_OFF,
	SYNDEF_MODE_OBSERVE,
	SYNDEF_MODE_AUTO,
	SYNDEF_MODE_ALWAYS,
};

/* The sysctls. Written under the namespace's lock, read with syndef_knob(). */
struct syndef_knobs {
	u32 mode;
	u32 challenge;		/* enum syndef_action; "auto" is SYNDEF_ACTION_PROTECT */
	u32 interval_ms;
	u32 syn_threshold;
	u32 imbalance_threshold;
	u32 hold_ms;
	u32 known_ttl_s;
	u32 known_passes;
	u32 unproven_limit;
	u32 reply_limit;
	u32 filter_strays;
	u32 shed;
	u32 behind_gateway;
};

#define syndef_knob(sn, name)	READ_ONCE((sn)->knobs.name)

/* See plan.h. It holds no references: the first two may be compared, not used. */
struct syndef_plan {
	const struct syndef_service *service;
	const struct net_device *in;
	unsigned long at;
	u8 wanted;
	u8 drafts;
	u8 path;
	u8 challenge;
	struct syndef_portrait *listener;	/* NULL or the next field */
	struct syndef_portrait portrait;
};

/* All that a flood packet writes. Only its own CPU does, with BH off. */
struct syndef_cpu {
	u64 counter[SYNDEF_COUNTER_MAX];
	int stray_countdown;
	u32 sample_countdown;
	u32 shed_count;
	u32 reply_credit;
	u32 reply_credit_limit;		/* the reply_limit that it was drawn under */
	bool replaying;
	u64 dropped_datagram;		/* whose further fragments are of no use */
	u64 last_stray;
	u32 welcomed;			/* the pending tag of the last cookie let in */
	struct {
		union syndef_addr addr;
		unsigned long at;
		int ifindex;
		u8 path;
	} last_guess;
	struct syndef_service *victim;	/* the latest service found under attack */
	struct syndef_plan plan[SYNDEF_PLANS];
	struct syndef_ways ways;
	struct syndef_retry_line *retries;
	u64 *last_segments;		/* see flows.c */
	u32 tally[SYNDEF_SERVICES][SYNDEF_TALLIES];
	u32 prefix_replies[BIT(SYNDEF_PREFIX_BITS)];
	struct syndef_meter service_meter[BIT(SYNDEF_SERVICE_METER_BITS)];
	struct syndef_meter address_meter[BIT(SYNDEF_ADDRESS_METER_BITS)];
	struct syndef_meter namespace_meter;
	u64 replies_at_tick;		/* the tick's own */
	struct syndef_samples samples;
};

struct syndef_hooks {
	struct nf_hook_ops ops[2];	/* IPv4 and IPv6 */
	bool registered;
};

/* The namespace's traffic as a whole, for status. */
struct syndef_history {
	unsigned long since, at;
	u64 syns, handshakes;
	u64 syn_rate, handshake_rate, peak_syn_rate, peak_imbalance;
};

struct syndef_net {
	/* Every packet needs a closer look, not only SYNs and their ACKs. */
	bool alert;
	/* The backstop hook is in place, so cookies may be sent. */
	bool guarded;
	/* Early verdicts on strays were found to be wrong here. */
	bool strays_hidden;
	/* A listener's queue is clogged by the flood's first SYNs. */
	bool sweep_wanted;
	bool ready;			/* the tables below exist, and now stay */
	struct net *net;
	struct syndef_cpu __percpu *cpu;
	u32 *pending;			/* see handshake.h */
	struct syndef_services *services;
	struct syndef_notes *notes;
	struct syndef_spans *spans;	/* IPv4 and IPv6 */
	struct syndef_known known;
	u32 retry_lines;
	struct syndef_policy __rcu *policy;
	struct syndef_gateways gateways;
	struct syndef_knobs knobs;
	struct {
		siphash_key_t flow;
		u64 mix[3];		/* odd multipliers */
		u64 challenge[2];	/* the current key and the one before */
		u32 turn;
		unsigned long turned_at;
	} key;
	u32 meter_base;			/* moving it on clears every meter */
	u32 prefix_limit;		/* replies a second to one prefix from one CPU */

	/* Until when answers are to be expected. Moved at most once a second. */
	unsigned long cookies_until;
	unsigned long probes_until;
	unsigned long resets_until;
	unsigned long proven_until;

	struct syndef_budget replies ____cacheline_aligned;
	struct syndef_budget scouts;
	struct syndef_budget audits;

	struct mutex lock ____cacheline_aligned;	/* for the rest, and for changes above */
	bool dying;
	struct syndef_hooks prerouting, backstop;
	struct delayed_work tick;
	struct work_struct survey;
	unsigned long faded_at, swept_at, surveyed_at;
	struct syndef_history history;
	u32 replying_cpus;
	u32 policy_generation;
	struct {
		void *image;
		u32 size, filled, portid;
	} upload;
	struct ctl_table_header *sysctls;
};

extern const char * const syndef_mode_names[];
extern const char * const syndef_challenge_names[];

static inline bool syndef_net_ready(const struct syndef_net *sn)
{
	/* Pairs with syndef_tables_alloc(). */
	return smp_load_acquire(&sn->ready);
}

/* Counts up from about 2^32 / HZ, so zero is always in the past. */
static inline u32 syndef_seconds(void)
{
	return get_jiffies_64() / HZ;
}

static inline bool syndef_expecting(const unsigned long *until)
{
	return time_before(jiffies, READ_ONCE(*until));
}

static inline void syndef_expect(unsigned long *until, unsigned long life)
{
	unsigned long end = jiffies + life;

	if (unlikely(time_after(end, READ_ONCE(*until))))
		WRITE_ONCE(*until, end + HZ);
}

struct syndef_net *syndef_net(const struct net *net);
int syndef_net_apply(struct syndef_net *sn);
void syndef_net_restart(struct syndef_net *sn);
void syndef_net_wake(struct syndef_net *sn);
int syndef_nets_init(void);
void syndef_nets_exit(void);

#endif /* _SYNDEF_NET_H */
