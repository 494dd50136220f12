// SPDX-License-Identifier: GPL-2.0
#include <net/inet_ecn.h>

#include "decide/verdict.h"
#include "host/inject.h"
#include "host/reply.h"

#include "hold.h"

#define SET_BITS	10
#define WAYS		4

/* For the clients' data. What does not fit is dropped, and sent again by its client. */
#define SEGMENTS_MAX	32
#define BYTES_MAX	SZ_16M

/* As Linux repeats a SYN: five times a second apart, and then ever more slowly. */
#define QUICK_TRIES	5U
#define TRIES		9

#define LATE		(HZ / 4)

struct entry {
	struct syndef_held held;
	struct syndef_packet pkt;	/* the flow's first packet, */
	struct syndef_segment ack;	/* as a bare ACK, */
	struct sk_buff *model;		/* and as a model for others */
	int ifindex;
	unsigned int tries;
	unsigned long since, retry_at;
	struct sk_buff_head data;
};

struct syndef_hold_set {
	spinlock_t lock;	/* for the ways and their entries */
	struct entry *way[WAYS];
};

#define for_each_set(set, hold)	for (set = (hold)->sets; set < (hold)->sets + BIT(SET_BITS); set++)

static struct syndef_hold_set *set_of(const struct syndef_hold *hold, const struct syndef_flow *flow)
{
	return &hold->sets[syndef_addr_hash(&flow->saddr, flow->ports, hold->key) >> (64 - SET_BITS)];
}

static struct entry **find_way(struct syndef_hold_set *set, const struct syndef_flow *flow)
{
	int i;

	lockdep_assert_held(&set->lock);
	for (i = 0; i < WAYS; i++)
		if (set->way[i] && syndef_flow_equal(&set->way[i]->pkt.flow, flow))
			return &set->way[i];
	return NULL;
}

/* Without the lock, so that a flood seldom takes it. */
static bool set_is_empty(const struct syndef_hold_set *set)
{
	int i;

	for (i = 0; i < WAYS; i++)
		if (READ_ONCE(set->way[i]))
			return false;
	return true;
}

static struct entry *take_entry(struct syndef_hold *hold, struct entry **way)
{
	struct entry *entry = way ? *way : NULL;

	if (entry) {
		WRITE_ONCE(*way, NULL);
		atomic_dec(&hold->count);
	}
	return entry;
}

/* If its link is given, its data arrives there once more. */
static void free_entry(struct syndef_hold *hold, struct entry *entry, struct net_device *in)
{
	struct sk_buff *skb;

	if (!entry)
		return;
	while ((skb = __skb_dequeue(&entry->data))) {
		atomic_sub(skb->truesize, &hold->bytes);
		if (in)
			syndef_skb_inject(skb, in);
		else
			consume_skb(skb);
	}
	consume_skb(entry->model);
	kfree(entry);
}

static struct syndef_rx entry_rx(const struct entry *entry, struct net *net)
{
	return (struct syndef_rx){
		&entry->pkt, entry->model, dev_get_by_index_rcu(net, entry->ifindex), net,
	};
}

static void send_to_server(const struct entry *entry, struct net *net,
			   const struct syndef_segment *seg)
{
	struct syndef_rx rx = entry_rx(entry, net);

	if (rx.in)
		syndef_skb_inject(syndef_skb_rebuild(&rx, seg), rx.in);
}

static void reset_server(const struct entry *entry, struct net *net, u32 seq)
{
	const struct syndef_segment rst = { .seq = seq, .flags = SYNDEF_RST, .ttl = entry->pkt.ttl };

	send_to_server(entry, net, &rst);
}

/* For an entry that is no longer in the table. @how is of SYNDEF_RELEASE*. */
static void finish_entry(struct syndef_hold *hold, struct entry *entry, struct net *net,
			 unsigned int how)
{
	struct syndef_rx rx = entry_rx(entry, net);

	if (how & SYNDEF_RELEASE_ACK)
		send_to_server(entry, net, &entry->ack);
	if (how & SYNDEF_RELEASE_RESET_SERVER)
		reset_server(entry, net, entry->held.syn.seq + 1);
	if (how & SYNDEF_RELEASE_RESET_CLIENT && rx.in && entry->held.kind != SYNDEF_HELD_QUERY) {
		entry->model->dev = rx.in;
		/* With no route cache, this leaves the packet's buffer alone. */
		syndef_reply_reset(NULL, &rx);
	}
	free_entry(hold, entry, how & SYNDEF_RELEASE_DATA ? rx.in : NULL);
}

