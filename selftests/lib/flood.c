// SPDX-License-Identifier: GPL-2.0
/*
 * The tests' load generator. It sends varied copies of sample packets, or a
 * capture, a bounded number of times. It works only inside a test guest, on
 * a link with the alias "syndef-test", and is never installed.
 */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "../../kmod/lib/packet.c"
#include "generator.h"

#define BATCH		256
#define FRAME_MAX	2048
#define COUNT_MAX	100000000
#define SECONDS_MAX	600

struct sample {
	u8 frame[FRAME_MAX];
	u32 len;
	bool v6, tcp, tail;
	u32 thoff;
};

static struct {
	const char *dev, *mac, *pcap, *to;
	long count, rate, seconds, vlan, lag, port, ports, source_bits, address_bits, fixed, seed;
} opt = { .count = 1, .seconds = SECONDS_MAX, .lag = -1, .ports = 1, .seed = 1 };

static struct sample *samples;
static u32 nr_samples, link_len;
static u8 link_header[ETH_HLEN + 4];
static volatile sig_atomic_t stopped;

static bool file_has(const char *path, const char *word)
{
	FILE *file = fopen(path, "r");
	char text[4096] = "";
	bool found = file && fgets(text, sizeof(text), file) && strstr(text, word);

	if (file)
		fclose(file);
	return found;
}

static int open_link(void)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_ifindex = if_nametoindex(opt.dev) };
	char alias[64];
	int fd, on = 1;

	snprintf(alias, sizeof(alias), "/sys/class/net/%s/ifalias", opt.dev);
	if (!file_has("/proc/cmdline", "syndef_guest") || !file_has(alias, "syndef-test"))
		errx(2, "%s is not a test link in a test guest", opt.dev);
	fd = socket(AF_PACKET, SOCK_RAW, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&link, sizeof(link)) ||
	    setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on)))
		err(1, "%s", opt.dev);
	return fd;
}

static void set16(struct sample *s, u32 offset, u16 value, bool ip_sum, bool tcp_sum)
{
	u8 *ip = s->frame + link_len;
	u16 old = get_unaligned_be16(ip + offset);

	put_unaligned_be16(value, ip + offset);
	if (ip_sum && !s->v6)
		mend(ip + 10, old, value);
	if (tcp_sum && s->tcp)
		mend(ip + s->thoff + 16, old, value);
}

static void flip32(struct sample *s, u32 offset, u32 bits, bool address)
{
	u32 value = get_unaligned_be32(s->frame + link_len + offset) ^ bits;

	set16(s, offset, value >> 16, address, true);
	set16(s, offset + 2, value, address, true);
}

static void retarget(struct sample *s)
{
	u8 to[16];
	int i;

	if (inet_pton(s->v6 ? AF_INET6 : AF_INET, opt.to, to) != 1)
		return;
	for (i = 0; i < (s->v6 ? 16 : 4); i += 2)
		set16(s, (s->v6 ? 24 : 16) + i, get_unaligned_be16(to + i), true, true);
	if (s->tcp && opt.port)
		set16(s, s->thoff + 2, opt.port, false, true);
}

static void add_sample(const u8 *ip, u32 len)
{
	struct syndef_packet pkt = {};
	enum syndef_kind kind;
	struct sample *s;

	if (!len || len > FRAME_MAX - link_len)
		return;
	samples = reallocarray(samples, nr_samples + 1, sizeof(*samples));
	if (!samples)
		err(1, "samples");
	s = &samples[nr_samples++];
	s->v6 = ip[0] >> 4 == 6;
	s->len = link_len + len;
	memcpy(s->frame, link_header, link_len);
	put_unaligned_be16(s->v6 ? ETH_P_IPV6 : ETH_P_IP, s->frame + link_len - 2);
	memcpy(s->frame + link_len, ip, len);
	kind = syndef_packet_parse(&pkt, s->v6, ip, len, len);
	s->tcp = kind == SYNDEF_KIND_TCP;
	s->tail = kind == SYNDEF_KIND_TAIL;
	s->thoff = pkt.thoff;
	if (opt.to && len >= syndef_ip_len(s->v6))
		retarget(s);
}

static void add_hex(const char *hex)
{
	u8 ip[FRAME_MAX];
	u32 len = 0;

	while (len < sizeof(ip) && hex[2 * len] && sscanf(hex + 2 * len, "%2hhx", &ip[len]) == 1)
		len++;
	add_sample(ip, len);
}

/* The @n-th packet is a function of @n and the seed alone, so it can be sent again. */
static void make(struct sample *out, u64 n)
{
	const struct sample *s = &samples[n % nr_samples];
	u64 a, b;

	memcpy(out->frame, s->frame, s->len);
	memcpy(&out->len, &s->len, sizeof(*s) - offsetof(struct sample, len));
	if (opt.pcap || opt.fixed || s->len < link_len + syndef_ip_len(s->v6))
		return;
	/* Fragments vary as their first one did. */
	while (n && samples[n % nr_samples].tail)
		n--;
	a = scramble(n + ((u64)opt.seed << 32) + 1);
	b = scramble(a);
	/* In IPv6, vary the /64 and not the host. */
	flip32(out, 12, (a & (BIT_ULL(opt.source_bits) - 1)) << (s->v6 ? 8 : 0), true);
	flip32(out, s->v6 ? 36 : 16, a >> 32 & (BIT_ULL(opt.address_bits) - 1), true);
	if (!s->tcp)
		return;
	set16(out, s->thoff, 1024 + (u16)b % 64000, false, true);
	set16(out, s->thoff + 2,
	      get_unaligned_be16(s->frame + link_len + s->thoff + 2) + (u16)(b >> 16) % opt.ports,
	      false, true);
	flip32(out, s->thoff + 4, b >> 32, false);
	if (s->frame[link_len + s->thoff + 13] & SYNDEF_ACK)
		flip32(out, s->thoff + 8, scramble(b), false);
}

