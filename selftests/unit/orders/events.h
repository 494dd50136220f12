/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What can happen next. Left alone, packets arrive in order, and time passes when none is under
 * way. Anything else is a disturbance. An event that cannot happen returns false and changes nothing.
 */
#ifndef _SYNDEF_ORDERS_EVENTS_H
#define _SYNDEF_ORDERS_EVENTS_H

#include "control.h"

/* Disturbances happen up to this time, which takes in a client's first two retransmissions. */
#define CALM_AFTER	(START + 3 * HZ)
#define DEAF_TIME	(3 * HZ)

#define BLIND_NUMBER	0x99000000U

static bool reasons_given[SYNDEF_COUNTER_MAX];

static void note_reason(enum syndef_counter reason)
{
	narrate("      the module counts it as %s", syndef_counter_names[reason]);
	reasons_given[reason] = true;
}

static bool is_calm(void)
{
	return time_after(jiffies, CALM_AFTER);
}

/* Return NULL if the packet does not get past PREROUTING. */
static struct sk_buff *begin_arrival(const struct packet *p)
{
	struct sk_buff *skb = skb_of(p, SYNDEF_TO_SERVER);

	narrate("  %s reaches the host", describe_packet(p));
	ledger_note_arrival(p, allowance_spent() > limit_rule.limit.slack);
	if (!host_prerouting(skb))
		return NULL;
	ledger_note_passed(p);
	return skb;
}

static void finish_arrival(struct sk_buff *skb)
{
	if (!skb || !host_filter(skb) || !host_last_hooks(skb))
		return;
	if (scene.place == LOCAL || skb_is_forwarded(skb)) {
		server_receive(&skb->packet, skb->has_request);
	} else {
		promise(!skb->has_request, "a client has reached a listener that NAT sends it away from");
		if (!(skb->packet.seg.flags & SYNDEF_RST))
			host_send(make_reset_for(FROM_HOST, &skb->packet));
	}
	consume_skb(skb);
}

static bool arrive(struct packet p)
{
	if (p.leg == HOST_TO_CLIENT) {
		narrate("  %s reaches the client", describe_packet(&p));
		client_receive(&p);
	} else if (p.leg == SERVER_TO_HOST) {
		narrate("  %s reaches the host", describe_packet(&p));
		host_send(p);
	} else {
		finish_arrival(begin_arrival(&p));
	}
	return true;
}

static struct packet take_next_packet(void)
{
	return wire_take(world->flight, &world->in_flight, 0);
}

static struct packet take_straggler(u32 index)
{
	return wire_take(world->straggler, &world->stragglers, index);
}

static void lose_stragglers(void)
{
	while (world->stragglers) {
		struct packet p = take_straggler(0);

		world->ledger.reset_lost |= p.leg != CLIENT_TO_HOST && p.seg.flags & SYNDEF_RST &&
					    (p.leg == SERVER_TO_HOST || client_believes_reset(&p));
	}
}

static void pass_time(unsigned long until)
{
	jiffies = until;
	narrate("  second %lu", (jiffies - START) / HZ);
	if (is_calm())
		lose_stragglers();
	control_run_worker();
	if (timer_is_due(&world->server.timer))
		server_time_out();
	if (timer_is_due(&world->client.timer))
		client_time_out();
}

/* Return false if nothing more will happen, unless it is disturbed or a straggler comes. */
static bool go_on(void)
{
	/* Subtracting one makes a stopped timer the latest. */
	unsigned long next = min(min(world->client.timer.at - 1, world->server.timer.at - 1),
				 control_due_at() - 1) + 1;

	if (world->in_flight)
		return arrive(take_next_packet());
	if (next)
		pass_time(next);
	return next;
}

/* This is the second half of a disturbance, and does not count as one. */
static bool bring_straggler(u32 index)
{
	if (index >= world->stragglers)
		return false;
	narrate("* A straggler turns up.");
	return arrive(take_straggler(index));
}

