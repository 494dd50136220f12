/* SPDX-License-Identifier: GPL-2.0 */
/* The words of what "nft list" prints. */
#ifndef SYNDEFCTL_POLICY_NFT_SYNTAX_H
#define SYNDEFCTL_POLICY_NFT_SYNTAX_H

#include "policy/text.h"

/*
 * Each of { } , ; = is a word by itself. A string keeps its opening quote, so
 * that it cannot be taken for a keyword, and a comment is one word from '#' on.
 */
struct nft_words {
	DECLARE_ARRAY(words, const char *);
	char *storage;
};

/* Replace the content of @words, which starts as all zeroes. */
bool nft_split(struct nft_words *words, struct text *text, const char *line);
void nft_words_free(struct nft_words *words);

/* The word at @index, or "" past the last. */
static inline const char *nft_word(const struct nft_words *words, size_t index)
{
	return index < words->words.count ? words->words.at[index] : "";
}

static inline bool nft_word_is(const struct nft_words *words, size_t index, const char *wanted)
{
	return !strcmp(nft_word(words, index), wanted);
}

/* Whether @line opens a table, as the first line of every listing does. */
bool nft_opens_table(const char *line);

#endif /* SYNDEFCTL_POLICY_NFT_SYNTAX_H */
