/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is under attack, and where each service's SYNs go. Packets read the
 * table under RCU; entries come from a fixed pool.
 */
#ifndef _SYNDEF_SERVICES_H
#define _SYNDEF_SERVICES_H

#include "compat/runtime.h"
#include "lib/budget.h"
#include "lib/meter.h"
#include "lib/signature.h"

#include "offers.h"
#include "outcomes.h"

#define SYNDEF_SERVICE_BITS	10
#define SYNDEF_FEW_STRAYS	20	/* a second */

enum syndef_scope {
	SYNDEF_SCOPE_SERVICE,
	SYNDEF_SCOPE_ADDRESS,
	SYNDEF_SCOPE_NAMESPACE,
	SYNDEF_SCOPES
};

/* Where a SYN ends up, or whatever else decides its challenge. */
enum syndef_path {
	SYNDEF_PATH_UNKNOWN,
	SYNDEF_PATH_LOCAL,
	SYNDEF_PATH_FORWARDED,
	SYNDEF_PATH_BRIDGED,
	SYNDEF_PATH_TRANSLATED,
	SYNDEF_PATH_QUEUED,	/* or stolen, as by IPVS */
	SYNDEF_PATH_FIREWALLED,
	SYNDEF_PATH_REJECTED,	/* only a replay tells this from a silent drop */
	SYNDEF_PATH_CLOSED,
	SYNDEF_PATH_NO_SYNCOOKIES,
	SYNDEF_PATH_CONFIGURED,
	SYNDEF_PATH_GATEWAY,
	SYNDEF_PATH_STALE_KEYS,
	SYNDEF_PATH_UNTRACED,	/* it would take a trace, which this front end cannot run */
};

/* Why a service's SYNs are challenged. */
enum syndef_need {
	SYNDEF_NEED_NONE,
	SYNDEF_NEED_CONFIGURED,
	SYNDEF_NEED_QUEUE,
	SYNDEF_NEED_CONNTRACK,
	SYNDEF_NEED_CPU,
	SYNDEF_NEED_CONFIRMED,	/* it is flooded, and has no queue that we can see */
};

/* How full the pool may be when an entry is made. The last ones are kept for attacked services. */
enum syndef_claim {
	SYNDEF_CLAIM_ANY = SYNDEF_SERVICES / 8,
	SYNDEF_CLAIM_LIKELY = SYNDEF_SERVICES * 3 / 4,	/* seems to have clients */
	SYNDEF_CLAIM_ATTACK = SYNDEF_SERVICES,
};

/* What the output rules have made of a SYN-ACK. A field is zero if they left it alone. */
union syndef_effect {
	struct {
		u32 mark;	/* as it left, whoever set it */
		u16 mss;
		u8 ttl;
		u8 tos;		/* the bits that they flipped */
	};
	u64 word;
};

/* The output rules have changed something that syndef_effect cannot hold, or the route. */
#define SYNDEF_EFFECT_OTHER	((union syndef_effect){ .word = ~0ULL })

/* Whether the output rules treat all of a service's SYN-ACKs alike. CPUs write it without a lock. */
struct syndef_output {
	union syndef_effect effect;
	u8 ruleset;	/* changes with the rules */
	u8 agreed;	/* SYN-ACKs in a row that they have had this effect on */
	bool varies;	/* they have been seen to tell clients apart */
};

/* The ranks of sources, in the order in which they get places in a shortage. */
enum syndef_rank {
	SYNDEF_RANK_NONE,
	SYNDEF_RANK_REGULAR,
	SYNDEF_RANK_NEW,
	SYNDEF_RANK_HEAVY,	/* over its share */
};

/* What a shortage seems to be caused by. Within one shortage, the value only rises. */
enum syndef_look {
	SYNDEF_LOOK_UNKNOWN,
	SYNDEF_LOOK_LOAD,
	SYNDEF_LOOK_BOTS,
};

/*
 * A shortage is a service that has no places for new connections: its accept queue or conntrack is
 * full, or its server behind this host has stopped answering. Honest load can cause that as well as
 * bots, so it is not reported as an attack.
 *
 * CPUs write the first part without a lock. A lost race miscounts one SYN.
 */
struct syndef_shortage {
	u8 cause;		/* SYNDEF_CAUSE_NONE while there is room */
	u8 look;
	bool confirmed;
	bool peeked;		/* the accept queue has been examined in this window */
	u32 handshake_rate;	/* in the last window */
	unsigned long started, hot_at;
	unsigned long met_at[SYNDEF_RANK_HEAVY + 1];	/* when a rank's SYN last found no place */
	unsigned long seen_at[SYNDEF_RANK_HEAVY + 1];	/* and when one last came */
	atomic_t syns, met, heavy, refused, handshakes;	/* in this window */
	u64 heavy_sources;	/* each heavy source sets one bit, by its hash */
	atomic_t closed;	/* connections that the guard has closed */

	/* The rest belongs to the service table's lock. */
	bool relieved;		/* a client has got in since it was last out of places */
	unsigned long window_at;
	u64 syn_rate, peak_rate, total_syns, total_handshakes;
};