/* Disturbances of the network */

#define disturbs(possible, ...)	((possible) && (narrate("* " __VA_ARGS__), true))

static bool is_inbound(u32 index)
{
	return index < world->in_flight && world->flight[index].leg <= HOST_BACKLOG;
}

/* What the module has queued on the host itself can be dropped there, but cannot be late. */
static bool hold_back(int unused)
{
	struct packet p;

	if (!disturbs(world->in_flight, "Lost or late: %s.", describe_packet(world->flight)))
		return false;
	p = take_next_packet();
	if (p.leg != HOST_BACKLOG)
		world->straggler[world->stragglers++] = p;
	else if (scene.overflowing && world->tracked && ct_shift(world->tracked))
		world->ledger.ack_forgotten = true;
	return true;
}

static bool repeat(int unused)
{
	if (!disturbs(world->in_flight && world->flight[0].leg != HOST_BACKLOG,
		      "The network keeps a copy of the next packet."))
		return false;
	world->straggler[world->stragglers++] = world->flight[0];
	return go_on();
}

static bool stall(int unused)
{
	for (u32 i = 0; i < world->in_flight; i++)
		if (world->flight[i].leg == HOST_BACKLOG)
			return false;
	if (!disturbs(time_before(jiffies, CALM_AFTER), "Nothing arrives for a second."))
		return false;
	pass_time(jiffies + HZ);
	return true;
}

/* A driver hands over several packets at once, and all pass PREROUTING before any goes further. */
static bool arrive_in_batch(int same)
{
	struct sk_buff *first, *second;
	struct packet p;

	if (!disturbs(is_inbound(0) && (same ? world->flight[0].leg == CLIENT_TO_HOST : is_inbound(1)),
		      "%s in one batch.", same ? "A packet comes twice" : "Two packets come"))
		return false;
	p = take_next_packet();
	first = begin_arrival(&p);
	if (!same)
		p = take_next_packet();
	second = begin_arrival(&p);
	finish_arrival(first);
	finish_arrival(second);
	return true;
}

/* Packets with wrong numbers */

/* By somebody who knows the addresses and ports, and has to guess the numbers. */
static bool forge(int flags)
{
	struct syndef_segment seg = client_syn(BLIND_NUMBER);

	if (flags != SYNDEF_SYN)
		seg = (struct syndef_segment){ .seq = BLIND_NUMBER, .ack = ~BLIND_NUMBER, .flags = flags };
	narrate("* A packet is forged.");
	return arrive(make_packet(FROM_FORGER, &seg, 0));
}

enum cheat { EXACT_RST, NEAR_RST, WRONG_ACK, WRONG_SEQ, BOTH_SHIFTED, SYN_FLAG };

/* By the client, which has seen the SYN-ACK and wants to get past a rule. It then goes on as usual. */
static bool cheat(int how)
{
	struct syndef_segment seg = client_ack(CLIENT_ISN + 1);

	if (!disturbs(world->client.state != CLIENT_CONNECTING, "The client cheats."))
		return false;
	if (how == EXACT_RST || how == NEAR_RST)
		seg = (struct syndef_segment){ .seq = seg.seq, .flags = SYNDEF_RST };
	if (how == NEAR_RST || how == WRONG_SEQ || how == BOTH_SHIFTED)
		seg.seq += 5000;
	if (how == WRONG_ACK || how == BOTH_SHIFTED)
		seg.ack += 5000;
	if (how == SYN_FLAG) {
		seg.flags |= SYNDEF_SYN;
		seg.seq--;
	}
	world->ledger.dishonest = true;
	return arrive(make_packet(FROM_CHEAT, &seg, how == SYN_FLAG));
}

/* Other clients */

