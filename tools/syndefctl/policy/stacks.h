/* SPDX-License-Identifier: GPL-2.0 */
/* The SYNs that real clients' TCP stacks send. */
#ifndef SYNDEFCTL_POLICY_STACKS_H
#define SYNDEFCTL_POLICY_STACKS_H

#include "base/address.h"
#include "lib/packet.h"

#define STACK_MAX_HOPS		30
#define STACK_MAX_OPTIONS	24
#define STACK_MAX_SYN		(SYNDEF_IP6_LEN + SYNDEF_TCP_LEN + STACK_MAX_OPTIONS)

struct stack {
	const char *name;	/* NULL after the last */
	u8 ttl;			/* at the sender */
	u16 window;
	u8 options_len;
	u8 options[STACK_MAX_OPTIONS];
};

extern const struct stack stacks[];

/* What differs between the SYNs of one stack. */
struct syn_path {
	struct address src, dst;
	u16 sport, dport;
	u8 ttl;
};

/* Fill @ip, of STACK_MAX_SYN bytes, with a SYN without checksums. Returns its length. */
u32 stack_build_syn(u8 *ip, const struct stack *stack, const struct syn_path *path);

/*
 * Whether real clients, of any stack, may send SYNs with a TTL of @ttl_min or a
 * little more, that window (negative for any) and that layout of options.
 */
bool stacks_may_send(unsigned int ttl_min, int window, const char *options);

#endif /* SYNDEFCTL_POLICY_STACKS_H */
