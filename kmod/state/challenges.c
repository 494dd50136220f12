// SPDX-License-Identifier: GPL-2.0
#include "challenges.h"

void syndef_challenges_init(struct syndef_challenges *challenges, unsigned long now)
{
	get_random_bytes(challenges->key, sizeof(challenges->key));
	get_random_bytes(&challenges->cookie_key, sizeof(challenges->cookie_key));
	syndef_random_odd(challenges->mix, ARRAY_SIZE(challenges->mix));
	challenges->turned_at = now;
}

void syndef_challenges_turn_key(struct syndef_challenges *challenges, unsigned long now)
{
	if (time_before(now, challenges->turned_at + SYNDEF_KEY_PERIOD))
		return;
	WRITE_ONCE(challenges->key[(challenges->turn + 1) % 2], get_random_u64());
	WRITE_ONCE(challenges->turned_at, now);
	/* A CPU that sees the new turn with the old key wastes one challenge. */
	WRITE_ONCE(challenges->turn, challenges->turn + 1);
}

bool syndef_challenges_any_out(const struct syndef_challenges *challenges, unsigned long now)
{
	int i;

	for (i = 0; i < __SYNDEF_ACTION_MAX; i++)
		if (syndef_challenge_is_out(challenges, i, now))
			return true;
	return false;
}
