/* SPDX-License-Identifier: GPL-2.0 */
/* The key feed: records of a server's keys, clocks and listeners, over plain bytes. */
#ifndef SYNDEFCTL_FEED_RECORD_H
#define SYNDEFCTL_FEED_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/syndef.h"

#define FEED_VERSION		1
#define FEED_LISTENERS_MAX	16384
#define FEED_LINE_MAX		96	/* with its newline */
#define FEED_TEXT_MAX		((FEED_LISTENERS_MAX + 8) * FEED_LINE_MAX)
#define FEED_KEY_WORDS		4

/* Cookies outlive a clock that lags by a minute, and the module goes on for 10 s more. */
#define FEED_AGE_MAX_MS		20000

struct feed_listener {
	bool v6;
	uint8_t address[16];	/* IPv4 comes first; zero for any */
	struct syndef_listener offer;
};

struct feed_record {
	uint64_t time;		/* all three in milliseconds; this one since 1970 */
	uint64_t cookie_clock;
	uint64_t tcp_clock;
	bool has_keys[2];	/* indexed by v6 */
	uint64_t keys[2][FEED_KEY_WORDS];
	unsigned int count;
	struct feed_listener listeners[FEED_LISTENERS_MAX];
};

/* Sort the listeners, and merge those that share an address and a port. */
void feed_tidy(struct feed_record *record);

/* Write a tidy record in at most FEED_TEXT_MAX bytes, and return how many. */
size_t feed_format(char *text, const struct feed_record *record);

/* Fill @offers for an address, by port. Returns how many, or -1 if there are too many. */
int feed_select(const struct feed_record *record, bool v6, const uint8_t *address,
		struct syndef_listener offers[SYNDEF_LISTENERS_MAX]);

enum feed_step { FEED_MORE, FEED_RECORD, FEED_BAD };

/* Starts as zeroes. */
struct feed_parser {
	const char *error;	/* never quotes the input, which may be a key */
	unsigned long lines;	/* whole ones so far */
	unsigned int stage;
	unsigned int len;
	uint32_t sum;
	char line[FEED_LINE_MAX];
	struct feed_record record;
};

/* After FEED_RECORD, the record is good until the next call. FEED_BAD is final. */
enum feed_step feed_push(struct feed_parser *parser, char byte);
bool feed_in_record(const struct feed_parser *parser);

/* When the last record was made and when it came. Starts as zeroes. */
struct feed_pace {
	uint64_t made;
	uint64_t came;
};

/* Whether a record is recent, and has not sat in a pipe or a file. */
bool feed_is_timely(struct feed_pace *pace, const struct feed_record *record, uint64_t wall_ms,
		    uint64_t boot_ms);

#endif /* SYNDEFCTL_FEED_RECORD_H */
