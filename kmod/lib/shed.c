// SPDX-License-Identifier: GPL-2.0
/*
 * An ACK does not say what its SYN looked like, so each signature is given
 * the credit for every handshake that the service finished. One that still
 * has 16 SYNs to a handshake is certain to be mostly flood.
 */
#include "lib/shed.h"

#define LEARN_SYNS	4096
#define LEARN_RATIO	16
#define KEEP_SYNS	512
#define KEEP_RATIO	8

/* Senders start at 32, 64, 128 or 255, and the path takes some off. */
static int ttl_class(u8 ttl)
{
	return (ttl > 32) + (ttl > 64) + (ttl > 128);
}

static bool alike(const struct syndef_signature *a, const struct syndef_signature *b)
{
	return a->layout == b->layout && a->shape.len == b->shape.len &&
	       a->shape.v6 == b->shape.v6 &&
	       ttl_class(a->shape.ttl_min) == ttl_class(b->shape.ttl_min);
}

static void reinforce(struct syndef_lesson *lesson, union syndef_shape seen, u32 weight)
{
	union syndef_shape *shape = &lesson->signature.shape;

	lesson->syns += weight;
	shape->ttl_min = min(shape->ttl_min, seen.ttl_min);
	shape->ttl_max = max(shape->ttl_max, seen.ttl_max);
	/* A majority vote on the window */
	if (shape->window == seen.window) {
		lesson->votes += weight;
	} else if (lesson->votes > weight) {
		lesson->votes -= weight;
	} else {
		shape->window = seen.window;
		lesson->votes = weight - lesson->votes;
	}
}

/*
 * A sample that fits no lesson wears down the weakest and at last replaces
 * it, so the counts never overestimate.
 */
void syndef_lessons_sample(struct syndef_lessons *lessons, const struct syndef_signature *sample,
			   u32 weight)
{
	struct syndef_lesson *weakest = lessons->lesson;
	int i;

	for (i = 0; i < SYNDEF_SIGNATURES; i++) {
		struct syndef_lesson *lesson = &lessons->lesson[i];

		if (lesson->syns && alike(&lesson->signature, sample)) {
			reinforce(lesson, sample->shape, weight);
			return;
		}
		if (lesson->syns < weakest->syns)
			weakest = lesson;
	}
	if (weakest->syns > weight)
		weakest->syns -= weight;
	else
		*weakest = (struct syndef_lesson){ *sample, weight, weight };
}

void syndef_lessons_fade(struct syndef_lessons *lessons)
{
	int i;

	for (i = 0; i < SYNDEF_SIGNATURES; i++) {
		lessons->lesson[i].syns /= 2;
		lessons->lesson[i].votes /= 2;
	}
	lessons->finished /= 2;
}

static void set(struct syndef_signature *slot, u64 shape, u64 layout)
{
	/* Leave the cache line alone if nothing changed. */
	if (slot->shape.word != shape || slot->layout != layout) {
		WRITE_ONCE(slot->layout, layout);
		WRITE_ONCE(slot->shape.word, shape);
	}
}

void syndef_lessons_publish(struct syndef_lessons *lessons, struct syndef_shed *shed)
{
	int i, used = 0;

	for (i = 0; i < SYNDEF_SIGNATURES; i++) {
		struct syndef_lesson *lesson = &lessons->lesson[i];
		union syndef_shape shape = lesson->signature.shape;
		bool keep = lesson->learned;

		lesson->learned = lesson->syns >= (keep ? KEEP_SYNS : LEARN_SYNS) &&
				  lesson->syns / (keep ? KEEP_RATIO : LEARN_RATIO) >
				  lessons->finished;
		if (!lesson->learned)
			continue;
		shape.any_window = lesson->votes < lesson->syns / 2;
		if (shape.any_window)
			shape.window = 0;
		set(&shed->signature[used++], shape.word, lesson->signature.layout);
	}
	while (used < SYNDEF_SIGNATURES)
		set(&shed->signature[used++], 0, 0);
}
