/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of an image while they are being written. */
#ifndef SYNDEFCTL_POLICY_IMAGE_H
#define SYNDEFCTL_POLICY_IMAGE_H

#include "array.h"
#include "policy_tree.h"

struct image {
	struct syndef_policy_forest forests[2];
	ARRAY(struct syndef_policy_rule) rules;
	ARRAY(char) text;
	ARRAY(struct syndef_policy_node) nodes;
	ARRAY(u32) slots;
	ARRAY(struct syndef_policy_box) boxes;
	ARRAY(struct syndef_policy_test) tests;
	ARRAY(struct syndef_policy_set) sets;
	ARRAY(u32) buckets;
	ARRAY(u32) edges;
	ARRAY(struct syndef_policy_edge6) edges6;
	ARRAY(struct syndef_policy_filter) filters;
	ARRAY(struct sock_filter) insns;
};

struct set;

/* Each of these returns the index of what it added. */
u32 image_add_text(struct image *image, const char *text);
u32 image_add_set(struct image *image, const struct set *set, bool wide);

/* Join the sections into one block and free them. NULL if *@size is past the limit. */
void *image_finish(struct image *image, size_t *size);

#endif /* SYNDEFCTL_POLICY_IMAGE_H */
