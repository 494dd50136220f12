/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of sysctl.d that are meant for syndef, beside the module's own values. */
#ifndef SYNDEFCTL_CLIENT_SETTINGS_H
#define SYNDEFCTL_CLIENT_SETTINGS_H

#include "base/array.h"
#include "base/words.h"

struct setting {
	const char *file;
	unsigned int line;
	struct words key;	/* with dots */
	struct words value;
	bool exists;		/* The module has such a knob, */
	struct words current;	/* and this is its value. */
};

struct settings {
	DECLARE_ARRAY(list, struct setting);	/* for each key, the line that counts */
	DECLARE_ARRAY(files, char *);
};

/* From the files that systemd-sysctl reads, in its order. The module must be loaded. */
struct settings settings_read(void);
void settings_free(struct settings *settings);

bool setting_is_in_force(const struct setting *setting);

/* The key of which @key looks like a misspelling, or "". */
struct words nearest_knob(const char *key);

#endif /* SYNDEFCTL_CLIENT_SETTINGS_H */
