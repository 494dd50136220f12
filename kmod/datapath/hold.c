// SPDX-License-Identifier: GPL-2.0
#include <net/inet_ecn.h>

#include "host/inject.h"
#include "host/reply.h"

#include "hold.h"

#define SET_BITS	10
#define WAYS		4

/* For the clients' data. What does not fit is dropped, and sent again by its client. */
#define SEGMENTS_MAX	16
#define BYTES_MAX	SZ_16M

/* As Linux repeats a SYN: five times a second apart, and then ever more slowly. */
#define QUICK_TRIES	5
#define TRIES		9

struct held {
	struct syndef_flow flow;
	int ifindex;
	unsigned int tries;
	unsigned long since, retry_at;
	struct sk_buff *ack;		/* without its data */
	struct sk_buff_head data;
};

struct syndef_hold_set {
	spinlock_t lock;	/* for the ways and their entries */
	struct held *way[WAYS];
};

#define for_each_set(set, hold)	for (set = (hold)->sets; set < (hold)->sets + BIT(SET_BITS); set++)

static struct syndef_hold_set *set_of(const struct syndef_hold *hold, const struct syndef_flow *flow)
{
	return &hold->sets[syndef_addr_hash(&flow->saddr, flow->ports, hold->key) >> (64 - SET_BITS)];
}

static struct held **find_way(struct syndef_hold_set *set, const struct syndef_flow *flow)
{
	int i;

	lockdep_assert_held(&set->lock);
	for (i = 0; i < WAYS; i++)
		if (set->way[i] && syndef_flow_equal(&set->way[i]->flow, flow))
			return &set->way[i];
	return NULL;
}

/* Without the lock, so that strays seldom take it. */
static bool set_is_empty(const struct syndef_hold_set *set)
{
	int i;

	for (i = 0; i < WAYS; i++)
		if (READ_ONCE(set->way[i]))
			return false;
	return true;
}

/* With a @net, its data arrives there once more. */
static void empty_way(struct syndef_hold *hold, struct held **way, struct net *net)
{
	struct held *held = *way;
	struct sk_buff *skb;

	if (!held)
		return;
	WRITE_ONCE(*way, NULL);
	atomic_dec(&hold->count);
	while ((skb = __skb_dequeue(&held->data))) {
		atomic_sub(skb->truesize, &hold->bytes);
		if (net)
			syndef_skb_inject(skb, net, held->ifindex);
		else
			consume_skb(skb);
	}
	consume_skb(held->ack);
	kfree(held);
}

static struct held **make_room(struct syndef_hold *hold, struct syndef_hold_set *set)
{
	struct held **way, **oldest = set->way;

	for (way = set->way; way < set->way + WAYS && *oldest; way++)
		if (!*way || time_before((*way)->since, (*oldest)->since))
			oldest = way;
	empty_way(hold, oldest, NULL);
	return oldest;
}

static struct sk_buff *rebuild_ack(const struct syndef_rx *rx)
{
	const struct syndef_packet *pkt = rx->pkt;
	struct syndef_options opt;

	syndef_options_parse(&opt, syndef_rx_tcp(rx), pkt->thlen);
	return syndef_skb_rebuild(rx, &(struct syndef_segment){
		.seq = pkt->seq, .ack = pkt->ack, .window = pkt->window, .flags = SYNDEF_ACK,
		.has = opt.has & SYNDEF_OPT_TIMESTAMP, .tsval = opt.tsval, .tsecr = opt.tsecr,
		.ttl = pkt->ttl, .tos = syndef_rx_dsfield(rx) & ~INET_ECN_MASK,
	});
}

static struct held *create_held(const struct syndef_rx *rx)
{
	struct held *held = kmalloc(sizeof(*held), GFP_ATOMIC | __GFP_NOWARN);
	struct sk_buff *ack = held ? rebuild_ack(rx) : NULL;

	if (!ack) {
		kfree(held);
		return NULL;
	}
	syndef_skb_park(ack);
	*held = (struct held){
		.flow = rx->pkt->flow, .ifindex = rx->in->ifindex, .ack = ack,
		.since = jiffies, .retry_at = jiffies + HZ,
	};
	__skb_queue_head_init(&held->data);
	return held;
}

static void keep_data(struct syndef_hold *hold, struct held *held, struct syndef_rx *rx)
{
	const struct syndef_packet *pkt = rx->pkt;

	if (!(syndef_packet_payload(pkt) || pkt->flags & SYNDEF_FIN) || pkt->fragment ||
	    skb_queue_len(&held->data) == SEGMENTS_MAX || atomic_read(&hold->bytes) > BYTES_MAX)
		return;
	syndef_skb_park(rx->skb);
	atomic_add(rx->skb->truesize, &hold->bytes);
	__skb_queue_tail(&held->data, rx->skb);
	rx->skb = NULL;
}

