// SPDX-License-Identifier: GPL-2.0
#include <linux/rculist.h>

#include "context.h"

#define IDLE_LIFE	(10 * HZ)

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
};

const char * const syndef_path_names[] = {
	[SYNDEF_PATH_UNKNOWN]		= "unknown",
	[SYNDEF_PATH_LOCAL]		= "listener",
	[SYNDEF_PATH_FORWARDED]		= "forwarded",
	[SYNDEF_PATH_BRIDGED]		= "bridged",
	[SYNDEF_PATH_TRANSLATED]	= "translated",
	[SYNDEF_PATH_QUEUED]		= "queued",
	[SYNDEF_PATH_FIREWALLED]	= "firewalled",
	[SYNDEF_PATH_CLOSED]		= "closed",
	[SYNDEF_PATH_NO_SYNCOOKIES]	= "no-syncookies",
	[SYNDEF_PATH_CONFIGURED]	= "configured",
	[SYNDEF_PATH_GATEWAY]		= "gateway",
	[SYNDEF_PATH_STALE_KEYS]	= "stale-keys",
};

void syndef_services_init(struct syndef_services *table)
{
	int i;

	spin_lock_init(&table->lock);
	for (i = 0; i < SYNDEF_SERVICES; i++)
		table->pool[i].id = i;
	table->pool[0].scope = SYNDEF_SCOPE_NAMESPACE;
	table->pool[0].life = SYNDEF_LISTED;
	table->listed = 1;
}

static struct hlist_head *bucket_of(const struct syndef_ctx *ctx, enum syndef_scope scope)
{
	return &ctx->sn->services->bucket[syndef_ctx_target(ctx, scope) >>
					  (64 - SYNDEF_SERVICE_BITS)];
}

static __always_inline struct syndef_service *find(const struct syndef_ctx *ctx,
						   enum syndef_scope scope)
{
	const struct syndef_flow *flow = &ctx->pkt.flow;
	struct syndef_service *service;

	hlist_for_each_entry_rcu(service, bucket_of(ctx, scope), node)
		if (syndef_addr_equal(&service->addr, &flow->daddr) && service->scope == scope &&
		    service->v6 == flow->v6 &&
		    (scope != SYNDEF_SCOPE_SERVICE || service->port == flow->dport))
			return service;
	return NULL;
}

static bool attacked(const struct syndef_service *service)
{
	return service && READ_ONCE(service->cause);
}

void syndef_service_search(struct syndef_ctx *ctx)
{
	struct syndef_services *table = ctx->sn->services;
	struct syndef_service *cover;

	cover = find(ctx, SYNDEF_SCOPE_SERVICE);
	ctx->service = cover;
	if (attacked(cover))
		ctx->cpu->victim = cover;
	if (!attacked(cover) && READ_ONCE(table->attacks[SYNDEF_SCOPE_ADDRESS]))
		cover = find(ctx, SYNDEF_SCOPE_ADDRESS);
	if (!attacked(cover))
		cover = &table->pool[0];
	ctx->attacked = attacked(cover);
	ctx->cover = ctx->attacked || ctx->mode == SYNDEF_MODE_ALWAYS ? cover : NULL;
}

static struct syndef_service *create(struct syndef_ctx *ctx, enum syndef_scope scope)
{
	struct syndef_services *table = ctx->sn->services;
	struct syndef_service *service = table->pool;
	u32 seen[SYNDEF_TALLIES];

	while (service->life != SYNDEF_FREE)
		service++;
	/* The per-CPU tallies are never cleared, so their last reading stays. */
	memcpy(seen, service->seen, sizeof(seen));
	*service = (struct syndef_service){
		.addr		= ctx->pkt.flow.daddr,
		.port		= scope == SYNDEF_SCOPE_SERVICE ? ctx->pkt.flow.dport : 0,
		.id		= service - table->pool,
		.scope		= scope,
		.v6		= ctx->pkt.flow.v6,
		.scout_at	= jiffies,
		.life		= SYNDEF_LISTED,
	};
	memcpy(service->seen, seen, sizeof(seen));
	hlist_add_head_rcu(&service->node, bucket_of(ctx, scope));
	WRITE_ONCE(table->listed, table->listed + 1);
	return service;
}

/* Find or make an entry. With the pool too full for @claim, no lock is taken. */
struct syndef_service *syndef_service_claim(struct syndef_ctx *ctx, enum syndef_scope scope,
					    enum syndef_claim claim)
{
	struct syndef_services *table = ctx->sn->services;
	struct syndef_service *service;

	if (scope == SYNDEF_SCOPE_NAMESPACE)
		return &table->pool[0];
	service = find(ctx, scope);
	if (service || READ_ONCE(table->listed) >= claim)
		return service;

	spin_lock(&table->lock);
	service = find(ctx, scope);
	if (!service && table->listed < claim)
		service = create(ctx, scope);
	spin_unlock(&table->lock);
	if (service)
		syndef_net_wake(ctx->sn);
	return service;
}

/* Move an entry that nobody uses one step towards being free. */
void syndef_service_expire(struct syndef_services *table, struct syndef_service *service)
{
	lockdep_assert_held(&table->lock);

	if (service->life == SYNDEF_DYING && poll_state_synchronize_rcu(service->grace)) {
		service->life = SYNDEF_FREE;
		WRITE_ONCE(table->listed, table->listed - 1);
	} else if (service->life == SYNDEF_LISTED && service->id && !service->cause &&
		   time_after(jiffies, READ_ONCE(service->scout_at) + IDLE_LIFE)) {
		hlist_del_rcu(&service->node);
		service->life = SYNDEF_DYING;
		service->grace = start_poll_synchronize_rcu();
	}
}
