// SPDX-License-Identifier: GPL-2.0
/* Who is sending: the known clients, and samples of a flood. */
#include "genl.h"

#define KNOWN_SECONDS_MAX	(365 * 86400)

static int get_client(struct genl_info *info, u64 *id)
{
	union syndef_addr addr;
	bool v6;
	int err = syndef_nl_get_addr(info, SYNDEF_A_SOURCE, &addr, &v6);

	if (err)
		return err;
	if (v6 ? ipv6_addr_is_multicast(&addr.in6) || !addr.half[0] :
		 ipv4_is_multicast(addr.word[3])) {
		GENL_SET_ERR_MSG(info, "no client can have this address");
		return -EINVAL;
	}
	*id = syndef_client_id(&addr, v6);
	return 0;
}

int syndef_nl_known_add(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SYNDEF_A_SECONDS];
	struct syndef_net *sn = syndef_nl_net(info);
	const struct syndef_settings settings = syndef_net_settings(sn);
	struct syndef_state *state = &sn->dp.state;
	u32 seconds = attr ? nla_get_u32(attr) : settings.known_ttl_s;
	u64 id;
	int err = get_client(info, &id);

	if (err)
		return err;
	if (!seconds || seconds > KNOWN_SECONDS_MAX) {
		GENL_SET_ERR_MSG(info, "a client's life must be from 1 to 31536000 seconds");
		return -EINVAL;
	}
	mutex_lock(&sn->lock);
	err = syndef_net_alloc(sn);
	mutex_unlock(&sn->lock);
	if (err)
		return err;
	syndef_known_forget(&state->known, id, syndef_seconds(jiffies));
	syndef_known_prove(&state->known, id, SYNDEF_PROOF_HANDSHAKE, syndef_seconds(jiffies),
			   seconds, settings.known_passes);
	return 0;
}

int syndef_nl_known_del(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_state *state = syndef_net_state(syndef_nl_net(info));
	u64 id;
	int err = get_client(info, &id);

	if (err)
		return err;
	if (state && syndef_known_forget(&state->known, id, syndef_seconds(jiffies)))
		return 0;
	GENL_SET_ERR_MSG(info, "not a known client");
	return -ENOENT;
}

int syndef_nl_known_flush(struct sk_buff *skb, struct genl_info *info)
{
	struct syndef_state *state = syndef_net_state(syndef_nl_net(info));

	if (state)
		syndef_known_flush(&state->known);
	return 0;
}

static int put_client(struct sk_buff *msg, struct netlink_callback *cb,
		      const struct syndef_client *client, u32 now)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_KNOWN_GET);
	union syndef_addr addr;
	bool v6 = syndef_client_addr(client->id, &addr);

	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_SOURCE, &addr, v6) ||
		nla_put_string(msg, SYNDEF_A_PROOF, syndef_client_proof(client)) ||
		nla_put_u32(msg, SYNDEF_A_KNOWN_PASSES, client->state & SYNDEF_CLIENT_CREDITS) ||
		nla_put_u32(msg, SYNDEF_A_SECONDS, client->expires - now));
}

int syndef_nl_known_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct syndef_state *state = syndef_net_state(syndef_net(sock_net(msg->sk)));
	long *slot = &cb->args[0];
	struct syndef_client client;
	u32 now = syndef_seconds(jiffies);

	for (; state && *slot < syndef_known_size(&state->known); ++*slot)
		if (syndef_known_copy(&state->known, *slot, now, &client) &&
		    put_client(msg, cb, &client, now))
			break;
	return msg->len;
}

static int put_sample(struct sk_buff *msg, struct netlink_callback *cb,
		      const struct syndef_sample *sample)
{
	void *row = syndef_nl_row_new(msg, cb, SYNDEF_CMD_SAMPLE_GET);
	union syndef_shape shape = sample->signature.shape;
	char layout[SYNDEF_LAYOUT_TEXT];

	syndef_layout_format(layout, sample->signature.layout);
	return syndef_nl_row_end(msg, row, !row ||
		syndef_nl_put_addr(msg, SYNDEF_A_SOURCE, &sample->saddr, shape.v6) ||
		syndef_nl_put_addr(msg, SYNDEF_A_ADDRESS, &sample->daddr, shape.v6) ||
		nla_put_u16(msg, SYNDEF_A_PORT, ntohs(sample->dport)) ||
		nla_put_u64_64bit(msg, SYNDEF_A_AGE_MS, jiffies64_to_msecs(jiffies - sample->at),
				  SYNDEF_A_PAD) ||
		nla_put_string(msg, SYNDEF_A_REASON, syndef_counter_names[sample->reason]) ||
		nla_put_u8(msg, SYNDEF_A_TTL, shape.ttl_min) ||
		nla_put_u16(msg, SYNDEF_A_WINDOW, shape.window) ||
		nla_put_u16(msg, SYNDEF_A_LENGTH, shape.len) ||
		nla_put_string(msg, SYNDEF_A_OPTIONS, layout));
}

int syndef_nl_sample_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct syndef_state *state = syndef_net_state(syndef_net(sock_net(msg->sk)));
	long *pos = &cb->args[0];
	struct syndef_sample sample;

	for (; state && *pos < (long)nr_cpu_ids * SYNDEF_SAMPLES; ++*pos) {
		const struct syndef_sample_ring *ring;
		int cpu = *pos / SYNDEF_SAMPLES;

		if (!cpu_possible(cpu))
			continue;
		ring = per_cpu_ptr(state->samples.ring, cpu);
		if (syndef_sample_read(ring, READ_ONCE(ring->taken) - 1 - *pos % SYNDEF_SAMPLES,
				       &sample) && put_sample(msg, cb, &sample))
			break;
	}
	return msg->len;
}
