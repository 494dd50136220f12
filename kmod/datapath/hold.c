// SPDX-License-Identifier: GPL-2.0
#include <net/inet_ecn.h>

#include "host/reply.h"

#include "hold.h"

#define SET_BITS	12
#define PACES		256	/* in each row of the sketch */

/*
 * What each service and source holds is counted in a count-min sketch. Each has one counter in every
 * row, and is taken to hold the least of them. So it is not refused for sharing a few with a big user.
 */
#define ROWS		4
#define ROW_BITS	10

/* What is shared out. A client's data that does not fit is dropped, and the client sends it again. */
enum good { FLOWS, BYTES, GOODS };

static const int supply[GOODS] = { [FLOWS] = SZ_16K, [BYTES] = SZ_32M };

#define SEGMENTS_MAX	32

/* As Linux repeats a SYN: five times a second apart, and then ever more slowly. */
#define QUICK_TRIES	5U
#define TRIES		9

/* A flow that waits for the accept queue is retried in every round for this long, as room comes soon. */
#define EAGER		(5 * HZ)

/*
 * A server gets our packets in rounds, so that it can empty its accept queue between them. A round
 * has about BATCH packets for a service, and an eighth of the flows that still wait for it.
 */
#define ROUNDS		100	/* a second */
#define BATCH		128

#define LATE		(HZ / 4)

/* A second ACK within this time is a copy that the network has made. */
#define DUPLICATE	(HZ / 20)

struct entry {
	struct hlist_node node;
	u64 service, source;		/* hashes, which choose their counters */
	struct syndef_held held;
	struct syndef_packet pkt;	/* the first packet that was held */
	struct syndef_segment ack;	/* the same without its data */
	struct sk_buff *model;		/* its link header and mark, for the packets that we rebuild */
	int ifindex;
	unsigned int tries;
	unsigned long since, retry_at;
	struct sk_buff_head data;
};

struct set {
	spinlock_t lock;	/* for the list and its entries */
	struct hlist_head list;
};

struct syndef_hold_table {
	struct set sets[BIT(SET_BITS)];
	siphash_key_t user_key;
	atomic_t total[GOODS], sketch[ROWS][BIT(ROW_BITS)][GOODS];
	struct syndef_budget paces[ROWS][PACES];	/* by service */
};

static struct set *set_of(const struct syndef_hold *hold, const struct syndef_flow *flow)
{
	return &hold->table->sets[syndef_addr_hash(&flow->saddr, flow->ports, hold->key) >>
				  (64 - SET_BITS)];
}

static struct entry *find_entry(struct set *set, const struct syndef_flow *flow)
{
	struct entry *entry;

	lockdep_assert_held(&set->lock);
	hlist_for_each_entry(entry, &set->list, node)
		if (syndef_flow_equal(&entry->pkt.flow, flow))
			return entry;
	return NULL;
}

static unsigned int column(u64 user, int row)
{
	return (user >> row * ROW_BITS) % BIT(ROW_BITS);
}

static atomic_t *counter(const struct syndef_hold *hold, u64 user, int row, enum good what)
{
	return &hold->table->sketch[row][column(user, row)][what];
}

static int held_by(const struct syndef_hold *hold, u64 user, enum good what)
{
	int row, least = supply[what];

	for (row = 0; row < ROWS; row++)
		least = min(least, atomic_read(counter(hold, user, row, what)));
	return least;
}

static void account(struct syndef_hold *hold, struct entry *entry, enum good what, int amount)
{
	int row;

	atomic_add(amount, &hold->table->total[what]);
	for (row = 0; row < ROWS; row++) {
		atomic_add(amount, counter(hold, entry->service, row, what));
		atomic_add(amount, counter(hold, entry->source, row, what));
	}
}

/*
 * Take @amount for an entry, if its source and service are within their shares. A service may hold
 * as much as is still free, and a source a quarter of what its service may still take. So some is
 * always left for the next one. CPUs that ask at the same moment may each go over by one.
 */
static bool take_share(struct syndef_hold *hold, struct entry *entry, enum good what, int amount)
{
	int room = supply[what] - atomic_read(&hold->table->total[what]) -
		   held_by(hold, entry->service, what);

	if (held_by(hold, entry->source, what) >= room / 4)
		return false;
	account(hold, entry, what, amount);
	return true;
}

