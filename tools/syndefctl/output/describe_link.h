/* SPDX-License-Identifier: GPL-2.0 */
/* What the XDP front end can do on a link, in words. */
#ifndef SYNDEFCTL_OUTPUT_DESCRIBE_LINK_H
#define SYNDEFCTL_OUTPUT_DESCRIBE_LINK_H

#include "client/snapshot.h"

/* Why the module offers no front end, or NULL. */
const char *xdp_lack(const struct snapshot *now);

/* A sentence on what it has to leave to the hook on this link, or NULL. */
const char *link_shortfall(const struct link *link);

#endif /* SYNDEFCTL_OUTPUT_DESCRIBE_LINK_H */
