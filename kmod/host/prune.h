/* SPDX-License-Identifier: GPL-2.0 */
/* Clearing out the half-open connections that a flood left before it was noticed. */
#ifndef _SYNDEF_PRUNE_H
#define _SYNDEF_PRUNE_H

#include "lib/known.h"

struct net;

bool syndef_prune_syn_queues(const struct net *net, const struct syndef_known *known);

#endif /* _SYNDEF_PRUNE_H */
