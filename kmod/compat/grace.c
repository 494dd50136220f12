// SPDX-License-Identifier: GPL-2.0
#include <linux/workqueue.h>

#include "grace.h"

#ifndef SYNDEF_HAVE_RCU_POLLING

static atomic_long_t begun, ended;

static void wait_one_period(struct work_struct *work)
{
	long period = atomic_long_inc_return(&begun);

	synchronize_rcu();
	atomic_long_set_release(&ended, period);
}

static DECLARE_WORK(waiter, wait_one_period);

/* Return the number of a period that has not begun, and see that it does. */
unsigned long syndef_grace_start(void)
{
	/* Unlike a plain read, this is ordered after whatever the caller has unlinked. */
	long period = atomic_long_add_return(0, &begun) + 1;

	queue_work(system_unbound_wq, &waiter);
	return period;
}

bool syndef_grace_over(unsigned long period)
{
	return atomic_long_read_acquire(&ended) >= period;
}

void syndef_grace_exit(void)
{
	cancel_work_sync(&waiter);
}

#endif
