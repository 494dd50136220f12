// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "client/baselines.h"

#define BASELINES "/proc/net/syndef/baselines"

struct baselines baselines_read(const struct snapshot *now)
{
	FILE *file = fopen(BASELINES, "re");
	struct baselines all = {};
	struct baseline one;
	char line[BUFSIZ];

	if (!file && errno != ENOENT)
		fail("cannot read '" BASELINES "': %m");
	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "%u %15s %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64, &one.line,
			   one.mode, &one.quiet_s, &one.attacked_s, &one.syn_rate,
			   &one.imbalance) == 6)
			*array_add(&all.list) = one;
	if (file)
		fclose(file);
	if (!all.list.count)
		*array_add(&all.list) = (struct baseline){
			.quiet_s = now->watched_s,
			.syn_rate = now->peak_syn_rate,
			.imbalance = now->peak_imbalance,
		};
	return all;
}
