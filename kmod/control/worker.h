/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's periodic work: ending attacks, announcing them, and all that may sleep. */
#ifndef _SYNDEF_WORKER_H
#define _SYNDEF_WORKER_H

#include "net.h"

void syndef_worker_init(struct syndef_net *sn);
void syndef_worker_restart(struct syndef_net *sn);
void syndef_worker_stop(struct syndef_net *sn);

#endif /* _SYNDEF_WORKER_H */
