/* SPDX-License-Identifier: GPL-2.0 */
/* How this CPU has spent its time. */
#ifndef _SYNDEF_CPU_H
#define _SYNDEF_CPU_H

#include "state/pressure.h"

void syndef_cpu_times(struct syndef_cpu_times *times);

#endif /* _SYNDEF_CPU_H */
