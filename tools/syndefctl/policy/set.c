// SPDX-License-Identifier: GPL-2.0
#include "policy/set.h"

static struct number number_before(struct number n)
{
	return (struct number){ n.high - !n.low, n.low - 1 };
}

void set_add(struct set *set, struct span span)
{
	*array_add(&set->spans) = span;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return number_less(a->first, b->first) ? -1 : number_less(b->first, a->first);
}

void set_finish(struct set *set)
{
	struct span *kept = set->spans.at;

	if (!set->spans.count)
		return;
	qsort(set->spans.at, set->spans.count, sizeof(*kept), compare_spans);
	array_for_each(span, &set->spans) {
		if (!number_is_max(kept->last) && number_less(number_next(kept->last), span->first))
			*++kept = *span;
		else if (number_less(kept->last, span->last))
			kept->last = span->last;
	}
	set->spans.count = kept + 1 - set->spans.at;
}

/* The index of the first span that reaches @n, or the number of spans. */
static size_t find_span(const struct set *set, struct number n)
{
	size_t low = 0, high = set->spans.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (number_less(set->spans.at[middle].last, n))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void set_add_except(struct set *set, struct span span, const struct set *unwanted)
{
	for (size_t i = find_span(unwanted, span.first); i < unwanted->spans.count; i++) {
		const struct span *hole = &unwanted->spans.at[i];

		if (number_less(span.last, hole->first))
			break;
		if (number_less(span.first, hole->first))
			set_add(set, (struct span){ span.first, number_before(hole->first) });
		if (!number_less(hole->last, span.last))
			return;
		span.first = number_next(hole->last);
	}
	set_add(set, span);
}

void set_subtract(struct set *set, const struct set *unwanted)
{
	struct set rest = {};

	if (!unwanted->spans.count)
		return;
	array_for_each(span, &set->spans)
		set_add_except(&rest, *span, unwanted);
	set_free(set);
	*set = rest;
}

bool set_has(const struct set *set, struct span span)
{
	size_t i = find_span(set, span.first);

	return i < set->spans.count && span_covers(&set->spans.at[i], &span);
}

bool set_covers(const struct set *outer, const struct set *inner)
{
	if (outer == inner)
		return true;
	array_for_each(span, &inner->spans)
		if (!set_has(outer, *span))
			return false;
	return true;
}

bool set_next(const struct set *set, struct number *n)
{
	size_t i = find_span(set, *n);

	if (i < set->spans.count && number_less(*n, set->spans.at[i].first))
		*n = set->spans.at[i].first;
	return i < set->spans.count;
}

bool set_next_shared(const struct set *a, const struct set *b, struct number *n)
{
	while (set_next(a, n) && set_next(b, n))
		if (set_has(a, (struct span){ *n, *n }))
			return true;
	return false;
}

void set_free(struct set *set)
{
	free(set->spans.at);
	*set = (struct set){};
}
