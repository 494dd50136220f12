// SPDX-License-Identifier: GPL-2.0
/*
 * One chain of what iptables-save or "iptables -S" prints. ACCEPT becomes
 * "protect", since an open port still wants its defence.
 *
 * The policy must not drop what the chain accepts. So a rule that cannot be
 * expressed is left out only if it drops or lets the packet go on. Any other is
 * widened: its known matches stay, and shield those packets from later rules.
 */
#include <ctype.h>

#include "policy/import.h"

#define LINE_EXPECTED	"a line of iptables-save, such as '*filter' or '-A INPUT ...'"
#define PLAIN_VALUE	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:/,-_+"

struct chain {
	struct import *import;
	bool v6;
	bool in_table;
	bool found;
	unsigned int drop_line;		/* where its default was set to DROP, or 0 */
};

/* One rule in translation. */
struct translation {
	struct chain *chain;
	DECLARE_ARRAY(words, char *);
	size_t next;
	bool invert;
	FILE *matches;
	const char *protocol;
	bool invert_protocol;
	const char *target;
	const char *obstacle;		/* the first word that cannot be expressed */
	bool not_new;			/* it asks for a state that no first SYN has */
};

/* Whether @word is in the space-separated @list. */
static bool among(const char *word, const char *list)
{
	size_t len = strlen(word);

	for (; *list; list += strcspn(list, " "), list += strspn(list, " "))
		if (len == strcspn(list, " ") && !strncmp(list, word, len))
			return true;
	return false;
}

static char *take_word(struct translation *t)
{
	return t->next < t->words.count ? t->words.at[t->next++] : NULL;
}

static bool write_match(struct translation *t, const char *keyword, const char *value)
{
	fprintf(t->matches, " %s%s %s", t->invert ? "not " : "", keyword, value);
	return true;
}

static bool take_addresses(struct translation *t, const char *keyword, char *value)
{
	t->chain->v6 |= !!strchr(value, ':');
	return write_match(t, keyword, value);
}

static bool take_device(struct translation *t, const char *keyword, char *value)
{
	char *last = strchr(value, '\0') - 1;

	if (*last == '+')
		*last = '*';
	return write_match(t, keyword, value);
}

/* "1:9" is a range, and either end may be missing. */
static bool take_ranges(struct translation *t, const char *keyword, char *value)
{
	if (value[strspn(value, "0123456789:,")])
		return false;
	write_match(t, keyword, "");
	for (const char *c = value; *c; c++) {
		if (*c == ':')
			fprintf(t->matches, "%s-%s", c > value && isdigit(c[-1]) ? "" : "0",
				isdigit(c[1]) ? "" : "65535");
		else
			fputc(*c, t->matches);
	}
	return true;
}

static bool take_below(struct translation *t, const char *keyword, char *value)
{
	u32 ttl;

	return parse_decimal(value, U8_MAX, &ttl) && ttl && write_match(t, keyword, "") &&
	       fprintf(t->matches, "0-%u", ttl - 1);
}

static bool take_above(struct translation *t, const char *keyword, char *value)
{
	u32 ttl;

	return parse_decimal(value, U8_MAX - 1, &ttl) && write_match(t, keyword, "") &&
	       fprintf(t->matches, "%u-255", ttl + 1);
}

static bool parse_flag_list(char *list, u8 *flags)
{
	enum { CLASSIC_FLAGS = 0x3f };

	*flags = !strcasecmp(list, "ALL") ? CLASSIC_FLAGS : 0;
	if (*flags || !strcasecmp(list, "NONE"))
		return true;
	for (char *name; (name = strsep(&list, ","));) {
		unsigned int bit = 0;

		while (bit < ARRAY_SIZE(tcp_flag_names) && strcasecmp(name, tcp_flag_names[bit]))
			bit++;
		if (bit == ARRAY_SIZE(tcp_flag_names))
			return false;
		*flags |= BIT(bit);
	}
	return true;
}

static bool take_flags(struct translation *t, const char *keyword, char *value)
{
	char *set = take_word(t);
	u8 mask, flags;

	if (t->invert || !set || !parse_flag_list(value, &mask) || !parse_flag_list(set, &flags) ||
	    flags & ~mask)
		return false;
	import_flags(t->matches, flags, mask);
	return true;
}

