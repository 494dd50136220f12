/* SPDX-License-Identifier: GPL-2.0 */
/* The front end for a frame that is still in the driver. */
#ifndef _SYNDEF_XDP_H
#define _SYNDEF_XDP_H

#include <net/xdp.h>

#include "datapath.h"

/* Return XDP_PASS, XDP_DROP or XDP_TX. BH is off, and the datapath has its tables. */
int syndef_xdp_run(struct syndef_datapath *dp, struct xdp_buff *xdp);

#endif /* _SYNDEF_XDP_H */
