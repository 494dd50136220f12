/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. Whatever is wrong with it ends the program, quoted. */
#ifndef SYNDEFCTL_COMMANDS_ARGS_H
#define SYNDEFCTL_COMMANDS_ARGS_H

#include <getopt.h>
#include <stdint.h>

#include "base/address.h"

/* The val of the next option, or 0 after the last. @options may be NULL. */
int next_option(int argc, char **argv, const struct option *options);

/* The NULL-terminated arguments that are not options: between @min and @max of them. */
char **operands(int argc, char **argv, int min, int max, const char *usage);

struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
};

/* Run the one that argv[1] names, or else the first. */
int run_subcommand(int argc, char **argv, const struct subcommand *table);

/* The one argument of a "policy" command, which is a path or "-". */
const char *file_argument(const char *command, int count, char **arguments);

uint32_t parse_number(const char *what, const char *text, uint32_t min, uint32_t max);
struct address parse_address(const char *text);

/* An array to free, which ends with an empty address. */
struct address *parse_addresses(char **texts);

#endif /* SYNDEFCTL_COMMANDS_ARGS_H */
