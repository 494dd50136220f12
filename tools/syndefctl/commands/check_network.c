// SPDX-License-Identifier: GPL-2.0
/* What is there to protect, how would it be protected, and what stands in the way? */
#include <glob.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/snapshot.h"
#include "commands/check.h"
#include "compat/plain.h"

#define PORTS_SHOWN	20
#define PORTS		(UINT16_MAX + 1)

/* @hex is an address as /proc/net/tcp prints it: 32-bit words in host order. */
static bool is_loopback(const char *hex)
{
	struct in6_addr in6 = {};
	uint32_t *word = in6.s6_addr32;

	if (sscanf(hex, "%8x%8x%8x%8x", &word[0], &word[1], &word[2], &word[3]) == 1)
		return in6.s6_addr[0] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&in6) ||
	       (IN6_IS_ADDR_V4MAPPED(&in6) && in6.s6_addr[12] == IN_LOOPBACKNET);
}

static void mark_listeners(const char *path, bool *listening)
{
	FILE *file = fopen(path, "re");
	char line[256], address[33];
	unsigned int port, state;

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*u: %32[0-9A-F]:%4x %*s %x", address, &port, &state) != 3)
			continue;
		/* Listeners come first, and a busy host has millions of other sockets. */
		if (state != TCP_LISTEN)
			break;
		listening[port] |= !is_loopback(address);
	}
	fclose(file);
}

static const char *local_challenge(struct exam *exam)
{
	if (exam->now && !string_is(exam->now, "challenge", "auto"))
		return get_string(exam->now, "challenge");
	return sysctl_number("net/ipv4/tcp_syncookies") > 0 ? "cookie" : "probe";
}

static void check_listeners(struct exam *exam)
{
	char list[PORTS_SHOWN * sizeof(", 65535")] = "";
	static bool listening[PORTS];
	unsigned int count = 0;

	mark_listeners("/proc/net/tcp", listening);
	mark_listeners("/proc/net/tcp6", listening);
	for (unsigned int port = 0; port < PORTS; port++) {
		if (listening[port] && count++ < PORTS_SHOWN)
			sprintf(strchr(list, '\0'), "%s%u", *list ? ", " : "", port);
	}
	if (!count) {
		find(exam, LEVEL_NOTE, "listeners", "No TCP port is open beyond loopback.");
		return;
	}
	find(exam, LEVEL_OK, "listeners", "In a flood, the %s challenge protects %s: %s%s.",
	     local_challenge(exam), plural_words(count, "local port").text, list,
	     count > PORTS_SHOWN ? " and more" : "");
}

static void check_cookies(struct exam *exam)
{
	if (sysctl_number("net/ipv4/tcp_syncookies") <= 0) {
		find(exam, LEVEL_WARNING, "syncookies",
		     "net.ipv4.tcp_syncookies is off, so listeners get the slower probe.");
		advise(exam, "sysctl net.ipv4.tcp_syncookies=1");
	} else if (!sysctl_number("net/ipv4/tcp_timestamps")) {
		find(exam, LEVEL_WARNING, "syncookies",
		     "Without timestamps, a cookie carries no window scale or SACK.");
		advise(exam, "sysctl net.ipv4.tcp_timestamps=1");
	} else {
		find(exam, LEVEL_OK, "syncookies", "Listeners accept cookies, with TCP options.");
	}
	if (sysctl_number("net/syndef/behind_gateway") == 1 &&
	    sysctl_number("net/ipv4/tcp_timestamps") != 2) {
		find(exam, LEVEL_WARNING, "gateway",
		     "A gateway cannot offer window scale or SACK on this host's behalf.");
		advise(exam, "sysctl net.ipv4.tcp_timestamps=2");
	}
}

static void check_conntrack(struct exam *exam)
{
	long long used = sysctl_number("net/netfilter/nf_conntrack_count");
	long long room = sysctl_number("net/netfilter/nf_conntrack_max");
	bool tight = used > room / 2;

	if (room <= 0) {
		find(exam, LEVEL_OK, "conntrack", "Not loaded, so there is no table to fill.");
		return;
	}
	find(exam, tight ? LEVEL_WARNING : LEVEL_OK, "conntrack",
	     "%s of %s entries are in use. A challenged SYN takes none%s.", count_words(used).text,
	     count_words(room).text, tight ? ", but a flood's first SYNs could fill the rest" : "");
	if (tight)
		advise(exam, "sysctl net.netfilter.nf_conntrack_max=%lld", 4 * used);
}

static size_t count_matches(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

static void check_transit(struct exam *exam)
{
	bool probed = !string_is(exam->now, "challenge", "cookie");
	const char *fate = probed ? "are protected too, but not by cookies" : "are not protected";
	enum level level = probed ? LEVEL_OK : LEVEL_WARNING;
	size_t before = json_object_array_length(exam->findings);

	if (!access("/sys/module/nf_nat", F_OK))
		find(exam, level, "nat", "NAT is loaded. Ports that it translates %s.", fate);
	if (sysctl_number("net/ipv4/ip_forward") > 0 ||
	    sysctl_number("net/ipv6/conf/all/forwarding") > 0)
		find(exam, level, "forwarding", "Hosts and containers behind this one %s.", fate);
	if (sysctl_number("net/bridge/bridge-nf-call-iptables") > 0 &&
	    count_matches("/sys/class/net/*/bridge"))
		find(exam, level, "bridging", "Hosts behind a bridge %s.", fate);

	if (json_object_array_length(exam->findings) == before)
		find(exam, LEVEL_OK, "nat", "Nothing is translated or forwarded here.");
	else if (!probed)
		advise(exam, "sysctl net.syndef.challenge=auto");
}

static void check_link(struct exam *exam, const char *link)
{
	size_t queues = count_matches(words("/sys/class/net/%s/queues/rx-*", link).text);
	struct words rps = file_line(words("/sys/class/net/%s/queues/rx-0/rps_cpus", link).text);
	bool steered = rps.text[strspn(rps.text, "0,")];
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	bool narrow = queues == 1 && cpus > 1 && !steered;

	find(exam, narrow ? LEVEL_WARNING : LEVEL_OK, "queues", "%s has %s%s for %s%s.", link,
	     plural_words(queues, "receive queue").text, steered ? " and RPS" : "",
	     plural_words(cpus, "CPU").text, narrow ? ", so one CPU takes a whole flood" : "");
	if (narrow)
		advise(exam, "Add RSS queues with 'ethtool -L %s combined %ld', or turn on RPS.",
		       link, cpus);
}

/* Only links with hardware behind them: the others run on the CPU of whatever feeds them. */
static void check_queues(struct exam *exam)
{
	glob_t devices = {};

	if (glob("/sys/class/net/*/device", 0, NULL, &devices))
		find(exam, LEVEL_NOTE, "queues", "There is no hardware link in this namespace.");
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		*strrchr(devices.gl_pathv[i], '/') = '\0';
		check_link(exam, basename(devices.gl_pathv[i]));
	}
	globfree(&devices);
}

void check_network(struct exam *exam)
{
	check_cookies(exam);
	check_listeners(exam);
	check_conntrack(exam);
	check_transit(exam);
	check_queues(exam);
}
