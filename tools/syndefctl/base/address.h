/* SPDX-License-Identifier: GPL-2.0 */
/* IPv4 and IPv6 addresses, to and from text. */
#ifndef SYNDEFCTL_BASE_ADDRESS_H
#define SYNDEFCTL_BASE_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/words.h"

struct address {
	uint8_t len;		/* 4 or 16; 0 for none */
	uint8_t bytes[16];
};

/* The spellings that a caller may allow beside the standard ones. */
enum address_spelling {
	ADDRESS_STANDARD,
	ADDRESS_PADDED,		/* 192.000.002.001, as in some blocklists */
	ADDRESS_SOCKET,		/* [2001:db8::1], and ::ffff:192.0.2.1 for IPv4, as ss prints */
};

static inline bool address_is_v6(const struct address *address)
{
	return address->len == sizeof(address->bytes);
}

bool address_parse(struct address *address, const char *text, enum address_spelling spelling);

struct words address_words(struct address address);

/* The prefix that holds @address. @bits must be a multiple of 8. */
struct words prefix_words(struct address address, unsigned int bits);

#endif /* SYNDEFCTL_BASE_ADDRESS_H */
