/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for keys. */
#ifndef SYNDEFCTL_FEED_VAULT_H
#define SYNDEFCTL_FEED_VAULT_H

#include <stddef.h>

/*
 * Zeroed memory that is wiped on exit and kept out of swap. The first call
 * also forbids core dumps of this process, and tracing by its own user.
 */
void *vault_alloc(size_t size);

/* Wipe what finished calls, such as those of printf(), have left on the stack. */
void vault_wipe_stack(void);

#endif /* SYNDEFCTL_FEED_VAULT_H */
