/* SPDX-License-Identifier: GPL-2.0 */
/* Compiles a long pcap expression as short ones, since libpcap takes cubic time over it. */
#ifndef SYNDEFCTL_POLICY_FILTER_PIECES_H
#define SYNDEFCTL_POLICY_FILTER_PIECES_H

#include <pcap.h>

#include "policy/rule.h"

struct program {
	DECLARE_ARRAY(insns, struct sock_filter);
};

/* Append to @program. After a failure, pcap_geterr() has the reason. */
bool compile_whole(pcap_t *pcap, const char *expression, struct program *program);

/* Fill an empty @program. False if the expression is short, wrong or cannot be divided. */
bool compile_in_pieces(pcap_t *pcap, const char *expression, struct program *program);

#endif /* SYNDEFCTL_POLICY_FILTER_PIECES_H */
