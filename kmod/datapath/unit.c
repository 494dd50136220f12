// SPDX-License-Identifier: GPL-2.0
/*
 * The fast path and all that it calls are compiled as one unit, so that the front ends can inline
 * them across the layers. Kbuild leaves out the files that are named here.
 */
#include "lib/cookie.c"
#include "lib/packet.c"
#include "state/servers.c"
#include "state/services.c"
#include "state/table.c"
#include "decide/challenge.c"
#include "host/listener.c"
#include "host/reply.c"
#include "host/route.c"
#include "datapath/commit.c"
#include "datapath/fast.c"
#include "datapath/context.c"
#include "datapath/hook.c"
#include "datapath/xdp.c"
