// SPDX-License-Identifier: GPL-2.0
/*
 * sprint_symbol() gives "name+offset/size" for any address, which is enough
 * to step from one symbol to the next. The usual trick of calling
 * kallsyms_lookup_name() through a pointer would trap on a CPU with indirect
 * branch tracking.
 */
#include <linux/kallsyms.h>
#include <linux/moduleparam.h>
#include <linux/sched.h>

#include "symbol.h"

static unsigned int key_search = 50000;
module_param(key_search, uint, 0444);
MODULE_PARM_DESC(key_search, "Symbols to examine each way for the cookie keys; 0 exports none");

struct symbol {
	unsigned long start;
	unsigned long size;
	bool wanted;
	bool masked;	/* an empty variable at the same address may have hidden its name */
};

static bool __init read_symbol(struct symbol *symbol, unsigned long address, const char *name)
{
	static char text[KSYM_SYMBOL_LEN] __initdata;
	unsigned long offset;
	char *plus;

	sprint_symbol(text, address);
	plus = strchr(text, '+');
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, &symbol->size) != 2 ||
	    offset >= symbol->size)
		return false;
	*plus = '\0';
	symbol->start = address - offset;
	symbol->wanted = !strcmp(text, name);
	symbol->masked = !sizeof(struct lock_class_key) && str_has_prefix(text, "__key");
	return true;
}

static bool __init symbol_matches(const struct symbol *symbol, size_t size,
				  syndef_symbol_fn *fits)
{
	return symbol->size >= size &&
	       (symbol->wanted || (symbol->masked && fits && fits((const void *)symbol->start)));
}

/*
 * Search outwards from @near. @fits, if not NULL, knows the variable by its
 * contents. Return -ENOENT, or -EOPNOTSUPP if variables have no names.
 */
const void * __init syndef_symbol_find(const char *name, size_t size, const void *near,
				       syndef_symbol_fn *fits)
{
	struct symbol up, down;
	bool more_up, more_down;
	unsigned int step;

	if (!IS_ENABLED(CONFIG_KALLSYMS_ALL) || !read_symbol(&up, (unsigned long)near, name))
		return ERR_PTR(-EOPNOTSUPP);
	down = up;
	more_up = true;
	more_down = true;
	for (step = 0; step < key_search && (more_up || more_down); step++) {
		more_up = more_up && read_symbol(&up, up.start + up.size, name);
		if (more_up && symbol_matches(&up, size, fits))
			return (const void *)up.start;
		more_down = more_down && read_symbol(&down, down.start - 1, name);
		if (more_down && symbol_matches(&down, size, fits))
			return (const void *)down.start;
		cond_resched();
	}
	return ERR_PTR(-ENOENT);
}
