// SPDX-License-Identifier: GPL-2.0
#include "services.h"

#define IDLE_LIFE	(10 * HZ)
#define TRACE_PERIOD	(2 * HZ)
#define TRACE_RETRY	(HZ / 10)	/* after a refusal */
#define REFUSED_AFTER	(3 * HZ)	/* with nothing but refusals */
#define DIVERTED_LIFE	(30 * HZ)
#define OUTPUT_AGREED	8
#define EXTRA_TRACES	2000		/* a second, beyond the periodic ones */

const char * const syndef_scope_names[] = {
	[SYNDEF_SCOPE_SERVICE]		= "service",
	[SYNDEF_SCOPE_ADDRESS]		= "address",
	[SYNDEF_SCOPE_NAMESPACE]	= "namespace",
};

const char * const syndef_cause_names[] = {
	[SYNDEF_CAUSE_NONE]		= "-",
	[SYNDEF_CAUSE_RATE]		= "rate",
	[SYNDEF_CAUSE_IMBALANCE]	= "imbalance",
	[SYNDEF_CAUSE_QUEUE]		= "queue",
	[SYNDEF_CAUSE_STRAYS]		= "strays",
	[SYNDEF_CAUSE_POLICY]		= "policy",
	[SYNDEF_CAUSE_ACCEPT_QUEUE]	= "accept_queue",
	[SYNDEF_CAUSE_CONNTRACK]	= "conntrack",
	[SYNDEF_CAUSE_SERVER]		= "server",
};

const char * const syndef_path_names[] = {
	[SYNDEF_PATH_UNKNOWN]		= "unknown",
	[SYNDEF_PATH_LOCAL]		= "listener",
	[SYNDEF_PATH_FORWARDED]		= "forwarded",
	[SYNDEF_PATH_BRIDGED]		= "bridged",
	[SYNDEF_PATH_TRANSLATED]	= "translated",
	[SYNDEF_PATH_QUEUED]		= "queued",
	[SYNDEF_PATH_FIREWALLED]	= "firewalled",
	[SYNDEF_PATH_REJECTED]		= "firewalled",
	[SYNDEF_PATH_CLOSED]		= "closed",
	[SYNDEF_PATH_NO_SYNCOOKIES]	= "no-syncookies",
	[SYNDEF_PATH_CONFIGURED]	= "configured",
	[SYNDEF_PATH_GATEWAY]		= "gateway",
	[SYNDEF_PATH_STALE_KEYS]	= "stale-keys",
};

const char * const syndef_need_names[] = {
	[SYNDEF_NEED_NONE]		= "none",
	[SYNDEF_NEED_CONFIGURED]	= "configured",
	[SYNDEF_NEED_QUEUE]		= "queue",
	[SYNDEF_NEED_CONNTRACK]		= "conntrack",
	[SYNDEF_NEED_CPU]		= "cpu",
	[SYNDEF_NEED_CONFIRMED]		= "confirmed",
};

const char * const syndef_look_names[] = { "unknown", "load", "bots" };

struct syndef_services *syndef_services_create(struct syndef_memory *memory)
{
	struct syndef_services *table = syndef_alloc(memory, sizeof(*table));
	int i;

	if (!table)
		return NULL;
	table->tallies = syndef_alloc_percpu(memory, sizeof(struct syndef_tallies));
	table->outcomes.unanswered = syndef_alloc_percpu(memory, sizeof(struct syndef_unanswered));
	spin_lock_init(&table->lock);
	syndef_random_odd(table->key, ARRAY_SIZE(table->key));
	for (i = 0; i < SYNDEF_SERVICES; i++)
		table->pool[i].id = i;
	table->pool[0].scope = SYNDEF_SCOPE_NAMESPACE;
	table->pool[0].life = SYNDEF_LISTED;
	table->listed = 1;
	return table;
}

void syndef_services_review_outcomes(struct syndef_services *table, unsigned long now)
{
	int id;

	for (id = 0; id <= SYNDEF_OUTCOMES_ALL; id++) {
		/* This needs no lock: an entry that is being claimed has no figures yet. */
		if (id < SYNDEF_SERVICES && data_race(table->pool[id].life) == SYNDEF_FREE)
			continue;
		spin_lock_bh(&table->lock);
		syndef_outcomes_review(&table->outcomes, id, now);
		spin_unlock_bh(&table->lock);
	}
}

static __be16 port_of(const struct syndef_flow *flow, enum syndef_scope scope)
{
	return scope == SYNDEF_SCOPE_SERVICE ? flow->dport : 0;
}

