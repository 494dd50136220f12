/* SPDX-License-Identifier: GPL-2.0 */
/* Rules of other programs, turned into the text of a policy. */
#ifndef SYNDEFCTL_POLICY_IMPORT_H
#define SYNDEFCTL_POLICY_IMPORT_H

#include "policy/parse.h"

struct import_options {
	const char *table, *chain;	/* to take from iptables */
	const char *action;		/* for ClassBench, whose rules have none */
};

struct import {
	const struct import_options *options;
	struct text text;
	FILE *out;
	struct policy policy;		/* what was written, to be sure that it loads */
	unsigned int inexact;		/* rules left out or widened */
};

/*
 * Write a policy to @out and count in *@inexact the rules that it does not
 * express. Returns NULL, or an error for the caller to free.
 */
char *policy_import(const char *path, const struct import_options *options, FILE *out,
		    unsigned int *inexact);

/* Write @rule if it is valid. If not, return why, for the caller to free. */
char *import_rule(struct import *import, const char *rule);

/* Name the rule on @line as inexact, on standard error and in the policy. */
void import_remark(struct import *import, const char *line, const char *fate, const char *why);

/* Print " flags ..." unless @mask is 0. */
void import_flags(FILE *out, u8 flags, u8 mask);

/* Each reads the file on from its first rule, @line. */
void import_classbench(struct import *import, char *line);
void import_iptables(struct import *import, char *line, bool v6);

#endif /* SYNDEFCTL_POLICY_IMPORT_H */
