/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether an attack calls for challenges.
 *
 * A flood that a rule drops is an attack like any other to the operator, but it
 * reaches no listener, so challenging the other clients would only delay them.
 * An attack's defence therefore stops and resumes while the attack itself goes on.
 *
 * Rules can give parts of an entry's traffic different settings. The attack goes
 * by those under which a flood was last found, and counts only that traffic.
 *
 * All of these need the service table's lock.
 */
#ifndef _SYNDEF_DEFENCE_H
#define _SYNDEF_DEFENCE_H

#include "services.h"
#include "settings.h"

/* All of them, whether a rule dropped them or not. */
static inline s64 syndef_load_syns(const struct syndef_load *load)
{
	return load->n[SYNDEF_SYNS] + load->n[SYNDEF_BLOCKED];
}

void syndef_defence_set(struct syndef_services *table, struct syndef_service *attack, bool on);
void syndef_defence_begin(struct syndef_services *table, struct syndef_service *attack,
			  const struct syndef_settings *settings, unsigned long now);
bool syndef_defence_renew(struct syndef_services *table, struct syndef_service *attack,
			  const struct syndef_settings *settings, enum syndef_cause cause,
			  const struct syndef_load *load, unsigned long now);
void syndef_defence_measure(struct syndef_service *attack, const struct syndef_settings *settings,
			    unsigned long now);
bool syndef_defence_leave_to_rule(struct syndef_services *table, struct syndef_service *attack,
				  const struct syndef_settings *settings, unsigned long now);

#endif /* _SYNDEF_DEFENCE_H */
