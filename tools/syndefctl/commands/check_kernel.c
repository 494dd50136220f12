// SPDX-License-Identifier: GPL-2.0
/* Does this kernel have what the module needs? */
#include <string.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "commands/check.h"
#include "compat/plain.h"

#define OLDEST_RELEASE	"6.1"

static const struct feature {
	const char *option;
	enum level level;
	const char *loss;
} features[] = {
	{ "CONFIG_MODULES", LEVEL_PROBLEM, "no module can be loaded" },
	{ "CONFIG_NETFILTER", LEVEL_PROBLEM, "syndef cannot see packets" },
	{ "CONFIG_SYN_COOKIES", LEVEL_PROBLEM, "syndef cannot make cookies" },
	{ "CONFIG_KALLSYMS_ALL", LEVEL_NOTE, "this host cannot give its keys to a gateway" },
};

/* zlib reads plain files as well. */
static gzFile open_config(const char *release)
{
	return gzopen("/proc/config.gz", "re") ?:
	       gzopen(words("/boot/config-%s", release).text, "re") ?:
	       gzopen(words("/lib/modules/%s/build/.config", release).text, "re");
}

static bool is_enabled(gzFile config, const char *option)
{
	struct words wanted = words("%s=y\n", option);
	char line[256];

	gzrewind(config);
	while (gzgets(config, line, sizeof(line))) {
		if (!strcmp(line, wanted.text))
			return true;
	}
	return false;
}

static void check_features(struct exam *exam, gzFile config, const char *release)
{
	bool complete = true;

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (is_enabled(config, features[i].option))
			continue;
		find(exam, features[i].level, "kernel", "Linux %s lacks %s, so %s.", release,
		     features[i].option, features[i].loss);
		complete = false;
	}
	if (complete)
		find(exam, LEVEL_OK, "kernel", "Linux %s has every feature that syndef uses.",
		     release);
}

void check_kernel(struct exam *exam)
{
	struct utsname host;
	gzFile config;

	uname(&host);
	if (strverscmp(host.release, OLDEST_RELEASE) < 0) {
		find(exam, LEVEL_PROBLEM, "kernel", "Linux %s is too old.", host.release);
		advise(exam, "Boot Linux " OLDEST_RELEASE " or later.");
		return;
	}
	config = open_config(host.release);
	if (!config) {
		find(exam, LEVEL_NOTE, "kernel",
		     "Linux %s is new enough, but its configuration is not in /proc or /boot.",
		     host.release);
		return;
	}
	check_features(exam, config, host.release);
	gzclose(config);
}