static void unlink_entry(struct syndef_hold *hold, struct entry *entry)
{
	hlist_del(&entry->node);
	atomic_dec(&hold->count);
}

/* Free an entry. If @in is not NULL, inject its data on that link, and otherwise discard the data. */
static void free_entry(struct syndef_hold *hold, struct entry *entry, struct net_device *in)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(&entry->data))) {
		account(hold, entry, BYTES, -skb->truesize);
		if (in)
			syndef_skb_inject(skb, in);
		else
			consume_skb(skb);
	}
	account(hold, entry, FLOWS, -1);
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

/* A service has a turn while any of its buckets has a token, as a busy one may share the others. */
static bool take_turn(struct syndef_hold *hold, const struct entry *entry)
{
	u32 rate = ROUNDS * (BATCH + held_by(hold, entry->service, FLOWS) / 8);
	u64 now = jiffies * TICK_NSEC;
	bool turn = false;
	int row;

	for (row = 0; row < ROWS; row++) {
		struct syndef_budget *pace = &hold->table->paces[row][column(entry->service, row) % PACES];

		if (syndef_budget_left(pace, rate, SYNDEF_BURST / ROUNDS, now)) {
			syndef_budget_spend(pace, rate, 1, now);
			turn = true;
		}
	}
	return turn;
}

static void reset_server(const struct entry *entry, struct net *net, u32 seq)
{
	const struct syndef_segment rst = { .seq = seq, .flags = SYNDEF_RST, .ttl = entry->pkt.ttl };

	send_to_server(entry, net, &rst);
}

/* For an entry that is no longer in the table. @how is of SYNDEF_RELEASE*. */
static void finish_entry(struct syndef_hold *hold, struct entry *entry, unsigned int how)
{
	struct net *net = hold->net;
	struct syndef_rx rx = entry_rx(entry, net);

	if (how & SYNDEF_RELEASE_ACK)
		send_to_server(entry, net, &entry->ack);
	if (how & SYNDEF_RELEASE_RESET_SERVER)
		reset_server(entry, net, entry->held.syn.seq + 1);
	if (how & SYNDEF_RELEASE_RESET_CLIENT && rx.in && entry->held.kind != SYNDEF_HELD_QUERY) {
		entry->model->dev = rx.in;
		/* Without the ranges, this leaves the packet's buffer alone. */
		syndef_reply_reset(NULL, &rx);
	}
	free_entry(hold, entry, how & SYNDEF_RELEASE_DATA ? rx.in : NULL);
}

static struct entry *create_entry(struct syndef_hold *hold, const struct syndef_rx *rx)
{
	struct entry *entry = kzalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	const struct syndef_packet *pkt = rx->pkt;
	const u64 service[] = { pkt->flow.daddr.half[0], pkt->flow.daddr.half[1],
				(__force u16)pkt->flow.dport };
	const u64 source = syndef_client_id(&pkt->flow.saddr, pkt->flow.v6);
	struct syndef_options opt;

	if (!entry)
		return NULL;
	entry->service = siphash(service, sizeof(service), &hold->table->user_key);
	entry->source = siphash(&source, sizeof(source), &hold->table->user_key);
	if (!take_share(hold, entry, FLOWS, 1)) {
		kfree(entry);
		return NULL;
	}
	__skb_queue_head_init(&entry->data);
	syndef_options_parse(&opt, syndef_rx_tcp(rx), pkt->thlen);
	entry->ack = (struct syndef_segment){
		.seq = pkt->seq, .ack = pkt->ack, .window = pkt->window, .flags = SYNDEF_ACK,
		.has = opt.has & SYNDEF_OPT_TIMESTAMP, .tsval = opt.tsval, .tsecr = opt.tsecr,
		.ttl = pkt->ttl, .tos = syndef_rx_dsfield(rx) & ~INET_ECN_MASK,
	};
	entry->model = syndef_skb_rebuild(rx, &entry->ack);
	if (!entry->model) {
		free_entry(hold, entry, NULL);
		return NULL;
	}
	syndef_skb_park(entry->model);
	entry->pkt = *pkt;
	entry->ifindex = rx->in->ifindex;
	entry->since = jiffies;
	entry->retry_at = entry->since + HZ;
	return entry;
}

