// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/packet.h"
#include "output/describe.h"
#include "output/signature.h"
#include "policy/stacks.h"

enum { TCP_DATA_OFFSET = 12, TCP_FLAGS = 13, TCP_WINDOW = 14 };

const char no_rule_advice[] =
	"Real clients send such SYNs too, so no rule is offered. Use the filter to capture them, and never to drop them.";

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

static bool is_v6(const struct signature *signature)
{
	return signature->family == 6;
}

/* libpcap's tcp[] is for IPv4 only. */
static struct words tcp_field(const struct signature *signature, unsigned int offset,
			      const char *width)
{
	if (is_v6(signature))
		return words("ip6[%u%s]", SYNDEF_IP6_LEN + offset, width);
	return words("tcp[%u%s]", offset, width);
}

static void write_option_tests(FILE *out, const struct signature *signature)
{
	struct words layout = signature->syn.options;
	unsigned int offset = SYNDEF_TCP_LEN;
	const struct tcp_option *option;
	char *rest = layout.text;

	if (!strcmp(layout.text, "none"))
		fprintf(out, " and %s >> 4 = 5", tcp_field(signature, TCP_DATA_OFFSET, "").text);

	while ((option = find_option(strsep(&rest, ",")))) {
		fprintf(out, " and %s = %u", tcp_field(signature, offset, "").text, option->kind);
		if (!option->len)
			break;
		offset += option->len;
	}
}

static void write_filter(FILE *out, const struct signature *signature)
{
	const char *ttl = is_v6(signature) ? "ip6[7]" : "ip[8]";
	const struct target *target = &signature->target;
	const struct fingerprint *syn = &signature->syn;

	if (*target->address.text)
		fprintf(out, "dst host %s and ", target->address.text);
	if (target->port != ANY_NUMBER)
		fprintf(out, "tcp dst port %d and ", target->port);
	fprintf(out, "%s & %#x = %u and ", tcp_field(signature, TCP_FLAGS, "").text,
		SYNDEF_SYN | SYNDEF_ACK, SYNDEF_SYN);
	fprintf(out, "%s >= %u and %s <= %u and ", ttl, syn->ttl_min, ttl, syn->ttl_max);
	if (syn->window != ANY_NUMBER)
		fprintf(out, "%s = %d and ", tcp_field(signature, TCP_WINDOW, ":2").text,
			syn->window);
	if (is_v6(signature))
		fprintf(out, "ip6[6] = 6 and ip6[4:2] = %u", syn->length - SYNDEF_IP6_LEN);
	else
		fprintf(out, "ip[2:2] = %u", syn->length);
	write_option_tests(out, signature);
}

static void write_rule(FILE *out, const struct signature *signature)
{
	const struct target *target = &signature->target;
	const struct fingerprint *syn = &signature->syn;

	fputs("drop", out);
	if (*target->address.text)
		fprintf(out, " to %s", target->address.text);
	else
		fprintf(out, " ipv%u", signature->family);
	if (target->port != ANY_NUMBER)
		fprintf(out, " port %d", target->port);
	fprintf(out, " ttl %s", ttl_words(syn).text);
	if (syn->window != ANY_NUMBER)
		fprintf(out, " window %d", syn->window);
	fprintf(out, " length %u options %s", syn->length, syn->options.text);
}

static void write_description(FILE *out, const struct signature *signature)
{
	const struct fingerprint *syn = &signature->syn;

	fprintf(out, "%u-byte IPv%u SYNs to %s with TTL %s, ", syn->length, signature->family,
		target_words(&signature->target).text, ttl_words(syn).text);
	if (syn->window != ANY_NUMBER)
		fprintf(out, "window %d", syn->window);
	else
		fputs("any window", out);
	if (!strcmp(syn->options.text, "none"))
		fputs(" and no options", out);
	else
		fprintf(out, " and options %s", syn->options.text);
}

static char *write_to_string(const struct signature *signature,
			     void (*form)(FILE *out, const struct signature *signature))
{
	char *text;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	form(out, signature);
	fclose(out);
	return must(text);
}

struct signature_forms signature_translate(const struct signature *signature)
{
	const struct fingerprint *syn = &signature->syn;
	bool is_safe = !stacks_may_send(syn->ttl_min, syn->window, syn->options.text);

	return (struct signature_forms){
		.description = write_to_string(signature, write_description),
		.rule = is_safe ? write_to_string(signature, write_rule) : NULL,
		.filter = write_to_string(signature, write_filter),
	};
}

void signature_forms_free(struct signature_forms *forms)
{
	free(forms->description);
	free(forms->rule);
	free(forms->filter);
}

void print_signature(const struct signature *signature)
{
	struct signature_forms forms = signature_translate(signature);

	putchar('\n');
	say(0, "Flood signature: %s.", forms.description);
	if (forms.rule)
		printf("  As a policy rule: %s\n", forms.rule);
	else
		say(2, "%s", no_rule_advice);
	printf("  As a pcap filter: %s\n", forms.filter);
	signature_forms_free(&forms);
}

void put_signature_forms(struct json_object *entry, const struct signature *signature)
{
	struct signature_forms forms = signature_translate(signature);

	put_string(entry, "description", forms.description);
	put_string(entry, "rule", forms.rule);
	put_bool(entry, "matches_clients", !forms.rule);
	put_string(entry, "filter", forms.filter);
	signature_forms_free(&forms);
}
