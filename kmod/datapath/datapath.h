/* SPDX-License-Identifier: GPL-2.0 */
/* What packets read in one namespace: the state, the settings and the caches. */
#ifndef _SYNDEF_DATAPATH_H
#define _SYNDEF_DATAPATH_H

#include <linux/workqueue.h>

#include "host/listener.h"
#include "host/policy.h"
#include "host/splice.h"

#include "hold.h"

/* The tables are allocated before the hooks are first registered, and then stay. */
struct syndef_datapath {
	/* Every packet needs a closer look, not only SYNs and their ACKs. */
	bool alert;
	struct syndef_hook_cpu __percpu *cpu;
	struct net *net;
	struct syndef_settings __rcu *settings;
	struct syndef_policy __rcu *policy;
	struct syndef_listener_cache __percpu *listeners;
	struct syndef_route_cache routes;
	struct delayed_work *worker;
	struct syndef_state state;
	struct syndef_hold hold;
	struct syndef_splices splices;
};

struct syndef_hook_cpu {
	int stray_countdown;
	bool busy;		/* what comes by now is a copy or a reply of our own */
};

int syndef_datapath_alloc(struct syndef_datapath *dp, const struct syndef_sizes *sizes);
void syndef_datapath_free(struct syndef_datapath *dp);
void syndef_datapath_wake(struct syndef_datapath *dp);
size_t syndef_datapath_memory(const struct syndef_datapath *dp);

#endif /* _SYNDEF_DATAPATH_H */
