/* SPDX-License-Identifier: GPL-2.0 */
/* SYN signatures in the notation of p0f 3. */
#ifndef SYNDEFCTL_POLICY_P0F_H
#define SYNDEFCTL_POLICY_P0F_H

#include "policy/text.h"

/* A pcap expression for the SYNs that fit, which the caller frees. NULL after an error. */
char *signature_expression(struct text *text, const char *signature);

#endif /* SYNDEFCTL_POLICY_P0F_H */
