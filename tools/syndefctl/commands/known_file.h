/* SPDX-License-Identifier: GPL-2.0 */
/* The known clients as text, for "known save" and "known restore". */
#ifndef SYNDEFCTL_COMMANDS_KNOWN_FILE_H
#define SYNDEFCTL_COMMANDS_KNOWN_FILE_H

#include "client/requests.h"

#define KNOWN_TTL_MAX_S	(365 * 24 * 60 * 60)

void known_file_print(const struct known_list *known);

/* Read standard input, and exit if any of it is wrong. Returns how many clients were still alive. */
size_t known_file_restore(uint32_t elapsed);

#endif /* SYNDEFCTL_COMMANDS_KNOWN_FILE_H */
