// SPDX-License-Identifier: GPL-2.0
/* The server's end of the key feed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "client/requests.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "feed/record.h"
#include "feed/vault.h"

#define SECRETS		"/proc/tcp_secrets"
#define UNAVAILABLE	"unavailable "
#define PERIOD_S	2
#define KEY_FORMAT	"%16" SCNx64 ".%16" SCNx64 "."

/* stdio would keep copies of the keys, so files are read and written directly. */
struct export {
	char secrets[4096];
	struct feed_record record;
	char text[FEED_TEXT_MAX];
};

static void read_secrets(char *text, size_t size)
{
	int fd = open(SECRETS, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, text, size - 1);

	if (len < 0 && (errno == EACCES || errno == EPERM))
		fail_with(EXIT_DENIED, "cannot read '%s': %m\n%s", SECRETS,
			  "It needs the host's root, and no confidentiality lockdown.");
	if (len < 0)
		fail("cannot read '%s': %m", SECRETS);
	text[len] = '\0';
	close(fd);
}

/* What follows @name on its line, or "". */
static const char *field(const char *text, const char *name)
{
	struct words start = words("\n%s ", name);
	const char *line = strstr(text, start.text);

	return line ? line + strlen(start.text) : "";
}

static bool parse_key(const char *text, uint64_t *key)
{
	return sscanf(text, KEY_FORMAT, &key[0], &key[1]) == 2;
}

static void parse_secrets(struct feed_record *record, const char *text)
{
	uint64_t jiffies, hz, *v4 = record->keys[false], *v6 = record->keys[true];

	if (!strncmp(text, UNAVAILABLE, strlen(UNAVAILABLE)))
		fail("the module cannot export this kernel's keys: %.*s",
		     (int)strcspn(text + strlen(UNAVAILABLE), "\n"), text + strlen(UNAVAILABLE));
	if (sscanf(text, "%" SCNu64 " %*u %" SCNu64 KEY_FORMAT KEY_FORMAT, &jiffies, &hz, &v4[0],
		   &v4[1], &v4[2], &v4[3]) != 6 || !hz ||
	    sscanf(field(text, "tcp_clock_ms"), "%" SCNu64, &record->tcp_clock) != 1)
		fail("'%s' is not in the format that this syndefctl knows", SECRETS);
	record->cookie_clock = jiffies * 1000 / hz;
	record->has_keys[false] = true;
	record->has_keys[true] = parse_key(field(text, "ipv6_key0"), &v6[0]) &&
				 parse_key(field(text, "ipv6_key1"), &v6[2]);
}

static void add_listener(const struct address *address, const struct syndef_listener *offer,
			 void *context)
{
	struct feed_listener listener = { .v6 = address_is_v6(address), .offer = *offer };
	struct feed_record *record = context;

	memcpy(listener.address, address->bytes, sizeof(listener.address));

	/* Reuseport groups may shrink it. */
	if (record->count == FEED_LISTENERS_MAX)
		feed_tidy(record);
	if (record->count == FEED_LISTENERS_MAX)
		fail("this host has more than %d listeners, which is a feed's limit",
		     FEED_LISTENERS_MAX);
	record->listeners[record->count++] = listener;
}

static void write_all(const char *text, size_t len)
{
	while (len) {
		ssize_t done = write(STDOUT_FILENO, text, len);

		if (done < 0)
			fail("cannot write to standard output: %m");
		text += done;
		len -= done;
	}
}

static void send_record(struct export *export)
{
	struct feed_record *record = &export->record;
	size_t len;

	module_each_listener(add_listener, record);
	feed_tidy(record);

	record->time = clock_ms(CLOCK_REALTIME);
	read_secrets(export->secrets, sizeof(export->secrets));
	parse_secrets(record, export->secrets);
	len = feed_format(export->text, record);
	explicit_bzero(export->secrets, sizeof(export->secrets));
	explicit_bzero(record, offsetof(struct feed_record, listeners));

	write_all(export->text, len);
	explicit_bzero(export->text, len);
	vault_wipe_stack();
}

static void warn_of_mistakes(void)
{
	struct stat out;

	if (!fstat(STDOUT_FILENO, &out) && S_ISREG(out.st_mode) && out.st_mode & 0004)
		complain("warning: writing keys to a file that anybody can read");
	if (!sysctl_number("net/syndef/behind_gateway"))
		complain("warning: net.syndef.behind_gateway is 0, so gateways will use probes");
	else if (sysctl_number("net/ipv4/tcp_timestamps") != 2)
		complain("warning: net.ipv4.tcp_timestamps is not 2, so %s",
			 "gateways will offer no timestamps, window scale or SACK");
}

int cmd_secrets(int argc, char **argv)
{
	static const struct option options[] = { { "follow", no_argument, NULL, 'f' }, {} };
	struct export *export = vault_alloc(sizeof(*export));
	bool follow = false;

	while (next_option(argc, argv, options))
		follow = true;
	operands(argc, argv, 0, 0, "secrets [--follow]");

	send_record(export);
	warn_of_mistakes();
	while (follow) {
		sleep(PERIOD_S);
		send_record(export);
	}
	return EXIT_SUCCESS;
}
