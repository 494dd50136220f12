// SPDX-License-Identifier: GPL-2.0
/*
 * A cut takes a window of bits from one word of the key and has a slot for each
 * value, as in HiCuts. The window may lie anywhere in the word, since a cut only
 * narrows down the candidates, and each box is checked in full at the end.
 *
 * A box that spans many slots is copied to all of them, which is what makes
 * such trees explode. So where more than a few wide boxes pile up, they are put
 * off to the next tree, which will cut them on another word. If the trees still
 * take too much memory or time, they are built again to a more frugal plan.
 */
#include "policy/forest.h"

#define MAX_WINDOW_BITS	14
#define NARROW_SLOTS	4	/* a box that spans more is wide */
#define SMALL_NODE	16	/* never worth another tree */

/* Costs are logarithms of numbers of candidates, in these parts of a bit. */
#define ONE_BIT		16
#define MIN_GAIN	(ONE_BIT / 2)
#define NEXT_TREE_COST	(2 * ONE_BIT)

/* For one family under one plan. Tests lower it. */
static struct {
	size_t bytes;
	u64 effort;		/* boxes and slots looked at */
} budget = { 5 << 20, 40 << 20 };

static const struct plan {
	u32 pile;		/* wide boxes that one slot may be given */
	u32 leaf;		/* boxes that are not worth a cut */
} plans[] = {
	{ 8, 2 }, { 4, 4 }, { 2, 8 }, { 0, 16 }, { 0, 256 }, { 0, U32_MAX },
};

struct window {
	u8 word, shift;
	u32 mask;
};

/* The slots of a window that a box reaches. They may wrap around. */
struct extent {
	u32 first, count;
	bool wide;
};

/* Boxes by their index in the builder's shapes, in rising order. */
struct group {
	u32 *at;
	u32 count;
};

/* What the cuts above a node have looked at. */
struct trail {
	u32 used[CUT_WORDS];
	u32 depth;
};

struct builder {
	struct image *image;
	const struct shape *shapes;
	u32 first_box;
	const struct plan *plan;
	u64 effort;
	size_t old_nodes, old_slots;	/* of the other family */
	bool last_tree;
	bool *put_off;
	/* Left by survey(): each box's reach, and the narrow and wide boxes in each slot. */
	struct extent *reaches;
	u32 narrow[BIT(MAX_WINDOW_BITS) + 1], wide[BIT(MAX_WINDOW_BITS) + 1];
};

static bool over_budget(const struct builder *b)
{
	size_t bytes = (b->image->nodes.count - b->old_nodes) * sizeof(*b->image->nodes.at) +
		       (b->image->slots.count - b->old_slots) * sizeof(*b->image->slots.at);

	return b->effort > budget.effort || bytes > budget.bytes;
}

static u32 cost_of(u32 candidates)
{
	u32 whole = ilog2(candidates | 1);

	return whole * ONE_BIT + ((u64)candidates * ONE_BIT >> whole) % ONE_BIT;
}

static struct extent reach_of(const struct shape *shape, struct window window)
{
	struct syndef_policy_range range = shape->words[window.word];
	u32 first = range.low >> window.shift;
	u32 more = ((range.low + range.span) >> window.shift) - first;

	if (more >= window.mask)
		return (struct extent){ 0, window.mask + 1, true };
	return (struct extent){ first & window.mask, more + 1, more >= NARROW_SLOTS };
}

/* Returns the slots that the narrow boxes take in all. */
static u32 survey(struct builder *b, struct group boxes, struct window window)
{
	u32 slots = window.mask + 1, taken = 0;

	memset(b->narrow, 0, slots * sizeof(*b->narrow));
	memset(b->wide, 0, slots * sizeof(*b->wide));
	for (u32 i = 0; i < boxes.count; i++) {
		struct extent reach = reach_of(&b->shapes[boxes.at[i]], window);
		u32 *changes = reach.wide ? b->wide : b->narrow, end = reach.first + reach.count;

		changes[reach.first]++;
		changes[0] += end > slots;
		changes[end > slots ? end - slots : end]--;
		taken += reach.wide ? 0 : reach.count;
		b->reaches[i] = reach;
	}
	for (u32 slot = 1; slot < slots; slot++) {
		b->narrow[slot] += b->narrow[slot - 1];
		b->wide[slot] += b->wide[slot - 1];
	}
	b->effort += boxes.count + slots / 4;
	return taken;
}

static u32 pile_limit(const struct builder *b, struct group boxes)
{
	return boxes.count <= SMALL_NODE || b->last_tree ? U32_MAX : b->plan->pile;
}

/* What is left to do after this cut, summed over a packet for each box. */
static u64 window_cost(struct builder *b, struct group boxes, struct window window)
{
	u32 mean_narrow = survey(b, boxes, window) / (window.mask + 1);
	u32 limit = pile_limit(b, boxes);
	u64 cost = 0;

	for (u32 i = 0; i < boxes.count; i++) {
		u32 slot = b->reaches[i].first, pile = b->wide[slot];

		if (!b->reaches[i].wide)
			cost += cost_of(b->narrow[slot] + (pile > limit ? 0 : pile));
		else if (pile > limit)
			cost += cost_of(pile) + NEXT_TREE_COST;
		else
			cost += cost_of(pile + mean_narrow);
	}
	return cost;
}

