/* SPDX-License-Identifier: GPL-2.0 */
/* Facts in, verdict out. These change nothing but their arguments. */
#ifndef _SYNDEF_DECIDE_H
#define _SYNDEF_DECIDE_H

#include "verdict.h"

/* For a packet at PREROUTING. */
void syndef_decide(struct syndef_facts *f, struct syndef_verdict *v);
/* For a SYN whose challenge could not be sent. */
void syndef_decide_unsent(struct syndef_facts *f, struct syndef_verdict *v);
/* For a packet that the firewall has accepted, at the end of LOCAL_IN. */
void syndef_decide_local_in(struct syndef_facts *f, struct syndef_verdict *v);
/* For a TCP segment on its way out. Its flow is given as the client sees it. */
void syndef_decide_reply(struct syndef_facts *f, struct syndef_verdict *v);

#endif /* _SYNDEF_DECIDE_H */
