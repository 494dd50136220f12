/* SPDX-License-Identifier: GPL-2.0 */
/* The decision on a SYN. */
#ifndef _SYNDEF_SYN_H
#define _SYNDEF_SYN_H

#include "context.h"

enum syndef_counter syndef_syn_judge(struct syndef_ctx *ctx);

#endif /* _SYNDEF_SYN_H */
