// SPDX-License-Identifier: GPL-2.0
#include "policy/nft_syntax.h"

#define NFT_MARKS "{},;="

static size_t nft_word_length(const char *start)
{
	if (*start == '#')
		return strlen(start);
	if (*start == '"')
		return 1 + strcspn(start + 1, "\"");
	if (strchr("!=<>", *start) && start[1] == '=')
		return 2;
	if (strchr(NFT_MARKS, *start))
		return 1;
	return strcspn(start, TEXT_SPACE NFT_MARKS "\"#");
}

bool nft_split(struct nft_words *words, struct text *text, const char *line)
{
	char *out = xreallocarray(words->storage, strlen(line) + 1, 2);

	words->storage = out;
	words->words.count = 0;
	while (*(line += strspn(line, TEXT_SPACE))) {
		size_t len = nft_word_length(line);
		bool quoted = *line == '"';

		if (quoted && !line[len])
			return text_expected(text, "a string with its closing \"", line);
		*array_add(&words->words) = out;
		out = mempcpy(out, line, len);
		*out++ = '\0';
		line += len + quoted;
	}
	return true;
}

void nft_words_free(struct nft_words *words)
{
	free(words->words.at);
	free(words->storage);
}

bool nft_opens_table(const char *line)
{
	return !strncmp(line, "table ", strlen("table ")) && strchr(line, '{');
}
