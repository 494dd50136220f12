/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output for people: colour and wrapped paragraphs. */
#ifndef SYNDEFCTL_OUTPUT_PRINT_H
#define SYNDEFCTL_OUTPUT_PRINT_H

#include <stdbool.h>

#include "base/words.h"

/* Exits if anything printed so far could not be written. */
void flush_output(void);

enum colour { PLAIN = 0, BOLD = 1, RED = 31, GREEN, YELLOW };

/* Only on a terminal, and not if NO_COLOR is set. */
bool colour_wanted(void);
void print_coloured(enum colour colour, const char *text);

/* Print @text from column @indent, where the cursor is, breaking lines between words. */
void print_wrapped(int indent, const char *text);

/* Print a whole paragraph, indented and wrapped. */
__printf(2, 3) void say(int indent, const char *format, ...);

#endif /* SYNDEFCTL_OUTPUT_PRINT_H */
