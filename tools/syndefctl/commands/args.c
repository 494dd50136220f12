// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/fail.h"
#include "commands/args.h"

int next_option(int argc, char **argv, const struct option *options)
{
	static const struct option none[1];
	int option = getopt_long(argc, argv, ":", options ?: none, NULL);

	if (option == ':')
		fail_usage("option '%s' needs a value", argv[optind - 1]);
	if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2))
		fail_usage("'%s' has no option '-%c'", argv[0], optopt);
	if (option == '?')
		fail_usage("'%s' has no option '%s'", argv[0], argv[optind - 1]);
	return option < 0 ? 0 : option;
}

char **operands(int argc, char **argv, int min, int max, const char *usage)
{
	/* For commands that take no options, and so have not looked for any. */
	if (optind == 1)
		next_option(argc, argv, NULL);

	if (argc - optind < min)
		fail_usage("an argument is missing\nUsage: syndefctl %s", usage);
	if (argc - optind > max)
		fail_usage("unexpected argument '%s'\nUsage: syndefctl %s", argv[optind + max],
			   usage);
	return argv + optind;
}

int run_subcommand(int argc, char **argv, const struct subcommand *table)
{
	if (argc == 1)
		return table->run(argc, argv);
	for (; table->name; table++) {
		if (!strcmp(table->name, argv[1]))
			return table->run(argc - 1, argv + 1);
	}
	fail_usage("'%s' is not a %s command; 'syndefctl help %s' lists them", argv[1], argv[0],
		   argv[0]);
}

uint32_t parse_number(const char *what, const char *text, uint32_t min, uint32_t max)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max)
		fail_usage("%s '%s' is not a number from %u to %u", what, text, min, max);
	return value;
}

struct address parse_address(const char *text)
{
	struct address address;

	if (address_parse(&address, text, ADDRESS_SOCKET))
		return address;
	fail_usage("'%s' is not an IPv4 or IPv6 address%s", text,
		   strchr(text, '/') ? ": give one address, without a prefix length" : "");
}

struct address *parse_addresses(char **texts)
{
	struct address *addresses;
	size_t count = 0;

	while (texts[count])
		count++;
	addresses = xcalloc(count + 1, sizeof(*addresses));
	for (size_t i = 0; i < count; i++)
		addresses[i] = parse_address(texts[i]);
	return addresses;
}

const char *file_argument(const char *command, int count, char **arguments)
{
	if (count != 1 || (arguments[0][0] == '-' && arguments[0][1]))
		fail_usage("'policy %s' takes one file, or - for standard input", command);
	return arguments[0];
}
