// SPDX-License-Identifier: GPL-2.0
#include "sets.h"

/*
 * Packets ignore an entry from the second that it expires, so sweeping only frees
 * memory. It lets other writers in after each batch, and rests for longer in a larger set.
 */
#define SWEEP_BATCH	256
#define SWEPT_A_SECOND	10000

struct syndef_set_contents *syndef_set_contents_create(void)
{
	struct syndef_set_contents *contents = kzalloc(sizeof(*contents), GFP_KERNEL_ACCOUNT);

	if (contents)
		contents->earliest = SYNDEF_FOREVER;
	return contents;
}

/* No packet may still be using @contents, which may be NULL. */
void syndef_set_contents_free(struct syndef_set_contents *contents)
{
	if (contents)
		syndef_prefixes_clear(&contents->trie);
	kfree(contents);
}

/* With zero @seconds the entry stays. */
int syndef_set_contents_add(struct syndef_set_contents *contents,
			    const struct syndef_prefix *prefix, u32 seconds)
{
	u32 expires = seconds ? syndef_seconds(jiffies) + seconds : SYNDEF_FOREVER;

	contents->earliest = min(contents->earliest, expires);
	return syndef_prefixes_add(&contents->trie, prefix, expires);
}

struct syndef_set_contents *syndef_set_contents(struct syndef_sets *sets, struct syndef_set *set)
{
	return rcu_dereference_protected(set->contents, lockdep_is_held(&sets->lock));
}

struct syndef_set *syndef_set_find(struct syndef_sets *sets, const char *name)
{
	struct syndef_set *set;

	lockdep_assert_held(&sets->lock);
	list_for_each_entry(set, &sets->list, node)
		if (!strcmp(set->name, name))
			return set;
	return NULL;
}

/* Find or make a set, or return an error pointer. Close it before letting go of the lock. */
struct syndef_set *syndef_set_open(struct syndef_sets *sets, const char *name)
{
	struct syndef_set *set = syndef_set_find(sets, name);
	struct syndef_set_contents *contents;
	unsigned int count = 0;

	if (set)
		return set;
	list_for_each_entry(set, &sets->list, node)
		count++;
	if (count == SYNDEF_SETS_MAX)
		return ERR_PTR(-ENOSPC);
	set = kzalloc(sizeof(*set), GFP_KERNEL_ACCOUNT);
	contents = syndef_set_contents_create();
	if (!set || !contents) {
		kfree(contents);
		kfree(set);
		return ERR_PTR(-ENOMEM);
	}
	strscpy(set->name, name, sizeof(set->name));
	RCU_INIT_POINTER(set->contents, contents);
	list_add_tail(&set->node, &sets->list);
	return set;
}

/* Packets reach a set only through a policy, which outlasts them. */
static void free_set(struct syndef_sets *sets, struct syndef_set *set)
{
	list_del(&set->node);
	syndef_set_contents_free(syndef_set_contents(sets, set));
	syndef_set_contents_free(set->staged);
	kfree(set);
}

/* After a change: let the set go if it is of no more use, or have it swept if it needs that. */
void syndef_set_close(struct syndef_sets *sets, struct syndef_set *set)
{
	const struct syndef_set_contents *contents = syndef_set_contents(sets, set);

	if (!contents->trie.count && !set->policies && !set->staged && !set->sweeping)
		free_set(sets, set);
	else if (contents->earliest != SYNDEF_FOREVER)
		queue_delayed_work(system_unbound_wq, &sets->sweep, HZ);
}

/* For a policy that names the set. Return an error pointer on failure. */
struct syndef_set *syndef_set_get(struct syndef_sets *sets, const char *name)
{
	struct syndef_set *set;

	mutex_lock(&sets->lock);
	set = syndef_set_open(sets, name);
	if (!IS_ERR(set))
		set->policies++;
	mutex_unlock(&sets->lock);
	return set;
}

void syndef_set_put(struct syndef_sets *sets, struct syndef_set *set)
{
	mutex_lock(&sets->lock);
	set->policies--;
	syndef_set_close(sets, set);
	mutex_unlock(&sets->lock);
}

static void sweep_set(struct syndef_sets *sets, struct syndef_set *set)
{
	struct syndef_set_contents *contents = syndef_set_contents(sets, set);
	u32 now = syndef_seconds(jiffies), seen = 0, expires;
	struct syndef_prefix at;

	if (contents->earliest >= now || time_before(jiffies, set->rests_until))
		return;
	contents->earliest = SYNDEF_FOREVER;
	set->sweeping = true;
	while ((expires = syndef_prefixes_next(&contents->trie, seen ? &at : NULL, &at))) {
		if (expires < now)
			syndef_prefixes_remove(&contents->trie, &at);
		else
			contents->earliest = min(contents->earliest, expires);
		if (++seen % SWEEP_BATCH)
			continue;
		mutex_unlock(&sets->lock);
		cond_resched();
		mutex_lock(&sets->lock);
		contents = syndef_set_contents(sets, set);
	}
	set->sweeping = false;
	set->rests_until = jiffies + contents->trie.count / SWEPT_A_SECOND * HZ;
}

static void sweep_sets(struct work_struct *work)
{
	struct syndef_sets *sets = container_of(work, struct syndef_sets, sweep.work);
	struct syndef_set *set, *next;

	mutex_lock(&sets->lock);
	list_for_each_entry_safe(set, next, &sets->list, node) {
		sweep_set(sets, set);
		list_safe_reset_next(set, next, node);
		syndef_set_close(sets, set);
	}
	mutex_unlock(&sets->lock);
}

size_t syndef_sets_memory(struct syndef_sets *sets)
{
	struct syndef_set *set;
	size_t bytes = 0;

	mutex_lock(&sets->lock);
	list_for_each_entry(set, &sets->list, node)
		bytes += sizeof(*set) + syndef_prefixes_memory(&syndef_set_contents(sets, set)->trie) +
			 (set->staged ? syndef_prefixes_memory(&set->staged->trie) : 0);
	mutex_unlock(&sets->lock);
	return bytes;
}

void syndef_sets_init(struct syndef_sets *sets)
{
	mutex_init(&sets->lock);
	INIT_LIST_HEAD(&sets->list);
	INIT_DELAYED_WORK(&sets->sweep, sweep_sets);
}

/* The policy must have been freed. */
void syndef_sets_exit(struct syndef_sets *sets)
{
	struct syndef_set *set, *next;

	cancel_delayed_work_sync(&sets->sweep);
	mutex_lock(&sets->lock);
	list_for_each_entry_safe(set, next, &sets->list, node)
		free_set(sets, set);
	mutex_unlock(&sets->lock);
	mutex_destroy(&sets->lock);
}
