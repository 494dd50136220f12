// SPDX-License-Identifier: GPL-2.0
#include "handshakes.h"

#define SETS		BIT(SYNDEF_HANDSHAKE_BITS)
#define LOCKS		256

/* One answered probe lets this many SYNs of its flow pass, in case the server is away for a while. */
#define PROOFS		8

/* A state, and its next one after each event but SYNDEF_ON_NOTHING and SYNDEF_ON_OPEN. */
#define FROM(state, a, b, c, d, e, f, g, h)					\
	[SYNDEF_HS_##state] = { SYNDEF_HS_##state, SYNDEF_HS_##a, SYNDEF_HS_##b, SYNDEF_HS_##c,	\
				SYNDEF_HS_##d, SYNDEF_HS_##e, SYNDEF_HS_##f, SYNDEF_HS_##g,	\
				SYNDEF_HS_##h, SYNDEF_HS_OPENED }

/*
 * A packet with another initial sequence number begins a new handshake, and so takes the first row.
 *
 * PASSED on PROOF:  the SYN that a probe draws can overtake the RST.
 * NONE on ARRIVAL:  NAT has changed the flow since PREROUTING.
 * ADMITTED on WAIT: a duplicate of the ACK must not take back what the first has earned.
 */
static const u8 transitions[SYNDEF_HS_STATES][SYNDEF_HS_EVENTS] = {
	/*             PROOF     SYN       ARRIVAL   SYNACK    WAIT      ACCEPT    REFUSE   END */
	FROM(NONE,     PROVED,   PASSED,   PASSED,   NONE,     ASKING,   ADMITTED, REFUSED, NONE),
	FROM(PROVED,   PROVED,   PASSED,   PASSED,   PROVED,   ASKING,   ADMITTED, REFUSED, NONE),
	FROM(PASSED,   PASSED,   PASSED,   PASSED,   REPLIED,  ASKING,   ADMITTED, REFUSED, NONE),
	FROM(REPLIED,  REPLIED,  REPLIED,  REPLIED,  REPLIED,  ASKING,   ADMITTED, REFUSED, NONE),
	FROM(ASKING,   ASKING,   ASKING,   ASKING,   ASKING,   ASKING,   ADMITTED, REFUSED, NONE),
	FROM(ADMITTED, ADMITTED, ADMITTED, ADMITTED, ADMITTED, ADMITTED, ADMITTED, REFUSED, NONE),
	FROM(REFUSED,  PROVED,   PASSED,   PASSED,   REFUSED,  ASKING,   ADMITTED, REFUSED, NONE),
	FROM(OPENED,   PROVED,   PASSED,   PASSED,   OPENED,   ASKING,   ADMITTED, REFUSED, NONE),
};

/*
 * How many seconds a record lasts after its last event. PASSED and REPLIED have to outlast the 32
 * seconds between a server's last two SYN-ACKs.
 */
static const u16 lives[SYNDEF_HS_STATES] = {
	[SYNDEF_HS_PROVED] = 16, [SYNDEF_HS_PASSED] = 64, [SYNDEF_HS_REPLIED] = 64,
	[SYNDEF_HS_ASKING] = 80, [SYNDEF_HS_ADMITTED] = 16, [SYNDEF_HS_REFUSED] = 16,
	[SYNDEF_HS_OPENED] = 3600,
};

struct syndef_handshake_sets {
	struct syndef_handshake record[SETS][SYNDEF_HANDSHAKE_WAYS];
	spinlock_t lock[LOCKS];		/* each for some of the sets, and for writing their hints */
};

static spinlock_t *lock_of(const struct syndef_handshakes *table, u64 key)
{
	return &table->sets->lock[syndef_handshake_set(key) % LOCKS];
}

/* The age plus one, because another CPU may have moved the record in what is our next second. */
static u16 age_of(const struct syndef_handshake *hs, u32 second)
{
	return second + 1 - hs->moved_at;
}

static bool is_alive(const struct syndef_handshake *hs, u32 second)
{
	return hs->state && age_of(hs, second) <= lives[hs->state] + 1;
}

/* Return SYNDEF_HANDSHAKE_WAYS if the flow has no record. */
static int find_record(const struct syndef_handshakes *table, u64 key, u64 hash)
{
	const struct syndef_handshake *set = table->sets->record[syndef_handshake_set(key)];
	u64 hints = table->hints[syndef_handshake_set(key)];
	int way;

	for (way = 0; way < SYNDEF_HANDSHAKE_WAYS; way++, hints >>= 16)
		if ((u16)hints == syndef_handshake_hint(key) && set[way].flow == (u32)hash)
			break;
	return way;
}

/*
 * Choose the record that gives way in a full set. OPENED records go first, as their connections
 * lose nothing. ADMITTED ones go last: that client's ACK may be between two hooks, and without its
 * record it would be dropped in silence. Otherwise the oldest goes.
 */
static int choose_victim(const struct syndef_handshake *set, u32 second)
{
	int way, victim = 0, best = -1;

	for (way = 0; way < SYNDEF_HANDSHAKE_WAYS; way++) {
		int rank = age_of(&set[way], second) +
			   (set[way].state == SYNDEF_HS_ADMITTED ? 0 : U8_MAX) +
			   (set[way].state == SYNDEF_HS_OPENED ? U8_MAX : 0);

		if (!is_alive(&set[way], second))
			return way;
		if (rank > best) {
			best = rank;
			victim = way;
		}
	}
	return victim;
}

struct syndef_handshake syndef_handshake_get(const struct syndef_handshakes *table, u64 key, u64 hash,
					     u32 second)
{
	struct syndef_handshake hs = {};
	int way;

	spin_lock(lock_of(table, key));
	way = find_record(table, key, hash);
	if (way < SYNDEF_HANDSHAKE_WAYS)
		hs = table->sets->record[syndef_handshake_set(key)][way];
	spin_unlock(lock_of(table, key));
	return !hs.state || is_alive(&hs, second) ? hs : (struct syndef_handshake){ .expired = true };
}

/*
 * Whether the event belongs to another handshake than the record's. A probe's answer does not show
 * the client's initial sequence number, and a SYN-ACK may acknowledge data too, so neither is
 * compared.
 */
static bool begins_another(const struct syndef_handshake *hs, const struct syndef_handshake_news *news)
{
	return !hs->state || (news->isn != hs->isn && news->event != SYNDEF_ON_NOTHING &&
			      news->event != SYNDEF_ON_PROOF && news->event != SYNDEF_ON_SYNACK);
}

static void apply_news(struct syndef_handshake *hs, const struct syndef_handshake_news *news, u32 second)
{
	if (news->event == SYNDEF_ON_OPEN)
		*hs = (struct syndef_handshake){
			.isn = news->isn, .number = news->number, .shown_at = second - 1,
		};
	else if (begins_another(hs, news))
		*hs = (struct syndef_handshake){
			.isn = news->isn, .proofs = hs->proofs, .shown_at = second - 1,
		};
	hs->state = transitions[hs->state][news->event];
	if (news->event)
		hs->moved_at = second;
	if (news->shown)
		hs->shown_at = second;
	hs->arrived |= news->arrived;

	switch (news->event) {
	case SYNDEF_ON_PROOF:
		hs->proofs = PROOFS;
		break;
	case SYNDEF_ON_SYN:
		hs->link = syndef_handshake_link(news->ifindex);
		hs->reply_link = 0;
		hs->unanswered = news->unanswered;
		hs->proofs -= !!hs->proofs;
		break;
	case SYNDEF_ON_SYNACK:
		if (hs->state == SYNDEF_HS_REPLIED)
			hs->number = news->number;
		hs->reply_link = hs->reply_link ?: syndef_handshake_link(news->ifindex);
		break;
	case SYNDEF_ON_ACCEPT:
	case SYNDEF_ON_REFUSE:
		hs->number = news->number;
		hs->arrived = news->arrived;
		break;
	default:
		break;
	}
}

/* With SYNDEF_ON_NOTHING, this only removes a record that has expired. */
void syndef_handshake_move(struct syndef_handshakes *table, u64 key, u64 hash,
			   const struct syndef_handshake_news *news, u32 second)
{
	struct syndef_handshake *set = table->sets->record[syndef_handshake_set(key)], hs = {};
	u64 *hints = &table->hints[syndef_handshake_set(key)], hint;
	int way;

	spin_lock(lock_of(table, key));
	way = find_record(table, key, hash);
	if (way < SYNDEF_HANDSHAKE_WAYS && is_alive(&set[way], second))
		hs = set[way];
	apply_news(&hs, news, second);
	hs.flow = hash;
	if (way == SYNDEF_HANDSHAKE_WAYS && hs.state)
		way = choose_victim(set, second);
	if (way < SYNDEF_HANDSHAKE_WAYS) {
		set[way] = hs;
		hint = hs.state ? syndef_handshake_hint(key) : 0;
		WRITE_ONCE(*hints, (*hints & ~((u64)U16_MAX << 16 * way)) | hint << 16 * way);
	}
	spin_unlock(lock_of(table, key));
}

void syndef_handshakes_alloc(struct syndef_handshakes *table, struct syndef_memory *memory)
{
	int i;

	table->hints = syndef_alloc(memory, SETS * sizeof(*table->hints));
	table->sets = syndef_alloc(memory, sizeof(*table->sets));
	syndef_random_odd(table->key, ARRAY_SIZE(table->key));
	for (i = 0; table->sets && i < LOCKS; i++)
		spin_lock_init(&table->sets->lock[i]);
}