/* Fill the set of the flow's record with others that have had this @event, and let them finish. */
static void crowd_records(enum syndef_handshake_event event)
{
	struct syndef_handshakes *table = &datapath->state.handshakes;
	u64 key = syndef_flow_key(table, &scene.flow);

	for (u32 i = 0; i < 2 * SYNDEF_HANDSHAKE_WAYS; i++) {
		const struct syndef_handshake_news news = {
			.event = i < SYNDEF_HANDSHAKE_WAYS ? event : SYNDEF_ON_END,
		};

		syndef_handshake_move(table, key, i % SYNDEF_HANDSHAKE_WAYS, &news, syndef_seconds(jiffies));
	}
}

static bool evict(int unused)
{
	const struct syndef_handshakes *table = &datapath->state.handshakes;

	if (!disturbs(syndef_handshake_may_exist(table, syndef_flow_key(table, &scene.flow)),
		      "Other handshakes push the flow's record out."))
		return false;
	crowd_records(SYNDEF_ON_ACCEPT);
	return true;
}

/* In so short a time only SYNs can fill a set: other CPUs would have to admit four clients into it. */
static bool evict_between_hooks(int unused)
{
	struct sk_buff *skb;
	struct packet p;

	if (!disturbs(is_inbound(0), "SYNs fill the record's set while a packet is between two hooks."))
		return false;
	p = take_next_packet();
	skb = begin_arrival(&p);
	crowd_records(SYNDEF_ON_SYN);
	finish_arrival(skb);
	return true;
}

/* One more of them, whose flow belongs in the same list as the client's, then asks for a place. */
static bool crowd_hold(int unused)
{
	static struct syndef_packet neighbour;
	struct syndef_hold *hold = &datapath->hold;
	const struct syndef_segment ack = client_ack(1);
	struct syndef_rx rx = { &neighbour, .in = &outer_link };

	if (!disturbs(!world->crowded && datapath->alert, "Others take every place for held handshakes."))
		return false;
	world->crowded = true;
	world->ledger.may_be_reset |= hlist_empty(&control_held_list()->list);
	atomic_add(supply[FLOWS], &hold->table->total[FLOWS]);

	while (set_of(hold, &neighbour.flow) != control_held_list())
		neighbour.flow.ports++;
	rx.skb = syndef_skb_rebuild(&rx, &ack);
	if (syndef_hold_start(hold, &rx, &(struct syndef_held){ SYNDEF_HELD_COOKIE }))
		syndef_hold_release(hold, &rx, SYNDEF_RELEASE, 0);
	consume_skb(rx.skb);
	return true;
}

static bool use_up_allowance(int unused)
{
	const struct syndef_limit *limit = &limit_rule.limit;

	if (!disturbs(datapath->policy == &limiting_policy && allowance_spent() <= limit->slack,
		      "The source's other connections use up its allowance."))
		return false;
	while (allowance_spent() <= limit->slack)
		syndef_source_connected(&datapath->state.sources, limit, &scene.flow, jiffies);
	return true;
}

/* The operator */

static bool set_firewall(int firewall)
{
	static const char * const verbs[] = { "accepts", "drops", "rejects" };

	if (!disturbs((int)world->firewall != firewall, "The firewall now %s the client's SYNs.",
		      verbs[firewall]))
		return false;
	world->firewall = firewall;
	world->ledger.may_be_reset |= firewall == FIREWALL_REJECTS;
	return true;
}

/* The first rule that matches decides alone, so a ban takes the limit's place. */
static bool toggle_ban(int unused)
{
	world->banned = !world->banned;
	narrate("* The client is %s a set that the policy drops.", world->banned ? "put into" : "taken out of");
	world->ledger.dishonest = true;
	world->ledger.must_pay = false;
	return true;
}

static bool toggle_limit(int unused)
{
	datapath->policy = datapath->policy == &plain_policy ? &limiting_policy : &plain_policy;
	narrate("* The policy %s its limit.", datapath->policy == &plain_policy ? "loses" : "gets");
	world->ledger.must_pay = false;
	control_apply();
	return true;
}