static struct hlist_head *bucket_of(struct syndef_services *table, const struct syndef_flow *flow,
				    enum syndef_scope scope)
{
	u64 hash = syndef_addr_hash(&flow->daddr, (__force u16)port_of(flow, scope), table->key);

	return &table->bucket[hash >> (64 - SYNDEF_SERVICE_BITS)];
}

static struct syndef_service *service_find(struct syndef_services *table,
					   const struct syndef_flow *flow, enum syndef_scope scope)
{
	struct syndef_service *service;

	hlist_for_each_entry_rcu(service, bucket_of(table, flow, scope), node)
		if (syndef_addr_equal(&service->addr, &flow->daddr) && service->scope == scope &&
		    service->v6 == flow->v6 && service->port == port_of(flow, scope))
			return service;
	return NULL;
}

static bool under_attack(const struct syndef_service *service)
{
	return service && READ_ONCE(service->defended);
}

static struct syndef_service *find_undefended(struct syndef_services *table,
					      const struct syndef_flow *flow,
					      struct syndef_service *service)
{
	if (!service || !READ_ONCE(service->cause))
		service = service_find(table, flow, SYNDEF_SCOPE_ADDRESS);
	return service && READ_ONCE(service->cause) ? service : &table->pool[0];
}

void syndef_services_lookup(struct syndef_services *table, const struct syndef_flow *flow,
			    struct syndef_target *target)
{
	struct syndef_service *attack = service_find(table, flow, SYNDEF_SCOPE_SERVICE);

	target->service = attack;
	target->attacked = true;
	if (unlikely(!under_attack(attack))) {
		if (READ_ONCE(table->attacks[SYNDEF_SCOPE_ADDRESS]))
			attack = service_find(table, flow, SYNDEF_SCOPE_ADDRESS);
		if (!under_attack(attack))
			attack = &table->pool[0];
		target->attacked = under_attack(attack);
		if (!target->attacked && unlikely(READ_ONCE(table->confirmed)))
			attack = find_undefended(table, flow, target->service);
	}
	target->attack = attack;
}

static struct syndef_service *service_create(struct syndef_services *table,
					     const struct syndef_flow *flow,
					     enum syndef_scope scope, unsigned long now)
{
	struct syndef_service *service = table->pool;
	u32 seen[SYNDEF_TALLIES];

	while (service->life != SYNDEF_FREE)
		service++;
	/* The per-CPU tallies are never cleared, so their last reading stays. */
	memcpy(seen, service->seen, sizeof(seen));
	*service = (struct syndef_service){
		.addr		= flow->daddr,
		.port		= port_of(flow, scope),
		.id		= service - table->pool,
		.scope		= scope,
		.v6		= flow->v6,
		.trace_at	= now,
		.life		= SYNDEF_LISTED,
	};
	memcpy(service->seen, seen, sizeof(seen));
	syndef_outcomes_restart(&table->outcomes, service->id, now);
	hlist_add_head_rcu(&service->node, bucket_of(table, flow, scope));
	WRITE_ONCE(table->listed, table->listed + 1);
	return service;
}

/* Find or make an entry. With the pool too full for @claim, no lock is taken. */
struct syndef_service *syndef_service_claim(struct syndef_services *table,
					    const struct syndef_flow *flow, enum syndef_scope scope,
					    enum syndef_claim claim, unsigned long now)
{
	struct syndef_service *service;

	if (scope == SYNDEF_SCOPE_NAMESPACE)
		return &table->pool[0];
	service = service_find(table, flow, scope);
	if (service || !syndef_services_have_room(table, claim))
		return service;

	spin_lock(&table->lock);
	service = service_find(table, flow, scope);
	if (!service && syndef_services_have_room(table, claim))
		service = service_create(table, flow, scope, now);
	spin_unlock(&table->lock);
	return service;
}

static void service_free(struct rcu_head *rcu)
{
	struct syndef_service *service = container_of(rcu, struct syndef_service, rcu);
	struct syndef_services *table = container_of(service - service->id, struct syndef_services, pool[0]);

	spin_lock_bh(&table->lock);
	/* Its last packets count in the row of all services. The time matters only to its own row. */
	syndef_outcomes_review(&table->outcomes, service->id, 0);
	service->life = SYNDEF_FREE;
	WRITE_ONCE(table->listed, table->listed - 1);
	spin_unlock_bh(&table->lock);
}

