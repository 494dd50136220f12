// SPDX-License-Identifier: GPL-2.0
#include <net/ndisc.h>

#include "compat/symbol.h"

#include "secrets.h"

struct syndef_secret syndef_secrets[2] __read_mostly;

/* Also makes the kernel draw its keys, which are zero until first used. */
static bool __init keys_reproduce(const struct syndef_keys *keys, bool v6, u16 mss)
{
	const struct syndef_segment syn = { .seq = get_random_u32(), .flags = SYNDEF_SYN };
	struct syndef_flow flow = { .v6 = v6 };
	u8 packet[SYNDEF_BUILD_MAX] __aligned(8);
	u32 index = syndef_cookie_index(v6, mss), before, cookie;

	get_random_bytes(&flow, offsetofend(struct syndef_flow, dport));
	syndef_build(packet, &flow, SYNDEF_TO_SERVER, &syn);
	before = tcp_cookie_time();
	cookie = syndef_kernel_cookie(v6, packet, packet + syndef_ip_len(v6), mss);
	return cookie == syndef_cookie_make(keys, &flow, syn.seq, index, before) ||
	       cookie == syndef_cookie_make(keys, &flow, syn.seq, index, tcp_cookie_time());
}

/* Take the keys from @variable, and try them on both sides of each size that a cookie holds. */
static bool __init take_keys(const void *variable, bool v6)
{
	struct syndef_keys *keys = &syndef_secrets[v6].keys;
	int i;

	if (copy_from_kernel_nofault(keys, variable, sizeof(*keys)))
		return false;
	for (i = 0; i < 2 * SYNDEF_COOKIE_SIZES; i++)
		if (!keys_reproduce(keys, v6, syndef_cookie_mss(v6, i / 2) - i % 2))
			return false;
	return true;
}

static bool __init take_keys4(const void *variable)
{
	return take_keys(variable, false);
}

static bool __init take_keys6(const void *variable)
{
	return take_keys(variable, true);
}

static const char * __init find_keys(bool v6)
{
	const struct syndef_keys *keys = &syndef_secrets[v6].keys;
	const void *near = v6 && IS_MODULE(CONFIG_IPV6) ? (void *)&nd_tbl : (void *)&init_net;
	const void *found;

	keys_reproduce(keys, v6, 0);
	found = syndef_symbol_find(v6 ? "syncookie6_secret" : "syncookie_secret", sizeof(*keys),
				   near, v6 ? take_keys6 : take_keys4);
	if (found == ERR_PTR(-EOPNOTSUPP))
		return "the kernel was built without CONFIG_KALLSYMS_ALL";
	if (IS_ERR(found))
		return "the key was not found within key_search symbols";
	if (!take_keys(found, v6))
		return "the key found does not reproduce the kernel's cookies";
	return NULL;
}

void __init syndef_secrets_find(void)
{
	int v6;

	for (v6 = 0; v6 < ARRAY_SIZE(syndef_secrets); v6++) {
		struct syndef_secret *secret = &syndef_secrets[v6];

		secret->missing = find_keys(v6);
		if (secret->missing)
			pr_info("no IPv%d keys to export: %s\n", v6 ? 6 : 4, secret->missing);
	}
}

/* Once no packet can be using them. */
void syndef_secrets_wipe(void)
{
	memzero_explicit(syndef_secrets, sizeof(syndef_secrets));
}
