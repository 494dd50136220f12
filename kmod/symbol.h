/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a static variable of the kernel's, with exported functions only. */
#ifndef _SYNDEF_SYMBOL_H
#define _SYNDEF_SYMBOL_H

#include <linux/types.h>

const void *syndef_symbol_find(const char *name, size_t size, const void *near);

#endif /* _SYNDEF_SYMBOL_H */
