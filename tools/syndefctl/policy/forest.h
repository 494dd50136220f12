/* SPDX-License-Identifier: GPL-2.0 */
/* Builds one family's decision trees over its boxes. */
#ifndef SYNDEFCTL_POLICY_FOREST_H
#define SYNDEFCTL_POLICY_FOREST_H

#include "policy/image.h"

#define CUT_WORDS (SYNDEF_KEY_PROTO + 1)

/* The values that each word of the key can have in a box. */
struct shape {
	struct syndef_policy_range words[CUT_WORDS];
};

/* @shapes are those of the last @count boxes in @image. Returns the forest's work. */
u64 forest_build(struct image *image, const struct shape *shapes, u32 count,
		 struct syndef_policy_forest *forest);

#endif /* SYNDEFCTL_POLICY_FOREST_H */
