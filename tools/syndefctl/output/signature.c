// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/packet.h"
#include "output/describe.h"
#include "output/signature.h"

enum { TCP_DATA_OFFSET = 12, TCP_FLAGS = 13, TCP_WINDOW = 14 };

static const struct tcp_option {
	const char *name;
	unsigned int kind;
	unsigned int len;	/* 0 if it does not tell where the next one starts */
} tcp_options[] = {
	{ "eol", 0, 0 }, { "nop", 1, 1 }, { "mss", 2, 4 }, { "ws", 3, 3 },
	{ "sok", 4, 2 }, { "sack", 5, 0 }, { "ts", 8, 10 },
};

static const struct tcp_option *find_option(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(tcp_options); i++) {
		if (!strcmp(tcp_options[i].name, name))
			return &tcp_options[i];
	}
	return NULL;
}

static bool is_v6(struct json_object *signature)
{
	return get_number(signature, "family") == 6;
}

/* libpcap's tcp[] is for IPv4 only. */
static struct words tcp_field(struct json_object *signature, unsigned int offset, const char *width)
{
	if (is_v6(signature))
		return words("ip6[%u%s]", SYNDEF_IP6_LEN + offset, width);
	return words("tcp[%u%s]", offset, width);
}

static void write_option_tests(FILE *out, struct json_object *signature)
{
	char layout[SYNDEF_LAYOUT_TEXT], *rest = layout;
	unsigned int offset = SYNDEF_TCP_LEN;
	const struct tcp_option *option;

	if (string_is(signature, "options", "none"))
		fprintf(out, " and %s >> 4 = 5", tcp_field(signature, TCP_DATA_OFFSET, "").text);

	snprintf(layout, sizeof(layout), "%s", get_string(signature, "options"));
	while ((option = find_option(strsep(&rest, ",")))) {
		fprintf(out, " and %s = %u", tcp_field(signature, offset, "").text, option->kind);
		if (!option->len)
			break;
		offset += option->len;
	}
}

static void write_filter(FILE *out, struct json_object *signature)
{
	const char *ttl = is_v6(signature) ? "ip6[7]" : "ip[8]";
	unsigned int length = get_number(signature, "length");

	if (member(signature, "address"))
		fprintf(out, "dst host %s and ", get_string(signature, "address"));
	if (member(signature, "port"))
		fprintf(out, "tcp dst port %s and ", get_string(signature, "port"));
	fprintf(out, "%s & %#x = %u and ", tcp_field(signature, TCP_FLAGS, "").text,
		SYNDEF_SYN | SYNDEF_ACK, SYNDEF_SYN);
	fprintf(out, "%s >= %s and %s <= %s and ", ttl, get_string(signature, "ttl_min"), ttl,
		get_string(signature, "ttl_max"));
	if (member(signature, "window"))
		fprintf(out, "%s = %s and ", tcp_field(signature, TCP_WINDOW, ":2").text,
			get_string(signature, "window"));
	if (is_v6(signature))
		fprintf(out, "ip6[6] = 6 and ip6[4:2] = %u", length - SYNDEF_IP6_LEN);
	else
		fprintf(out, "ip[2:2] = %u", length);
	write_option_tests(out, signature);
}

static void write_rule(FILE *out, struct json_object *signature)
{
	fputs("drop", out);
	if (member(signature, "address"))
		fprintf(out, " to %s", get_string(signature, "address"));
	else
		fprintf(out, " ipv%s", get_string(signature, "family"));
	if (member(signature, "port"))
		fprintf(out, " port %s", get_string(signature, "port"));
	fprintf(out, " ttl %s", ttl_words(signature).text);
	if (member(signature, "window"))
		fprintf(out, " window %s", get_string(signature, "window"));
	fprintf(out, " length %s options %s", get_string(signature, "length"),
		get_string(signature, "options"));
}

static void write_description(FILE *out, struct json_object *signature)
{
	fprintf(out, "%s-byte IPv%s SYNs to %s with TTL %s, ",
		get_string(signature, "length"), get_string(signature, "family"),
		target_words(signature).text, ttl_words(signature).text);
	if (member(signature, "window"))
		fprintf(out, "window %s", get_string(signature, "window"));
	else
		fputs("any window", out);
	if (string_is(signature, "options", "none"))
		fputs(" and no options", out);
	else
		fprintf(out, " and options %s", get_string(signature, "options"));
}

static void put_form(struct json_object *signature, const char *key,
		     void (*form)(FILE *, struct json_object *))
{
	char *text;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	form(out, signature);
	fclose(out);
	put_string(signature, key, must(text));
	free(text);
}

void signature_translate(struct json_object *signature)
{
	put_form(signature, "description", write_description);
	put_form(signature, "rule", write_rule);
	put_form(signature, "filter", write_filter);
}
