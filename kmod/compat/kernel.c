// SPDX-License-Identifier: GPL-2.0
#include "kernel.h"
#include "symbol.h"

u32 syndef_kernel_cookie(bool v6, const void *ip, const void *tcp, u16 mss)
{
	return v6 ? __cookie_v6_init_sequence(ip, tcp, &mss) :
		    __cookie_v4_init_sequence(ip, tcp, &mss);
}

#ifndef SYNDEF_HAVE_SEQ_AND_TS_OFF

/* These kernels export only the IPv6 function, but both use one key. */
static const siphash_key_t *ts_key __ro_after_init;

static bool has_offsets(const struct net *net)
{
	return READ_ONCE(net->ipv4.sysctl_tcp_timestamps) == 1;
}

bool syndef_kernel_has_ts_offset(const struct net *net, bool v6)
{
	if (v6 || !has_offsets(net))
		return true;
	/* Without IPv6 we cannot have the key drawn, and must wait for a handshake to do so. */
	return ts_key && (IS_ENABLED(CONFIG_IPV6) || !siphash_key_is_zero(ts_key));
}

u32 syndef_kernel_ts_offset(const struct net *net, bool v6, const __be32 *local, const __be32 *peer,
			    __be16 local_port, __be16 peer_port)
{
	if (v6)
		return secure_tcpv6_ts_off(net, local, peer);
	if (!ts_key || !has_offsets(net))
		return 0;
	/* The key is drawn at its first use. */
	if (unlikely(siphash_key_is_zero(ts_key)))
		secure_tcpv6_ts_off(net, local, peer);
	return siphash_2u32((__force u32)local[3], (__force u32)peer[3], ts_key);
}

void __init syndef_kernel_init(void)
{
	const void *key = syndef_symbol_find("ts_secret", sizeof(*ts_key), &init_net, NULL);

	ts_key = IS_ERR(key) ? NULL : key;
}

#endif
