// SPDX-License-Identifier: GPL-2.0
#include "image.h"
#include "set.h"

#define EDGES_PER_BUCKET_LOG 2

u32 image_add_text(struct image *image, const char *text)
{
	u32 index = image->text.count;
	size_t size = strlen(text) + 1;

	memcpy(array_extend(&image->text, size), text, size);
	return index;
}

/* Each edge is counted in the bucket after its own; the sums come later. */
static void add_edge(struct image *image, struct syndef_policy_set *set, struct number edge)
{
	u64 top = set->wide ? edge.high >> 32 : edge.low;

	if (set->wide)
		*array_add(&image->edges6) = (struct syndef_policy_edge6){ edge.high, edge.low };
	else
		*array_add(&image->edges) = edge.low;
	image->buckets.at[set->first_bucket + (top << set->bits >> 32) + 1]++;
	set->edges++;
}

u32 image_add_set(struct image *image, const struct set *set, bool wide)
{
	u32 bits = ilog2(2 * set->spans.count >> EDGES_PER_BUCKET_LOG | 1);
	struct syndef_policy_set *out = array_add(&image->sets);
	u32 *buckets;

	*out = (struct syndef_policy_set){
		.first_edge = wide ? image->edges6.count : image->edges.count,
		.first_bucket = image->buckets.count,
		.bits = min_t(u32, bits, SYNDEF_POLICY_MAX_SET_BITS),
		.wide = wide,
	};
	if (wide)
		array_reserve(&image->edges6, 2 * set->spans.count);
	else
		array_reserve(&image->edges, 2 * set->spans.count);
	buckets = array_extend(&image->buckets, BIT(out->bits) + 1);
	array_for_each(span, &set->spans) {
		add_edge(image, out, span->first);
		if (wide ? !number_is_max(span->last) : span->last.low < U32_MAX)
			add_edge(image, out, number_next(span->last));
	}
	for (u32 i = 0; i < BIT(out->bits); i++)
		buckets[i + 1] += buckets[i];
	return image->sets.count - 1;
}

void *image_finish(struct image *image, size_t *size)
{
	const struct {
		void *at;
		size_t count;
	} parts[SYNDEF_SECTIONS] = {
		[SYNDEF_SECTION_RULES]		= { image->rules.at, image->rules.count },
		[SYNDEF_SECTION_TEXT]		= { image->text.at, image->text.count },
		[SYNDEF_SECTION_NODES]		= { image->nodes.at, image->nodes.count },
		[SYNDEF_SECTION_SLOTS]		= { image->slots.at, image->slots.count },
		[SYNDEF_SECTION_BOXES]		= { image->boxes.at, image->boxes.count },
		[SYNDEF_SECTION_TESTS]		= { image->tests.at, image->tests.count },
		[SYNDEF_SECTION_SETS]		= { image->sets.at, image->sets.count },
		[SYNDEF_SECTION_BUCKETS]	= { image->buckets.at, image->buckets.count },
		[SYNDEF_SECTION_EDGES]		= { image->edges.at, image->edges.count },
		[SYNDEF_SECTION_EDGES6]		= { image->edges6.at, image->edges6.count },
		[SYNDEF_SECTION_FILTERS]	= { image->filters.at, image->filters.count },
		[SYNDEF_SECTION_INSNS]		= { image->insns.at, image->insns.count },
	};
	struct syndef_policy_header header = {
		.magic = SYNDEF_POLICY_MAGIC,
		.version = SYNDEF_POLICY_VERSION,
		.forests = { image->forests[0], image->forests[1] },
	};
	u8 *block = NULL;

	*size = sizeof(header);
	for (int i = 0; i < SYNDEF_SECTIONS; i++) {
		*size += -*size % SYNDEF_POLICY_ALIGN;
		header.sections[i] = (struct syndef_policy_section){ *size, parts[i].count };
		*size += parts[i].count * syndef_tree_element_size[i];
	}
	if (*size <= SYNDEF_POLICY_MAX_SIZE)
		block = memcpy(xcalloc(*size, 1), &header, sizeof(header));
	for (int i = 0; i < SYNDEF_SECTIONS; i++) {
		if (block && parts[i].count)
			memcpy(block + header.sections[i].offset, parts[i].at,
			       parts[i].count * syndef_tree_element_size[i]);
		free(parts[i].at);
	}
	return block;
}
