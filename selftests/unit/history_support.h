/* SPDX-License-Identifier: GPL-2.0 */
/* Attacks for the history, without a module. The test and the benchmark share this. */
#ifndef _SYNDEF_UNIT_HISTORY_SUPPORT_H
#define _SYNDEF_UNIT_HISTORY_SUPPORT_H

#include "compat/plain.h"
#include "history/store.h"

/* As large as one can be: a month of IPv6 at 100 million SYNs a second, with every reason. */
static inline struct attack largest_attack(void)
{
	struct attack_event event = {
		.scope = { "service" }, .cause = { "imbalance" }, .peak_rate = 100000000,
		.target = { { "2001:db8:1111:2222:3333:4444:5555:6666" }, 65535 },
	};
	struct attack attack = { .state = ATTACK_ENDED, .started = 1 << 30, .challenge = { "cookie" } };
	struct packet packet = { .source = { 16, { 0x20, 1, 0xd, 0xb8 } }, .captured = PACKET_BYTES };
	struct signature signature = {
		.family = 6, .syn = { 100, 240, 255, 65535, { "mss,nop,ws,nop,nop,ts,sok,other,other,eol" } },
	};
	struct outcomes outcomes;

	for (int hour = 1; hour <= 720; hour++) {
		event.seconds = hour * 3600;
		event.syns = event.seconds * event.peak_rate;
		event.strays = event.syns;
		for (int fate = 0; fate < __SYNDEF_FATE_MAX; fate++)
			for (int hurdle = 0; hurdle < __SYNDEF_HURDLE_MAX; hurdle++)
				outcomes.n[fate][hurdle] = !fate == !hurdle ? event.seconds * 10000 : 0;
		attack_take_totals(&attack, &event);
		attack_take_outcomes(&attack, &outcomes);
		attack_add_reading(&attack, event.seconds * 1000);
		signature.syn.length++;
		attack_add_signature(&attack, &signature);
		put_unaligned_be16(0x1000 + hour, packet.source.bytes + 4);
		attack_add_packet(&attack, &packet, (attack.started + event.seconds) * 1000);
	}
	return attack;
}

/* Store @count attacks like @model, a hundred at a time. */
static inline bool store_copies(struct store *store, const struct attack *model, size_t count)
{
	struct attack copies[100];

	for (size_t batch; count; count -= batch) {
		batch = min(count, ARRAY_SIZE(copies));
		for (size_t i = 0; i < batch; i++)
			copies[i] = *model;
		if (!store_save(store, copies, batch))
			return false;
	}
	return true;
}

#endif /* _SYNDEF_UNIT_HISTORY_SUPPORT_H */
