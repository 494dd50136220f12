// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/fail.h"
#include "feed/vault.h"

#define STACK_DEPTH	(64 << 10)

struct vault {
	size_t size;
	max_align_t contents[];
};

static void wipe(int code, void *memory)
{
	struct vault *vault = memory;

	explicit_bzero(vault->contents, vault->size);
	free(vault);
}

void *vault_alloc(size_t size)
{
	struct vault *vault = xcalloc(1, sizeof(*vault) + size);

	/* A core_pattern that pipes to a program ignores the limit, but not the flag. */
	if (prctl(PR_SET_DUMPABLE, 0) || setrlimit(RLIMIT_CORE, &(struct rlimit){}))
		fail("cannot forbid core dumps: %m");
	if (mlock2(vault->contents, size, MLOCK_ONFAULT))
		complain("warning: cannot keep the keys out of swap: %m");
	vault->size = size;
	if (on_exit(wipe, vault))
		fail("out of memory");
	return vault->contents;
}

void vault_wipe_stack(void)
{
	char below[STACK_DEPTH];

	explicit_bzero(below, sizeof(below));
}
