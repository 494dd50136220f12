/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the module's attacks, and writes them to the history. */
#ifndef SYNDEFCTL_HISTORY_RECORDER_H
#define SYNDEFCTL_HISTORY_RECORDER_H

#include "history/store.h"

/* As watch_attacks(). Each attack that has ended goes to @on_stored once it has an id. */
bool record_attacks(struct store *store, attack_handler *on_stored);

#endif /* SYNDEFCTL_HISTORY_RECORDER_H */
