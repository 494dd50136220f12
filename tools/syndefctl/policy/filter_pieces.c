// SPDX-License-Identifier: GPL-2.0
/*
 * In pcap's language "and" and "or" bind equally, from the left. So the program
 * for "A or B" is A's, in which each rejection jumps on to B's.
 *
 * A bare value takes the qualifiers of the term before, as in "port 1 or 2".
 * libpcap refuses a piece that starts with one, and it is then tried again
 * behind those qualifiers. Whatever else libpcap refuses ends the attempt.
 */
#include <ctype.h>

#include "base/words.h"
#include "policy/filter_pieces.h"

#define PIECE_OPERATORS		24
#define PIECE_MAX_DEPTH		16
#define WORD_CHARACTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_\\"
#define VALUE_CHARACTERS	"0123456789abcdefABCDEF.:/-"
#define VALUE_KINDS		"host net port portrange proto"

_Static_assert(sizeof(struct bpf_insn) == sizeof(struct sock_filter), "both are classic BPF");

enum joint { JOINT_NONE, JOINT_AND, JOINT_OR };

/* Part of an expression. */
struct slice {
	const char *start, *end;
};

struct divider {
	pcap_t *pcap;
	struct program *program;
	unsigned int depth;
};

bool compile_whole(pcap_t *pcap, const char *expression, struct program *program)
{
	struct bpf_program compiled;

	if (pcap_compile(pcap, &compiled, expression, true, PCAP_NETMASK_UNKNOWN))
		return false;
	memcpy(array_extend(&program->insns, compiled.bf_len), compiled.bf_insns,
	       compiled.bf_len * sizeof(*compiled.bf_insns));
	pcap_freecode(&compiled);
	return true;
}

/* Cut a word, "&&", "||" or one other character off @rest. It is empty at the end. */
static struct words take_token(struct slice *rest)
{
	const char *start = rest->start;
	size_t len;

	while (start < rest->end && isspace((u8)*start))
		start++;
	len = strspn(start, WORD_CHARACTERS);
	if (!len)
		len = 1 + ((*start == '&' || *start == '|') && start[1] == *start);
	rest->start = start + min_t(size_t, len, rest->end - start);
	return words("%.*s", (int)(rest->start - start), start);
}

/*
 * Cut a term and the operator after it off @rest. Returns that operator, and
 * adds to *@operators those that the term has in parentheses.
 */
static enum joint take_term(struct slice *rest, struct slice *term, unsigned int *operators)
{
	struct words token, before = {};
	int depth = 0;

	*term = (struct slice){ rest->start, rest->start };
	for (; token = take_token(rest), *token.text; before = token, term->end = rest->start) {
		depth += among(token.text, "( [") - among(token.text, ") ]");
		if (!among(token.text, "and && or ||") || among(before.text, "src dst"))
			continue;
		if (!depth)
			return among(token.text, "and &&") ? JOINT_AND : JOINT_OR;
		++*operators;
	}
	return JOINT_NONE;
}

/* Cut every "not" off the front of @term. Returns whether their number is odd. */
static bool take_negations(struct slice *term)
{
	struct slice rest = *term;
	bool odd = false;

	for (; among(take_token(&rest).text, "not !"); odd = !odd)
		*term = rest;
	return odd;
}

/* Cut the likes of "tcp dst port" off the front of @term, if a value is sure to follow them. */
static struct slice take_qualifiers(struct slice *term)
{
	struct slice rest = *term, found = {};
	struct words token, before = {};

	while (token = take_token(&rest),
	       among(token.text, "ip ip6 tcp udp sctp src dst or and " VALUE_KINDS)) {
		found = (struct slice){ term->start, rest.start };
		before = token;
	}
	if (!among(before.text, VALUE_KINDS) &&
	    !(among(before.text, "src dst") && isdigit((u8)*token.text)))
		return (struct slice){};
	term->start = found.end;
	return found;
}

/* The qualifiers of a bare value after @term, where @before are those ahead of it. */
static struct slice qualifiers_after(struct slice term, struct slice before)
{
	const char *start;

