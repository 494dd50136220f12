// SPDX-License-Identifier: GPL-2.0
#include "policy/prefix.h"

struct span address_space(bool v6)
{
	return v6 ? (struct span){ .last = { UINT64_MAX, UINT64_MAX } } : span_of(0, U32_MAX);
}

struct number number_of_address(const struct address *address)
{
	if (!address_is_v6(address))
		return (struct number){ .low = get_unaligned_be32(address->bytes) };
	return (struct number){ get_unaligned_be64(address->bytes),
				get_unaligned_be64(address->bytes + 8) };
}

static bool parse_as_number(const char *string, struct number *number, bool *v6)
{
	struct address address;

	if (!address_parse(&address, string, ADDRESS_PADDED))
		return false;
	*v6 = address_is_v6(&address);
	*number = number_of_address(&address);
	return true;
}

static u64 low_bits(int count)
{
	return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : BIT_ULL(count) - 1;
}

void prefix_widen(struct prefix *prefix, u32 length)
{
	int free_bits = (prefix->v6 ? 128 : 32) - length;
	struct number host = { low_bits(free_bits - 64), low_bits(free_bits) };
	struct number address = prefix->span.first;

	prefix->host_bits = address.high & host.high || address.low & host.low;
	prefix->span.first = (struct number){ address.high & ~host.high, address.low & ~host.low };
	prefix->span.last = (struct number){ address.high | host.high, address.low | host.low };
}

static bool parse_netmask(const char *string, u32 *length)
{
	struct number mask;
	bool v6;

	if (!parse_as_number(string, &mask, &v6) || v6)
		return false;
	*length = __builtin_popcountll(mask.low);
	return mask.low == (U32_MAX & ~low_bits(32 - *length));
}

static const char *parse_length(const char *string, struct prefix *prefix)
{
	u32 length;

	if (prefix->v6 && !parse_decimal(string, 128, &length))
		return "a prefix length from 0 to 128";
	if (!prefix->v6 && !parse_decimal(string, 32, &length) && !parse_netmask(string, &length))
		return "a prefix length from 0 to 32, or a netmask";
	prefix_widen(prefix, length);
	return NULL;
}

static const char *parse_last(const char *string, struct prefix *prefix)
{
	bool v6;

	if (!parse_as_number(string, &prefix->span.last, &v6) || v6 != prefix->v6 ||
	    number_less(prefix->span.last, prefix->span.first))
		return "a range from a lower address to a higher one of the same family";
	return NULL;
}

/* Servers log their IPv4 clients as ::ffff:a.b.c.d, and lists are made from logs. */
static void unmap(struct prefix *prefix)
{
	const struct span mapped = { .first.low = 0xffff00000000, .last.low = 0xffffffffffff };

	if (!span_covers(&mapped, &prefix->span))
		return;
	prefix->span = span_of(prefix->span.first.low, prefix->span.last.low);
	prefix->v6 = false;
}

const char *prefix_parse(const char *string, struct prefix *prefix)
{
	size_t len = strcspn(string, "/-");
	char first[INET6_ADDRSTRLEN] = "";
	const char *expected = NULL;

	*prefix = (struct prefix){};
	if (len < sizeof(first))
		memcpy(first, string, len);
	if (!parse_as_number(first, &prefix->span.first, &prefix->v6)) {
		if (!strchr(first, ':') && (first[0] == '0' || strstr(first, ".0")))
			return "an address of four numbers up to 255, without leading zeros";
		return ADDRESS_EXPECTED;
	}
	prefix->span.last = prefix->span.first;
	if (string[len] == '/')
		expected = parse_length(string + len + 1, prefix);
	else if (string[len] == '-')
		expected = parse_last(string + len + 1, prefix);
	unmap(prefix);
	return expected;
}

struct address address_of_number(struct number number, bool v6)
{
	struct address address = { .len = v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr) };

	for (int i = 0; i < address.len; i++)
		address.bytes[address.len - 1 - i] = (i < 8 ? number.low : number.high) >> i % 8 * 8;
	return address;
}

struct words span_words(struct span span, bool v6)
{
	struct words first = address_words(address_of_number(span.first, v6));
	int free_bits = __builtin_popcountll(span.first.high ^ span.last.high) +
			__builtin_popcountll(span.first.low ^ span.last.low);
	struct prefix prefix = { span, v6 };
	int length = (v6 ? 128 : 32) - free_bits;

	if (!free_bits)
		return first;
	prefix_widen(&prefix, length);
	if (!memcmp(&prefix.span, &span, sizeof(span)))
		return words("%s/%d", first.text, length);
	return words("%s-%s", first.text, address_words(address_of_number(span.last, v6)).text);
}
