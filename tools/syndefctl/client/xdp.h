/* SPDX-License-Identifier: GPL-2.0 */
/* The front end's program on a link, which libxdp lets it share with others. */
#ifndef SYNDEFCTL_CLIENT_XDP_H
#define SYNDEFCTL_CLIENT_XDP_H

#include <stdbool.h>

#include "base/words.h"

enum front_end { FRONT_END_DETACHED, FRONT_END_ATTACHED, FRONT_END_PAUSED };

struct link_programs {
	enum front_end front_end;
	struct words others;	/* their names, with commas between */
	bool exclusive;		/* one of those was not attached through libxdp */
	bool generic;		/* they do not run in the driver */
};

/* Without the rights to look, it seems that there are none. */
struct link_programs xdp_programs(unsigned int ifindex);

/* Return NULL, or why the link stays as it was. */
const char *xdp_change(unsigned int ifindex, enum front_end wanted);

#endif /* SYNDEFCTL_CLIENT_XDP_H */
