// SPDX-License-Identifier: GPL-2.0
/* The floors for an XDP program: what the driver takes to drop, return or pass a frame. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

SEC("xdp") int bare_drop(struct xdp_md *context)
{
	return XDP_DROP;
}

SEC("xdp") int bare_tx(struct xdp_md *context)
{
	return XDP_TX;
}

SEC("xdp") int bare_pass(struct xdp_md *context)
{
	return XDP_PASS;
}
