// SPDX-License-Identifier: GPL-2.0
#include "policy/import.h"

char *import_rule(struct import *import, const char *rule)
{
	struct text text = { .name = import->text.name, .line = import->text.line };

	if (strlen(rule) > TEXT_MAX_LINE)
		return must(strdup("the rule would be too long"));
	if (policy_parse_line(&import->policy, &text, rule))
		fprintf(import->out, "%s\n", rule);
	return text.error;
}

void import_remark(struct import *import, const char *line, const char *fate, const char *why)
{
	struct excerpt rule = excerpt(line), reason = excerpt(why);

	complain("%s:%u: %s (%s): %s", import->text.name, import->text.line, fate, reason.text,
		 rule.text);
	fprintf(import->out, "# line %u %s (%s): %s\n", import->text.line, fate, reason.text,
		rule.text);
	import->inexact++;
}

void import_flags(FILE *out, u8 flags, u8 mask)
{
	const char *before = " flags ";

	for (unsigned int bit = 0; bit < ARRAY_SIZE(tcp_flag_names); bit++) {
		if (!(mask & BIT(bit)))
			continue;
		fprintf(out, "%s%s%s", before, flags & BIT(bit) ? "" : "!", tcp_flag_names[bit]);
		before = ",";
	}
}

char *policy_import(const char *path, const struct import_options *options, FILE *out,
		    unsigned int *inexact)
{
	struct import import = { .options = options, .out = out };
	bool v6 = false;
	char *line;

	text_open(&import.text, path, POLICY_MAX_MIB);
	while ((line = text_next(&import.text)) && (!*line || *line == '#'))
		v6 |= !!strstr(line, "ip6tables");
	if (!line)
		text_error(&import.text, "there are no rules to import");
	else if (*line == '@')
		import_classbench(&import, line);
	else
		import_iptables(&import, line, v6);
	policy_free(&import.policy);
	*inexact = import.inexact;
	return text_close(&import.text);
}
