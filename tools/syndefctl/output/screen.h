/* SPDX-License-Identifier: GPL-2.0 */
/* The picture that "top" draws. */
#ifndef SYNDEFCTL_OUTPUT_SCREEN_H
#define SYNDEFCTL_OUTPUT_SCREEN_H

#include "client/samples.h"

#define HISTORY_LEN	512

/* Counts a second. */
struct rates {
	uint64_t syns;
	uint64_t passed;
	uint64_t challenged;
	uint64_t dropped;
	uint64_t strays;
	uint64_t handshakes;
};

struct view {
	struct snapshot *now;
	struct samples samples;
	int samples_error;
	struct rates history[HISTORY_LEN];	/* the latest first */
	unsigned int interval_s;
};

void screen_open(void);
void screen_close(void);
void screen_draw(const struct view *view);

/* Wait for a key or a new size, for at most @ms. Returns false if the user wants to leave. */
bool screen_wait(int ms);

#endif /* SYNDEFCTL_OUTPUT_SCREEN_H */
