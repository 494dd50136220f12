/* SPDX-License-Identifier: GPL-2.0 */
/* The history of attacks, in an SQLite database. These exit on errors, unless they return bool. */
#ifndef SYNDEFCTL_HISTORY_STORE_H
#define SYNDEFCTL_HISTORY_STORE_H

#include "history/attack.h"

#define HISTORY_PATH		"/var/lib/syndef/history.db"
#define HISTORY_ATTACKS		10000
#define HISTORY_BYTES		(160 << 20)

struct store;

/* To @record, the file is made if need be, and nobody else can record until this process ends. */
struct store *store_open(const char *path, bool record);
void store_close(struct store *store);

bool store_has_recorder(const struct store *store);

typedef void attack_handler(const struct attack *attack, void *context);

/* The @count latest, oldest first, without their details. Returns how many there are in all. */
uint64_t store_list(struct store *store, uint64_t count, attack_handler *handler, void *context);

/* With an @id of 0, the latest. Returns false if there is no such attack. */
bool store_load(struct store *store, uint64_t id, struct attack *attack);

/* Load the attack that an earlier recorder left unfinished, if @start is that one's. */
bool store_resume(struct store *store, const struct attack_event *start, struct attack *attack);

/* Write all of them or none, and forget the oldest beyond the limits. A failure is reported. */
bool store_save(struct store *store, struct attack *attacks, size_t count);

#endif /* SYNDEFCTL_HISTORY_STORE_H */
