/* SPDX-License-Identifier: GPL-2.0 */
/* Output that goes to a file whole or not at all. */
#ifndef SYNDEFCTL_BASE_FILE_H
#define SYNDEFCTL_BASE_FILE_H

#include <stdio.h>

#include "output/print.h"

typedef void printer(FILE *out, struct json_object *data);

/* Have @print write to standard output, or if there is a @path, replace that file atomically. */
void print_or_replace(const char *path, printer *print, struct json_object *data);

#endif /* SYNDEFCTL_BASE_FILE_H */
