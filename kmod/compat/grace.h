/* SPDX-License-Identifier: GPL-2.0 */
/* Polling for the end of an RCU grace period, on kernels that can only wait for it. */
#ifndef _SYNDEF_COMPAT_GRACE_H
#define _SYNDEF_COMPAT_GRACE_H

#include <linux/rcupdate.h>

#include "features.h"

#ifdef SYNDEF_HAVE_RCU_POLLING
static inline void syndef_grace_exit(void)
{
}
#else
unsigned long syndef_grace_start(void);
bool syndef_grace_over(unsigned long period);
void syndef_grace_exit(void);

#define start_poll_synchronize_rcu	syndef_grace_start
#define poll_state_synchronize_rcu	syndef_grace_over
#endif

#endif /* _SYNDEF_COMPAT_GRACE_H */
