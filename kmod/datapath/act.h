/* SPDX-License-Identifier: GPL-2.0 */
/* Carrying out the verdicts that concern a handshake under way. None is on a flood's path. */
#ifndef _SYNDEF_ACT_H
#define _SYNDEF_ACT_H

#include "query.h"

void syndef_act(struct syndef_query *q, struct syndef_verdict *v);
void syndef_act_query_server(struct syndef_query *q);

#endif /* _SYNDEF_ACT_H */
