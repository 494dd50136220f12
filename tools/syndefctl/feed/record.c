// SPDX-License-Identifier: GPL-2.0
/*
 * A record is these lines, in this order. Keys and the checksum are in hex.
 *
 *	syndef-feed VERSION
 *	clocks TIME COOKIE_CLOCK TCP_CLOCK
 *	keys4 WORD WORD WORD WORD			if the server has them
 *	keys6 WORD WORD WORD WORD			likewise
 *	listener ADDRESS PORT MSS WINDOW WSCALE FLAGS	any number, in order
 *	end CHECKSUM
 *
 * The checksum is FNV-1a of the lines before it. It is there because a
 * garbled key looks like any other; against forgery there is ssh.
 */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/address.h"
#include "feed/record.h"

#define FNV_BASIS	2166136261U
#define FNV_PRIME	16777619U
#define WSCALE_MAX	14
#define PACE_SLACK_MS	1000

/* The earliest kind of line that may come next. */
enum stage { STAGE_HEADER, STAGE_CLOCKS, STAGE_KEYS4, STAGE_KEYS6, STAGE_LISTENERS };

static const char * const key_names[] = { "keys4", "keys6" };

static uint32_t checksum(uint32_t sum, const char *text, size_t len)
{
	while (len--)
		sum = (sum ^ (unsigned char)*text++) * FNV_PRIME;
	return sum;
}

static int compare_addresses(const struct feed_listener *a, const struct feed_listener *b)
{
	return a->v6 - b->v6 ?: memcmp(a->address, b->address, sizeof(a->address));
}

static int compare_listeners(const void *first, const void *second)
{
	const struct feed_listener *a = first, *b = second;

	return compare_addresses(a, b) ?: a->offer.port - b->offer.port;
}

/* A gateway cannot know which socket of a reuseport group will get the ACK. */
static void merge(struct syndef_listener *into, const struct syndef_listener *other)
{
	if (into->wscale != other->wscale || into->flags != other->flags)
		into->flags |= SYNDEF_LISTENER_NO_COOKIE;
	if (other->mss < into->mss)
		into->mss = other->mss;
	if (other->window < into->window)
		into->window = other->window;
}

void feed_tidy(struct feed_record *record)
{
	struct feed_listener *all = record->listeners;
	unsigned int kept = 0;

	qsort(all, record->count, sizeof(*all), compare_listeners);
	for (unsigned int i = 0; i < record->count; i++) {
		if (kept && !compare_listeners(&all[kept - 1], &all[i]))
			merge(&all[kept - 1].offer, &all[i].offer);
		else
			all[kept++] = all[i];
	}
	record->count = kept;
}

static int format_listener(char *text, const struct feed_listener *listener)
{
	const struct syndef_listener *offer = &listener->offer;
	struct address address = {
		.len = listener->v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr),
	};

	memcpy(address.bytes, listener->address, address.len);
	return sprintf(text, "listener %s %u %u %u %u %u\n", address_words(address).text,
		       offer->port, offer->mss, offer->window, offer->wscale, offer->flags);
}

