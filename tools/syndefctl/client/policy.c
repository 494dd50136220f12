// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "client/netlink.h"
#include "client/policy.h"

#define MAX_TRIES 20

/* What is read in pieces, and is good only if all are of one generation. */
struct download {
	DECLARE_ARRAY(data, u8);
	u32 size;
	u32 generation;
	bool begun;
	int err;			/* -EAGAIN if the policy was replaced meanwhile */
};

void module_load_policy(const void *image, u32 size)
{
	for (u32 offset = 0; offset < size; offset += SYNDEF_POLICY_CHUNK) {
		struct nlmsghdr *request = nl_request(SYNDEF_CMD_POLICY_LOAD);

		mnl_attr_put_u32(request, SYNDEF_A_SIZE, size);
		mnl_attr_put_u32(request, SYNDEF_A_OFFSET, offset);
		mnl_attr_put(request, SYNDEF_A_DATA, min_t(u32, size - offset, SYNDEF_POLICY_CHUNK),
			     (const u8 *)image + offset);
		if (nl_call(request, NULL, NULL))
			fail("the module refused the policy, and keeps the old one: %s",
			     nl_error());
	}
}

void module_flush_policy(void)
{
	int err = nl_call(nl_request(SYNDEF_CMD_POLICY_FLUSH), NULL, NULL);

	if (err && err != -ENOENT)
		fail("cannot remove the policy: %s", nl_error());
}

static void on_piece(const struct nl_reply *reply, void *context)
{
	const struct nlattr *data = reply->attr[SYNDEF_A_DATA];
	u32 generation = nl_number(reply, SYNDEF_A_GENERATION);
	size_t len = data ? mnl_attr_get_payload_len(data) : 0;
	struct download *download = context;

	if (download->begun && generation != download->generation)
		download->err = -EAGAIN;
	download->begun = true;
	download->generation = generation;
	download->size = nl_number(reply, SYNDEF_A_SIZE);
	if (len)
		memcpy(array_extend(&download->data, len), mnl_attr_get_payload(data), len);
}

/* Ask for pieces until there are @wanted bytes. Offsets count in @unit bytes. */
static int fetch(struct download *download, enum syndef_cmd cmd, size_t wanted, size_t unit)
{
	while (!download->err && download->data.count < wanted) {
		struct nlmsghdr *request = nl_request(cmd);
		size_t had = download->data.count;
		int err;

		mnl_attr_put_u32(request, SYNDEF_A_OFFSET, had / unit);
		err = nl_call(request, on_piece, download);
		/* A shorter policy may have taken this one's place. */
		if (download->begun && (err || download->data.count == had))
			download->err = -EAGAIN;
		else if (err)
			download->err = err;
	}
	return download->err;
}

static int fetch_rules(struct download *image, struct listing *listing)
{
	struct syndef_policy_section rules, text;
	const struct syndef_policy_header *header;

	if (fetch(image, SYNDEF_CMD_POLICY_GET, sizeof(*header), 1))
		return image->err;
	header = (const void *)image->data.at;
	if (header->version != SYNDEF_POLICY_VERSION)
		fail("syndefctl and the module are of different releases");
	rules = header->sections[SYNDEF_SECTION_RULES];
	text = header->sections[SYNDEF_SECTION_TEXT];
	if (fetch(image, SYNDEF_CMD_POLICY_GET, text.offset + text.count, 1))
		return image->err;

	*listing = (struct listing){
		.bytes = image->data.at,
		.name = (const char *)image->data.at + text.offset,
		.text = (const char *)image->data.at + text.offset,
		.rules = (const void *)(image->data.at + rules.offset),
		.count = rules.count,
		.size = image->size,
	};
	return 0;
}

static int try_listing(struct listing *listing)
{
	struct download image = {}, hits = { .begun = true };
	int err = fetch_rules(&image, listing);

	hits.generation = image.generation;
	if (!err)
		err = fetch(&hits, SYNDEF_CMD_POLICY_HITS, listing->count * sizeof(u64),
			    sizeof(u64));
	if (!err) {
		listing->hits = (u64 *)hits.data.at;
		return 0;
	}
	free(image.data.at);
	free(hits.data.at);
	return err;
}

bool module_list_policy(struct listing *listing)
{
	int err = -EAGAIN;

	for (int tries = 0; err == -EAGAIN && tries < MAX_TRIES; tries++)
		err = try_listing(listing);
	if (err == -EAGAIN)
		fail("cannot read the policy: it keeps changing");
	if (err && err != -ENOENT)
		fail("cannot read the policy: %s", nl_error());
	if (err)
		*listing = (struct listing){};
	return !err;
}
