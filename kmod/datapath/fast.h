/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast path, for the hook and for XDP.
 *
 * Nearly all packets of a flood get the same verdict. So what the general decision has found out
 * about a service is kept for a moment, in a shortcut, and a short function applies that to the
 * next packets. It answers, sheds and drops during an attack, and hands back whatever is out of the
 * ordinary.
 */
#ifndef _SYNDEF_FAST_H
#define _SYNDEF_FAST_H

#include "decide/decide.h"

/* A change of rule, route or listener shows after this long at the latest. */
#define SYNDEF_SHORTCUT_LIFE	(HZ / 32)

#define SYNDEF_LINK_HEADER	14

/* How to answer the clients that share a route. */
struct syndef_template {
	u64 hop;		/* as syndef_fetch_hop() names them */
	unsigned long until;
	unsigned long clock_at;
	struct syndef_terms terms;
	u32 mark;
	u8 header[SYNDEF_LINK_HEADER] __aligned(2);
	bool by_rules;		/* routing rules have a say in it */
	bool renewing;		/* a SYN has been handed back to renew it */
};

/* For one service, or else one address, on one link. Each part has a life of its own. */
struct syndef_shortcut {
	union syndef_addr addr;
	const struct syndef_service *entry;
	int link;		/* its index, negated for IPv6 */
	u8 ruleset;
	unsigned long used_at;

	/* Facts, which the general decision takes from here too */
	unsigned long facts_until;
	u32 policy_serial, service_rule;
	u8 onward;

	/* The rest is valid only under these settings. The pointer is compared, and never followed. */
	const struct syndef_settings *settings;
	unsigned long need_until, choice_until, strays_until;
	u8 wanted, choice;
	bool cookies_allowed, proxy_usable;
	bool has_listener, has_server, has_rules, routed;
	struct syndef_listener_facts listener;
	u64 layout;		/* of the flood's options */
	struct syndef_template template[2];
} ____cacheline_aligned;

/* One CPU's shortcuts. */
struct syndef_shortcuts {
	unsigned long since;	/* the start of the period that the next two count */
	u32 packets;
	u32 odd_ones;
	bool busy;		/* the CPU had many packets in the period before */
	struct syndef_shortcut shortcut[SYNDEF_SERVICES];
};

/*
 * Decide on a plain TCP segment and commit the verdict, or return false and change nothing. Either
 * way, set @shortcut if there is one to be had. A verdict with a reply comes with its @template.
 */
bool syndef_fast_syn(struct syndef_shortcuts *cpu, struct syndef_state *state, struct syndef_facts *f,
		     struct syndef_verdict *v, struct syndef_shortcut **shortcut,
		     const struct syndef_template **template);
bool syndef_fast_stray(struct syndef_shortcuts *cpu, struct syndef_state *state, struct syndef_facts *f,
		       struct syndef_verdict *v, struct syndef_shortcut **shortcut);

/* Take facts from a shortcut, which may be NULL. */
void syndef_shortcut_recall(const struct syndef_shortcut *cut, struct syndef_facts *f);

/* After the general decision, and after its reply. */
void syndef_shortcut_learn(struct syndef_shortcut *cut, struct syndef_facts *f,
			   const struct syndef_verdict *v);
void syndef_shortcut_learn_template(struct syndef_shortcut *cut, const struct syndef_facts *f,
				    const struct syndef_template *template);

#endif /* _SYNDEF_FAST_H */
