// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>

#include "lib/packet.h"
#include "policy/p0f.h"

#define SIGNATURE_EXPECTED "a signature like ver:ttl:olen:mss:window,scale:options:quirks:payload"

#define MAX_HOPS	35	/* how far a TTL may have fallen, as in p0f */
#define MIN_MSS		100	/* below which p0f sees no multiples */
#define MAX_OPTIONS	40	/* bytes, in either header */
#define MAX_UNSIZED	2	/* options of unknown length; each doubles later offsets' text */

enum part { VERSION, TTL, OLEN, MSS, WINDOW, OPTIONS, QUIRKS, PAYLOAD, PARTS };
enum sized { SIZED_NOP, SIZED_MSS, SIZED_WS, SIZED_SOK, SIZED_TS, SIZED_KINDS };

enum quirk_kind {
	QUIRK_DF, QUIRK_ID_SET, QUIRK_ID_ZERO, QUIRK_ECN, QUIRK_RESERVED, QUIRK_FLOW,
	QUIRK_SEQ_ZERO, QUIRK_ACK_SET, QUIRK_URG_POINTER, QUIRK_URG, QUIRK_PUSH,
	QUIRK_TSVAL_ZERO, QUIRK_TSECR_SET, QUIRK_PADDING, QUIRK_BIG_SCALE, QUIRK_KINDS
};

static const char * const quirk_names[QUIRK_KINDS] = {
	"df", "id+", "id-", "ecn", "0+", "flow", "seq-", "ack+", "uptr+", "urgf+", "pushf+",
	"ts1-", "ts2+", "opt+", "exws",
};

static const struct {
	const char *name;
	u8 kind, len;
} sized_options[SIZED_KINDS] = {
	{ "nop", 1, 1 }, { "mss", 2, 4 }, { "ws", 3, 3 }, { "sok", 4, 2 }, { "ts", 8, 10 },
};

/* A place in the TCP header: @fixed bytes, and the lengths of the unsized options before it. */
struct offset {
	u32 fixed;
	u32 unsized;
	char lengths[128];
};

/* A piece of an expression, returned by value. */
struct term {
	char text[192];
};

/* The expression for one family, as it is being written. */
struct writer {
	struct text *text;
	FILE *out;
	bool v6;
	u32 quirks;
	struct offset end;			/* of the options so far */
	struct offset found[SIZED_KINDS];	/* @fixed is 0 for an absent option */
};

static struct term field_at(const struct writer *w, const struct offset *at, u32 skip, u32 size)
{
	struct term term;

	snprintf(term.text, sizeof(term.text), "%s[%u%s:%u]", w->v6 ? "ip6" : "tcp",
		 (w->v6 ? SYNDEF_IP6_LEN : 0) + at->fixed + skip, at->lengths, size);
	return term;
}

static struct term header_field(const struct writer *w, u32 offset, u32 size)
{
	return field_at(w, &(struct offset){}, offset, size);
}

static __printf(2, 3) bool require(struct writer *w, const char *format, ...)
{
	va_list args;

	fputs(" and ", w->out);
	va_start(args, format);
	vfprintf(w->out, format, args);
	va_end(args);
	return true;
}

static bool has_quirk(const struct writer *w, enum quirk_kind quirk)
{
	return w->quirks & BIT(quirk);
}

/* The quirk is present exactly when some of @mask is set in @field. */
static void require_bits(struct writer *w, enum quirk_kind quirk, const char *field, u32 mask)
{
	require(w, "%s & %#x %s 0", field, mask, has_quirk(w, quirk) ? "!=" : "=");
}

static void require_zero(struct writer *w, bool zero, const char *field)
{
	require(w, "%s %s 0", field, zero ? "=" : "!=");
}

static bool parse_quirks(struct writer *w, char *list)
{
	for (char *name, *rest = *list ? list : NULL; (name = strsep(&rest, ","));) {
		enum quirk_kind quirk = 0;

		while (quirk < QUIRK_KINDS && strcmp(name, quirk_names[quirk]))
			quirk++;
		if (quirk == QUIRK_KINDS)
			return text_expected(w->text, "a quirk of a well-formed SYN, such as df",
					     name);
		w->quirks |= BIT(quirk);
	}
	return true;
}

