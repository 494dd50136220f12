// SPDX-License-Identifier: GPL-2.0
#include <time.h>

#include "policy_support.h"
#include "kselftest_harness.h"

#define PICK(choices) ((choices)[rand() % ARRAY_SIZE(choices)])

/* Terms that mostly keep to one operator, and are mostly such that the next one still counts. */
static void invent_terms(FILE *out, int count, int depth)
{
	static const char * const qualified[] = {
		"port %d", "tcp dst port %d", "src or dst port %d", "src and dst port %d",
		"src port %d", "ip proto %d",
	};
	static const char * const others[] = {
		"src 10.0.0.%d", "ip[8] = %d", "(tcp[2:2] & 0xff) = %d", "(src port %d)",
	};
	bool any = rand() % 2, bare_fits = false;

	for (int i = 0; i < count; i++) {
		int kind = rand() % 40, value = rand() % 200;

		any ^= !(rand() % 30);
		if (i)
			fputs(rand() % 4 ? any ? " or " : " and " : any ? "||" : "&&", out);
		if (!any)
			fputs(rand() % 2 ? "not " : "!", out);
		if (!kind && depth < 2) {
			fputc('(', out);
			invent_terms(out, 30, depth + 1);
			fputc(')', out);
		} else if (kind < 5) {
			const char *format = PICK(others);

			fprintf(out, format, value);
			bare_fits &= format == others[3];
		} else {
			fprintf(out, bare_fits && kind < 30 ? "%d" : PICK(qualified), value);
			bare_fits = true;
		}
	}
}

static bool program_accepts(const struct program *program, const struct built *built)
{
	return bpf_filter((const void *)program->insns.at, built->bytes, built->pkt.len,
			  built->pkt.len);
}

/* The number of packets on which the two programs differ. */
static int count_differences(const struct program *a, const struct program *b, int *accepted)
{
	int differences = 0;

	for (int i = 0; i < 1000; i++) {
		struct specimen s = syn_from(i % 8 ? words("10.0.0.%d", rand() % 200).text : "::1");
		struct built built;

		s.dport = rand() % 200;
		s.sport = i % 3 ? rand() % 200 : s.dport;
		s.ttl = rand() % 200;
		s.proto = i % 5 ? IPPROTO_TCP : rand() % 200;
		build(&built, NULL, &s);
		*accepted += program_accepts(a, &built);
		differences += program_accepts(a, &built) != program_accepts(b, &built);
	}
	return differences;
}

TEST(pieces_agree_with_the_whole)
{
	pcap_t *pcap = pcap_open_dead(DLT_RAW, SNAP_LENGTH);
	int divided = 0, accepted = 0;

	for (int seed = 0; seed < 100; seed++) {
		struct program pieces = {}, whole = {};
		char text[16384];
		FILE *out = fmemopen(text, sizeof(text), "w");

		srand(seed);
		invent_terms(out, 26 + seed % 20, 0);
		fclose(out);
		if (compile_in_pieces(pcap, text, &pieces) && compile_whole(pcap, text, &whole)) {
			divided++;
			ASSERT_EQ(0, count_differences(&pieces, &whole, &accepted)) TH_LOG("%s", text);
		}
		free(pieces.insns.at);
		free(whole.insns.at);
	}
	pcap_close(pcap);
	EXPECT_GT(divided, 80);
	EXPECT_GT(accepted, divided * 200);
	EXPECT_LT(accepted, divided * 800);
}

/* In one piece, each of these takes libpcap seconds. */
TEST(long_filters_compile_quickly)
{
	static const char * const forms[][3] = {
		{ "port 1000", " or port %d", "" },
		{ "tcp dst port 1000", " or %d", "" },
		{ "tcp and (port 1000", " || port %d", ")" },
		{ "not (not port (1000", " or %d", "))" },
	};

	for_each_case(form, forms) {
		char text[FILTER_MAX_TEXT];
		clock_t start = clock();

		sprintf(text, "drop filter \"%s", (*form)[0]);
		for (int port = 1001; port < 1300; port++)
			sprintf(strchr(text, '\0'), (*form)[1], port);
		sprintf(strchr(text, '\0'), "%s\"", (*form)[2]);
		ASSERT_STREQ("", load(text));
		EXPECT_LT(clock() - start, CLOCKS_PER_SEC) TH_LOG("%s", (*form)[0]);
		for (int port = 990; port < 1310; port++)
			EXPECT_EQ(port >= 1000 && port < 1300, !first_match(syn("::1", "::2", port)));
	}
}

TEST(a_wrong_long_filter_is_refused)
{
	static const char * const endings[] = { "", "(tcp", "tcp)", "tcp or and tcp", "len = 1 or 2" };
	char *start = repeat("port 1%d or ", 25);

	for_each_case(ending, endings) {
		char *text = xasprintf("drop filter \"%s%s\"", start, *ending);

		EXPECT_HAS(load(text), "policy:1: expected a pcap expression");
		free(text);
	}
	free(start);
}

TEST_HARNESS_MAIN
