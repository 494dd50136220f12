// SPDX-License-Identifier: GPL-2.0
#include <net/ip_vs.h>

#include "conntrack.h"
#include "replay.h"
#include "route.h"
#include "stray.h"

#define AUDITS_A_SECOND	20

#if IS_ENABLED(CONFIG_IP_VS)
static noinline bool has_services(const struct netns_ipvs *ipvs)
{
	int enabled;

	/* Nothing that we can hold stops its module from freeing this as it unloads. */
	return !get_kernel_nofault(enabled, &ipvs->enable) && enabled;
}
#endif

static bool ipvs_enabled(const struct net *net)
{
#if IS_ENABLED(CONFIG_IP_VS)
	const struct netns_ipvs *ipvs = READ_ONCE(net->ipvs);

	return ipvs && has_services(ipvs);
#else
	return false;
#endif
}

/* Why a segment for this host may have a connection that we cannot see, if it may. */
const char *syndef_strays_unsure(const struct syndef_net *sn)
{
	if (unlikely(ipvs_enabled(sn->net)))
		return "IPVS is in use, so strays are not filtered";
	if (unlikely(READ_ONCE(sn->strays_hidden)))
		return "conntrack zones, stateless NAT or queues are in use, so strays are not filtered";
	return NULL;
}

/* For a segment with no socket: SYNDEF_C_stray_dropped only where that is certain. */
enum syndef_counter syndef_stray_classify(struct syndef_ctx *ctx)
{
	struct syndef_net *sn = ctx->sn;
	enum syndef_tracked tracked;

	if (syndef_route_guess(ctx) != SYNDEF_PATH_LOCAL || ipvs_enabled(sn->net) ||
	    READ_ONCE(sn->strays_hidden))
		return SYNDEF_C_stray_unsure;
	if (!syndef_ctx_other_hooks(ctx))
		return SYNDEF_C_stray_dropped;

	tracked = syndef_conntrack_find(ctx);
	if (tracked)
		return tracked == SYNDEF_TRACKED_UNSURE ? SYNDEF_C_stray_unsure : SYNDEF_UNTOUCHED;
	/* Check a few of our verdicts against the rules, and give up at the first doubt. */
	if (!ctx->pkt.fragment &&
	    syndef_budget_take(&sn->audits, AUDITS_A_SECOND, 1, SYNDEF_BURST) &&
	    syndef_replay_is_claimed(ctx)) {
		WRITE_ONCE(sn->strays_hidden, true);
		return SYNDEF_C_stray_unsure;
	}
	return SYNDEF_C_stray_dropped;
}
