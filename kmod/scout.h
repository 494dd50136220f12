/* SPDX-License-Identifier: GPL-2.0 */
/* Finding out where a service's SYNs go, by following a copy of one now and then. */
#ifndef _SYNDEF_SCOUT_H
#define _SYNDEF_SCOUT_H

#include "context.h"

enum syndef_path syndef_scout_look(struct syndef_ctx *ctx);
bool syndef_scout_translated(struct syndef_ctx *ctx);
void syndef_scout_report(struct syndef_service *service, enum syndef_path path);

/* SYNDEF_PATH_FIREWALLED means that the firewall refused this SYN, or lately all others. */
static inline enum syndef_path syndef_scout(struct syndef_ctx *ctx)
{
	const struct syndef_service *service = ctx->service;
	enum syndef_path path;

	if (syndef_ctx_bridged(ctx))
		return SYNDEF_PATH_BRIDGED;
	if (likely(service && !READ_ONCE(service->refused) &&
		   syndef_expecting(&service->scout_at))) {
		path = READ_ONCE(service->path);
		if (likely(path))
			return path;
	}
	return syndef_scout_look(ctx);
}

#endif /* _SYNDEF_SCOUT_H */
