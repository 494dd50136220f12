/* SPDX-License-Identifier: GPL-2.0 */
/* From pcap expressions to classic BPF. */
#ifndef SYNDEFCTL_POLICY_FILTER_H
#define SYNDEFCTL_POLICY_FILTER_H

#include "policy/rule.h"
#include "policy/text.h"

#define FILTER_MAX_TEXT 4096

/* Set *@index to the expression's place among the policy's filters. */
bool filter_add(struct policy *policy, struct text *text, const char *expression, u32 *index);

/* Whether it reads a header that libpcap finds in IPv4 only, and ignores IPv6. */
bool filter_misses_ipv6(const char *expression);

#endif /* SYNDEFCTL_POLICY_FILTER_H */
