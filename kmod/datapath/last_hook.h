/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks at the end of a packet's way, after all rules and ahead of conntrack's last. */
#ifndef _SYNDEF_LAST_HOOK_H
#define _SYNDEF_LAST_HOOK_H

#include <linux/netfilter.h>

nf_hookfn syndef_local_in, syndef_postrouting4, syndef_postrouting6;

#endif /* _SYNDEF_LAST_HOOK_H */
