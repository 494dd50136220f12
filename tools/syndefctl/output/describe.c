// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "client/snapshot.h"
#include "output/describe.h"
#include "uapi/counters.h"

#define TOTAL(name, help)	{ #name, help, GROUP_TOTAL },
#define PASSED(name, help)	{ #name, help, GROUP_PASSED },
#define CHALLENGED(name, help)	{ #name, help, GROUP_CHALLENGED },
#define DROPPED(name, help)	{ #name, help, GROUP_DROPPED },
#define SEGMENT(name, help)	{ #name, help, GROUP_SEGMENT },
#define EVENT(name, help)	{ #name, help, GROUP_EVENT },

const struct counter counters[] = {
	SYNDEF_TOTALS(TOTAL)
	SYNDEF_SYN_PASSED(PASSED)
	SYNDEF_SYN_CHALLENGED(CHALLENGED)
	SYNDEF_SYN_DROPPED(DROPPED)
	SYNDEF_SEGMENTS(SEGMENT)
	SYNDEF_EVENTS(EVENT)
	{}
};

const struct counter *find_counter(const char *name)
{
	for_each_counter(counter) {
		if (!strcmp(counter->name, name))
			return counter;
	}
	return NULL;
}

struct term {
	const char *name;
	const char *meaning;
};

static const char *look_up(const struct term *term, const char *name)
{
	while (term->name && strcmp(term->name, name))
		term++;
	return term->meaning ?: name;
}

const char *describe_cause(const char *cause)
{
	static const struct term causes[] = {
		{ "rate", "SYNs exceeded syn_threshold" },
		{ "imbalance", "SYNs outran completed handshakes" },
		{ "queue", "the listener's SYN queue was full" },
		{ "strays", "segments of no connection poured in" },
		{}
	};

	return look_up(causes, cause);
}

const char *describe_path(const char *path)
{
	static const struct term paths[] = {
		{ "listener", "a listener on this host takes its connections" },
		{ "translated", "NAT sends its connections elsewhere" },
		{ "forwarded", "it is routed to another host" },
		{ "bridged", "it is bridged to another host" },
		{ "queued", "the firewall hands its SYNs to a queue or a load balancer" },
		{ "firewalled", "the firewall refuses its SYNs" },
		{ "closed", "nothing listens on it" },
		{ "no-syncookies", "net.ipv4.tcp_syncookies is 0" },
		{ "configured", "net.syndef.challenge or a policy rule says so" },
		{ "gateway", "this host is a gateway for its server" },
		{ "stale-keys", "the key feed from its server has stopped" },
		{ "unknown", "no SYN has yet shown where its connections go" },
		{}
	};

	return look_up(paths, path);
}

const char *describe_challenge(const char *challenge)
{
	static const struct term challenges[] = {
		{ "cookie", "a cookie, which costs them no time" },
		{ "probe", "a probe, which costs them a round trip or a retransmission" },
		{ "reset", "a reset, and must connect again" },
		{ "retransmit", "no answer until they retransmit, about a second later" },
		{ "auto", "a challenge that is yet to be chosen" },
		{}
	};

	return look_up(challenges, challenge);
}

struct words target_words(struct json_object *object)
{
	if (!member(object, "address"))
		return words("every address");
	if (!member(object, "port"))
		return words("%s, every port", get_string(object, "address"));
	return words("%s port %s", get_string(object, "address"), get_string(object, "port"));
}

struct words ttl_words(struct json_object *object)
{
	if (string_is(object, "ttl_min", get_string(object, "ttl_max")))
		return words("%s", get_string(object, "ttl_min"));
	return words("%s-%s", get_string(object, "ttl_min"), get_string(object, "ttl_max"));
}

struct words headline_words(struct json_object *now)
{
	uint64_t attacks = get_number(now, "attacks_active");
	struct words seen = attacks ? plural_words(attacks, "attack") : words("no attack");

	if (string_is(now, "mode", "off"))
		return words("off: not protected, because net.syndef.mode is off");
	if (string_is(now, "mode", "observe"))
		return words("observing: %s in progress; nothing is challenged or dropped",
			     seen.text);
	return words("%s: %s in progress (mode %s)", get_string(now, "state"), seen.text,
		     get_string(now, "mode"));
}

enum colour headline_colour(struct json_object *now)
{
	if (get_number(now, "attacks_active") || string_is(now, "state", "degraded"))
		return RED;
	return snapshot_protects(now) ? GREEN : YELLOW;
}