/* "64" and "54+10" give the initial TTL; "64-" allows any up to it. */
static bool write_ttl(struct writer *w, const char *part)
{
	char *end;
	unsigned long ttl = strtoul(part, &end, 10);
	const char *field = w->v6 ? "ip6[7]" : "ip[8]";
	u32 hops = 0;

	if (!strcmp(part, "*"))
		return true;
	if (end == part || ttl > U8_MAX ||
	    (*end == '+' ? !parse_decimal(end + 1, U8_MAX - ttl, &hops) : *end && strcmp(end, "-")))
		return text_expected(w->text, "an initial TTL such as 64, 64- or 54+10", part);
	ttl += hops;
	if (*end != '-' && ttl > MAX_HOPS)
		require(w, "%s >= %lu", field, ttl - MAX_HOPS);
	return require(w, "%s <= %lu", field, ttl);
}

static bool write_ip(struct writer *w, const char *part)
{
	bool df = has_quirk(w, QUIRK_DF);
	u32 len;

	if (!parse_decimal(part, MAX_OPTIONS, &len) || len % 4 || (len && w->v6))
		return text_expected(w->text, "0, or with version 4 the length of IP options",
				     part);
	if (w->v6) {
		require_bits(w, QUIRK_FLOW, "ip6[0:4]", 0xfffff);
		return true;
	}
	if (has_quirk(w, df ? QUIRK_ID_ZERO : QUIRK_ID_SET))
		return text_error(w->text, "the quirk id+ goes with df, and id- without it");
	require(w, "ip[0] & 0xf = %u", (SYNDEF_IP4_LEN + len) / 4);
	require_bits(w, QUIRK_DF, "ip[6]", 0x40);
	require_bits(w, QUIRK_RESERVED, "ip[6]", 0x80);
	require_zero(w, df ? !has_quirk(w, QUIRK_ID_SET) : has_quirk(w, QUIRK_ID_ZERO), "ip[4:2]");
	return true;
}

static void write_tcp(struct writer *w)
{
	struct term flags = header_field(w, 12, 2);

	require(w, "%s & %#x = %#x", flags.text, SYNDEF_SYN | SYNDEF_ACK, SYNDEF_SYN);
	require(w, "((%s) | (%s & 0x1c0)) %s 0", w->v6 ? "ip6[1] & 0x30" : "ip[1] & 3", flags.text,
		has_quirk(w, QUIRK_ECN) ? "!=" : "=");
	require_bits(w, QUIRK_URG, flags.text, 0x20);
	require_bits(w, QUIRK_PUSH, flags.text, 0x08);
	require_zero(w, has_quirk(w, QUIRK_SEQ_ZERO), header_field(w, 4, 4).text);
	require_zero(w, !has_quirk(w, QUIRK_ACK_SET), header_field(w, 8, 4).text);
	if (!has_quirk(w, QUIRK_URG))
		require_zero(w, !has_quirk(w, QUIRK_URG_POINTER), header_field(w, 18, 2).text);
}

static void write_sized(struct writer *w, enum sized option)
{
	u8 kind = sized_options[option].kind, len = sized_options[option].len;

	if (len == 1)
		require(w, "%s = %u", field_at(w, &w->end, 0, 1).text, kind);
	else
		require(w, "%s = %#x", field_at(w, &w->end, 0, 2).text, kind << 8 | len);
	w->found[option] = w->end;
	w->end.fixed += len;
}

static bool write_unsized(struct writer *w, u32 kind)
{
	struct term len = field_at(w, &w->end, 1, 1);
	size_t used = strlen(w->end.lengths);

	if (++w->end.unsized > MAX_UNSIZED)
		return text_error(w->text,
				  "a signature may have at most %d options like sack or ?30",
				  MAX_UNSIZED);
	require(w, "%s = %u", field_at(w, &w->end, 0, 1).text, kind);
	snprintf(w->end.lengths + used, sizeof(w->end.lengths) - used, "+%.60s", len.text);
	return true;
}

static void write_end(struct writer *w, u32 padding)
{
	require(w, "%s = 0 and (0", field_at(w, &w->end, 0, 1).text);
	for (w->end.fixed++; padding; padding--, w->end.fixed++)
		fprintf(w->out, " | %s", field_at(w, &w->end, 0, 1).text);
	fprintf(w->out, ") %s 0", has_quirk(w, QUIRK_PADDING) ? "!=" : "=");
}

