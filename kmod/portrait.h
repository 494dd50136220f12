/* SPDX-License-Identifier: GPL-2.0 */
/* All that a challenge needs to know of a listener, in a form that can outlive it. */
#ifndef _SYNDEF_PORTRAIT_H
#define _SYNDEF_PORTRAIT_H

#include "lib/cookie.h"
#include "hop.h"

struct syndef_ctx;

struct syndef_portrait {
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

bool syndef_portrait_draw(const struct syndef_ctx *ctx, struct syndef_portrait *portrait);
bool syndef_portrait_lasts(const struct syndef_portrait *portrait);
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
