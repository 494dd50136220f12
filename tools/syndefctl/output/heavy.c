// SPDX-License-Identifier: GPL-2.0
#include <curses.h>

#include "client/netlink.h"
#include "compat/plain.h"
#include "output/heavy.h"
#include "output/json.h"

#define HEAVY_LISTED	100

struct heavy_source {
	struct words prefix;
	u32 connections;
	u32 refused;
	bool limited;
};

struct heavy_sources {
	DECLARE_ARRAY(list, struct heavy_source);
};

static void on_source(const struct reply *reply, void *context)
{
	struct address address = reply_address(reply, SYNDEF_A_SOURCE);
	struct heavy_sources *sources = context;

	*array_add(&sources->list) = (struct heavy_source){
		.prefix = words("%s/%u", address_words(address).text,
				(unsigned int)reply_number(reply, SYNDEF_A_PREFIX_LENGTH)),
		.connections = reply_number(reply, SYNDEF_A_CONNECTIONS),
		.refused = reply_number(reply, SYNDEF_A_REFUSED),
		.limited = reply_number(reply, SYNDEF_A_IN_POLICY),
	};
}

/* Refused SYNs may be forged, so they only break ties. */
static int heaviest_first(const void *first, const void *second)
{
	const struct heavy_source *a = first, *b = second;
	u64 x = (u64)a->connections << 32 | a->refused, y = (u64)b->connections << 32 | b->refused;

	return (x < y) - (x > y);
}

/* Without privilege there are none, and "top" says so for its samples. */
static struct heavy_sources read_heaviest(size_t most)
{
	struct heavy_sources sources = {};

	netlink_try_dump(SYNDEF_CMD_SOURCE_GET, on_source, &sources);
	if (sources.list.count)
		qsort(sources.list.at, sources.list.count, sizeof(*sources.list.at), heaviest_first);
	sources.list.count = min(sources.list.count, most);
	return sources;
}

void heavy_sources_put(struct json_object *report)
{
	struct heavy_sources sources = read_heaviest(HEAVY_LISTED);
	struct json_object *list = put_array(report, "proven_sources");

	array_for_each(source, &sources.list) {
		struct json_object *entry = append_object(list);

		put_string(entry, "prefix", source->prefix.text);
		put_number(entry, "connections", source->connections);
		put_number(entry, "refused", source->refused);
		put_bool(entry, "limited", source->limited);
	}
	free(sources.list.at);
}

static void draw_columns(int row, attr_t look, const char *prefix, const char *connections,
			 const char *refused)
{
	attrset(look);
	mvaddnstr(row, 0, words("%-32s %12s %12s", prefix, connections, refused).text, COLS);
}

/* They get up to half of the rows that are left. */
int heavy_sources_draw(int row)
{
	struct heavy_sources sources = read_heaviest(max((LINES - row) / 2 - 2, 1));

	if (!sources.list.count)
		return row;
	draw_columns(row++, A_REVERSE, words("REAL SOURCES, LAST %d-%d S", SYNDEF_SOURCE_PERIOD_S,
					     2 * SYNDEF_SOURCE_PERIOD_S).text,
		     "CONNECTIONS", "OVER LIMIT");
	array_for_each(source, &sources.list)
		draw_columns(row++, source->refused ? A_BOLD : A_NORMAL, source->prefix.text,
			     count_words(source->connections).text,
			     source->limited ? count_words(source->refused).text : "no limit");
	free(sources.list.at);
	return row + 1;
}