/* With a lag, every other packet repeats the one made that many earlier. */
static u64 ordinal(long sent)
{
	if (opt.lag < 0)
		return sent;
	return sent % 2 && sent / 2 >= opt.lag ? sent / 2 - opt.lag : sent / 2;
}

static long send_all(int fd, u64 start)
{
	int batch = opt.rate ? min(BATCH, opt.rate / 200 + 1) : BATCH, n, i;
	static struct sample frames[BATCH];
	static struct mmsghdr msgs[BATCH];
	static struct iovec iov[BATCH];
	long sent = 0;

	while (sent < opt.count && !stopped && now_ns() - start < opt.seconds * 1000000000ULL) {
		u64 due = start + (opt.rate ? sent * 1000000000ULL / opt.rate : 0);
		struct timespec until = { due / 1000000000, due % 1000000000 };

		if (opt.rate)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		n = min(batch, opt.count - sent);
		for (i = 0; i < n; i++) {
			make(&frames[i], ordinal(sent + i));
			iov[i] = (struct iovec){ frames[i].frame, frames[i].len };
			msgs[i].msg_hdr = (struct msghdr){ .msg_iov = &iov[i], .msg_iovlen = 1 };
		}
		n = sendmmsg(fd, msgs, n, 0);
		if (n < 0 && errno != ENOBUFS && errno != EINTR)
			err(1, "send");
		sent += max(n, 0);
	}
	return sent;
}

static void parse_arguments(int argc, char **argv)
{
	static const struct {
		const char *name, **text;
		long *number, max;
	} known[] = {
		{ "dev", &opt.dev }, { "mac", &opt.mac }, { "pcap", &opt.pcap }, { "to", &opt.to },
		{ "count", NULL, &opt.count, COUNT_MAX },
		{ "seconds", NULL, &opt.seconds, SECONDS_MAX },
		{ "rate", NULL, &opt.rate, COUNT_MAX },
		{ "lag", NULL, &opt.lag, COUNT_MAX },
		{ "seed", NULL, &opt.seed, U32_MAX },
		{ "vlan", NULL, &opt.vlan, 4094 },
		{ "port", NULL, &opt.port, U16_MAX },
		{ "ports", NULL, &opt.ports, U16_MAX },
		{ "source-bits", NULL, &opt.source_bits, 24 },
		{ "address-bits", NULL, &opt.address_bits, 24 },
		{ "fixed", NULL, &opt.fixed, 1 },
	};
	struct option options[ARRAY_SIZE(known) + 1] = {};
	size_t i;
	int found;
	char *end;

	for (i = 0; i < ARRAY_SIZE(known); i++)
		options[i] = (struct option){ known[i].name, required_argument, NULL, i };
	while ((found = getopt_long(argc, argv, "", options, NULL)) >= 0) {
		if (found == '?')
			exit(2);
		if (known[found].text) {
			*known[found].text = optarg;
			continue;
		}
		*known[found].number = strtol(optarg, &end, 10);
		if (*end || (unsigned long)*known[found].number > (unsigned long)known[found].max)
			errx(2, "--%s takes 0 to %ld", known[found].name, known[found].max);
	}
	if (!opt.dev || !opt.mac || !ether_aton(opt.mac) || !opt.ports)
		errx(2, "usage: flood --dev LINK --mac MAC [--OPTION VALUE...] [HEX_PACKET...]");
}

static void stop(int signal)
{
	stopped = 1;
}

/* Say "go", then how many packets went, and in how many nanoseconds. A count of 0 is one round. */
int main(int argc, char **argv)
{
	u64 start;
	long sent;
	int fd;

	signal(SIGTERM, stop);
	parse_arguments(argc, argv);
	fd = open_link();
	memcpy(link_header, ether_aton(opt.mac), ETH_ALEN);
	memcpy(link_header + ETH_ALEN, "\x02\0\0\0\0\xf1", ETH_ALEN);
	put_unaligned_be32((u32)ETH_P_8021Q << 16 | opt.vlan, link_header + 2 * ETH_ALEN);
	link_len = ETH_HLEN + (opt.vlan ? 4 : 0);
	if (opt.pcap)
		read_capture(opt.pcap, add_sample);
	while (optind < argc)
		add_hex(argv[optind++]);
	if (!nr_samples)
		errx(1, "no IP packets to send");
	opt.count = opt.count ?: nr_samples;

	puts("go");
	fflush(stdout);
	start = now_ns();
	sent = send_all(fd, start);
	printf("%ld %llu\n", sent, now_ns() - start);
	return 0;
}
