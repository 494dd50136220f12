/* SPDX-License-Identifier: GPL-2.0 */
/* What became of a service's clients, in words. */
#ifndef SYNDEFCTL_OUTPUT_CLIENTS_H
#define SYNDEFCTL_OUTPUT_CLIENTS_H

#include "client/snapshot.h"

/* 50 served, 2 of them delayed; 3 turned away */
struct words outcomes_words(const struct outcomes *outcomes);

/* The reasons in brief, on one line that may be empty. */
struct words hurdles_words(const struct outcomes *outcomes);

typedef void hurdle_handler(enum syndef_fate fate, enum syndef_hurdle hurdle, uint64_t count,
			    void *context);

/* Give @handler each reason that has occurred: first why clients were turned away. */
void each_hurdle(const struct outcomes *outcomes, hurdle_handler *handler, void *context);

/* turned away by a policy rule */
struct words hurdle_words(enum syndef_fate fate, enum syndef_hurdle hurdle);

/* A line for each reason. */
void print_hurdles(int indent, const struct outcomes *outcomes);

#endif /* SYNDEFCTL_OUTPUT_CLIENTS_H */
