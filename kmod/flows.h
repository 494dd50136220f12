/* SPDX-License-Identifier: GPL-2.0 */
/* A gateway's filter: which flows are real, on a path that shows one direction. */
#ifndef _SYNDEF_FLOWS_H
#define _SYNDEF_FLOWS_H

#include "context.h"

enum syndef_counter syndef_flows_judge(struct syndef_ctx *ctx);
void syndef_flows_admit(struct syndef_ctx *ctx);
void syndef_flows_admit_cookie(struct syndef_ctx *ctx, u32 name);
bool syndef_flows_has_cookie(struct syndef_ctx *ctx, u32 name);
int syndef_flows_alloc(struct syndef_net *sn);
void syndef_flows_free(struct syndef_net *sn);
size_t syndef_flows_memory(const struct syndef_net *sn);

#endif /* _SYNDEF_FLOWS_H */
