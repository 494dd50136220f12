/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A namespace's live sets. A set comes to be when it is first named, by a rule or
 * by an entry, and goes once it is empty and the policy no longer names it.
 */
#ifndef _SYNDEF_SETS_H
#define _SYNDEF_SETS_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "state/prefixes.h"
#include "uapi/syndef.h"

struct syndef_set_contents {
	struct syndef_prefixes trie;
	u32 earliest;		/* no entry expires before this second */
};

struct syndef_set {
	struct syndef_set_contents __rcu *contents;
	struct list_head node;
	char name[SYNDEF_SET_NAME];
	u32 policies;		/* that name it */
	u32 generation;		/* changes when the contents are replaced */
	unsigned long rests_until;	/* between sweeps for expired entries */
	bool sweeping;

	/* The next contents, while they arrive */
	struct syndef_set_contents *staged;
	u32 staged_entries, staged_by;
};

struct syndef_sets {
	struct mutex lock;	/* for all but what packets read */
	struct list_head list;
	struct delayed_work sweep;
};

static inline bool syndef_set_has(const struct syndef_set *set, const union syndef_addr *addr,
				  bool v6)
{
	return syndef_prefixes_match(&rcu_dereference(set->contents)->trie, addr, v6,
				     syndef_seconds(jiffies));
}

void syndef_sets_init(struct syndef_sets *sets);
void syndef_sets_exit(struct syndef_sets *sets);
size_t syndef_sets_memory(struct syndef_sets *sets);
struct syndef_set *syndef_set_get(struct syndef_sets *sets, const char *name);
void syndef_set_put(struct syndef_sets *sets, struct syndef_set *set);

/* These need the lock. */
struct syndef_set *syndef_set_find(struct syndef_sets *sets, const char *name);
struct syndef_set *syndef_set_open(struct syndef_sets *sets, const char *name);
void syndef_set_close(struct syndef_sets *sets, struct syndef_set *set);
struct syndef_set_contents *syndef_set_contents(struct syndef_sets *sets, struct syndef_set *set);
int syndef_set_contents_add(struct syndef_set_contents *contents,
			    const struct syndef_prefix *prefix, u32 seconds);

struct syndef_set_contents *syndef_set_contents_create(void);
void syndef_set_contents_free(struct syndef_set_contents *contents);

#endif /* _SYNDEF_SETS_H */
