/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the plain files (those over bytes and numbers) may take from the
 * kernel. The unit tests and fuzzers build them with a stand-in for this.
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
#else
#include "user.h"
#endif

#endif /* _SYNDEF_COMPAT_PLAIN_H */
