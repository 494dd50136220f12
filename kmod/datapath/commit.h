/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The step after the decision: spending budgets and updating tables.
 * Both functions return true if the worker should run now.
 */
#ifndef _SYNDEF_COMMIT_H
#define _SYNDEF_COMMIT_H

#include "decide/verdict.h"

bool syndef_commit(struct syndef_state *state, struct syndef_facts *f,
		   const struct syndef_verdict *v);
bool syndef_commit_trace(struct syndef_state *state, struct syndef_facts *f,
			 enum syndef_trace trace, enum syndef_path path);

#endif /* _SYNDEF_COMMIT_H */
