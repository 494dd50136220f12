/* SPDX-License-Identifier: GPL-2.0 */
/* The examinations behind "check". */
#ifndef SYNDEFCTL_COMMANDS_CHECK_H
#define SYNDEFCTL_COMMANDS_CHECK_H

#include "output/print.h"

enum level {
	LEVEL_OK,
	LEVEL_NOTE,
	LEVEL_WARNING,	/* it works, but not as well as it could */
	LEVEL_PROBLEM,	/* it cannot load, or cannot do its job */
};

struct exam {
	struct json_object *now;	/* a snapshot, or NULL if the module is not loaded */
	struct json_object *findings;
	enum level worst;
};

/* Record a finding, and optionally then what to do about it. */
__printf(4, 5)
void find(struct exam *exam, enum level level, const char *topic, const char *format, ...);
__printf(2, 3) void advise(struct exam *exam, const char *format, ...);

void check_kernel(struct exam *exam);
void check_module(struct exam *exam);
void check_network(struct exam *exam);

#endif /* SYNDEFCTL_COMMANDS_CHECK_H */
