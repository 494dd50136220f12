// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a packet, with any share of them at hand. */
#include <assert.h>
#include <stdlib.h>

#include "../../kmod/lib/packet.c"

static void try(const u8 *data, u32 at_hand, u32 len, bool v6, enum syndef_kind whole)
{
	u8 *ip = memcpy(malloc(at_hand ?: 1), data, at_hand);
	bool plain = syndef_packet_is_plain(v6, ip, at_hand);
	char text[SYNDEF_LAYOUT_TEXT];
	struct syndef_packet pkt = {}, quick = {};
	enum syndef_kind kind = syndef_packet_parse(&pkt, v6, ip, at_hand, len);
	struct syndef_options opt, slow;

	if (syndef_packet_parse_plain(&quick, v6, ip, at_hand, len))
		assert(kind == SYNDEF_KIND_TCP && !memcmp(&quick, &pkt, sizeof(pkt)));
	if (kind == SYNDEF_KIND_SHORT) {
		/* The hook's pull must make progress. */
		assert(min(len, pkt.thoff + SYNDEF_PULL) > at_hand);
	} else if (at_hand >= syndef_ip_len(v6)) {
		assert(kind == whole);
		assert(kind != SYNDEF_KIND_TCP || !syndef_packet_not_tcp(v6, ip));
	}
	if (kind == SYNDEF_KIND_TCP) {
		assert(pkt.thoff + pkt.thlen <= at_hand &&
		       (!plain || pkt.thoff == syndef_ip_len(v6)));
		syndef_options_parse(&opt, ip + pkt.thoff, pkt.thlen);
		parse_any(&slow, ip + pkt.thoff, pkt.thlen);
		assert(!memcmp(&opt, &slow, offsetof(struct syndef_options, has) + 1));
		syndef_layout_format(text, opt.layout);
		assert(opt.wscale <= 14);
	} else {
		assert(!plain || ip[syndef_ip_len(v6) + 13] & SYNDEF_SYN);
	}
	free(ip);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct syndef_packet pkt;
	enum syndef_kind whole;

	if (size < 2)
		return 0;
	size -= 2;
	whole = syndef_packet_parse(&pkt, data[0] & 1, data + 2, size, size);
	assert(whole != SYNDEF_KIND_SHORT);
	try(data + 2, size, size, data[0] & 1, whole);
	try(data + 2, min(size, data[1] + (data[0] >> 1) * 8U), size, data[0] & 1, whole);
	return 0;
}
