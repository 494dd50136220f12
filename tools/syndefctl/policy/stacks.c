// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "policy/stacks.h"

#define COMMON_MAX_TTL	128
#define MIN_WINDOW	1220	/* one segment on IPv6's smallest link */

#define TCP_NOP		1
#define TCP_MSS(mss)	2, 4, (mss) >> 8, (mss) & 0xff
#define TCP_WS(shift)	3, 3, shift
#define TCP_SOK		4, 2
#define TCP_TS		8, 10, 1, 2, 3, 4, 0, 0, 0, 0

#define OPTIONS(...)	sizeof((u8[]){ __VA_ARGS__ }), { __VA_ARGS__ }

const struct stack stacks[] = {
	{ "Linux", 64, 64240, OPTIONS(TCP_MSS(1460), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(7)) },
	{ "Linux", 64, 64240, OPTIONS(TCP_MSS(1460), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(10)) },
	{ "Linux", 64, 64800, OPTIONS(TCP_MSS(1440), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(7)) },
	{ "Linux", 64, 62727, OPTIONS(TCP_MSS(8961), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(7)) },
	{ "Linux", 64, 42340, OPTIONS(TCP_MSS(1460), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(9)) },
	{ "Linux", 64, 29200, OPTIONS(TCP_MSS(1460), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(7)) },
	{ "Linux", 64, 64240,
	  OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_NOP, TCP_SOK, TCP_NOP, TCP_WS(7)) },
	{ "Android", 64, 65535, OPTIONS(TCP_MSS(1460), TCP_SOK, TCP_TS, TCP_NOP, TCP_WS(8)) },
	{ "Windows", 128, 64240,
	  OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_WS(8), TCP_NOP, TCP_NOP, TCP_SOK) },
	{ "Windows", 128, 64800,
	  OPTIONS(TCP_MSS(1440), TCP_NOP, TCP_WS(8), TCP_NOP, TCP_NOP, TCP_SOK) },
	{ "Windows", 128, 65535,
	  OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_WS(8), TCP_NOP, TCP_NOP, TCP_SOK) },
	{ "Windows", 128, 8192,
	  OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_WS(8), TCP_NOP, TCP_NOP, TCP_SOK) },
	{ "macOS and iOS", 64, 65535,
	  OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_WS(6), TCP_NOP, TCP_NOP, TCP_TS, TCP_SOK, 0, 0) },
	{ "FreeBSD", 64, 65535, OPTIONS(TCP_MSS(1460), TCP_NOP, TCP_WS(6), TCP_SOK, TCP_TS) },
	{}
};

static u8 *put_ip_header(u8 *ip, const struct syn_path *path, u32 tcp_len)
{
	if (address_is_v6(&path->src)) {
		put_unaligned_be32(0x60012345, ip);	/* with a flow label */
		put_unaligned_be16(tcp_len, ip + 4);
		ip[6] = IPPROTO_TCP;
		ip[7] = path->ttl;
		ip += 8;
	} else {
		ip[0] = 0x45;
		put_unaligned_be16(SYNDEF_IP4_LEN + tcp_len, ip + 2);
		put_unaligned_be32(0x12344000, ip + 4);	/* an id, and "don't fragment" */
		ip[8] = path->ttl;
		ip[9] = IPPROTO_TCP;
		ip += 12;
	}
	ip = mempcpy(ip, path->src.bytes, path->src.len);
	return mempcpy(ip, path->dst.bytes, path->dst.len);
}

u32 stack_build_syn(u8 *ip, const struct stack *stack, const struct syn_path *path)
{
	u32 tcp_len = SYNDEF_TCP_LEN + stack->options_len;
	u8 *tcp = put_ip_header(memset(ip, 0, STACK_MAX_SYN), path, tcp_len);

	put_unaligned_be16(path->sport, tcp);
	put_unaligned_be16(path->dport, tcp + 2);
	put_unaligned_be32(0x9e3779b9, tcp + 4);
	tcp[12] = tcp_len / 4 << 4;
	tcp[13] = SYNDEF_SYN;
	put_unaligned_be16(stack->window, tcp + 14);
	memcpy(tcp + SYNDEF_TCP_LEN, stack->options, stack->options_len);
	return tcp + tcp_len - ip;
}

/*
 * The table cannot hold every stack and setting, so this asks only what they
 * all share: an MSS, and room for a segment. Those that start with a TTL of 255
 * are small devices and routers, and send no other option.
 */
bool stacks_may_send(unsigned int ttl_min, int window, const char *options)
{
	if (window >= 0 && window < MIN_WINDOW)
		return false;
	return ttl_min > COMMON_MAX_TTL ? !strcmp(options, "mss") : !!strstr(options, "mss");
}