static bool take_protocol(struct translation *t, const char *keyword, char *value)
{
	t->protocol = among(value, "all 0") ? "any" : among(value, "ipv6-icmp") ? "icmpv6" : value;
	t->invert_protocol = t->invert;
	return true;
}

static bool take_module(struct translation *t, const char *keyword, char *value)
{
	if (!among(value,
		   "tcp udp icmp icmp6 multiport iprange ttl hl length comment conntrack state"))
		t->obstacle = t->obstacle ?: value;
	return true;
}

static bool take_state(struct translation *t, const char *keyword, char *value)
{
	t->not_new |= !t->invert &&
		      among(value, "ESTABLISHED RELATED,ESTABLISHED ESTABLISHED,RELATED");
	return false;
}

/* What follows the target is its own options. */
static bool take_target(struct translation *t, const char *keyword, char *value)
{
	t->target = value;
	if (!among(value, "ACCEPT DROP"))
		t->next = t->words.count;
	return true;
}

static const struct translator {
	const char *options;
	const char *keyword;
	bool (*take)(struct translation *t, const char *keyword, char *value);
} translators[] = {
	{ "-s --source --src-range", "from", take_addresses },
	{ "-d --destination --dst-range", "to", take_addresses },
	{ "-i --in-interface", "dev", take_device },
	{ "--sport --sports --source-port --source-ports", "sport", take_ranges },
	{ "--dport --dports --destination-port --destination-ports", "port", take_ranges },
	{ "--length", "length", take_ranges },
	{ "--ttl-eq --hl-eq", "ttl", take_ranges },
	{ "--ttl-lt --hl-lt", "ttl", take_below },
	{ "--ttl-gt --hl-gt", "ttl", take_above },
	{ "--tcp-flags", NULL, take_flags },
	{ "-p --protocol", NULL, take_protocol },
	{ "-m --match", NULL, take_module },
	{ "--state --ctstate", NULL, take_state },
	{ "-j --jump -g --goto", NULL, take_target },
};

static bool take_option(struct translation *t, const char *option)
{
	if (among(option, "--comment"))
		return take_word(t);
	if (among(option, "-c --set-counters"))
		return take_word(t) && take_word(t);
	if (among(option, "--syn") && !t->invert) {
		import_flags(t->matches, SYNDEF_SYN,
			     SYNDEF_FIN | SYNDEF_SYN | SYNDEF_RST | SYNDEF_ACK);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(translators); i++) {
		char *value;

		if (!among(option, translators[i].options))
			continue;
		value = take_word(t);
		return value && *value && !value[strspn(value, PLAIN_VALUE)] &&
		       translators[i].take(t, translators[i].keyword, value);
	}
	return false;
}

static void take_options(struct translation *t)
{
	const char *word;

	while ((word = take_word(t))) {
		t->invert = !strcmp(word, "!");
		if (t->invert)
			word = take_word(t) ?: word;
		if (!take_option(t, word))
			t->obstacle = t->obstacle ?: word;
	}
}

static char *write_rule(struct translation *t, const char *action, const char *matches,
			const char *more)
{
	char *rule = xasprintf("%s %s %sproto %s%s%s", action, t->chain->v6 ? "ipv6" : "ipv4",
			       t->invert_protocol ? "not " : "", t->protocol, matches, more);
	char *error = import_rule(t->chain->import, rule);

	free(rule);
	return error;
}

/* Returns whether the rule was valid. */
static bool write_shield(struct translation *t, const char *matches, const char *more)
{
	char *error = write_rule(t, "protect", matches, more);
	bool ok = !error;

	free(error);
	return ok;
}

/* Everything but SYNs. Those of the three that contradict the rule are not valid. */
static bool shield_connections(struct translation *t, const char *matches)
{
	return write_shield(t, matches, " flags !syn") +
	       write_shield(t, matches, " flags syn,ack") +
	       write_shield(t, matches, " not proto tcp");
}

