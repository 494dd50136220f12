// SPDX-License-Identifier: GPL-2.0
#include "output/flowspec.h"
#include "policy/stacks.h"

/* The extended community "traffic-rate-bytes", with a rate of zero. */
#define DISCARD		"(generic, 0x80060000, 0)"

struct flow flow_of(const struct signature *signature)
{
	return (struct flow){ signature->target, signature->family, signature->syn.length };
}

bool flow_equal(const struct flow *a, const struct flow *b)
{
	return target_equal(&a->target, &b->target) && a->length == b->length;
}

/* The rule takes every SYN of its length, and one with room for an option may hold an MSS. */
const char *flow_objection(const struct flow *flow)
{
	bool bare = flow->length == syndef_ip_len(flow->family == 6) + SYNDEF_TCP_LEN;

	if (!*flow->target.address.text)
		return "the flood is spread over all addresses";
	if (stacks_may_send(0, ANY_NUMBER, bare ? "none" : "mss"))
		return "real clients send SYNs of this length, and FlowSpec cannot tell them apart";
	return NULL;
}

char *flow_rule(const struct flow *flow)
{
	bool v6 = flow->family == 6;
	int port = flow->target.port;

	return xasprintf("flow%u { dst %s/%d; %s = 6;%s tcp flags %#x/%#x; length = %u; }", flow->family,
			 flow->target.address.text, v6 ? 128 : 32, v6 ? "next header" : "proto",
			 port == ANY_NUMBER ? "" : words(" dport = %d;", port).text, SYNDEF_SYN,
			 SYNDEF_SYN | SYNDEF_ACK, flow->length);
}

void print_flows(FILE *out, const void *data)
{
	const struct flows *flows = data;

	fputs("# Written by 'syndefctl flowspec', which replaces it.\n", out);
	for (unsigned int family = 4; family <= 6; family += 2) {
		fprintf(out, "protocol static syndef_flow%u {\n\tflow%u { table syndef%u; };\n", family,
			family, family);
		array_for_each(flow, &flows->list) {
			char *rule = flow_rule(flow);

			if (flow->family == family)
				fprintf(out, "\troute %s { bgp_ext_community.add(%s); };\n", rule, DISCARD);
			free(rule);
		}
		fputs("}\n", out);
	}
}
