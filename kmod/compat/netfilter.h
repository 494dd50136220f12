/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between kernels in netfilter and conntrack. */
#ifndef _SYNDEF_COMPAT_NETFILTER_H
#define _SYNDEF_COMPAT_NETFILTER_H

#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_zones_common.h>
#include <net/netfilter/nf_conntrack.h>

#include "features.h"

/* Without conntrack there is never an entry, but the kernel's headers still name its symbols. */
#if !IS_ENABLED(CONFIG_NF_CONNTRACK)
#define nf_conntrack_put(nfct)	((void)(nfct))
#define nf_ct_zone_dflt		((struct nf_conntrack_zone){})
#endif

/* False only if this hook is surely not a chain of nftables. */
static inline bool syndef_kernel_may_be_chain(const struct nf_hook_ops *ops)
{
#ifdef SYNDEF_HAVE_HOOK_TYPES
	return ops->hook_ops_type == NF_HOOK_OP_NF_TABLES;
#else
	return true;
#endif
}

/*
 * For an entry that we have allocated. A kernel that keeps unconfirmed entries on
 * lists would crash in freeing one that is on none, so give it a list of its own.
 */
static inline void syndef_kernel_ct_unlisted(struct nf_conn *ct)
{
#ifdef SYNDEF_HAVE_UNCONFIRMED_LISTS
	struct hlist_nulls_node *node = &ct->tuplehash[IP_CT_DIR_ORIGINAL].hnnode;

	ct->cpu = smp_processor_id();
	node->pprev = &node->next;
	/* No bucket has this number, so a look-up that ends here starts again. */
	WRITE_ONCE(node->next, (struct hlist_nulls_node *)NULLS_MARKER(INT_MAX));
#endif
}

#endif /* _SYNDEF_COMPAT_NETFILTER_H */