	take_negations(&term);
	start = term.start + strspn(term.start, " \t");
	if (*start == '(' && term.end[-1] == ')')
		return before;
	if (start + strspn(start, VALUE_CHARACTERS) >= term.end)
		return before;
	return take_qualifiers(&term);
}

static bool compile_piece(struct divider *d, struct slice piece, struct slice qualifiers)
{
	int prefix = qualifiers.end - qualifiers.start;
	char *text = xasprintf("%.*s %.*s", prefix, qualifiers.start ?: "",
			       (int)(piece.end - piece.start), piece.start);
	bool ok = compile_whole(d->pcap, text + prefix, d->program) ||
		  (prefix && compile_whole(d->pcap, text, d->program));

	free(text);
	return ok;
}

/* Have the returns from @first on that do not settle @joint go on to what is appended next. */
static void join_program(struct program *program, size_t first, enum joint joint)
{
	for (size_t i = first; i < program->insns.count; i++) {
		struct sock_filter *insn = &program->insns.at[i];

		if (insn->code == (BPF_RET | BPF_K) && !insn->k == (joint == JOINT_OR))
			*insn = (struct sock_filter){ BPF_JMP | BPF_JA, 0, 0,
						      program->insns.count - i - 1 };
	}
}

static bool compile_terms(struct divider *d, struct slice rest, struct slice qualifiers);

/* A term that is too long for one piece, such as "not port (1 or 2 or ...)". */
static bool compile_group(struct divider *d, struct slice term, struct slice qualifiers)
{
	size_t first = d->program->insns.count;
	bool negated = take_negations(&term), ok;
	struct slice own = take_qualifiers(&term);

	if (*take_token(&term).text != '(' || term.end[-1] != ')' || d->depth == PIECE_MAX_DEPTH)
		return false;
	term.end--;
	d->depth++;
	ok = compile_terms(d, term, own.start ? own : qualifiers);
	d->depth--;
	for (size_t i = first; negated && i < d->program->insns.count; i++)
		if (d->program->insns.at[i].code == (BPF_RET | BPF_K))
			d->program->insns.at[i].k = !d->program->insns.at[i].k;
	return ok;
}

/*
 * Cut as many terms off @rest as fit in a piece, and return the operator after
 * them. Behind an operator, @joint, only terms with the same one can be regrouped.
 */
static enum joint take_piece(struct slice *rest, struct slice *piece, enum joint joint,
			     unsigned int *operators, struct slice *qualifiers)
{
	enum joint next = take_term(rest, piece, operators);

	*qualifiers = qualifiers_after(*piece, *qualifiers);
	while (next && (!joint || next == joint)) {
		unsigned int more = *operators + 1;
		struct slice after = *rest, term;
		enum joint following = take_term(&after, &term, &more);

		if (more > PIECE_OPERATORS)
			break;
		*operators = more;
		*qualifiers = qualifiers_after(term, *qualifiers);
		*rest = after;
		piece->end = term.end;
		next = following;
	}
	return next;
}

static bool compile_terms(struct divider *d, struct slice rest, struct slice qualifiers)
{
	size_t first = d->program->insns.count;
	enum joint joint = JOINT_NONE;

	do {
		struct slice piece, inherited = qualifiers;
		unsigned int operators = 0;

		joint = take_piece(&rest, &piece, joint, &operators, &qualifiers);
		/* To libpcap an empty expression is one that matches everything. */
		if (piece.start == piece.end ||
		    !(operators > PIECE_OPERATORS ? compile_group : compile_piece)(d, piece, inherited))
			return false;
		if (joint)
			join_program(d->program, first, joint);
	} while (joint);
	return true;
}

bool compile_in_pieces(pcap_t *pcap, const char *expression, struct program *program)
{
	const struct slice all = { expression, strchr(expression, '\0') };
	struct divider d = { pcap, program };
	unsigned int operators = 0;
	struct slice rest = all;
	struct words token;

	while (token = take_token(&rest), *token.text) {
		/* Each of these moves the headers for all that follows it. */
		if (among(token.text, "vlan mpls pppoes geneve vxlan"))
			return false;
		operators += among(token.text, "and && or ||");
	}
	if (operators > PIECE_OPERATORS && compile_terms(&d, all, (struct slice){}))
		return true;
	program->insns.count = 0;
	return false;
}
