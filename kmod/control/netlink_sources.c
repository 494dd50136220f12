// SPDX-License-Identifier: GPL-2.0
/* Listing the sources that make the most connections. */
#include "genl.h"

static int put_source(struct sk_buff *msg, struct netlink_callback *cb,
		      const struct syndef_source_summary *source)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_SOURCE_GET);
	union syndef_addr addr;
	bool v6 = syndef_client_addr(source->id, &addr);

	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_SOURCE, &addr, v6) ||
		nla_put_u8(msg, SYNDEF_A_PREFIX_LENGTH, source->length) ||
		nla_put_u8(msg, SYNDEF_A_IN_POLICY, source->limited) ||
		nla_put_u32(msg, SYNDEF_A_CONNECTIONS, source->connections) ||
		nla_put_u32(msg, SYNDEF_A_REFUSED, source->refused));
}

int syndef_nl_source_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct syndef_state *state = syndef_net_state(syndef_net(sock_net(msg->sk)));
	long *slot = &cb->args[0];

	for (; state && *slot < SYNDEF_SOURCES; ++*slot) {
		struct syndef_source_summary source;

		source = syndef_source_summary(&state->sources, *slot, jiffies);
		if ((source.connections >= SYNDEF_SOURCE_HEAVY || source.refused) &&
		    put_source(msg, cb, &source))
			break;
	}
	return msg->len;
}
