/* SPDX-License-Identifier: GPL-2.0 */
/* The baselines of a namespace: one for each rule with settings, and one for the rest. */
#ifndef _SYNDEF_BASELINES_H
#define _SYNDEF_BASELINES_H

#include "net.h"

struct seq_file;

/* These need the namespace's lock. */
void syndef_baselines_update(struct syndef_net *sn);
void syndef_baselines_restart(struct syndef_net *sn);

int syndef_baselines_show(struct seq_file *m, void *unused);

#endif /* _SYNDEF_BASELINES_H */
