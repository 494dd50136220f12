/* SPDX-License-Identifier: GPL-2.0 */
/* What packets read in one namespace: the state, the settings and the shortcuts. */
#ifndef _SYNDEF_DATAPATH_H
#define _SYNDEF_DATAPATH_H

#include <linux/netfilter.h>
#include <linux/workqueue.h>
#include <net/xdp.h>

#include "host/link.h"
#include "host/listener.h"
#include "host/policy.h"
#include "host/splice.h"

#include "fast.h"
#include "hold.h"

/* What the XDP front end could take off the hook's hands at present. */
enum syndef_early {
	SYNDEF_EARLY_NONE,
	SYNDEF_EARLY_SYNS,
	SYNDEF_EARLY_ALL,
};

/* The tables are allocated before the hooks are first registered, and then stay. */
struct syndef_datapath {
	/* Every packet needs a closer look, not only SYNs and their ACKs. */
	bool alert;
	u8 early;		/* enum syndef_early */
	struct syndef_hook_cpu __percpu *cpu;
	struct net *net;
	struct syndef_settings __rcu *settings;
	struct syndef_policy __rcu *policy;
	struct syndef_shortcuts *shortcuts;	/* each CPU's; too large for per-CPU memory */
	struct syndef_ranges *ranges;		/* IPv4's and IPv6's */
	struct syndef_xdp_cpu __percpu *xdp;
	struct delayed_work *worker;
	struct syndef_state state;
	struct syndef_hold hold;
	struct syndef_splices splices;
	struct syndef_witness *witness;
};

struct syndef_hook_cpu {
	int stray_countdown;
	bool busy;		/* what comes by now is a copy or a reply of our own */
	/* The last such packet that has got to the end of POST_ROUTING */
	struct syndef_departure {
		bool seen, is_tcp;
		u32 mark;
		const struct dst_entry *dst;	/* only ever compared */
		struct syndef_flow flow;
		struct syndef_segment seg;
	} left;
};

struct syndef_xdp_cpu {
	struct syndef_link_cache links;
	struct syndef_table passed;	/* flows of which a segment has just gone on to the hook */
};

/* Netfilter hooks that are registered together. */
struct syndef_hooks {
	struct nf_hook_ops ops[4];
	unsigned int count;
	bool registered;
};

static inline bool syndef_stray_sample(struct syndef_hook_cpu *cpu)
{
	if (likely(--cpu->stray_countdown > 0))
		return false;
	cpu->stray_countdown = SYNDEF_STRAY_PERIOD;
	return true;
}

void syndef_datapath_measure(struct syndef_datapath *dp, u64 reply_began);

/* Now and then a reply is timed, and the pressure on the CPU is measured with it. */
static inline u64 syndef_reply_begin(struct syndef_datapath *dp)
{
	return unlikely(!this_cpu_ptr(dp->state.pressure)->countdown--) ? ktime_get_mono_fast_ns() : 0;
}

static inline void syndef_reply_end(struct syndef_datapath *dp, u64 began)
{
	if (unlikely(began))
		syndef_datapath_measure(dp, began);
}

/* Measure the pressure without sending a reply, so that a flood that is passed is noticed too. */
static inline void syndef_watch_pressure(struct syndef_datapath *dp)
{
	syndef_reply_end(dp, syndef_reply_begin(dp));
}

int syndef_datapath_alloc(struct syndef_datapath *dp, const struct syndef_sizes *sizes);
void syndef_datapath_wake(struct syndef_datapath *dp);

/* hook.c */
void syndef_hooks_init(struct syndef_datapath *dp, struct syndef_hooks *watch,
		       struct syndef_hooks *input);
int syndef_hooks_register(struct net *net, struct syndef_hooks *hooks);
void syndef_hooks_unregister(struct net *net, struct syndef_hooks *hooks);

/* last_hook.c */
nf_hookfn syndef_local_in, syndef_postrouting4, syndef_postrouting6;

/* witness.c */
void syndef_witness_keep(struct syndef_datapath *dp, const struct syndef_rx *rx);
void syndef_witness_review(struct syndef_datapath *dp, bool defending);
void syndef_witness_forget(struct syndef_datapath *dp);

/* xdp.c. Return XDP_PASS, XDP_DROP or XDP_TX. BH is off, and the datapath has its tables. */
int syndef_xdp_run(struct syndef_datapath *dp, struct xdp_buff *xdp);

#endif /* _SYNDEF_DATAPATH_H */
