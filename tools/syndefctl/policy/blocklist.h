/* SPDX-License-Identifier: GPL-2.0 */
/* Files of addresses, in the forms in which they are published. */
#ifndef SYNDEFCTL_POLICY_BLOCKLIST_H
#define SYNDEFCTL_POLICY_BLOCKLIST_H

#include "policy/prefix.h"

#define BLOCKLIST_MAX_MIB	128
#define POLICY_MAX_PREFIXES	2000000

/* Add to the set of its family, and to *@total. False if that passes the limit. */
bool prefix_add(struct text *text, const struct prefix *prefix, struct set sets[2], size_t *total);

/* Returns NULL, or an error for the caller to free. The sets are left unfinished. */
char *blocklist_read(const char *path, struct set sets[2], size_t *total);

#endif /* SYNDEFCTL_POLICY_BLOCKLIST_H */
