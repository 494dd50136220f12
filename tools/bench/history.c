// SPDX-License-Identifier: GPL-2.0
/* Fill a history with attacks of the largest size, past its limit. */
#include "history_support.h"

int main(int argc, char **argv)
{
	struct attack model = largest_attack();

	if (argc != 2)
		fail_usage("usage: history FILE");
	return !store_copies(store_open(argv[1], true), &model, HISTORY_ATTACKS * 11 / 10);
}