size_t feed_format(char *text, const struct feed_record *record)
{
	size_t len = sprintf(text, "syndef-feed %d\nclocks %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			     FEED_VERSION, record->time, record->cookie_clock, record->tcp_clock);

	for (int v6 = 0; v6 <= 1; v6++) {
		if (!record->has_keys[v6])
			continue;
		len += sprintf(text + len, "%s", key_names[v6]);
		for (int i = 0; i < FEED_KEY_WORDS; i++)
			len += sprintf(text + len, " %016" PRIx64, record->keys[v6][i]);
		text[len++] = '\n';
	}
	for (unsigned int i = 0; i < record->count; i++)
		len += format_listener(text + len, &record->listeners[i]);
	return len + sprintf(text + len, "end %08x\n", checksum(FNV_BASIS, text, len));
}

/* The index of the first listener that does not sort before @key. */
static unsigned int find_first(const struct feed_record *record, const struct feed_listener *key)
{
	unsigned int low = 0, high = record->count;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (compare_listeners(&record->listeners[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The port of listener @i if it is on @key's address, or else one above any port. */
static unsigned int port_at(const struct feed_record *record, unsigned int i,
			    const struct feed_listener *key)
{
	if (i == record->count || compare_addresses(&record->listeners[i], key))
		return UINT16_MAX + 1;
	return record->listeners[i].offer.port;
}

int feed_select(const struct feed_record *record, bool v6, const uint8_t *address,
		struct syndef_listener offers[SYNDEF_LISTENERS_MAX])
{
	struct feed_listener any = { .v6 = v6 }, own = any;
	unsigned int i, j;

	memcpy(own.address, address, v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr));
	i = find_first(record, &own);
	j = find_first(record, &any);
	for (int count = 0;; count++) {
		unsigned int own_port = port_at(record, i, &own);
		unsigned int any_port = port_at(record, j, &any);

		if (own_port > UINT16_MAX && any_port > UINT16_MAX)
			return count;
		if (count == SYNDEF_LISTENERS_MAX)
			return -1;
		offers[count] = record->listeners[own_port <= any_port ? i : j].offer;
		i += own_port <= any_port;
		j += any_port <= own_port;
	}
}

/* Read the rest of a line as exactly @count numbers. */
static bool parse_numbers(char *rest, int base, uint64_t *values, int count)
{
	const char *digits = base == 16 ? "0123456789abcdef" : "0123456789";

	for (int i = 0; i < count; i++) {
		const char *word = strsep(&rest, " ");

		if (!word || !*word || word[strspn(word, digits)])
			return false;
		errno = 0;
		values[i] = strtoull(word, NULL, base);
		if (errno)
			return false;
	}
	return !rest;
}

/* Each of these returns what is wrong with its line, or NULL. */
static const char *parse_header(struct feed_parser *parser, const char *name, char *rest)
{
	uint64_t version;

	if (strcmp(name, "syndef-feed") || !parse_numbers(rest, 10, &version, 1) || !version)
		return "this is not the output of 'syndefctl secrets'";
	if (version > FEED_VERSION)
		return "the feed is of a newer version; upgrade syndefctl on this gateway";
	memset(&parser->record, 0, offsetof(struct feed_record, listeners));
	parser->stage = STAGE_CLOCKS;
	return NULL;
}

static const char *parse_clocks(struct feed_parser *parser, const char *name, char *rest)
{
	uint64_t clocks[3];

	if (strcmp(name, "clocks") || !parse_numbers(rest, 10, clocks, 3))
		return "the clocks are garbled";
	parser->record.time = clocks[0];
	parser->record.cookie_clock = clocks[1];
	parser->record.tcp_clock = clocks[2];
	parser->stage = STAGE_KEYS4;
	return NULL;
}

static const char *parse_keys(struct feed_parser *parser, bool v6, char *rest)
{
	if (!parse_numbers(rest, 16, parser->record.keys[v6], FEED_KEY_WORDS))
		return "the keys are garbled";
	parser->record.has_keys[v6] = true;
	parser->stage = v6 ? STAGE_LISTENERS : STAGE_KEYS6;
	return NULL;
}

static bool parse_offer(struct syndef_listener *offer, char *rest)
{
	enum { PORT, MSS, WINDOW, WSCALE, FLAGS, FIELDS };
	uint64_t n[FIELDS];

	if (!parse_numbers(rest, 10, n, FIELDS))
		return false;
	*offer = (struct syndef_listener){ n[PORT], n[MSS], n[WINDOW], n[WSCALE], n[FLAGS] };
	return n[PORT] && n[MSS] && (n[PORT] | n[MSS] | n[WINDOW]) <= UINT16_MAX &&
	       n[WSCALE] <= WSCALE_MAX && n[FLAGS] <= SYNDEF_LISTENER_FLAGS;
}

static const char *parse_listener(struct feed_parser *parser, char *rest)
{
	struct feed_record *record = &parser->record;
	struct feed_listener listener = {};
	struct address address;

	if (!address_parse(&address, strsep(&rest, " ") ?: "", ADDRESS_STANDARD) ||
	    !parse_offer(&listener.offer, rest))
		return "a listener is garbled";
	listener.v6 = address_is_v6(&address);
	memcpy(listener.address, address.bytes, address.len);
	if (record->count == FEED_LISTENERS_MAX)
		return "the record is oversized: it has more than 16384 listeners";
	if (record->count &&
	    compare_listeners(&record->listeners[record->count - 1], &listener) >= 0)
		return "the listeners are garbled: they are out of order";
	record->listeners[record->count++] = listener;
	parser->stage = STAGE_LISTENERS;
	return NULL;
}

static const char *parse_end(struct feed_parser *parser, char *rest, uint32_t expected)
{
	uint64_t sum;

	if (!parse_numbers(rest, 16, &sum, 1) || sum != expected)
		return "the record is garbled: its checksum is wrong";
	parser->stage = STAGE_HEADER;
	return NULL;
}

static const char *parse_line(struct feed_parser *parser)
{
	uint32_t before = parser->stage == STAGE_HEADER ? FNV_BASIS : parser->sum;
	char *rest = parser->line;
	const char *name;

	parser->sum = checksum(before, parser->line, parser->len);
	parser->line[parser->len - 1] = '\0';
	name = strsep(&rest, " ");

	if (parser->stage == STAGE_HEADER)
		return parse_header(parser, name, rest);
	if (parser->stage == STAGE_CLOCKS)
		return parse_clocks(parser, name, rest);
	if (parser->stage <= STAGE_KEYS4 && !strcmp(name, key_names[false]))
		return parse_keys(parser, false, rest);
	if (parser->stage <= STAGE_KEYS6 && !strcmp(name, key_names[true]))
		return parse_keys(parser, true, rest);
	if (!strcmp(name, "listener"))
		return parse_listener(parser, rest);
	if (!strcmp(name, "end"))
		return parse_end(parser, rest, before);
	return "the record is garbled or truncated: this line does not belong here";
}

enum feed_step feed_push(struct feed_parser *parser, char byte)
{
	if (parser->error)
		return FEED_BAD;
	/* A terminal on the way, as with ssh -t, adds these. */
	if (byte == '\r')
		return FEED_MORE;

	parser->line[parser->len++] = byte;
	if (byte == '\n')
		parser->error = parse_line(parser);
	else if (byte < ' ' || byte > '~')
		parser->error = "the feed is garbled: it is not plain text";
	else if (parser->len == FEED_LINE_MAX)
		parser->error = "the line is oversized: it has more than 95 characters";
	else
		return FEED_MORE;

	explicit_bzero(parser->line, sizeof(parser->line));
	parser->len = 0;
	if (parser->error)
		return FEED_BAD;
	parser->lines++;
	return parser->stage == STAGE_HEADER ? FEED_RECORD : FEED_MORE;
}

bool feed_in_record(const struct feed_parser *parser)
{
	return parser->len || parser->stage != STAGE_HEADER;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/*
 * The time of day settles it if the two hosts agree on that. If they do not,
 * a live feed shows itself by coming at the pace at which it was made, which
 * a backlog never does.
 */
bool feed_is_timely(struct feed_pace *pace, const struct feed_record *record, uint64_t wall_ms,
		    uint64_t boot_ms)
{
	uint64_t waited = boot_ms - pace->came;
	bool paced = pace->came && waited > PACE_SLACK_MS &&
		     distance(waited, record->cookie_clock - pace->made) < PACE_SLACK_MS;

	*pace = (struct feed_pace){ .made = record->cookie_clock, .came = boot_ms };
	return paced || distance(wall_ms, record->time) <= FEED_AGE_MAX_MS;
}
