/* SPDX-License-Identifier: GPL-2.0 */
/* Where a flood comes from and what it looks like, from the module's samples. */
#ifndef SYNDEFCTL_CLIENT_SAMPLES_H
#define SYNDEFCTL_CLIENT_SAMPLES_H

#include "output/print.h"

/*
 * Add to @now the number of recent "samples", and their "prefixes" and
 * "fingerprints", the commonest first. Returns 0 or a negative errno.
 */
int samples_summarise(struct json_object *now);

#endif /* SYNDEFCTL_CLIENT_SAMPLES_H */