bool syndef_hold_has(struct syndef_hold *hold, const struct syndef_flow *flow)
{
	struct syndef_hold_set *set = set_of(hold, flow);
	bool found;

	if (set_is_empty(set))
		return false;
	spin_lock(&set->lock);
	found = find_way(set, flow);
	spin_unlock(&set->lock);
	return found;
}

/* The flow's first segment stands for its ACK. If the packet is kept, rx->skb becomes NULL. */
void syndef_hold_add(struct syndef_hold *hold, struct syndef_rx *rx)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct held **way, *held;

	spin_lock(&set->lock);
	way = find_way(set, &rx->pkt->flow);
	held = way ? *way : create_held(rx);
	if (held && !way) {
		WRITE_ONCE(*make_room(hold, set), held);
		atomic_inc(&hold->count);
	}
	if (held)
		keep_data(hold, held, rx);
	spin_unlock(&set->lock);
}

void syndef_hold_release(struct syndef_hold *hold, const struct syndef_rx *rx, bool deliver)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct held **way;

	spin_lock(&set->lock);
	way = find_way(set, &rx->pkt->flow);
	if (way)
		empty_way(hold, way, deliver ? rx->net : NULL);
	spin_unlock(&set->lock);
}

/* Its connect() would have timed out by now. A client that only listens has no other way to know. */
static void give_up(struct sk_buff *ack, bool v6, struct net *net, int ifindex)
{
	struct syndef_packet pkt;
	struct syndef_rx rx = { &pkt, ack, dev_get_by_index_rcu(net, ifindex), net };

	ack->dev = rx.in;
	if (rx.in && syndef_packet_parse(&pkt, v6, ack->data, ack->len, ack->len) == SYNDEF_KIND_TCP)
		syndef_reply_reset(NULL, &rx);
	consume_skb(rx.skb);
}

static void retry_way(struct syndef_hold *hold, struct syndef_hold_set *set, struct held **way,
		      struct net *net)
{
	struct sk_buff *ack = NULL;
	bool last = false, v6 = false;
	struct held *held;
	int ifindex = 0;

	spin_lock(&set->lock);
	held = *way;
	if (held && time_after_eq(jiffies, held->retry_at)) {
		ack = skb_copy(held->ack, GFP_ATOMIC | __GFP_NOWARN);
		ifindex = held->ifindex;
		v6 = held->flow.v6;
		last = held->tries++ == TRIES;
		held->retry_at += HZ << (max(held->tries + 1, QUICK_TRIES + 0U) - QUICK_TRIES);
		if (last)
			empty_way(hold, way, NULL);
	}
	spin_unlock(&set->lock);
	if (ack && last)
		give_up(ack, v6, net, ifindex);
	else
		syndef_skb_inject(ack, net, ifindex);
}

/* Call it with BH on. */
void syndef_hold_retry(struct syndef_hold *hold, struct net *net)
{
	struct syndef_hold_set *set;
	int i;

	if (syndef_hold_empty(hold))
		return;
	for_each_set(set, hold) {
		if (set_is_empty(set))
			continue;
		local_bh_disable();
		rcu_read_lock();
		for (i = 0; i < WAYS; i++)
			retry_way(hold, set, &set->way[i], net);
		rcu_read_unlock();
		local_bh_enable();
		cond_resched();
	}
}

int syndef_hold_init(struct syndef_hold *hold)
{
	struct syndef_hold_set *set;

	hold->sets = syndef_alloc(sizeof(*set) << SET_BITS);
	if (!hold->sets)
		return -ENOMEM;
	syndef_random_odd(hold->key, ARRAY_SIZE(hold->key));
	for_each_set(set, hold)
		spin_lock_init(&set->lock);
	return 0;
}

/* Once no packet can be looking. */
void syndef_hold_destroy(struct syndef_hold *hold)
{
	struct syndef_hold_set *set;
	int i;

	if (!hold->sets)
		return;
	for_each_set(set, hold)
		for (i = 0; i < WAYS; i++)
			empty_way(hold, &set->way[i], NULL);
	kvfree(hold->sets);
	hold->sets = NULL;
}

size_t syndef_hold_memory(const struct syndef_hold *hold)
{
	return (sizeof(*hold->sets) << SET_BITS) + atomic_read(&hold->bytes);
}
