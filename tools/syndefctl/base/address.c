// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/address.h"

static bool parse_standard(struct address *address, const char *text)
{
	bool v6 = strchr(text, ':');

	address->len = v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	return inet_pton(v6 ? AF_INET6 : AF_INET, text, address->bytes) == 1;
}

/*
 * 010.1.1.1 is 8.1.1.1 to some programs and 10.1.1.1 to others, so it is
 * refused. Lists that pad all four numbers to three digits mean decimal.
 */
static bool parse_padded(struct address *address, const char *text)
{
	if (strlen(text) != strlen("192.000.002.001"))
		return false;
	address->len = sizeof(struct in_addr);
	for (int i = 0; i < address->len; i++, text += 4) {
		unsigned long byte = strtoul(text, NULL, 10);

		if (strspn(text, "0123456789") != 3 || byte > UINT8_MAX ||
		    (i < 3 && text[3] != '.'))
			return false;
		address->bytes[i] = byte;
	}
	return true;
}

static bool parse_bracketed(struct address *address, const char *text)
{
	int len = strlen(text);

	return *text == '[' && text[len - 1] == ']' &&
	       parse_standard(address, words("%.*s", len - 2, text + 1).text) &&
	       address_is_v6(address);
}

static void unmap_address(struct address *address)
{
	struct in6_addr in6;

	memcpy(&in6, address->bytes, sizeof(in6));
	if (!IN6_IS_ADDR_V4MAPPED(&in6))
		return;
	*address = (struct address){ .len = sizeof(struct in_addr) };
	memcpy(address->bytes, &in6.s6_addr32[3], address->len);
}

bool address_parse(struct address *address, const char *text, enum address_spelling spelling)
{
	*address = (struct address){};
	if (spelling == ADDRESS_PADDED)
		return parse_standard(address, text) || parse_padded(address, text);
	if (spelling == ADDRESS_STANDARD)
		return parse_standard(address, text);
	if (!parse_standard(address, text) && !parse_bracketed(address, text))
		return false;
	unmap_address(address);
	return true;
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
