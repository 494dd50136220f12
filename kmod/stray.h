/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a segment that has no socket belongs to no connection at all. */
#ifndef _SYNDEF_STRAY_H
#define _SYNDEF_STRAY_H

#include "context.h"

enum syndef_counter syndef_stray_classify(struct syndef_ctx *ctx);
const char *syndef_strays_unsure(const struct syndef_net *sn);

#endif /* _SYNDEF_STRAY_H */
