// SPDX-License-Identifier: GPL-2.0
/*
 * A cookie is the sum of the client's sequence number, a hash of the flow
 * under the first key, and this word:
 *
 *	31      24 23                                               0
 *	| minute  | hash of flow and minute, second key, + MSS index |
 *
 * The other options come back in the echo of our timestamp:
 *
 *	31                6   5     4    3           0
 *	|      clock       | ECN | SACK | window scale |   (15: none)
 */
#include "cookie.h"

#define MINUTE_SHIFT	24
#define HASH_MASK	(BIT(MINUTE_SHIFT) - 1)
#define MINUTES_VALID	2

#define TS_WSCALE	0x0f
#define TS_SACK		0x10
#define TS_ECN		0x20
#define TS_STEP		0x40

#define WSCALE_MAX	14

static noinline u32 hash6(const siphash_key_t *key, const struct syndef_flow *flow, u32 minute)
{
	const struct {
		union syndef_addr saddr, daddr;
		u32 minute;
		__be16 sport, dport;
	} in = { flow->saddr, flow->daddr, minute, flow->sport, flow->dport };

	return siphash(&in, sizeof(in), key);
}

static __always_inline u32 hash(const siphash_key_t *key, const struct syndef_flow *flow,
				u32 minute)
{
	if (flow->v6)
		return hash6(key, flow, minute);
	return siphash_4u32((__force u32)flow->saddr.word[3], (__force u32)flow->daddr.word[3],
			    (__force u32)flow->sport << 16 | (__force u32)flow->dport,
			    minute, key);
}

u32 syndef_cookie_make(const struct syndef_keys *keys, const struct syndef_flow *flow,
		       u32 isn, unsigned int index, u32 minute)
{
	u32 low = (hash(&keys->key[1], flow, minute) + index) & HASH_MASK;

	return isn + hash(&keys->key[0], flow, 0) + (minute << MINUTE_SHIFT | low);
}

/* Return the MSS in the cookie that @ack acknowledges, or 0 if it is no cookie. */
u16 syndef_cookie_check(const struct syndef_keys *keys, const struct syndef_packet *ack,
			u32 minute)
{
	u32 word = ack->ack - ack->seq - hash(&keys->key[0], &ack->flow, 0);
	u8 age = minute - (word >> MINUTE_SHIFT);
	u32 index;

	if (age >= MINUTES_VALID)
		return 0;
	index = (word - hash(&keys->key[1], &ack->flow, minute - age)) & HASH_MASK;
	return index < SYNDEF_COOKIE_SIZES ? syndef_cookie_mss(ack->flow.v6, index) : 0;
}

/*
 * Fill in the options of a cookie SYN-ACK from what both ends offer. The
 * caller adds the listener's secret offset to the timestamp.
 */
void syndef_cookie_negotiate(struct syndef_segment *synack, const struct syndef_listener *offer,
			     const struct syndef_options *opt, bool ecn, u32 now_ms)
{
	u32 bits = TS_WSCALE;

	synack->flags = SYNDEF_SYN | SYNDEF_ACK;
	synack->window = offer->window;
	synack->mss = offer->mss;
	synack->has = SYNDEF_OPT_MSS;
	if (!(opt->has & SYNDEF_OPT_TIMESTAMP) || !(offer->flags & SYNDEF_LISTENER_TIMESTAMPS))
		return;

	if (opt->has & SYNDEF_OPT_WSCALE && offer->flags & SYNDEF_LISTENER_WSCALE) {
		bits = opt->wscale;
		synack->wscale = offer->wscale;
		synack->has |= SYNDEF_OPT_WSCALE;
	}
	if (opt->has & SYNDEF_OPT_SACK && offer->flags & SYNDEF_LISTENER_SACK) {
		bits |= TS_SACK;
		synack->has |= SYNDEF_OPT_SACK;
	}
	if (ecn && offer->flags & SYNDEF_LISTENER_ECN) {
		bits |= TS_ECN;
		synack->flags |= SYNDEF_ECE;
	}
	/* The latest time that ends in these bits: a later one would trip the client's PAWS. */
	synack->tsval = now_ms - (now_ms - bits) % TS_STEP;
	synack->tsecr = opt->tsval;
	synack->has |= SYNDEF_OPT_TIMESTAMP;
}

/* Give a rebuilt SYN the options that its cookie's ACK remembers. */
void syndef_cookie_recall(struct syndef_segment *syn, const struct syndef_options *ack,
			  u32 ts_offset)
{
	u32 bits = ack->tsecr - ts_offset;

	if (!(ack->has & SYNDEF_OPT_TIMESTAMP))
		return;
	syn->has |= SYNDEF_OPT_TIMESTAMP;
	syn->tsval = ack->tsval;
	if (bits & TS_SACK)
		syn->has |= SYNDEF_OPT_SACK;
	if (bits & TS_ECN)
		syn->flags |= SYNDEF_ECE | SYNDEF_CWR;
	if ((bits & TS_WSCALE) != TS_WSCALE) {
		syn->has |= SYNDEF_OPT_WSCALE;
		syn->wscale = bits & TS_WSCALE;
	}
}

/*
 * The scale that a listener will pick when the ACK arrives: enough for the
 * largest buffer it may grow to, unless a clamp holds the window lower. Its
 * present @space counts in whole segments of the cookie's @mss.
 */
u8 syndef_cookie_wscale(u32 space, u32 clamp, u32 buffer_max, u16 mss)
{
	u32 largest = buffer_max;

	clamp = clamp ?: U16_MAX << WSCALE_MAX;
	space = min(space, clamp);
	if (space > largest)
		largest = max(largest, space > mss ? space - space % mss : space);
	largest = min(largest, clamp) >> 15;
	return largest ? min_t(u8, ilog2(largest), WSCALE_MAX) : 0;
}