/* The bits of a word in which the ends of some boxes differ. */
static u32 telling_bits(const struct builder *b, struct group boxes, u32 word)
{
	struct syndef_policy_range first = b->shapes[boxes.at[0]].words[word];
	u32 bits = 0;

	for (u32 i = 1; i < boxes.count; i++) {
		struct syndef_policy_range range = b->shapes[boxes.at[i]].words[word];

		bits |= (range.low ^ first.low) |
			((range.low + range.span) ^ (first.low + first.span));
	}
	return word < SYNDEF_KEY_SPORT ? bits : bits & ~SYNDEF_KEY_ABSENT;
}

/* The widest window from @shift up that has no used bit and ends in a telling one. */
static u32 window_mask(u32 telling, u32 used, u32 shift, u32 max_bits)
{
	u32 mask = BIT(__builtin_ctz(used >> shift | BIT(max_bits))) - 1;

	return BIT(ilog2(telling >> shift & mask) + 1) - 1;
}

static bool choose_window(struct builder *b, struct group boxes, const struct trail *trail,
			  struct window *best)
{
	u32 max_bits = min_t(u32, ilog2(boxes.count) + 2, MAX_WINDOW_BITS);
	u64 least = (u64)boxes.count * (cost_of(boxes.count) - MIN_GAIN);
	bool found = false;

	for (u32 word = 0; word < CUT_WORDS; word++) {
		u32 telling = telling_bits(b, boxes, word) & ~trail->used[word];

		/* A perfect cut costs nothing, and ends the search. */
		for (u32 left = telling; left && least; left &= left - 1) {
			struct window window = { .word = word, .shift = __builtin_ctz(left) };
			u64 cost;

			window.mask =
				window_mask(telling, trail->used[word], window.shift, max_bits);
			cost = window_cost(b, boxes, window);
			if (cost < least) {
				least = cost;
				*best = window;
				found = true;
			}
		}
	}
	return found;
}

static bool piles_up(struct builder *b, struct extent reach, u32 mask, u32 limit)
{
	for (u32 i = 0; reach.wide && i < reach.count; i++, b->effort++)
		if (b->wide[(reach.first + i) & mask] > limit)
			return true;
	return false;
}

/*
 * The boxes of each slot, less those put off. All share one allocation, which
 * starts at the first slot's. NULL if that would be past the budget.
 */
static struct group *distribute(struct builder *b, struct group boxes, struct window window)
{
	u32 limit = pile_limit(b, boxes), *next;
	struct group *slots;
	u64 total = 0;

	survey(b, boxes, window);
	for (u32 i = 0; i < boxes.count; i++) {
		if (piles_up(b, b->reaches[i], window.mask, limit)) {
			b->put_off[boxes.at[i]] = true;
			b->reaches[i].count = 0;
		}
		total += b->reaches[i].count;
	}
	b->effort += 4 * total;
	if (over_budget(b))
		return NULL;

	slots = xcalloc(window.mask + 1, sizeof(*slots));
	for (u32 i = 0; i < boxes.count; i++)
		for (u32 j = 0; j < b->reaches[i].count; j++)
			slots[(b->reaches[i].first + j) & window.mask].count++;
	next = xcalloc(total, sizeof(*next));
	for (u32 slot = 0; slot <= window.mask; slot++) {
		slots[slot].at = next;
		next += slots[slot].count;
		slots[slot].count = 0;
	}
	for (u32 i = 0; i < boxes.count; i++) {
		for (u32 j = 0; j < b->reaches[i].count; j++) {
			struct group *slot = &slots[(b->reaches[i].first + j) & window.mask];

			slot->at[slot->count++] = boxes.at[i];
		}
	}
	return slots;
}

static u32 work_of(const struct image *image, u32 ref)
{
	if (ref > SYNDEF_REF_NONE)
		return image->nodes.at[ref & SYNDEF_REF_INDEX].work;
	return ref == SYNDEF_REF_NONE ? 0 : image->boxes.at[ref].work;
}

static u32 depth_of(const struct image *image, u32 ref)
{
	return ref & SYNDEF_REF_CUT ? image->nodes.at[ref & SYNDEF_REF_INDEX].depth : 0;
}

static u32 add_leaf(struct builder *b, struct group boxes)
{
	struct image *image = b->image;
	struct syndef_policy_node node = { .first = image->slots.count, .last = boxes.count - 1 };

	if (boxes.count <= 1)
		return boxes.count ? b->first_box + boxes.at[0] : SYNDEF_REF_NONE;
	for (u32 i = 0; i < boxes.count; i++) {
		u32 box = b->first_box + boxes.at[i];

		*array_add(&image->slots) = box;
		node.work = min_t(u64, (u64)node.work + work_of(image, box), INT32_MAX);
	}
	*array_add(&image->nodes) = node;
	return SYNDEF_REF_LEAF | (image->nodes.count - 1);
}

