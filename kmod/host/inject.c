// SPDX-License-Identifier: GPL-2.0
#include <linux/if_vlan.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "inject.h"
#include "reply.h"

/* Both have the same headroom, where rules look for the MAC header. */
static void copy_link_header(struct sk_buff *to, const struct sk_buff *from)
{
	memcpy(to->head, from->head, skb_headroom(from));
}

struct sk_buff *syndef_skb_copy(const struct syndef_rx *rx)
{
	struct sk_buff *skb = pskb_copy(rx->skb, GFP_ATOMIC | __GFP_NOWARN);

	if (skb)
		copy_link_header(skb, rx->skb);
	return skb;
}

/* Another segment of the flow, with the packet's link, MAC header, mark and IPsec state. */
struct sk_buff *syndef_skb_rebuild(const struct syndef_rx *rx, const struct syndef_segment *seg)
{
	const struct sk_buff *model = rx->skb;
	bool v6 = rx->pkt->flow.v6;
	struct sk_buff *skb;

	skb = syndef_skb_build(&rx->pkt->flow, SYNDEF_TO_SERVER, seg, skb_headroom(model));
	if (!skb)
		return NULL;
	skb_copy_header(skb, model);
	copy_link_header(skb, model);
	skb_set_transport_header(skb, syndef_ip_len(v6));
	skb_gso_reset(skb);
	skb->encapsulation = 0;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->csum_level = 0;
	memset(skb->cb, 0, sizeof(skb->cb));
	if (v6) {
		IP6CB(skb)->iif = rx->in->ifindex;
		IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	} else {
		IPCB(skb)->iif = rx->in->ifindex;
	}
	return skb;
}

/* Cut a packet's ties to its link and its route, so that it can be kept. */
void syndef_skb_park(struct sk_buff *skb)
{
	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	skb_ext_del(skb, SKB_EXT_BRIDGE_NF);
#endif
	__vlan_hwaccel_clear_tag(skb);
	skb->dev = NULL;
}

/* Have a parked packet arrive once more. It is only queued here, so locks may be held. */
void syndef_skb_inject(struct sk_buff *skb, struct net_device *in)
{
	if (!skb)
		return;
	skb->dev = in;
	netif_rx(skb);
}