static bool set_mode(int mode)
{
	static const char * const names[] = { "off", "observe", "auto", "always" };

	if (!disturbs((int)datapath->settings->mode != mode, "The mode is set to %s.", names[mode]))
		return false;
	datapath->settings = &settings_for_mode[mode];
	world->ledger.must_pay &= policy_is_enforced();
	control_apply();
	return true;
}

static bool flush_conntrack(int unused)
{
	if (!disturbs(world->tracked && ct_shift(world->tracked), "Conntrack loses the spliced entry."))
		return false;
	ct_lose_entry();
	return true;
}

/* The server */

static bool deafen_server(int unused)
{
	if (!disturbs(!world->deaf_until, "For three seconds the server %s.",
		      scene.place == LOCAL ? "has a full accept queue" : "hears nothing"))
		return false;
	world->deaf_until = jiffies + DEAF_TIME;
	return true;
}

static bool close_listener(int unused)
{
	if (!disturbs(!world->closed && world->server.state == SERVER_LISTENING,
		      "The server stops listening."))
		return false;
	world->closed = true;
	world->ledger.may_be_reset = true;
	return true;
}

/* A straggler or a cheat can then try to open another with the same cookie. */
static bool end_connection(int unused)
{
	if (!disturbs(world->client.state == CLIENT_SERVED && world->server.state == SERVER_CONNECTED,
		      "The server ends the connection."))
		return false;
	server_send_segment(world->server.snd_nxt, SYNDEF_RST, 0);
	server_forget();
	return true;
}

static const struct disturbance {
	bool (*happen)(int argument);
	int argument;
} disturbances[] = {
	{ hold_back }, { repeat }, { stall }, { arrive_in_batch, false }, { arrive_in_batch, true },
	{ forge, SYNDEF_SYN }, { forge, SYNDEF_ACK }, { forge, SYNDEF_RST },
	{ cheat, EXACT_RST }, { cheat, NEAR_RST }, { cheat, WRONG_ACK }, { cheat, WRONG_SEQ },
	{ cheat, BOTH_SHIFTED }, { cheat, SYN_FLAG },
	{ evict }, { evict_between_hooks }, { crowd_hold }, { use_up_allowance },
	{ set_firewall, FIREWALL_ACCEPTS }, { set_firewall, FIREWALL_DROPS },
	{ set_firewall, FIREWALL_REJECTS }, { toggle_ban }, { toggle_limit },
	{ set_mode, SYNDEF_MODE_OFF }, { set_mode, SYNDEF_MODE_OBSERVE }, { set_mode, SYNDEF_MODE_AUTO },
	{ set_mode, SYNDEF_MODE_ALWAYS }, { flush_conntrack },
	{ deafen_server }, { close_listener }, { end_connection },
};

/* Set the scene up, with the client's SYN under way. */
static void world_start(void)
{
	arena_reset();
	srand48(1);
	machine = arena_alloc(sizeof(*machine));
	world = arena_alloc(sizeof(*world));
	datapath = arena_alloc(sizeof(*datapath));
	jiffies = START;
	control_start();
	/* A limit cannot see the handshakes behind another host's cookies. */
	world->ledger.must_pay = scene.limited && (scene.place == LOCAL || !scene.overflowing);
	if (scene.old_connection)
		world->server = (struct server){
			SERVER_CONNECTED, .rcv_nxt = 0x70000000, .snd_nxt = 0xc0000000, .has_spoken = true,
		};
	client_connect();
}

/* Let the run come to its end undisturbed, and judge it. */
static void world_finish(void)
{
	for (int steps = 0; !broken_promise && go_on(); steps++)
		promise(steps < 1000, "the packets never stop");
	lose_stragglers();
	ledger_close();

	syndef_splices_review(&datapath->splices, NULL, true);
	if (world->tracked)
		nf_ct_delete(world->tracked, 0, 0);
	promise(!machine->taken, "memory has leaked");
}

#endif /* _SYNDEF_ORDERS_EVENTS_H */
