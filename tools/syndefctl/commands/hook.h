/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a program for each event, in a process of its own so that the watch never waits for it. */
#ifndef SYNDEFCTL_COMMANDS_HOOK_H
#define SYNDEFCTL_COMMANDS_HOOK_H

#include <stdio.h>
#include <sys/types.h>

struct json_object;

struct hook {
	char *program;
	unsigned int timeout_s;		/* 0 for none */
	pid_t runner;
	FILE *queue;
};

/* Exits unless @name is a program. */
void hook_start(struct hook *hook, const char *name, unsigned int timeout_s);

/* The program gets a variable for each member of @event. */
void hook_queue(struct hook *hook, struct json_object *event);

/* Returns once the program has run for every event. */
void hook_finish(struct hook *hook);

#endif /* SYNDEFCTL_COMMANDS_HOOK_H */
