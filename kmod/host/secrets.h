/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's cookie keys, and the cookies and timestamps that it would make. */
#ifndef _SYNDEF_SECRETS_H
#define _SYNDEF_SECRETS_H

#include "compat/kernel.h"

#include "rx.h"

struct syndef_secret {
	struct syndef_keys keys;
	const char *missing;	/* why, if they are */
} ____cacheline_aligned;

extern struct syndef_secret syndef_secrets[2];	/* IPv4 and IPv6 */

/* The cookie that the kernel would give this SYN. */
static inline u32 syndef_host_cookie(const struct syndef_rx *rx, unsigned int index)
{
	const struct syndef_flow *flow = &rx->pkt->flow;
	const struct syndef_secret *secret = &syndef_secrets[flow->v6];

	if (likely(!secret->missing))
		return syndef_cookie_make(&secret->keys, flow, rx->pkt->seq, index,
					  tcp_cookie_time());
	return syndef_kernel_cookie(flow->v6, rx->skb->data, syndef_rx_tcp(rx),
				    syndef_cookie_mss(flow->v6, index));
}

/* The MSS in the host's own cookie, or 0 if this ACK returns none. */
static inline u16 syndef_host_cookie_check(const struct syndef_rx *rx)
{
	const struct syndef_secret *secret = &syndef_secrets[rx->pkt->flow.v6];

	if (likely(!secret->missing))
		return syndef_cookie_check(&secret->keys, rx->pkt, tcp_cookie_time());
	return syndef_kernel_cookie_check(rx->pkt->flow.v6, rx->skb->data,
					  (const struct tcphdr *)syndef_rx_tcp(rx));
}

static inline u32 syndef_host_ts_offset(const struct syndef_rx *rx)
{
	const struct syndef_flow *flow = &rx->pkt->flow;

	return syndef_kernel_ts_offset(rx->net, flow->v6, flow->daddr.word, flow->saddr.word,
				       flow->dport, flow->sport);
}

void syndef_secrets_find(void);
void syndef_secrets_wipe(void);

#endif /* _SYNDEF_SECRETS_H */
