/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a static variable of the kernel's, with exported functions only. */
#ifndef _SYNDEF_SYMBOL_H
#define _SYNDEF_SYMBOL_H

#include <linux/types.h>

typedef bool syndef_symbol_fn(const void *variable);

const void *syndef_symbol_find(const char *name, size_t size, const void *near,
			       syndef_symbol_fn *fits);

#endif /* _SYNDEF_SYMBOL_H */
