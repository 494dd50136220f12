// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/address.h"

bool address_from_text(struct address *address, const char *text)
{
	size_t len = strlen(text);
	char bare[INET6_ADDRSTRLEN];
	struct in6_addr in6;

	*address = (struct address){ .len = sizeof(struct in_addr) };
	if (inet_pton(AF_INET, text, address->bytes) == 1)
		return true;

	/* ss and web servers print IPv6 in brackets, and IPv4 mapped into it. */
	if (len > 2 && len - 2 < sizeof(bare) && text[0] == '[' && text[len - 1] == ']') {
		snprintf(bare, sizeof(bare), "%.*s", (int)len - 2, text + 1);
		text = bare;
	}
	if (inet_pton(AF_INET6, text, &in6) != 1)
		return false;
	if (!IN6_IS_ADDR_V4MAPPED(&in6))
		address->len = sizeof(in6);
	memcpy(address->bytes, in6.s6_addr + sizeof(in6) - address->len, address->len);
	return true;
}

struct address address_from_reply(const struct nl_reply *reply, enum syndef_attr type)
{
	const struct nlattr *attr = reply->attr[type];
	struct address address = {};

	if (attr && mnl_attr_get_payload_len(attr) <= sizeof(address.bytes)) {
		address.len = mnl_attr_get_payload_len(attr);
		memcpy(address.bytes, mnl_attr_get_payload(attr), address.len);
	}
	return address;
}

void address_put(struct nlmsghdr *request, enum syndef_attr type, const struct address *address)
{
	mnl_attr_put(request, type, address->len, address->bytes);
}

struct words address_words(struct address address)
{
	struct words result;

	inet_ntop(address_is_v6(&address) ? AF_INET6 : AF_INET, address.bytes, result.text,
		  sizeof(result.text));
	return result;
}

struct words prefix_words(struct address address, unsigned int bits)
{
	memset(address.bytes + bits / 8, 0, sizeof(address.bytes) - bits / 8);
	return words("%s/%u", address_words(address).text, bits);
}
