/* SPDX-License-Identifier: GPL-2.0 */
/* The module's files as JSON, and the kernel's one-line files. */
#ifndef SYNDEFCTL_CLIENT_SNAPSHOT_H
#define SYNDEFCTL_CLIENT_SNAPSHOT_H

#include "output/print.h"

/*
 * The lines of "status", with "counters", "services" and "signatures" added.
 * Digits become numbers, and *, - and "any" become null. Returns NULL if the
 * module is not loaded.
 */
struct json_object *snapshot_try(void);
struct json_object *snapshot(void);

/* Whether a snapshot's mode is one that acts on a flood. */
bool snapshot_protects(struct json_object *now);

/* The first line of a file, or "" if it cannot be read. */
struct words file_line(const char *path);

/* The value of a sysctl such as "net/ipv4/ip_forward", or -1. */
long long sysctl_number(const char *name);

#endif /* SYNDEFCTL_CLIENT_SNAPSHOT_H */
