// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "policy/text.h"

/* What word processors and web pages put in place of plain characters. */
static const struct {
	const char *utf8, *plain;
} lookalikes[] = {
	{ "\u00a0", " " }, { "\u202f", " " }, { "\u200b", "" }, { "\ufeff", "" },
	{ "\u2013", "-" }, { "\u2018", "'" }, { "\u2019", "'" }, { "\u201c", "\"" },
	{ "\u201d", "\"" },
};

bool text_error(struct text *text, const char *format, ...)
{
	va_list args;

	if (text->error)
		return false;
	va_start(args, format);
	if (vasprintf(&text->error, format, args) < 0)
		must(NULL);
	va_end(args);
	return false;
}

bool text_expected(struct text *text, const char *expected, const char *found)
{
	if (!found)
		return text_error(text, "expected %s, but the line ends", expected);
	return text_error(text, "expected %s, found '%s'", expected, excerpt(found).text);
}

void text_warn(const struct text *text, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	complain("%s:%u: warning: %s", text->name, text->line, message);
}

struct excerpt excerpt(const char *input)
{
	struct excerpt out = {};
	size_t len = 0;

	for (; *input && len < sizeof(out.text) - sizeof("\\xff..."); input++) {
		u8 c = *input == '\t' ? ' ' : *input;

		len += sprintf(out.text + len, c >= ' ' && c <= '~' ? "%c" : "\\x%02x", c);
	}
	sprintf(out.text + len, "%s", *input ? "..." : "");
	return out;
}

char *trim(char *string)
{
	char *end;

	while (isspace((u8)*string))
		string++;
	for (end = strchr(string, '\0'); end > string && isspace((u8)end[-1]); end--)
		end[-1] = '\0';
	return string;
}

bool parse_decimal(const char *string, u32 max, u32 *value)
{
	unsigned long long number;
	char *end;

	if (!isdigit((u8)*string))
		return false;
	number = strtoull(string, &end, 10);
	*value = number;
	return !*end && number <= max;
}

static bool too_large(struct text *text)
{
	return text_error(text, "the file is larger than the limit of %zu MiB",
			  text->max_bytes >> 20);
}

/* No text starts with 0xfe or 0xff, unless that is half of a byte order mark. */
static bool detect_encoding(struct text *text)
{
	int first = getc(text->file);

	if (first == 0x1f)
		return text_error(text, "expected text, found a compressed file; unpack it first");
	if (first != 0xff && first != 0xfe) {
		ungetc(first, text->file);
		return true;
	}
	if (getc(text->file) != (first ^ 1))
		return text_error(text, "expected text, found binary data");
	text->encoding = first == 0xff ? TEXT_UTF16_LE : TEXT_UTF16_BE;
	return true;
}

bool text_open(struct text *text, const char *path, size_t max_mib)
{
	bool piped = !strcmp(path, "-");
	struct stat status;

	*text = (struct text){
		.name = piped ? "(standard input)" : path,
		.buffer = xcalloc(TEXT_MAX_LINE + sizeof("\uffff"), 1),
		.max_bytes = max_mib << 20,
	};
	text->file = piped ? stdin : fopen(path, "re");
	if (!text->file)
		return text_error(text, "cannot open: %m");
	if (!fstat(fileno(text->file), &status) && status.st_size > (off_t)text->max_bytes)
		return too_large(text);
	return detect_encoding(text);
}

char *text_close(struct text *text)
{
	char *message = NULL;

	if (text->error && text->line)
		message = xasprintf("%s:%u: %s", text->name, text->line, text->error);
	else if (text->error)
		message = xasprintf("%s: %s", text->name, text->error);
	if (text->file && text->file != stdin)
		fclose(text->file);
	free(text->buffer);
	free(text->error);
	return message;
}