static bool write_option(struct writer *w, const char *name, bool last)
{
	u32 number;

	for (enum sized option = 0; option < SIZED_KINDS; option++) {
		if (!strcmp(name, sized_options[option].name)) {
			write_sized(w, option);
			return true;
		}
	}
	if (!strcmp(name, "sack"))
		return write_unsized(w, 5);
	if (*name == '?' && parse_decimal(name + 1, U8_MAX, &number) && number > 1)
		return write_unsized(w, number);
	if (!last || strncmp(name, "eol+", 4) || !parse_decimal(name + 4, MAX_OPTIONS, &number))
		return text_expected(w->text, "mss, ws, sok, sack, ts, nop, ?N or a final eol+N",
				     name);
	write_end(w, number);
	return true;
}

static bool write_options(struct writer *w, char *list)
{
	if (has_quirk(w, QUIRK_PADDING) && !strstr(list, "eol"))
		return text_error(w->text, "the quirk opt+ needs the option eol");
	w->end.fixed = SYNDEF_TCP_LEN;
	for (char *name, *rest = *list ? list : NULL; (name = strsep(&rest, ","));) {
		if (!write_option(w, name, !rest))
			return false;
		if (w->end.fixed > SYNDEF_TCP_LEN + MAX_OPTIONS)
			return text_error(w->text,
					  "the signature's options do not fit in a header");
	}
	if (!w->end.unsized && w->end.fixed % 4)
		return text_error(w->text, "the signature's options are not a multiple of 4 bytes");
	return require(w, "(%s >> 4) * 4 = %u%s", header_field(w, 12, 1).text, w->end.fixed,
		       w->end.lengths);
}

static bool lacks(struct writer *w, enum sized option)
{
	return text_error(w->text, "the signature needs '%s' among its options",
			  sized_options[option].name);
}

/* The value of an absent option is 0. */
static bool write_value(struct writer *w, enum sized option, const char *part, const char *expected)
{
	u32 size = sized_options[option].len - 2, value;

	if (!strcmp(part, "*"))
		return true;
	if (!parse_decimal(part, BIT(8 * size) - 1, &value))
		return text_expected(w->text, expected, part);
	if (!w->found[option].fixed)
		return !value || lacks(w, option);
	return require(w, "%s = %u", field_at(w, &w->found[option], 2, size).text, value);
}

static bool write_option_quirks(struct writer *w)
{
	const struct offset *ts = &w->found[SIZED_TS], *ws = &w->found[SIZED_WS];

	if (ts->fixed) {
		require_zero(w, has_quirk(w, QUIRK_TSVAL_ZERO), field_at(w, ts, 2, 4).text);
		require_zero(w, !has_quirk(w, QUIRK_TSECR_SET), field_at(w, ts, 6, 4).text);
	} else if (has_quirk(w, QUIRK_TSVAL_ZERO) || has_quirk(w, QUIRK_TSECR_SET)) {
		return lacks(w, SIZED_TS);
	}
	if (!ws->fixed)
		return !has_quirk(w, QUIRK_BIG_SCALE) || lacks(w, SIZED_WS);
	return require(w, "%s %s 14", field_at(w, ws, 2, 1).text,
		       has_quirk(w, QUIRK_BIG_SCALE) ? ">" : "<=");
}

/* What a window may be a multiple of. p0f goes by the first that divides it. */
static const struct unit {
	bool mtu;
	enum { ALONE, PLUS_MSS, PLUS_MSS_AND_HEADERS } base;
	int bytes;
	enum { ALWAYS, IF_TIMESTAMP, IF_IPV6 } when;
} units[] = {
	{ false, PLUS_MSS, 0 }, { false, PLUS_MSS, -12, IF_TIMESTAMP },
	{ false, ALONE, 1460 }, { false, ALONE, 1448 },
	{ false, ALONE, 1440, IF_IPV6 }, { false, ALONE, 1428, IF_IPV6 },
	{ true, PLUS_MSS, 40 }, { true, PLUS_MSS_AND_HEADERS, 0 }, { true, PLUS_MSS, 60, IF_IPV6 },
	{ true, ALONE, 1500 },
};

static bool unit_applies(const struct writer *w, const struct unit *unit)
{
	if (unit->when == IF_TIMESTAMP)
		return w->found[SIZED_TS].fixed && !has_quirk(w, QUIRK_TSVAL_ZERO);
	return unit->when == ALWAYS || w->v6;
}

static struct term unit_size(const struct writer *w, const struct unit *unit)
{
	struct term mss = field_at(w, &w->found[SIZED_MSS], 2, 2), size;

