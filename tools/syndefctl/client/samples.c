// SPDX-License-Identifier: GPL-2.0
#include "client/netlink.h"
#include "client/samples.h"

/* A CPU that the flood has left keeps its last samples for ever. */
#define RECENT_MS	5000

/* Each tally is an object, used as a hash table of groups. */
struct tallies {
	struct json_object *prefixes;
	struct json_object *fingerprints;
	uint64_t samples;
};

static struct json_object *count(struct json_object *tally, const char *key)
{
	struct json_object *group = member(tally, key) ?: put_object(tally, key);

	put_number(group, "samples", get_number(group, "samples") + 1);
	return group;
}

static void count_prefix(struct json_object *tally, struct address source)
{
	struct words prefix = prefix_words(source, address_is_v6(&source) ? 48 : 24);

	put_string(count(tally, prefix.text), "prefix", prefix.text);
}

/* Flood tools often vary the TTL and the window, so those do not split a group. */
static void count_fingerprint(struct json_object *tally, const struct nl_reply *sample)
{
	unsigned int length = nl_number(sample, SYNDEF_A_LENGTH);
	unsigned int window = nl_number(sample, SYNDEF_A_WINDOW);
	unsigned int ttl = nl_number(sample, SYNDEF_A_TTL);
	const char *options = nl_string(sample, SYNDEF_A_OPTIONS);
	struct json_object *group = count(tally, words("%u %s", length, options).text);
	bool first = get_number(group, "samples") == 1;

	if (first) {
		put_number(group, "length", length);
		put_string(group, "options", options);
		put_number(group, "window", window);
	}
	if (get_number(group, "window") != window)
		put_string(group, "window", NULL);
	if (first || ttl < get_number(group, "ttl_min"))
		put_number(group, "ttl_min", ttl);
	if (first || ttl > get_number(group, "ttl_max"))
		put_number(group, "ttl_max", ttl);
}

static void on_sample(const struct nl_reply *sample, void *context)
{
	struct tallies *tallies = context;

	if (nl_number(sample, SYNDEF_A_AGE_MS) > RECENT_MS)
		return;
	tallies->samples++;
	count_prefix(tallies->prefixes, address_from_reply(sample, SYNDEF_A_SOURCE));
	count_fingerprint(tallies->fingerprints, sample);
}

static int commonest_first(const void *a, const void *b)
{
	return get_number(*(struct json_object **)b, "samples") -
	       get_number(*(struct json_object **)a, "samples");
}

static void rank(struct json_object *ranking, struct json_object *tally)
{
	struct json_object_iter group;

	json_object_object_foreachC(tally, group)
		json_object_array_add(ranking, json_object_get(group.val));
	json_object_array_sort(ranking, commonest_first);
	json_object_put(tally);
}

int samples_summarise(struct json_object *now)
{
	struct tallies tallies = {
		.prefixes = must(json_object_new_object()),
		.fingerprints = must(json_object_new_object()),
	};
	int err = nl_try_dump(SYNDEF_CMD_SAMPLE_GET, on_sample, &tallies);

	put_number(now, "samples", tallies.samples);
	rank(put_array(now, "prefixes"), tallies.prefixes);
	rank(put_array(now, "fingerprints"), tallies.fingerprints);
	return err;
}