/* A service, an address or the whole namespace. */
struct syndef_service {
	/* Read for each packet */
	struct hlist_node node;
	union syndef_addr addr;
	__be16 port;
	u16 id;
	u8 scope;
	bool v6;
	u8 cause;		/* SYNDEF_CAUSE_NONE unless there is an attack */
	bool defended;		/* there is an attack, and no rule is dropping all of it */
	u8 tuning;		/* the tuning whose settings the attack goes by, or 0 */
	bool observed;		/* those settings only observe, so it covers no other traffic */
	bool confirmed;		/* until then, the attack is only suspected */
	bool many_strays;
	u8 path;
	bool refused;		/* the firewall has lately refused every SYN */
	u8 need;
	u8 challenge;		/* the challenge that was chosen last */
	u8 why;			/* the path that it was chosen for */
	unsigned long trace_at;
	unsigned long accepted_at;
	unsigned long diverted_at;
	struct syndef_offers offers;
	struct syndef_output output[2];	/* for SYN-ACKs without and with an MSS */
	struct syndef_signatures signatures;

	/* For SYNs, strays, segments of unknown flows, and SYN-ACKs of unknown flows */
	struct syndef_budget unproven ____cacheline_aligned;
	struct syndef_budget strays;
	struct syndef_budget unknown_flows;
	struct syndef_budget outbound;

	/* Counts for syndef_unfinished() */
	atomic_t unfinished;	/* of the SYNs that were passed for want of a need */
	atomic_t queued;	/* for a wider scope, those of them that went to services with clients */

	/* The rest belongs to the table's lock. */
	enum { SYNDEF_FREE, SYNDEF_LISTED, SYNDEF_DYING } life ____cacheline_aligned;
	struct rcu_head rcu;
	u8 returns;			/* how often the attack has come back after its end */
	unsigned long blocked_at;	/* when a rule last dropped a flood's worth */
	unsigned long started, hot_at, busy_at, interval_at, faded_at, remembered_until;
	s64 asked, unasked;		/* a suspect's SYNs that got a SYN-ACK, and that got none */
	unsigned long asked_at;		/* when those two were counted */
	u32 seen[SYNDEF_TALLIES];	/* the per-CPU tallies at the last review */
	struct syndef_load first, total, interval, rate;
	s64 peak_rate, peak_unfinished;
	struct syndef_candidates candidates;

	struct syndef_shortage shortage ____cacheline_aligned;
};

/* What each entry's attack has brought to one CPU. These wrap, and are never cleared. */
struct syndef_tallies {
	u32 n[SYNDEF_SERVICES][SYNDEF_TALLIES];
};

struct syndef_services {
	struct hlist_head bucket[BIT(SYNDEF_SERVICE_BITS)];
	u64 key[3];
	struct syndef_tallies __percpu *tallies;
	unsigned int listed;			/* entries that are listed or dying */
	unsigned int attacks[SYNDEF_SCOPES];	/* defended ones, suspected or confirmed */
	unsigned int confirmed;
	spinlock_t lock ____cacheline_aligned;	/* for changes to the table */
	struct syndef_budget extra_traces;
	struct syndef_service pool[SYNDEF_SERVICES];	/* the first is the namespace */
	struct syndef_outcomes outcomes;
};

/* The entries that bear on one packet. */
struct syndef_target {
	struct syndef_service *service;	/* NULL if it has none */
	struct syndef_service *attack;	/* the narrowest that covers it, or else the namespace */
	bool attacked;			/* that attack is being defended against */
};

extern const char * const syndef_scope_names[];
extern const char * const syndef_cause_names[];
extern const char * const syndef_path_names[];
extern const char * const syndef_need_names[];
extern const char * const syndef_look_names[];

static inline unsigned int syndef_services_attacked(const struct syndef_services *table)
{
	return READ_ONCE(table->attacks[SYNDEF_SCOPE_SERVICE]) +
	       READ_ONCE(table->attacks[SYNDEF_SCOPE_ADDRESS]) +
	       READ_ONCE(table->attacks[SYNDEF_SCOPE_NAMESPACE]);
}

static inline bool syndef_services_have_room(const struct syndef_services *table,
					     enum syndef_claim claim)
{
	return READ_ONCE(table->listed) < claim;
}

static inline bool syndef_service_suspected(const struct syndef_service *service)
{
	return READ_ONCE(service->cause) && !READ_ONCE(service->confirmed);
}

static inline u32 syndef_unfinished(const atomic_t *count)
{
	return atomic_read(count) / 4;
}

static inline void syndef_shortage_blame(struct syndef_shortage *shortage, enum syndef_look look)
{
	if (look > READ_ONCE(shortage->look))
		WRITE_ONCE(shortage->look, look);
}

struct syndef_services *syndef_services_create(struct syndef_memory *memory);
void syndef_services_review_outcomes(struct syndef_services *table, unsigned long now);
void syndef_services_lookup(struct syndef_services *table, const struct syndef_flow *flow,
			    struct syndef_target *target);
struct syndef_service *syndef_service_claim(struct syndef_services *table,
					    const struct syndef_flow *flow, enum syndef_scope scope,
					    enum syndef_claim claim, unsigned long now);
void syndef_service_expire(struct syndef_services *table, struct syndef_service *service,
			   unsigned long now);
void syndef_unfinished_add(atomic_t *count, s64 syns);
void syndef_service_forget_need(struct syndef_service *service);

bool syndef_output_learn(struct syndef_output *output, union syndef_effect effect, u8 ruleset);

bool syndef_services_afford_trace(const struct syndef_services *table, unsigned long now);
void syndef_services_charge_trace(struct syndef_services *table, unsigned long now);
void syndef_service_traced(struct syndef_services *table, struct syndef_service *service,
			   enum syndef_path path, unsigned long now);
void syndef_service_report(struct syndef_service *service, enum syndef_path path,
			   unsigned long now);

#endif /* _SYNDEF_SERVICES_H */