static void schedule_round(struct syndef_hold *hold)
{
	queue_delayed_work(system_highpri_wq, &hold->round, DIV_ROUND_UP(HZ, ROUNDS));
}

bool syndef_hold_find(struct syndef_hold *hold, const struct syndef_flow *flow,
		      struct syndef_held *copy)
{
	struct set *set = set_of(hold, flow);
	struct entry *entry;

	/* Without the lock, so that a flood seldom takes it. */
	if (hlist_empty(&set->list))
		return false;
	spin_lock(&set->lock);
	entry = find_entry(set, flow);
	if (entry) {
		*copy = entry->held;
		copy->late = time_after(jiffies, entry->since + LATE);
	}
	spin_unlock(&set->lock);
	return entry;
}

/*
 * Start to hold the packet's flow, or change why it is held. For a proxied flow or a query, send
 * the server its SYN, now or in the next round. Return false if there is no room.
 */
bool syndef_hold_start(struct syndef_hold *hold, const struct syndef_rx *rx,
		       const struct syndef_held *what)
{
	struct set *set = set_of(hold, &rx->pkt->flow);
	struct entry *old, *entry;

	spin_lock(&set->lock);
	old = find_entry(set, &rx->pkt->flow);
	entry = old ?: create_entry(hold, rx);
	if (entry && !old) {
		hlist_add_head(&entry->node, &set->list);
		atomic_inc(&hold->count);
	}
	if (entry && (!old || what->kind == SYNDEF_HELD_PROXIED)) {
		entry->held = *what;
		entry->ack.has |= what->syn.has & SYNDEF_OPT_TIMESTAMP;
		if (what->kind == SYNDEF_HELD_PROXIED && !take_turn(hold, entry))
			entry->retry_at = jiffies;
		else if (what->kind != SYNDEF_HELD_COOKIE)
			send_to_server(entry, rx->net, &what->syn);
	}
	if (entry && what->queued && time_before(jiffies, entry->since + EAGER)) {
		entry->retry_at = jiffies;
		entry->tries = 0;
	}
	spin_unlock(&set->lock);
	schedule_round(hold);
	return entry;
}

static void keep_segment(struct syndef_hold *hold, struct entry *entry, struct syndef_rx *rx)
{
	const struct syndef_packet *pkt = rx->pkt;

	if (!syndef_packet_payload(pkt) && !(pkt->flags & SYNDEF_FIN)) {
		entry->held.nudged |= pkt->ack == entry->ack.ack &&
				      time_after(jiffies, entry->since + DUPLICATE);
		return;
	}
	entry->held.closed |= pkt->flags & SYNDEF_FIN;
	if (pkt->fragment || skb_queue_len(&entry->data) == SEGMENTS_MAX ||
	    !take_share(hold, entry, BYTES, rx->skb->truesize))
		return;
	syndef_skb_park(rx->skb);
	__skb_queue_tail(&entry->data, rx->skb);
	rx->skb = NULL;
}

/* Add a segment to its flow's entry. If it is kept, rx->skb becomes NULL. */
void syndef_hold_keep(struct syndef_hold *hold, struct syndef_rx *rx)
{
	struct set *set = set_of(hold, &rx->pkt->flow);
	struct entry *entry;

	spin_lock(&set->lock);
	entry = find_entry(set, &rx->pkt->flow);
	if (entry)
		keep_segment(hold, entry, rx);
	spin_unlock(&set->lock);
}

