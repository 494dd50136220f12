/* SPDX-License-Identifier: GPL-2.0 */
/* Files of addresses, in the forms in which they are published. */
#ifndef SYNDEFCTL_POLICY_BLOCKLIST_H
#define SYNDEFCTL_POLICY_BLOCKLIST_H

#include "policy/set.h"

#define BLOCKLIST_MAX_MIB	128

/*
 * @name is a path, which choices may follow. Returns NULL, or an error for the
 * caller to free. The sets are left unfinished, and *@total counts their prefixes.
 */
char *blocklist_read(const char *name, struct set sets[2], size_t *total);

#endif /* SYNDEFCTL_POLICY_BLOCKLIST_H */