static void widen(struct translation *t, const char *line, const char *matches, const char *why)
{
	struct import *import = t->chain->import;

	if (t->not_new) {
		import_remark(import, line, "widened to all but SYNs, even RELATED ones", why);
		if (shield_connections(t, matches))
			return;
	} else {
		import_remark(import, line, "widened", why);
	}
	if (write_shield(t, matches, "") || write_shield(t, "", ""))
		return;
	t->protocol = "any";
	t->invert_protocol = false;
	import->text.error = write_rule(t, "protect", "", "");
}

static bool lets_packet_go_on(const char *target)
{
	return among(target, "LOG NFLOG ULOG AUDIT TRACE MARK CONNMARK SET TCPMSS TOS DSCP") ||
	       among(target, "TTL HL CLASSIFY CHECKSUM CT NOTRACK TEE");
}

static void finish_rule(struct translation *t, const char *line, const char *matches)
{
	const char *target = t->target ?: "LOG";
	char *why;

	if (!among(target, "ACCEPT DROP"))
		why = t->target ? xasprintf("no equivalent of -j %s", target) :
				  xasprintf("no target");
	else if (t->obstacle)
		why = xasprintf("no equivalent of %s", t->obstacle);
	else
		why = write_rule(t, among(target, "DROP") ? "drop" : "protect", matches, "");

	if (why && (among(target, "DROP") || lets_packet_go_on(target)))
		import_remark(t->chain->import, line, "left out", why);
	else if (why)
		widen(t, line, matches, why);
	free(why);
}

static void translate(struct translation *t, const char *line)
{
	char *matches;
	size_t size;

	t->protocol = "any";
	t->matches = must(open_memstream(&matches, &size));
	take_options(t);
	if (fclose(t->matches))
		must(NULL);
	finish_rule(t, line, matches);
	free(matches);
}

/* Whether @name is the chain to import. If so and @target is DROP, note that. */
static bool meet_chain(struct chain *chain, const char *name, const char *target)
{
	if (!chain->in_table || strcmp(name, chain->import->options->chain))
		return false;
	chain->found = true;
	if (target && among(target, "DROP"))
		chain->drop_line = chain->import->text.line;
	return true;
}

static void read_command(struct translation *t, const char *line)
{
	struct chain *chain = t->chain;
	const char *command = take_word(t), *name;

	if (*command == '[')
		command = take_word(t) ?: command;
	name = take_word(t);
	if (*command == '*' && !name)
		chain->in_table = !strcmp(command + 1, chain->import->options->table);
	else if (*command == ':' && name)
		meet_chain(chain, command + 1, name);
	else if (among(command, "-P -N") && name)
		meet_chain(chain, name, take_word(t));
	else if (among(command, "-A --append") && name && meet_chain(chain, name, NULL))
		translate(t, line);
	else if (among(command, "-A --append") && name)
		import_remark(chain->import, line, "left out", "another table or chain");
	else if (!among(command, "COMMIT"))
		text_expected(&chain->import->text, LINE_EXPECTED, line);
}

static void read_chain_line(struct chain *chain, const char *line)
{
	struct translation t = { .chain = chain };
	char *copy = must(strdup(line)), *rest = copy, *word;

	while ((word = text_word(&chain->import->text, &rest)))
		*array_add(&t.words) = word;
	if (t.words.count && !chain->import->text.error)
		read_command(&t, line);
	free(t.words.at);
	free(copy);
}

void import_iptables(struct import *import, char *line, bool v6)
{
	const struct import_options *options = import->options;
	struct chain chain = { .import = import, .v6 = v6, .in_table = true };

	fprintf(import->out,
		"# From chain %s of table %s. Read it before you load it: a policy\n%s\n",
		excerpt(options->chain).text, excerpt(options->table).text,
		"# sees forwarded packets too, and sees them before NAT and reassembly.");
	for (; line; line = text_next(&import->text))
		read_chain_line(&chain, line);
	if (import->text.error)
		return;
	import->text.line = chain.drop_line;
	if (!chain.found) {
		text_error(&import->text,
			   "there is no chain %s in table %s; see --table and --chain",
			   excerpt(options->chain).text, excerpt(options->table).text);
	} else if (chain.drop_line) {
		import_remark(import, "DROP", "narrowed to SYNs", "the chain's default");
		import->text.error = import_rule(import, chain.v6 ? "drop ipv6" : "drop ipv4");
	}
}
