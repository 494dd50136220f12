// SPDX-License-Identifier: GPL-2.0
/*
 * A listener does not prove that a port is local, or open: DNAT may send its
 * SYNs elsewhere, and the firewall may refuse them. While the firewall
 * refuses every scout, every SYN within a budget is one. The port then does
 * not look open, and the few sources that may use it are seldom held up.
 */
#include "listener.h"
#include "replay.h"
#include "scout.h"

#define PERIOD		(2 * HZ)
#define RETRY		(HZ / 10)	/* after a refusal */
#define PATIENCE	(3 * HZ)	/* with nothing but refusals */
#define EXTRA_A_SECOND	2000		/* scouts beyond the periodic ones */

static bool afford_extra(const struct syndef_ctx *ctx)
{
	return syndef_budget_take(&ctx->sn->scouts, EXTRA_A_SECOND, 1, SYNDEF_BURST);
}

static enum syndef_path follow(struct syndef_ctx *ctx, bool only_translated)
{
	enum syndef_path path = syndef_replay_scout(ctx, only_translated);

	/* Whoever kept the copy may answer it with a cookie, as SYNPROXY does. */
	if (path == SYNDEF_PATH_QUEUED)
		syndef_note_add(ctx, SYNDEF_NOTE_PASSED, ctx->pkt.seq);
	return path;
}

void syndef_scout_report(struct syndef_service *service, enum syndef_path path)
{
	enum syndef_path old = READ_ONCE(service->path);

	if (path == SYNDEF_PATH_UNKNOWN)
		return;
	if (path != SYNDEF_PATH_FIREWALLED) {
		/* If even some SYNs are not for the listener, none may get a cookie. */
		if (path != SYNDEF_PATH_LOCAL || !old)
			WRITE_ONCE(service->path, path);
		WRITE_ONCE(service->refused, false);
		WRITE_ONCE(service->accepted_at, jiffies);
		WRITE_ONCE(service->scout_at, jiffies + PERIOD);
	} else if (READ_ONCE(service->refused)) {
		syndef_expect(&service->scout_at, 0);	/* keeps the entry alive */
	} else if (time_after(jiffies, READ_ONCE(service->accepted_at) + PATIENCE)) {
		WRITE_ONCE(service->refused, true);
	}
}

enum syndef_path syndef_scout_look(struct syndef_ctx *ctx)
{
	struct syndef_service *service = ctx->service;
	enum syndef_path path;
	unsigned long due;
	bool listens;

	if (syndef_ctx_passive(ctx)) {
		if (service && READ_ONCE(service->refused))
			return SYNDEF_PATH_FIREWALLED;
		return (service ? READ_ONCE(service->path) : 0) ?: syndef_route_guess(ctx);
	}
	if (!service) {
		path = syndef_route_guess(ctx);
		listens = path == SYNDEF_PATH_LOCAL && syndef_listener_find(ctx);
		service = syndef_service_claim(ctx, SYNDEF_SCOPE_SERVICE,
					       listens ? SYNDEF_CLAIM_LIKELY : SYNDEF_CLAIM_ANY);
		if (!service)
			return path;
		ctx->service = service;
	}

	/* One CPU scouts while the others go by the last report. */
	due = READ_ONCE(service->scout_at);
	path = READ_ONCE(service->path);
	if (READ_ONCE(service->refused)) {
		if (time_before(jiffies, due) && !afford_extra(ctx))
			return SYNDEF_PATH_FIREWALLED;
	} else if (path && (time_before(jiffies, due) ||
			    cmpxchg(&service->scout_at, due, jiffies + RETRY) != due)) {
		return path;
	}

	path = follow(ctx, false);
	syndef_scout_report(service, path);
	return path == SYNDEF_PATH_FIREWALLED ? path : READ_ONCE(service->path);
}

/*
 * A flood sprayed over closed ports uses up the entries that anyone may have.
 * A port that only looks closed, because it is translated, gets one here.
 */
bool syndef_scout_translated(struct syndef_ctx *ctx)
{
	enum syndef_path path;

	if (ctx->service || syndef_ctx_passive(ctx) || !syndef_ctx_other_hooks(ctx) ||
	    !afford_extra(ctx))
		return false;
	path = follow(ctx, true);
	if (path != SYNDEF_PATH_TRANSLATED && path != SYNDEF_PATH_QUEUED)
		return false;
	ctx->service = syndef_service_claim(ctx, SYNDEF_SCOPE_SERVICE, SYNDEF_CLAIM_LIKELY);
	return true;
}
