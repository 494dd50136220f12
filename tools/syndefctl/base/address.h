/* SPDX-License-Identifier: GPL-2.0 */
/* IPv4 and IPv6 addresses, as text and as netlink attributes. */
#ifndef SYNDEFCTL_BASE_ADDRESS_H
#define SYNDEFCTL_BASE_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "client/netlink.h"
#include "output/print.h"

struct address {
	uint8_t len;		/* 4 or 16; 0 for none */
	uint8_t bytes[16];
};

static inline bool address_is_v6(const struct address *address)
{
	return address->len == sizeof(address->bytes);
}

bool address_from_text(struct address *address, const char *text);
struct address address_from_reply(const struct nl_reply *reply, enum syndef_attr type);
void address_put(struct nlmsghdr *request, enum syndef_attr type, const struct address *address);

struct words address_words(struct address address);
struct words prefix_words(struct address address, unsigned int bits);	/* whole bytes */

#endif /* SYNDEFCTL_BASE_ADDRESS_H */
