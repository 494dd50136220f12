/* SPDX-License-Identifier: GPL-2.0 */
/* BIRD's control socket. */
#ifndef SYNDEFCTL_CLIENT_BIRD_H
#define SYNDEFCTL_CLIENT_BIRD_H

#include "base/words.h"

#define BIRD_SOCKET	"/run/bird/bird.ctl"

/* Give BIRD a command, as birdc does. Returns "", or what went wrong. */
struct words bird_command(const char *path, const char *command);

#endif /* SYNDEFCTL_CLIENT_BIRD_H */
