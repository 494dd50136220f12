/* SPDX-License-Identifier: GPL-2.0 */
/* What the two load generators, flood.c and crowd.c, have in common. */
#ifndef _SELFTESTS_GENERATOR_H
#define _SELFTESTS_GENERATOR_H

#include <err.h>
#include <linux/if_ether.h>
#include <pcap.h>
#include <time.h>

#include "compat/plain.h"

#define CAPTURE_MAX	100000

/* Change a 16-bit field, and mend a checksum that covers it. A bad one stays bad. */
static inline void mend(u8 *check, u16 from, u16 to)
{
	u32 sum = (u16)~get_unaligned_be16(check) + (u16)~from + to;

	sum = (sum & 0xffff) + (sum >> 16);
	put_unaligned_be16(~(sum + (sum >> 16)), check);
}

static inline u64 scramble(u64 x)
{
	x = (x ^ x >> 31) * 0x9fb21c651e98df25ULL;
	x = (x ^ x >> 29) * 0xd6e8feb86659fd93ULL;
	return x ^ x >> 32;
}

static inline u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Call @add for each of the first IP packets of a capture. */
static inline void read_capture(const char *path, void (*add)(const u8 *ip, u32 len))
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *capture = pcap_open_offline(path, error);
	struct pcap_pkthdr *header;
	const u8 *frame;
	u32 skip, n;

	if (!capture)
		errx(1, "%s", error);
	switch (pcap_datalink(capture)) {
	case DLT_EN10MB:
		skip = ETH_HLEN;
		break;
	case DLT_LINUX_SLL:
		skip = 16;
		break;
	case DLT_LINUX_SLL2:
		skip = 20;
		break;
	case DLT_RAW:
		skip = 0;
		break;
	default:
		errx(1, "%s: only Ethernet, Linux cooked and raw IP captures are read", path);
	}
	for (n = 0; n < CAPTURE_MAX && pcap_next_ex(capture, &header, &frame) == 1; n++) {
		u32 at = skip;

		while (skip == ETH_HLEN && at < header->caplen &&
		       get_unaligned_be16(frame + at - 2) == ETH_P_8021Q)
			at += 4;
		if (at < header->caplen && (frame[at] >> 4 == 4 || frame[at] >> 4 == 6))
			add(frame + at, header->caplen - at);
	}
	pcap_close(capture);
}

#endif /* _SELFTESTS_GENERATOR_H */
