// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fail.h"
#include "output/print.h"

#define LINE_WIDTH	79

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write to standard output: %m");
}

bool colour_wanted(void)
{
	const char *refused = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(refused && *refused) && term && strcmp(term, "dumb");
}

void print_coloured(enum colour colour, const char *text)
{
	if (colour != PLAIN && colour_wanted())
		printf("\033[1;%dm%s\033[0m", colour, text);
	else
		fputs(text, stdout);
}

void print_wrapped(int indent, const char *text)
{
	int column = indent;

	while (*text) {
		int len = strcspn(text, " ");

		if (column > indent && column + 1 + len > LINE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", len, text);
		text += len + strspn(text + len, " ");
	}
	putchar('\n');
}

void say(int indent, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printf("%*s", indent, "");
	print_wrapped(indent, text);
}
