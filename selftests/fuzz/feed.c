// SPDX-License-Identifier: GPL-2.0
/* Whatever the feed's parser accepts must mean the same when written and read again. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <assert.h>

#include "base/address.c"
#include "base/words.c"
#include "feed/record.c"

static struct feed_parser parser, again;
static char text[FEED_TEXT_MAX];

static void check_selection(const struct feed_record *record, const struct feed_listener *listener)
{
	struct syndef_listener offers[SYNDEF_LISTENERS_MAX];
	int count = feed_select(record, listener->v6, listener->address, offers);
	bool found = count < 0;

	for (int i = 0; i < count; i++) {
		assert(!i || offers[i - 1].port < offers[i].port);
		found |= !memcmp(&offers[i], &listener->offer, sizeof(*offers));
	}
	assert(found);
}

static void check_record(const struct feed_record *record)
{
	size_t len = feed_format(text, record);

	for (size_t i = 0; i < len; i++)
		assert(feed_push(&again, text[i]) == (i == len - 1 ? FEED_RECORD : FEED_MORE));
	assert(!memcmp(&again.record, record, offsetof(struct feed_record, listeners)));
	for (unsigned int i = 0; i < record->count; i++) {
		assert(!compare_listeners(&again.record.listeners[i], &record->listeners[i]));
		check_selection(&again.record, &record->listeners[i]);
	}
}

static void push(const char *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		enum feed_step step = feed_push(&parser, bytes[i]);

		assert((step == FEED_BAD) == !!parser.error);
		if (step == FEED_RECORD)
			check_record(&parser.record);
	}
}

/* Chance will not find a checksum or whole lines, so bytes from 0x80 up stand for such pieces. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char * const pieces[] = {
		"syndef-feed 1\nclocks 1 2 3\n", "keys4 1 2 3 ", "keys6 a b c d\n",
		"listener 0.0.0.0 80 1460 65535 7 15\n", "listener 192.0.2.1 8", "listener :: 8",
		"listener ", " 1460 65535 7 15\n",
	};
	const size_t count = sizeof(pieces) / sizeof(*pieces);
	char line[FEED_LINE_MAX];

	memset(&parser, 0, offsetof(struct feed_parser, record));
	for (size_t i = 0; i < size; i++) {
		size_t piece = (uint8_t)(data[i] - 0x80);

		if (piece < count)
			push(pieces[piece], strlen(pieces[piece]));
		else if (piece == count)
			push(line, sprintf(line, "end %x\n", parser.sum));
		else
			push((const char *)&data[i], 1);
	}
	return 0;
}
