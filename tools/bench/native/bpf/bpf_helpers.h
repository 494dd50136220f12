/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In place of libbpf's, so that the kernel's XDP SYN proxy compiles for the host's CPU.
 * The helpers are the kernel's own, but for those that its JIT would inline.
 */
#define SEC(name)
#define __ksym
#define __always_inline		inline __attribute__((always_inline))
#define __uint(name, value)	int (*name)[value]
#define __type(name, type)	typeof(type) *name
#define NULL			((void *)0)
#define barrier_var(name)

static __u16 port_map[8] = { 80 };
static __u64 value_map[2];

#define bpf_map_lookup_elem(map, key) \
	(sizeof(*(map)->value) == sizeof(*port_map) ? (void *)&port_map[*(key)] : &value_map[*(key)])

/* The program's other half, for tc, is never run. */
#define bpf_skb_change_tail(...)	(-1)
#define bpf_redirect(...)		0

static inline long bpf_xdp_adjust_tail(struct xdp_md *context, int by)
{
	if (by > 0)
		__builtin_memset((void *)(long)context->data_end, 0, by);
	context->data_end += by;
	return 0;
}

static inline void bpf_loop(int count, void *step, void *data, int flags)
{
	for (int i = 0; i < count && !((int (*)(__u32, void *))step)(i, data); i++)
		;
}

__u64 bpf_ktime_get_ns(void);
__s64 bpf_csum_diff(void *from, __u64 from_size, void *to, __u64 to_size, __u64 seed);
__s64 bpf_tcp_raw_gen_syncookie_ipv4(struct iphdr *ip, struct tcphdr *tcp, __u64 len);
__s64 bpf_tcp_raw_gen_syncookie_ipv6(struct ipv6hdr *ip, struct tcphdr *tcp, __u64 len);
long bpf_tcp_raw_check_syncookie_ipv4(struct iphdr *ip, struct tcphdr *tcp);
long bpf_tcp_raw_check_syncookie_ipv6(struct ipv6hdr *ip, struct tcphdr *tcp);
