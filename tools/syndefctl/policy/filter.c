// SPDX-License-Identifier: GPL-2.0
#include <nss.h>

#include "policy/filter.h"
#include "policy/filter_pieces.h"

#define SNAP_LENGTH 65535

static bool compile_expression(struct text *text, const char *expression, struct program *program)
{
	pcap_t *pcap = must(pcap_open_dead(DLT_RAW, SNAP_LENGTH));
	static bool names_are_local;

	/* A policy must load during a flood and at boot, when DNS does not answer. */
	if (!names_are_local) {
		__nss_configure_lookup("hosts", "files");
		__nss_configure_lookup("networks", "files");
		names_are_local = true;
	}
	if (!compile_in_pieces(pcap, expression, program) &&
	    !compile_whole(pcap, expression, program))
		text_error(text, "expected a pcap expression over an IP packet, found '%s': %s",
			   excerpt(expression).text, excerpt(pcap_geterr(pcap)).text);
	pcap_close(pcap);
	return !text->error;
}

static bool keep_program(struct policy *policy, struct text *text, const char *expression,
			 const struct program *program)
{
	struct filter *filter = array_add(&policy->filters);
	const char *problem;
	size_t insns = 0;

	filter->expression = must(strdup(expression));
	filter->count = program->insns.count;
	filter->insns = xcalloc(filter->count, sizeof(*filter->insns));
	memcpy(filter->insns, program->insns.at, filter->count * sizeof(*filter->insns));

	problem = syndef_tree_check_filter(filter->insns, filter->count);
	if (problem)
		return text_error(text, "the kernel cannot run '%s': %s", excerpt(expression).text,
				  problem);
	array_for_each(each, &policy->filters)
		insns += each->count;
	if (insns > SYNDEF_POLICY_MAX_INSNS)
		return text_error(text, "the filters have more than the limit of %d instructions",
				  SYNDEF_POLICY_MAX_INSNS);
	return true;
}

bool filter_add(struct policy *policy, struct text *text, const char *expression, u32 *index)
{
	struct program program = {};
	bool ok;

	for (*index = 0; *index < policy->filters.count; ++*index)
		if (!strcmp(policy->filters.at[*index].expression, expression))
			return true;
	if (*index == SYNDEF_POLICY_MAX_FILTERS)
		return text_error(text, "the policy has more than the limit of %d different %s",
				  SYNDEF_POLICY_MAX_FILTERS, "filters and signatures");
	ok = compile_expression(text, expression, &program) &&
	     keep_program(policy, text, expression, &program);
	free(program.insns.at);
	return ok;
}

bool filter_misses_ipv6(const char *expression)
{
	return (strstr(expression, "tcp[") || strstr(expression, "udp[")) &&
	       !strstr(expression, "ip6");
}