static struct entry *create_entry(const struct syndef_rx *rx)
{
	struct entry *entry = kzalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	const struct syndef_packet *pkt = rx->pkt;
	struct syndef_options opt;

	if (!entry)
		return NULL;
	syndef_options_parse(&opt, syndef_rx_tcp(rx), pkt->thlen);
	entry->ack = (struct syndef_segment){
		.seq = pkt->seq, .ack = pkt->ack, .window = pkt->window, .flags = SYNDEF_ACK,
		.has = opt.has & SYNDEF_OPT_TIMESTAMP, .tsval = opt.tsval, .tsecr = opt.tsecr,
		.ttl = pkt->ttl, .tos = syndef_rx_dsfield(rx) & ~INET_ECN_MASK,
	};
	entry->model = syndef_skb_rebuild(rx, &entry->ack);
	if (!entry->model) {
		kfree(entry);
		return NULL;
	}
	syndef_skb_park(entry->model);
	entry->pkt = *pkt;
	entry->ifindex = rx->in->ifindex;
	entry->since = jiffies;
	entry->retry_at = entry->since + HZ;
	__skb_queue_head_init(&entry->data);
	return entry;
}

static void insert_entry(struct syndef_hold *hold, struct syndef_hold_set *set, struct entry *entry)
{
	struct entry **way, **oldest = set->way;

	for (way = set->way; way < set->way + WAYS && *oldest; way++)
		if (!*way || time_before((*way)->since, (*oldest)->since))
			oldest = way;
	free_entry(hold, take_entry(hold, oldest), NULL);
	WRITE_ONCE(*oldest, entry);
	atomic_inc(&hold->count);
}

bool syndef_hold_find(struct syndef_hold *hold, const struct syndef_flow *flow,
		      struct syndef_held *copy)
{
	struct syndef_hold_set *set = set_of(hold, flow);
	struct entry **way;

	if (set_is_empty(set))
		return false;
	spin_lock(&set->lock);
	way = find_way(set, flow);
	if (way) {
		*copy = (*way)->held;
		copy->late = time_after(jiffies, (*way)->since + LATE);
	}
	spin_unlock(&set->lock);
	return way;
}

/* Hold the packet's flow, or hold it for another reason. A server gets its SYN now. */
void syndef_hold_start(struct syndef_hold *hold, const struct syndef_rx *rx,
		       const struct syndef_held *what)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct entry **way, *entry;

	spin_lock(&set->lock);
	way = find_way(set, &rx->pkt->flow);
	entry = way ? *way : create_entry(rx);
	if (entry && !way)
		insert_entry(hold, set, entry);
	if (entry && (!way || what->kind == SYNDEF_HELD_PROXIED)) {
		entry->held = *what;
		if (what->kind != SYNDEF_HELD_COOKIE)
			send_to_server(entry, rx->net, &what->syn);
	}
	spin_unlock(&set->lock);
}

static void keep_segment(struct syndef_hold *hold, struct entry *entry, struct syndef_rx *rx)
{
	const struct syndef_packet *pkt = rx->pkt;

	if (!syndef_packet_payload(pkt) && !(pkt->flags & SYNDEF_FIN)) {
		entry->held.nudged = true;
		return;
	}
	entry->held.closed |= pkt->flags & SYNDEF_FIN;
	if (pkt->fragment || skb_queue_len(&entry->data) == SEGMENTS_MAX ||
	    atomic_read(&hold->bytes) > BYTES_MAX)
		return;
	syndef_skb_park(rx->skb);
	atomic_add(rx->skb->truesize, &hold->bytes);
	__skb_queue_tail(&entry->data, rx->skb);
	rx->skb = NULL;
}