/* Send the server its SYN again, now with timestamps. The client will ignore the server's. */
void syndef_hold_add_timestamps(struct syndef_hold *hold, const struct syndef_rx *rx)
{
	struct set *set = set_of(hold, &rx->pkt->flow);
	struct entry *entry;

	spin_lock(&set->lock);
	entry = find_entry(set, &rx->pkt->flow);
	if (entry) {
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
	struct set *set = set_of(hold, &ack->pkt->flow);
	struct entry *entry;

	spin_lock(&set->lock);
	entry = find_entry(set, &ack->pkt->flow);
	if (entry) {
		reset_server(entry, ack->net, ack->pkt->ack);
		entry->retry_at = jiffies;
	}
	spin_unlock(&set->lock);
}

/* If the ACK goes on, it echoes @server_tsval. */
void syndef_hold_release(struct syndef_hold *hold, const struct syndef_rx *rx, unsigned int how,
			 u32 server_tsval)
{
	struct set *set = set_of(hold, &rx->pkt->flow);
	struct entry *entry;

	spin_lock(&set->lock);
	entry = find_entry(set, &rx->pkt->flow);
	if (entry)
		unlink_entry(hold, entry);
	spin_unlock(&set->lock);
	if (entry) {
		entry->ack.tsecr = server_tsval;
		finish_entry(hold, entry, how);
	}
}

/*
 * The server takes the age of the echoed timestamp for a round trip, so leave out the time that
 * the ACK was held. The low bits have the cookie's options, and must stay.
 */
static void repeat_ack(const struct entry *entry, struct net *net)
{
	struct syndef_segment ack = entry->ack;

	ack.tsecr += jiffies_to_msecs(jiffies - entry->since) >> SYNDEF_TS_INDEX_AT << SYNDEF_TS_INDEX_AT;
	send_to_server(entry, net, &ack);
}

/* Return false if it is time to give up. */
static bool retry_entry(struct syndef_hold *hold, struct entry *entry)
{
	if (time_before(jiffies, entry->retry_at))
		return true;
	if (entry->held.kind == SYNDEF_HELD_QUERY || entry->tries == TRIES)
		return false;
	if (!take_turn(hold, entry))
		return true;
	entry->tries++;
	entry->retry_at = jiffies + (HZ << (max(entry->tries + 1, QUICK_TRIES) - QUICK_TRIES));
	if (entry->held.kind == SYNDEF_HELD_COOKIE)
		repeat_ack(entry, hold->net);
	else
		send_to_server(entry, hold->net, &entry->held.syn);
	return true;
}

/*
 * Retry a set's flows, and reset the clients whose connect() would have timed out by now. A client
 * that waits for the server to speak has no other way to find out.
 */
static void retry_set(struct syndef_hold *hold, struct set *set, bool give_up)
{
	struct hlist_node *next;
	struct entry *entry;
	HLIST_HEAD(over);

	spin_lock(&set->lock);
	hlist_for_each_entry_safe(entry, next, &set->list, node) {
		if (give_up || !retry_entry(hold, entry)) {
			unlink_entry(hold, entry);
			hlist_add_head(&entry->node, &over);
		}
	}
	spin_unlock(&set->lock);
	hlist_for_each_entry_safe(entry, next, &over, node)
		finish_entry(hold, entry, SYNDEF_RELEASE_RESET_CLIENT);
}

/* Begin at a random set, or the same flows would have every turn. */
static void retry_all(struct syndef_hold *hold, bool give_up)
{
	u32 first = get_random_u32(), i;

	for (i = 0; i < BIT(SET_BITS); i++) {
		struct set *set = &hold->table->sets[(first + i) % BIT(SET_BITS)];

		if (hlist_empty(&set->list))
			continue;
		local_bh_disable();
		rcu_read_lock();
		retry_set(hold, set, give_up);
		rcu_read_unlock();
		local_bh_enable();
		cond_resched();
	}
}

static void run_round(struct work_struct *work)
{
	struct syndef_hold *hold = container_of(work, struct syndef_hold, round.work);

	retry_all(hold, false);
	if (!syndef_hold_empty(hold))
		schedule_round(hold);
}

void syndef_hold_alloc(struct syndef_hold *hold, struct net *net, struct syndef_memory *memory)
{
	unsigned int i;

	hold->table = syndef_alloc(memory, sizeof(*hold->table));
	if (!hold->table)
		return;
	hold->net = net;
	INIT_DELAYED_WORK(&hold->round, run_round);
	syndef_random_odd(hold->key, ARRAY_SIZE(hold->key));
	get_random_bytes(&hold->table->user_key, sizeof(hold->table->user_key));
	for (i = 0; i < BIT(SET_BITS); i++)
		spin_lock_init(&hold->table->sets[i].lock);
}

/* Reset every client that is still held. No packet may be in the hooks any more. May sleep. */
void syndef_hold_stop(struct syndef_hold *hold)
{
	cancel_delayed_work_sync(&hold->round);
	retry_all(hold, true);
}
