// SPDX-License-Identifier: GPL-2.0
/* The XDP programs. The decision and all state are the module's. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <xdp/xdp_helpers.h>

extern int syndef_xdp(struct xdp_md *context) __ksym;

SEC("xdp.frags") int syndef(struct xdp_md *context)
{
	return syndef_xdp(context);
}

/* Many drivers reset a link that loses its last program. This one does not hold the module. */
SEC("xdp.frags") int syndef_paused(struct xdp_md *context)
{
	return XDP_PASS;
}

/* After the link's other programs, which the hook comes after too. */
struct {
	__uint(priority, 1000);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(syndef);

char terms[] SEC("license") = "GPL";
