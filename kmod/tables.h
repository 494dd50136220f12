/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's memory: taken when it is first switched on, or made a gateway. */
#ifndef _SYNDEF_TABLES_H
#define _SYNDEF_TABLES_H

#include "net.h"

extern unsigned int syndef_gateway_flows;
extern unsigned int syndef_sample_period;

void *syndef_table_alloc(size_t size, int cpu);
int syndef_tables_alloc(struct syndef_net *sn);
void syndef_tables_free(struct syndef_net *sn);
size_t syndef_tables_memory(const struct syndef_net *sn);

#endif /* _SYNDEF_TABLES_H */