/* A byte, or a unit of UTF-16. */
static int next_unit(struct text *text)
{
	int first = getc_unlocked(text->file), second;

	if (first == EOF)
		return EOF;
	text->bytes++;
	if (text->encoding == TEXT_BYTES)
		return first;
	text->bytes++;
	second = getc_unlocked(text->file);
	if (second == EOF)
		return 0;
	return text->encoding == TEXT_UTF16_LE ? second << 8 | first : first << 8 | second;
}

static char *put_unit(const struct text *text, char *out, int unit)
{
	if (text->encoding == TEXT_BYTES || unit < 0x80) {
		*out++ = unit;
		return out;
	}
	if (unit < 0x800) {
		*out++ = 0xc0 | unit >> 6;
	} else {
		*out++ = 0xe0 | unit >> 12;
		*out++ = 0x80 | (unit >> 6 & 0x3f);
	}
	*out++ = 0x80 | (unit & 0x3f);
	return out;
}

static void replace_lookalikes(char *line)
{
	const char *in = line;

	while (*in) {
		char c = *in++;

		for (size_t i = 0; c & 0x80 && i < ARRAY_SIZE(lookalikes); i++) {
			size_t len = strlen(lookalikes[i].utf8);

			if (!strncmp(in - 1, lookalikes[i].utf8, len)) {
				c = *lookalikes[i].plain;
				in += len - 1;
			}
		}
		/* DOS ends a file with ^Z. */
		if (c && c != '\032')
			*line++ = c;
	}
	*line = '\0';
}

static bool read_line(struct text *text)
{
	char *out = text->buffer;
	int unit = next_unit(text);

	if (unit == '\n' && text->after_cr)
		unit = next_unit(text);
	if (unit == EOF && !ferror(text->file))
		return false;
	text->line += unit != EOF;
	for (; unit != EOF && unit != '\n' && unit != '\r'; unit = next_unit(text)) {
		if (!unit)
			return text_error(text, "expected text, found binary data (a NUL byte)");
		out = put_unit(text, out, unit);
		if (out - text->buffer > TEXT_MAX_LINE)
			return text_error(text, "the line is longer than the limit of %d bytes",
					  TEXT_MAX_LINE);
	}
	*out = '\0';
	text->after_cr = unit == '\r';
	if (ferror(text->file))
		return text_error(text, "cannot read: %m");
	return text->bytes <= text->max_bytes || too_large(text);
}

char *text_next(struct text *text)
{
	if (text->error || !read_line(text))
		return NULL;
	replace_lookalikes(text->buffer);
	return trim(text->buffer);
}

/* The spaces in "80, 443" and "1 - 9" do not end a word. */
static bool word_goes_on(char last, const char *next)
{
	next += strspn(next, TEXT_SPACE);
	return last == ',' || *next == ',' ||
	       (next[0] == '-' && next[1] == ' ') || (last == '-' && isxdigit((u8)*next));
}

char *text_word(struct text *text, char **rest)
{
	char *in = *rest + strspn(*rest, TEXT_SPACE), *word = in, *out = in;
	char quote = 0, last = 0;

	if (!*in || *in == '#' || text->error)
		return NULL;
	for (; *in && (quote || *in != '#'); in++) {
		if (!quote && strchr(TEXT_SPACE, *in)) {
			if (!word_goes_on(last, in))
				break;
			in += strspn(in, TEXT_SPACE) - 1;
			continue;
		}
		last = *in;
		if (quote == '"' && in[0] == '\\' && in[1] && strchr("\"'\\", in[1]))
			*out++ = *++in;
		else if (quote ? *in == quote : *in == '"' || *in == '\'')
			quote = quote ? 0 : *in;
		else
			*out++ = *in;
	}
	*rest = !*in || *in == '#' ? strchr(in, '\0') : in + 1;
	*out = '\0';
	if (quote) {
		text_error(text, "expected a closing %c after '%s'", quote, excerpt(word).text);
		return NULL;
	}
	return word;
}