/* Give an entry that nobody uses back to the pool. The table has to outlast an rcu_barrier(). */
void syndef_service_expire(struct syndef_services *table, struct syndef_service *service,
			   unsigned long now)
{
	lockdep_assert_held(&table->lock);

	if (service->life == SYNDEF_LISTED && service->id && !service->cause &&
	    !READ_ONCE(service->shortage.cause) && time_after(now, READ_ONCE(service->trace_at) + IDLE_LIFE) &&
	    time_after(now, service->remembered_until)) {
		hlist_del_rcu(&service->node);
		service->life = SYNDEF_DYING;
		call_rcu(&service->rcu, service_free);
	}
}

/*
 * Add @syns to a count of unfinished handshakes, which is kept in quarters. As in the detector,
 * each finished one takes 1.25 off, to allow for loss.
 */
void syndef_unfinished_add(atomic_t *count, s64 syns)
{
	int old = atomic_read(count), new;

	do {
		new = min_t(s64, max_t(s64, old + syns * (syns < 0 ? 5 : 4), 0), U32_MAX / 2);
	} while (new != old && !atomic_try_cmpxchg(count, &old, new));
}

void syndef_service_forget_need(struct syndef_service *service)
{
	WRITE_ONCE(service->need, SYNDEF_NEED_NONE);
	atomic_set(&service->unfinished, 0);
	atomic_set(&service->queued, 0);
}

/*
 * Record the @effect that the output rules had on a SYN-ACK. Return true once they have had the
 * same one often enough for the fast path to apply it itself.
 */
bool syndef_output_learn(struct syndef_output *output, union syndef_effect effect, u8 ruleset)
{
	bool same_rules = READ_ONCE(output->ruleset) == ruleset;
	u8 agreed = READ_ONCE(output->agreed);

	if (READ_ONCE(output->varies))
		return false;
	if (READ_ONCE(output->effect.word) != effect.word) {
		WRITE_ONCE(output->varies, agreed && same_rules);
		WRITE_ONCE(output->effect.word, effect.word);
		agreed = 0;
	}
	if (!same_rules) {
		WRITE_ONCE(output->ruleset, ruleset);
		agreed = 0;
	}
	if (agreed < OUTPUT_AGREED)
		WRITE_ONCE(output->agreed, agreed + 1);
	return agreed == OUTPUT_AGREED && effect.word != SYNDEF_EFFECT_OTHER.word;
}

bool syndef_services_afford_trace(const struct syndef_services *table, unsigned long now)
{
	return syndef_budget_left(&table->extra_traces, EXTRA_TRACES, SYNDEF_BURST,
				  now * TICK_NSEC);
}

void syndef_services_charge_trace(struct syndef_services *table, unsigned long now)
{
	syndef_budget_spend(&table->extra_traces, EXTRA_TRACES, 1, now * TICK_NSEC);
}

/* Record where one of the service's SYNs went. */
void syndef_service_report(struct syndef_service *service, enum syndef_path path,
			   unsigned long now)
{
	if (path == SYNDEF_PATH_UNKNOWN)
		return;
	if (path != SYNDEF_PATH_FIREWALLED && path != SYNDEF_PATH_REJECTED) {
		/*
		 * After any SYN has gone elsewhere, the path does not become LOCAL for
		 * DIVERTED_LIFE. A listener's cookie would be wrong for the clients that are
		 * diverted.
		 */
		if (path != SYNDEF_PATH_LOCAL)
			WRITE_ONCE(service->diverted_at, now);
		if (path != SYNDEF_PATH_LOCAL ||
		    time_after(now, READ_ONCE(service->diverted_at) + DIVERTED_LIFE))
			WRITE_ONCE(service->path, path);
		WRITE_ONCE(service->refused, false);
		WRITE_ONCE(service->accepted_at, now);
		WRITE_ONCE(service->trace_at, now + TRACE_PERIOD);
	} else if (time_after(now, READ_ONCE(service->accepted_at) + REFUSED_AFTER) &&
		   !READ_ONCE(service->refused)) {
		WRITE_ONCE(service->refused, true);
	}
}

/* Record the result of a trace, and schedule the next one or charge this one to the budget. */
void syndef_service_traced(struct syndef_services *table, struct syndef_service *service,
			   enum syndef_path path, unsigned long now)
{
	bool refused = READ_ONCE(service->refused);

	if (!time_before(now, READ_ONCE(service->trace_at)))
		WRITE_ONCE(service->trace_at, now + (refused ? HZ : TRACE_RETRY));
	else if (refused)
		syndef_services_charge_trace(table, now);
	syndef_service_report(service, path, now);
}
