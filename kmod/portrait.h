/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a challenge needs to know of a listener. In a flood each CPU goes
 * by its portrait for the rest of the jiffy, and leaves the socket alone.
 */
#ifndef _SYNDEF_PORTRAIT_H
#define _SYNDEF_PORTRAIT_H

#include "cookie.h"
#include "spans.h"

#define SYNDEF_PORTRAITS	4

/* Look afresh this often in each jiffy, so that light traffic meets no stale answer. */
#define SYNDEF_SITTINGS		4

struct syndef_ctx;
struct syndef_service;

struct syndef_portrait {
	const struct syndef_service *service;
	unsigned long at;
	int ifindex;
	u8 sittings;
	bool filters;			/* see syndef_listener_filters() */
	bool signs;			/* for this peer */
	bool full;			/* the accept queue */
	u16 mss_clamp;
	struct syndef_origin origin;
	const struct sock *sk;		/* NULL unless it was found for this very packet */

	/* For cookies, worked out when first needed */
	u32 clock_ms;
	union syndef_terms terms;
	struct syndef_listener offer[SYNDEF_COOKIE_SIZES];
};

struct syndef_portrait *syndef_portrait_get(const struct syndef_ctx *ctx);
bool syndef_portrait_prepare(const struct syndef_ctx *ctx, struct syndef_portrait *portrait,
			     union syndef_terms terms, unsigned int index);

/* The offer that goes with a cookie's MSS @index, or NULL if the listener has just gone. */
static inline const struct syndef_listener *syndef_portrait_offer(const struct syndef_ctx *ctx,
								  struct syndef_portrait *portrait,
								  union syndef_terms terms,
								  unsigned int index)
{
	if (unlikely(portrait->terms.word != terms.word || !portrait->offer[index].mss) &&
	    !syndef_portrait_prepare(ctx, portrait, terms, index))
		return NULL;
	return &portrait->offer[index];
}

#endif /* _SYNDEF_PORTRAIT_H */
