// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "client/settings.h"
#include "policy/text.h"

#define KNOB_PREFIX	"net.syndef."
#define MAX_SLIPS	2	/* letters added, missing or wrong in a name that is still known */
#define FILE_MAX_MIB	1

/* A file hides those of the same name in later folders. */
#define FILE_PATTERN	"{/etc,/run,/usr/local/lib,/usr/lib,/lib}/sysctl.d/*.conf"

static bool is_near(const char *a, const char *b, unsigned int slips)
{
	for (; *a && tolower((u8)*a) == tolower((u8)*b); b++)
		a++;
	if (!*a || !*b)
		return strlen(a) + strlen(b) <= slips;
	return slips && (is_near(a + 1, b, slips - 1) || is_near(a, b + 1, slips - 1) ||
			 is_near(a + 1, b + 1, slips - 1));
}

/* Later parts of a key can be the name of a link, which may be anything. */
static bool is_meant_for_syndef(struct words key)
{
	char *rest = key.text, *part;

	for (int i = 0; i < 3 && (part = strsep(&rest, ".")); i++)
		if (strcasestr(part, "syndef") || is_near(part, "syndef", MAX_SLIPS))
			return true;
	return false;
}

static void replace_all(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text++ = to;
}

static void add_setting(struct settings *settings, const struct setting *setting)
{
	array_for_each(earlier, &settings->list) {
		if (!strcmp(earlier->key.text, setting->key.text)) {
			*earlier = *setting;
			return;
		}
	}
	*array_add(&settings->list) = *setting;
}

/* A '-' before a key says that it may be missing. A key with wildcards names no one knob. */
static void read_setting(struct settings *settings, const struct text *text, char *line)
{
	struct setting setting = { text->name, text->line };
	bool optional = *line == '-';
	char *key = trim(strsep(&line, "=")), *path;

	setting.key = words("%s", key + optional + (key[optional] == '/'));
	setting.value = words("%s", line ? trim(line) : "");
	replace_all(setting.key.text, '/', '.');
	if (strpbrk(key, "*?[") || !is_meant_for_syndef(setting.key))
		return;
	path = xasprintf("/proc/sys/%s", setting.key.text);
	replace_all(path, '.', '/');
	setting.exists = !access(path, F_OK);
	setting.current = file_line(path);
	free(path);
	if (setting.exists ? line && !strncmp(setting.key.text, KNOB_PREFIX, strlen(KNOB_PREFIX)) :
			     !optional)
		add_setting(settings, &setting);
}

static int compare_file_names(const void *a, const void *b)
{
	return strcmp(basename(*(char * const *)a), basename(*(char * const *)b));
}

static void find_files(struct settings *settings)
{
	glob_t found = {};

	glob(FILE_PATTERN, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		bool hidden = false;

		array_for_each(file, &settings->files)
			hidden |= !compare_file_names(file, &found.gl_pathv[i]);
		if (!hidden)
			*array_add(&settings->files) = must(strdup(found.gl_pathv[i]));
	}
	globfree(&found);
	if (settings->files.count)
		qsort(settings->files.at, settings->files.count, sizeof(char *), compare_file_names);
}

/* This reads more encodings than systemd does, so a file that it skips shows as not in force. */
struct settings settings_read(void)
{
	struct settings settings = {};

	find_files(&settings);
	array_for_each(file, &settings.files) {
		struct text text;
		char *line;

		text_open(&text, *file, FILE_MAX_MIB);
		while ((line = text_next(&text)))
			if (*line != '#' && *line != ';')
				read_setting(&settings, &text, line);
		line = text_close(&text);
		if (line)
			complain("warning: %s", line);
		free(line);
	}
	return settings;
}

void settings_free(struct settings *settings)
{
	array_for_each(file, &settings->files)
		free(*file);
	free(settings->files.at);
	free(settings->list.at);
}

bool setting_is_in_force(const struct setting *setting)
{
	const char *value = setting->value.text;
	char *end;
	unsigned long long number = strtoull(value, &end, 10);

	if (end > value && !*end)
		return !strcmp(words("%llu", number).text, setting->current.text);
	return !strcmp(value, setting->current.text);
}

struct words nearest_knob(const char *key)
{
	const char *name = strrchr(key, '.') ? strrchr(key, '.') + 1 : key;
	struct words nearest = {};
	glob_t knobs = {};

	glob("/proc/sys/net/syndef/*", 0, NULL, &knobs);
	for (unsigned int slips = 0; slips <= MAX_SLIPS; slips++)
		for (size_t i = 0; i < knobs.gl_pathc && !*nearest.text; i++)
			if (is_near(name, basename(knobs.gl_pathv[i]), slips))
				nearest = words(KNOB_PREFIX "%s", basename(knobs.gl_pathv[i]));
	globfree(&knobs);
	return nearest;
}
