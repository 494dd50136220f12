// SPDX-License-Identifier: GPL-2.0
#include "compat/plain.h"
#include "history/attack.h"

#define READING_GAP_MS	500	/* readings that are closer would give wild rates */
#define SOURCES_COUNTED	512

#define SERIES_NAME(name)	#name,

const char * const attack_state_names[ATTACK_STATES] = { "ongoing", "ended", "interrupted" };
const char * const series_names[SERIES_COUNT] = { SERIES(SERIES_NAME) };

void attack_free(struct attack *attack)
{
	free(attack->readings.at);
	free(attack->signatures.at);
	free(attack->sources.at);
	free(attack->packets.at);
}

void attack_take_totals(struct attack *attack, const struct attack_event *event)
{
	attack->scope = event->scope;
	attack->target = event->target;
	if (!*attack->cause.text)
		attack->cause = event->cause;
	attack->seconds = event->seconds;
	attack->peak_rate = event->peak_rate;
	attack->total[SERIES_syns] = event->syns;
	attack->total[SERIES_strays] = event->strays;
}

void attack_take_outcomes(struct attack *attack, const struct outcomes *outcomes)
{
	attack->outcomes = *outcomes;
	attack->total[SERIES_served] = outcomes_sum(outcomes, SYNDEF_FATE_SERVED);
	attack->total[SERIES_delayed] = outcomes_sum(outcomes, SYNDEF_FATE_DELAYED);
	attack->total[SERIES_turned_away] = outcomes_sum(outcomes, SYNDEF_FATE_TURNED_AWAY);
}

/* Drop the reading whose neighbours are closest, which keeps the rest about evenly spread. */
static void thin_readings(struct attack *attack)
{
	struct reading *first = attack->readings.at, *last = first + attack->readings.count - 1;
	struct reading *least = first + 1;

	for (struct reading *each = least; each < last; each++) {
		if (each[1].ms - each[-1].ms < least[1].ms - least[-1].ms)
			least = each;
	}
	memmove(least, least + 1, (last - least) * sizeof(*least));
	attack->readings.count--;
}

void attack_add_reading(struct attack *attack, uint64_t ms)
{
	size_t count = attack->readings.count;
	struct reading *reading;

	if (count && ms < attack->readings.at[count - 1].ms + READING_GAP_MS)
		return;
	reading = array_add(&attack->readings);
	reading->ms = ms;
	memcpy(reading->n, attack->total, sizeof(reading->n));
	if (attack->readings.count > ATTACK_READINGS)
		thin_readings(attack);
}

double reading_rate(const struct reading *reading, enum series series)
{
	const struct reading *before = reading - 1;

	if (reading->ms <= before->ms || reading->n[series] < before->n[series])
		return 0;
	return 1000.0 * (reading->n[series] - before->n[series]) / (reading->ms - before->ms);
}

/* A signature's TTL range and window change while the module learns it. */
static bool signatures_are_akin(const struct signature *a, const struct signature *b)
{
	return a->family == b->family && a->syn.length == b->syn.length &&
	       !strcmp(a->syn.options.text, b->syn.options.text) &&
	       a->syn.ttl_min <= b->syn.ttl_max && b->syn.ttl_min <= a->syn.ttl_max;
}

void attack_add_signature(struct attack *attack, const struct signature *signature)
{
	struct signature copy = *signature;

	copy.row = (struct proc_row){};
	array_for_each(kept, &attack->signatures) {
		if (signatures_are_akin(kept, signature)) {
			*kept = copy;
			return;
		}
	}
	if (attack->signatures.count < ATTACK_SIGNATURES)
		*array_add(&attack->signatures) = copy;
}

static int commonest_first(const void *first, const void *second)
{
	const struct source *a = first, *b = second;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

void attack_rank_sources(struct attack *attack)
{
	if (attack->sources.count)
		qsort(attack->sources.at, attack->sources.count, sizeof(struct source),
		      commonest_first);
}

/* The rarer half is forgotten now and then, so a count can be too low but never too high. */
static void count_source(struct attack *attack, struct words prefix)
{
	array_for_each(source, &attack->sources) {
		if (!strcmp(source->prefix.text, prefix.text)) {
			source->samples++;
			return;
		}
	}
	if (attack->sources.count >= SOURCES_COUNTED) {
		attack_rank_sources(attack);
		attack->sources.count = SOURCES_COUNTED / 2;
	}
	*array_add(&attack->sources) = (struct source){ prefix, 1 };
}

/* Every sample has the same chance of being among those kept. */
void attack_add_packet(struct attack *attack, const struct packet *packet, uint64_t time_ms)
{
	uint64_t place = random() % ++attack->samples;
	struct kept_packet *kept;

	count_source(attack, source_prefix(packet->source));
	if (attack->packets.count < ATTACK_PACKETS)
		kept = array_add(&attack->packets);
	else if (place < ATTACK_PACKETS)
		kept = &attack->packets.at[place];
	else
		return;
	*kept = (struct kept_packet){ time_ms, packet->length, packet->captured };
	memcpy(kept->headers, packet->headers, packet->captured);
}