	if (unit->base == ALONE)
		snprintf(size.text, sizeof(size.text), "%d", unit->bytes);
	else if (unit->base == PLUS_MSS)
		snprintf(size.text, sizeof(size.text), "(%.150s %+d)", mss.text, unit->bytes);
	else
		snprintf(size.text, sizeof(size.text), "(%.140s + (%.12s >> 4) * 4 + %s)", mss.text,
			 header_field(w, 12, 1).text, w->v6 ? "40" : "(ip[0] & 0xf) * 4");
	return size;
}

static void write_multiple(struct writer *w, bool mtu, u32 n)
{
	struct term window = header_field(w, 14, 2), before = {};
	int open = 1;

	require(w, "%s >= %u and %s != 0 and (", field_at(w, &w->found[SIZED_MSS], 2, 2).text,
		MIN_MSS, window.text);
	for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++) {
		if (unit->mtu > mtu || !unit_applies(w, unit))
			continue;
		if (*before.text) {
			fprintf(w->out, "%s(%s %% %s != 0 and (", unit[-1].mtu == mtu ? " or " : "",
				window.text, before.text);
			open += 2;
		}
		before = unit_size(w, unit);
		if (unit->mtu == mtu)
			fprintf(w->out, "%s = %s * %u", window.text, before.text, n);
	}
	while (open--)
		fputc(')', w->out);
}

static bool write_window(struct writer *w, const char *part)
{
	struct term window = header_field(w, 14, 2);
	bool mtu = !strncmp(part, "mtu*", 4);
	u32 n;

	if (!strcmp(part, "*"))
		return true;
	if (parse_decimal(part, U16_MAX, &n))
		return require(w, "%s = %u", window.text, n);
	if (*part == '%' && parse_decimal(part + 1, U16_MAX, &n) && n)
		return require(w, "%s %% %u = 0", window.text, n);
	if ((!mtu && strncmp(part, "mss*", 4)) || !parse_decimal(part + 4, U16_MAX, &n))
		return text_expected(w->text, "a window such as 8192, mss*4, mtu*4, %512 or *",
				     part);
	if (!w->found[SIZED_MSS].fixed)
		return lacks(w, SIZED_MSS);
	write_multiple(w, mtu, n);
	return true;
}

static bool write_payload(struct writer *w, const char *part)
{
	if (!strcmp(part, "*"))
		return true;
	if (strcmp(part, "0") && strcmp(part, "+"))
		return text_expected(w->text, "a payload of 0, + or *", part);
	return require(w, "%s %s %u%s", w->v6 ? "ip6[4:2]" : "ip[2:2] - (ip[0] & 0xf) * 4",
		       *part == '+' ? ">" : "=", w->end.fixed, w->end.lengths);
}

static bool write_parts(struct writer *w, char *parts[PARTS])
{
	char *scale = parts[WINDOW], *window = strsep(&scale, ",");

	if (!scale)
		return text_expected(w->text, "a window and a scale, such as mss*4,7", window);
	if (!parse_quirks(w, parts[QUIRKS]) || !write_ttl(w, parts[TTL]) ||
	    !write_ip(w, parts[OLEN]))
		return false;
	write_tcp(w);
	return write_options(w, parts[OPTIONS]) && write_option_quirks(w) &&
	       write_value(w, SIZED_MSS, parts[MSS], "an MSS up to 65535, or *") &&
	       write_value(w, SIZED_WS, scale, "a window scale up to 255, or *") &&
	       write_window(w, window) && write_payload(w, parts[PAYLOAD]);
}

static void write_family(struct text *text, FILE *out, const char *signature, bool v6)
{
	struct writer w = { .text = text, .out = out, .v6 = v6 };
	char *copy = must(strdup(signature)), *rest = copy, *parts[PARTS];

	for (enum part part = 0; part < PARTS; part++)
		parts[part] = strsep(&rest, ":");
	fputs(v6 ? "(ip6 and ip6[6] = 6" : "(ip and tcp", out);
	if (rest || !parts[PAYLOAD] || strlen(parts[VERSION]) != 1 || !strchr("46*", *signature))
		text_expected(text, SIGNATURE_EXPECTED, signature);
	else
		write_parts(&w, parts);
	fputs(")", out);
	free(copy);
}

char *signature_expression(struct text *text, const char *signature)
{
	char *expression;
	size_t size;
	FILE *out = must(open_memstream(&expression, &size));

	write_family(text, out, signature, *signature == '6');
	if (*signature == '*') {
		fputs(" or ", out);
		write_family(text, out, signature, true);
	}
	if (fclose(out))
		must(NULL);
	if (!text->error)
		return expression;
	free(expression);
	return NULL;
}
