/* SPDX-License-Identifier: GPL-2.0 */
/* Time in milliseconds. */
#ifndef SYNDEFCTL_BASE_CLOCK_H
#define SYNDEFCTL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

#endif /* SYNDEFCTL_BASE_CLOCK_H */