/* Add a segment to its flow's entry. If it is kept, rx->skb becomes NULL. */
void syndef_hold_keep(struct syndef_hold *hold, struct syndef_rx *rx)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct entry **way;

	spin_lock(&set->lock);
	way = find_way(set, &rx->pkt->flow);
	if (way)
		keep_segment(hold, *way, rx);
	spin_unlock(&set->lock);
}

/* Ask the server again, as for a client with timestamps. The real one will ignore them. */
void syndef_hold_add_timestamps(struct syndef_hold *hold, const struct syndef_rx *rx)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct entry **way, *entry;

	spin_lock(&set->lock);
	way = find_way(set, &rx->pkt->flow);
	if (way) {
		entry = *way;
		entry->held.syn.has |= SYNDEF_OPT_TIMESTAMP;
		entry->held.synack.has |= SYNDEF_OPT_TIMESTAMP;
		entry->ack.has |= SYNDEF_OPT_TIMESTAMP;
		send_to_server(entry, rx->net, &entry->held.syn);
	}
	spin_unlock(&set->lock);
}

/* Reset the connection that the server's @ack belongs to, and try again soon. */
void syndef_hold_abort_old(struct syndef_hold *hold, const struct syndef_rx *ack)
{
	struct syndef_hold_set *set = set_of(hold, &ack->pkt->flow);
	struct entry **way;

	spin_lock(&set->lock);
	way = find_way(set, &ack->pkt->flow);
	if (way) {
		reset_server(*way, ack->net, ack->pkt->ack);
		(*way)->retry_at = jiffies;
	}
	spin_unlock(&set->lock);
}

/* If the ACK goes on, it echoes @server_tsval. */
void syndef_hold_release(struct syndef_hold *hold, const struct syndef_rx *rx, unsigned int how,
			 u32 server_tsval)
{
	struct syndef_hold_set *set = set_of(hold, &rx->pkt->flow);
	struct entry *entry;

	spin_lock(&set->lock);
	entry = take_entry(hold, find_way(set, &rx->pkt->flow));
	spin_unlock(&set->lock);
	if (entry) {
		entry->ack.tsecr = server_tsval;
		finish_entry(hold, entry, rx->net, how);
	}
}

/* Return false if it is time to give up. */
static bool retry_entry(struct entry *entry, struct net *net)
{
	if (time_before(jiffies, entry->retry_at))
		return true;
	if (entry->held.kind == SYNDEF_HELD_QUERY || entry->tries++ == TRIES)
		return false;
	entry->retry_at += HZ << (max(entry->tries + 1, QUICK_TRIES) - QUICK_TRIES);
	send_to_server(entry, net,
		       entry->held.kind == SYNDEF_HELD_COOKIE ? &entry->ack : &entry->held.syn);
	return true;
}

/* A client's connect() would have timed out. If it only listens, a RST is its one way to know. */
static void retry_set(struct syndef_hold *hold, struct syndef_hold_set *set, struct net *net,
		      bool give_up)
{
	struct entry **way, *over;

	for (way = set->way; way < set->way + WAYS; way++) {
		spin_lock(&set->lock);
		over = *way && (give_up || !retry_entry(*way, net)) ? take_entry(hold, way) : NULL;
		spin_unlock(&set->lock);
		if (over)
			finish_entry(hold, over, net, SYNDEF_RELEASE_RESET_CLIENT);
	}
}

/* May sleep. */
void syndef_hold_retry(struct syndef_hold *hold, struct net *net, bool give_up)
{
	struct syndef_hold_set *set;

	if (syndef_hold_empty(hold))
		return;
	for_each_set(set, hold) {
		if (set_is_empty(set))
			continue;
		local_bh_disable();
		rcu_read_lock();
		retry_set(hold, set, net, give_up);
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

/* Once it is empty. */
void syndef_hold_destroy(struct syndef_hold *hold)
{
	kvfree(hold->sets);
	hold->sets = NULL;
}

size_t syndef_hold_memory(const struct syndef_hold *hold)
{
	return sizeof(*hold->sets) << SET_BITS;
}
