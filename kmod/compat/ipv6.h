/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel built without IPv6 shows us no such packet, but a request from user
 * space can still name such an address. It has no socket, route or cookie.
 */
#ifndef _SYNDEF_COMPAT_IPV6_H
#define _SYNDEF_COMPAT_IPV6_H

#include <net/addrconf.h>
#include <net/ipv6.h>
#include <net/ndisc.h>

#include "backports.h"

/* It takes the above for granted. */
#include <net/secure_seq.h>

#if IS_ENABLED(CONFIG_IPV6)
#define syndef_sk_local6(sk)		(&(sk)->sk_v6_rcv_saddr)
#define syndef_sk_peer6(sk)		(&(sk)->sk_v6_daddr)
#define syndef_net_forwards6(net)	READ_ONCE((net)->ipv6.devconf_all->forwarding)
#else
static const struct in6_addr syndef_no_address6 = IN6ADDR_ANY_INIT;

#define syndef_sk_local6(sk)		(&syndef_no_address6)
#define syndef_sk_peer6(sk)		(&syndef_no_address6)
#define syndef_net_forwards6(net)	false

/* Stands for any call, and takes its arguments so that they count as used. */
static __always_inline int syndef_no_ipv6(int result, ...)
{
	return result;
}

#undef __inet6_lookup_established
#undef inet6_lookup_listener
#undef ip6_route_input
#undef fib6_lookup

#define __cookie_v6_check(...)			syndef_no_ipv6(0, __VA_ARGS__)
#define __cookie_v6_init_sequence(...)		syndef_no_ipv6(0, __VA_ARGS__)
#define __inet6_lookup_established(...)		ERR_PTR(syndef_no_ipv6(0, __VA_ARGS__))
#define __ipv6_neigh_lookup_noref(...)		ERR_PTR(syndef_no_ipv6(0, __VA_ARGS__))
#define fib6_lookup(...)			syndef_no_ipv6(-EAFNOSUPPORT, __VA_ARGS__)
#define inet6_lookup_listener(...)		ERR_PTR(syndef_no_ipv6(0, __VA_ARGS__))
#define ip6_dst_lookup_flow(...)		ERR_PTR(syndef_no_ipv6(-EAFNOSUPPORT, __VA_ARGS__))
#define ip6_local_out(net, sk, skb)		dst_discard_out(net, sk, skb)
#define ip6_route_input(skb)			syndef_no_ipv6(0, skb)
#define ipv6_chk_addr(...)			syndef_no_ipv6(0, __VA_ARGS__)
#define rt_genid_ipv6(net)			syndef_no_ipv6(0, net)
#define secure_tcpv6_seq_and_ts_off(...)	((union tcp_seq_and_ts_off){})
#define secure_tcpv6_ts_off(...)		syndef_no_ipv6(0, __VA_ARGS__)
#endif

#endif /* _SYNDEF_COMPAT_IPV6_H */
