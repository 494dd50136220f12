// SPDX-License-Identifier: GPL-2.0
/*
 * A ClassBench rule is "@SOURCE DESTINATION LOW : HIGH LOW : HIGH PROTOCOL/MASK
 * [FLAGS/MASK]". The high byte of the flags holds TCP's flags or ICMP's type.
 */
#include "policy/import.h"
#include "policy/prefix.h"

#define RULE_EXPECTED "a rule like '@192.0.2.0/24 0.0.0.0/0 0 : 65535 80 : 80 0x06/0xFF'"

enum {
	SOURCE,
	DESTINATION,
	SPORT_LOW,
	SPORT_HIGH,
	DPORT_LOW,
	DPORT_HIGH,
	PROTOCOL,
	FLAGS,
	COLUMNS
};

struct masked {
	u32 value, mask;
};

struct filter_row {
	char *columns[COLUMNS];
	u32 ports[4];
	struct masked protocol, flags;
};

static bool parse_masked(struct text *text, const char *column, u32 max, struct masked *masked)
{
	char *slash, *end = NULL;
	unsigned long value = strtoul(column, &slash, 16), mask = 0;

	if (slash > column && *slash == '/')
		mask = strtoul(slash + 1, &end, 16);
	if (!end || end == slash + 1 || *end || value > max || mask > max)
		return text_expected(text, "a value and a mask, such as 0x06/0xFF", column);
	*masked = (struct masked){ value & mask, mask };
	return true;
}

/* Colons separate columns too, but only after the addresses. */
static bool split_row(char *line, struct filter_row *row)
{
	char *rest;

	for (int i = 0; i < COLUMNS; i++)
		row->columns[i] =
			strtok_r(i ? NULL : line + 1, i < SPORT_LOW ? " \t" : " \t:", &rest);
	return *line == '@' && row->columns[PROTOCOL] && !strtok_r(NULL, TEXT_SPACE, &rest);
}

static bool parse_row(struct text *text, struct filter_row *row)
{
	struct prefix prefix;

	for (int i = SOURCE; i <= DESTINATION; i++) {
		const char *expected = prefix_parse(row->columns[i], &prefix);

		if (expected)
			return text_expected(text, expected, row->columns[i]);
	}
	for (int i = SPORT_LOW; i <= DPORT_HIGH; i++)
		if (!parse_decimal(row->columns[i], U16_MAX, &row->ports[i - SPORT_LOW]))
			return text_expected(text, "a port from 0 to 65535", row->columns[i]);
	return parse_masked(text, row->columns[PROTOCOL], U8_MAX, &row->protocol) &&
	       (!row->columns[FLAGS] ||
		parse_masked(text, row->columns[FLAGS], U16_MAX, &row->flags));
}

static void write_ports(FILE *out, const char *keyword, const u32 *range)
{
	if (range[0] == range[1])
		fprintf(out, " %s %u", keyword, range[0]);
	else if (range[0] || range[1] < U16_MAX)
		fprintf(out, " %s %u-%u", keyword, range[0], range[1]);
}

/* Returns NULL, or why the row cannot be expressed. */
static const char *write_protocol(FILE *out, struct masked protocol, struct masked flags)
{
	bool tcp = protocol.value == IPPROTO_TCP;

	if (protocol.mask && protocol.mask != U8_MAX)
		return "the protocol has a partial mask";
	if (flags.mask & U8_MAX || (flags.mask && !tcp && protocol.value != IPPROTO_ICMP))
		return "the flags are neither TCP's nor an ICMP type";
	/* That is what a rule sees by default. */
	if (tcp && flags.value >> 8 == SYNDEF_SYN && flags.mask >> 8 == (SYNDEF_SYN | SYNDEF_ACK))
		return NULL;

	if (!protocol.mask)
		fputs(" proto any", out);
	else if (tcp || protocol.value == IPPROTO_UDP)
		fputs(tcp ? " proto tcp" : " proto udp", out);
	else
		fprintf(out, " proto %u", protocol.value);
	if (tcp)
		write_flags(out, flags.value >> 8, flags.mask >> 8);
	else if (flags.mask)
		fprintf(out, " filter \"icmp[0] & %#x = %u\"", flags.mask >> 8, flags.value >> 8);
	return NULL;
}

static void import_row(struct import *import, const struct filter_row *row, const char *line)
{
	char *rule, *error = NULL;
	const char *why;
	size_t size;
	FILE *out = must(open_memstream(&rule, &size));

	fprintf(out, "%s from %s to %s", import->options->action, row->columns[SOURCE],
		row->columns[DESTINATION]);
	write_ports(out, "sport", row->ports);
	write_ports(out, "port", row->ports + 2);
	why = write_protocol(out, row->protocol, row->flags);
	if (fclose(out))
		must(NULL);
	if (!why)
		error = import_rule(import, rule);
	if (why || error)
		import_remark(import, line, "left out", why ?: error);
	else
		fprintf(import->out, "%s\n", rule);
	free(error);
	free(rule);
}

void import_classbench(struct import *import, char *line)
{
	for (; line; line = text_next(&import->text)) {
		struct filter_row row = {};
		char *copy;

		if (!*line || *line == '#')
			continue;
		copy = must(strdup(line));
		if (!split_row(copy, &row))
			text_expected(&import->text, RULE_EXPECTED, line);
		else if (parse_row(&import->text, &row))
			import_row(import, &row, line);
		free(copy);
	}
}