static u32 add_cut(struct image *image, struct window window, const u32 *refs)
{
	struct syndef_policy_node node = {
		.first = image->slots.count,
		.last = window.mask,
		.word = window.word,
		.shift = window.shift,
	};

	for (u32 slot = 0; slot <= window.mask; slot++) {
		*array_add(&image->slots) = refs[slot];
		node.work = max(node.work, work_of(image, refs[slot]) + 1);
		node.depth = max_t(u32, node.depth, depth_of(image, refs[slot]) + 1);
	}
	*array_add(&image->nodes) = node;
	return SYNDEF_REF_CUT | (image->nodes.count - 1);
}

/*
 * The first slot with the same boxes as @slot, whose branch it can share.
 * @table holds earlier slots plus one, by a hash of their boxes.
 */
static u32 first_alike(const struct group *slots, u32 slot, u32 *table, u32 table_mask)
{
	struct group boxes = slots[slot];
	u32 hash = 0;

	for (u32 i = 0; i < boxes.count; i++)
		hash = (hash + boxes.at[i] + 1) * 0x9e3779b1;
	for (hash >>= 16; table[hash & table_mask]; hash++) {
		u32 other = table[hash & table_mask] - 1;

		if (slots[other].count == boxes.count &&
		    !memcmp(slots[other].at, boxes.at, boxes.count * sizeof(*boxes.at)))
			return other;
	}
	table[hash & table_mask] = slot + 1;
	return slot;
}

static u32 build_node(struct builder *b, struct group boxes, struct trail trail)
{
	u32 *refs, *table, ref;
	struct window window = {};
	struct group *slots;

	if (boxes.count <= b->plan->leaf || trail.depth == SYNDEF_POLICY_MAX_DEPTH)
		return add_leaf(b, boxes);
	if (over_budget(b))
		return SYNDEF_REF_NONE;
	if (!choose_window(b, boxes, &trail, &window))
		return add_leaf(b, boxes);
	slots = distribute(b, boxes, window);
	if (!slots)
		return SYNDEF_REF_NONE;

	trail.used[window.word] |= window.mask << window.shift;
	trail.depth++;
	refs = xcalloc(window.mask + 1, sizeof(*refs));
	table = xcalloc(2 * (window.mask + 1), sizeof(*table));
	for (u32 slot = 0; slot <= window.mask; slot++) {
		u32 alike = first_alike(slots, slot, table, 2 * window.mask + 1);

		refs[slot] = alike < slot ? refs[alike] : build_node(b, slots[slot], trail);
	}
	ref = add_cut(b->image, window, refs);
	free(table);
	free(refs);
	free(slots->at);
	free(slots);
	return ref;
}

/* Build a tree, and leave in @boxes those that it put off. */
static struct syndef_policy_root build_tree(struct builder *b, struct group *boxes)
{
	struct syndef_policy_root root = { .first_box = b->first_box + boxes->at[0] };
	u32 left = 0;

	root.ref = build_node(b, *boxes, (struct trail){});
	for (u32 i = 0; i < boxes->count; i++) {
		if (b->put_off[boxes->at[i]])
			boxes->at[left++] = boxes->at[i];
		b->put_off[boxes->at[i]] = false;
	}
	boxes->count = left;
	return root;
}

/* False if the budget ran out, which leaves the trees incomplete. */
static bool follow_plan(struct builder *b, u32 count, struct syndef_policy_forest *forest)
{
	struct group boxes = { xcalloc(count, sizeof(*boxes.at)), count };

	for (u32 i = 0; i < count; i++)
		boxes.at[i] = i;
	b->image->nodes.count = b->old_nodes;
	b->image->slots.count = b->old_slots;
	b->effort = 0;
	*forest = (struct syndef_policy_forest){};
	while (boxes.count) {
		b->last_tree = forest->count == SYNDEF_POLICY_MAX_TREES - 1;
		forest->roots[forest->count++] = build_tree(b, &boxes);
	}
	free(boxes.at);
	return !over_budget(b);
}

u64 forest_build(struct image *image, const struct shape *shapes, u32 count,
		 struct syndef_policy_forest *forest)
{
	struct builder *b = xcalloc(1, sizeof(*b));
	u64 work = 0;

	b->image = image;
	b->shapes = shapes;
	b->first_box = image->boxes.count - count;
	b->old_nodes = image->nodes.count;
	b->old_slots = image->slots.count;
	b->put_off = xcalloc(count, sizeof(*b->put_off));
	b->reaches = xcalloc(count, sizeof(*b->reaches));

	/* The last plan makes a plain list, which is complete whatever the budget. */
	b->plan = plans;
	while (!follow_plan(b, count, forest) && b->plan < plans + ARRAY_SIZE(plans) - 1)
		b->plan++;
	for (u32 i = 0; i < forest->count; i++)
		work += work_of(image, forest->roots[i].ref);
	free(b->reaches);
	free(b->put_off);
	free(b);
	return work;
}
