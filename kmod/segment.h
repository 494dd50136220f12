/* SPDX-License-Identifier: GPL-2.0 */
/* The decision on a TCP segment other than a SYN. */
#ifndef _SYNDEF_SEGMENT_H
#define _SYNDEF_SEGMENT_H

#include "context.h"

/* Outside a flood one segment in this many is looked up, to notice one of strays. */
#define SYNDEF_STRAY_PERIOD	61

enum syndef_counter syndef_segment_judge(struct syndef_ctx *ctx, bool exempt);

#endif /* _SYNDEF_SEGMENT_H */
