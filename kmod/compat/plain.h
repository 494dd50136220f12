/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the plain files (those over bytes and numbers) may take from the
 * kernel. syndefctl and the tests build them too, with a stand-in for this.
 */
#ifndef _SYNDEF_COMPAT_PLAIN_H
#define _SYNDEF_COMPAT_PLAIN_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/siphash.h>
#include <linux/string.h>
#include <linux/types.h>
#include "features.h"
#ifdef SYNDEF_HAVE_LINUX_UNALIGNED
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif
#ifndef __flatten
#define __flatten	__attribute__((__flatten__))
#endif
/* For the fast path: inline all that it calls, and take none of it for cold. */
#define __fast_path	noinline __flatten __attribute__((__hot__))
#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized	__attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif
#else
#include <base/kernel.h>
#endif

/* SipHash's parts, for user space and for the kernels that keep theirs private. */
#ifndef SIPHASH_PERMUTATION
#define SIPHASH_CONST_0		0x736f6d6570736575ULL
#define SIPHASH_CONST_1		0x646f72616e646f6dULL
#define SIPHASH_CONST_2		0x6c7967656e657261ULL
#define SIPHASH_CONST_3		0x7465646279746573ULL
#define SIPHASH_PERMUTATION(a, b, c, d) sip_round(&(a), &(b), &(c), &(d))

static inline void sip_mix(u64 *sum, u64 *other, int turn, bool swap_halves)
{
	*sum += *other;
	*other = (*other << turn | *other >> (64 - turn)) ^ *sum;
	if (swap_halves)
		*sum = *sum << 32 | *sum >> 32;
}

static inline void sip_round(u64 *a, u64 *b, u64 *c, u64 *d)
{
	sip_mix(a, b, 13, true);
	sip_mix(c, d, 16, false);
	sip_mix(a, d, 21, false);
	sip_mix(c, b, 17, true);
}
#endif

#endif /* _SYNDEF_COMPAT_PLAIN_H */
