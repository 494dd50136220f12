// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <linux/genetlink.h>

#include "base/fail.h"
#include "client/netlink.h"

#define BUFFER_SIZE	(2 * SYNDEF_POLICY_CHUNK)

/* One exchange with the kernel. */
struct call {
	nl_handler *handler;
	void *context;
};

static uint32_t outbox[BUFFER_SIZE / sizeof(uint32_t)];
static uint32_t inbox[BUFFER_SIZE / sizeof(uint32_t)];
static struct mnl_socket *sock;
static uint16_t family;
static uint32_t events_group;
static char error_text[256];

/* Index the attributes after @offset; those newer than this tool are ignored. */
static void index_attrs(const struct nlmsghdr *msg, size_t offset, const struct nlattr **table,
			unsigned int max)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, offset) {
		if (mnl_attr_get_type(attr) <= max)
			table[mnl_attr_get_type(attr)] = attr;
	}
}

static struct nlmsghdr *start(uint16_t type, uint8_t cmd)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(outbox);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));

	msg->nlmsg_type = type;
	msg->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	genl->cmd = cmd;
	genl->version = SYNDEF_GENL_VERSION;
	return msg;
}

/* Both NLMSG_ERROR and NLMSG_DONE begin with an errno, and may go on to explain it. */
static int on_end(const struct nlmsghdr *msg, void *data)
{
	size_t offset = msg->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);
	const struct nlattr *attr[NLMSGERR_ATTR_MSG + 1] = {};
	const int *error = mnl_nlmsg_get_payload(msg);

	if (!*error)
		return MNL_CB_STOP;
	if (msg->nlmsg_flags & NLM_F_ACK_TLVS)
		index_attrs(msg, offset, attr, NLMSGERR_ATTR_MSG);
	if (attr[NLMSGERR_ATTR_MSG])
		snprintf(error_text, sizeof(error_text), "%s",
			 mnl_attr_get_str(attr[NLMSGERR_ATTR_MSG]));
	errno = -*error;
	return MNL_CB_ERROR;
}

static int receive(mnl_cb_t on_message, void *data)
{
	static mnl_cb_t on_control[] = { [NLMSG_ERROR] = on_end, [NLMSG_DONE] = on_end };
	int ret;

	error_text[0] = '\0';
	do {
		ret = mnl_socket_recvfrom(sock, inbox, sizeof(inbox));
		if (ret >= 0)
			ret = mnl_cb_run2(inbox, ret, 0, 0, on_message, data, on_control,
					  MNL_ARRAY_SIZE(on_control));
	} while (ret == MNL_CB_OK || (ret < 0 && errno == EINTR));

	ret = ret < 0 ? -errno : 0;
	if (!error_text[0])
		snprintf(error_text, sizeof(error_text), "%s", strerror(-ret));
	return ret;
}

static int exchange(struct nlmsghdr *request, mnl_cb_t on_message, void *data)
{
	if (mnl_socket_sendto(sock, request, request->nlmsg_len) < 0)
		fail("cannot send to the kernel: %m");
	/* It may have held keys. */
	explicit_bzero(request, request->nlmsg_len);
	return receive(on_message, data);
}

static void find_events_group(const struct nlattr *group)
{
	const struct nlattr *attr;
	const char *name = "";
	uint32_t id = 0;

	mnl_attr_for_each_nested(attr, group) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			name = mnl_attr_get_str(attr);
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
	}
	if (!strcmp(name, SYNDEF_GENL_EVENTS))
		events_group = id;
}

static int on_family(const struct nlmsghdr *msg, void *data)
{
	const struct nlattr *attr[CTRL_ATTR_MAX + 1] = {};
	const struct nlattr *group;

	index_attrs(msg, GENL_HDRLEN, attr, CTRL_ATTR_MAX);
	if (strcmp(mnl_attr_get_str(attr[CTRL_ATTR_FAMILY_NAME]), SYNDEF_GENL_NAME))
		return MNL_CB_OK;

	family = mnl_attr_get_u16(attr[CTRL_ATTR_FAMILY_ID]);
	if (attr[CTRL_ATTR_MCAST_GROUPS]) {
		mnl_attr_for_each_nested(group, attr[CTRL_ATTR_MCAST_GROUPS])
			find_events_group(group);
	}
	return MNL_CB_OK;
}

static void set_option(int option, int value)
{
	if (mnl_socket_setsockopt(sock, option, &value, sizeof(value)))
		fail("cannot set netlink option %d: %m", option);
}

static void connect_once(void)
{
	struct nlmsghdr *request;

	if (sock)
		return;
	sock = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!sock || mnl_socket_bind(sock, 0, MNL_SOCKET_AUTOPID))
		fail("cannot open a netlink socket: %m");
	set_option(NETLINK_EXT_ACK, 1);
	set_option(NETLINK_CAP_ACK, 1);

	/* Asking for the family by name could make the kernel load the module. */
	request = start(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (exchange(request, on_family, NULL))
		fail("cannot list netlink families: %s", error_text);
	if (!family)
		fail_not_loaded();
}

static int on_reply(const struct nlmsghdr *msg, void *data)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);
	struct nl_reply reply = { .cmd = genl->cmd };
	const struct call *call = data;

	index_attrs(msg, GENL_HDRLEN, reply.attr, SYNDEF_A_MAX);
	if (call->handler)
		call->handler(&reply, call->context);
	return MNL_CB_OK;
}

struct nlmsghdr *nl_request(enum syndef_cmd cmd)
{
	connect_once();
	return start(family, cmd);
}

static int unless_denied(int err)
{
	if (err == -EPERM)
		fail_with(EXIT_DENIED, "%s: this command needs root (CAP_NET_ADMIN)", error_text);
	return err;
}

int nl_call(struct nlmsghdr *request, nl_handler *handler, void *context)
{
	return unless_denied(exchange(request, on_reply, &(struct call){ handler, context }));
}

const char *nl_error(void)
{
	return error_text;
}

int nl_try_dump(enum syndef_cmd cmd, nl_handler *handler, void *context)
{
	struct nlmsghdr *request = nl_request(cmd);

	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	return exchange(request, on_reply, &(struct call){ handler, context });
}

void nl_dump(enum syndef_cmd cmd, nl_handler *handler, void *context)
{
	if (unless_denied(nl_try_dump(cmd, handler, context)))
		fail("cannot read from the module: %s", error_text);
}

static int on_event(const struct nlmsghdr *msg, void *data)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attr[CTRL_ATTR_MAX + 1] = {};

	if (msg->nlmsg_type == family)
		return on_reply(msg, data);
	if (genl->cmd != CTRL_CMD_DELFAMILY)
		return MNL_CB_OK;
	index_attrs(msg, GENL_HDRLEN, attr, CTRL_ATTR_MAX);
	return mnl_attr_get_u16(attr[CTRL_ATTR_FAMILY_ID]) == family ? MNL_CB_STOP : MNL_CB_OK;
}

void nl_subscribe(void)
{
	connect_once();
	/* The controller's group, which has the controller's id, tells of unloading. */
	set_option(NETLINK_ADD_MEMBERSHIP, GENL_ID_CTRL);
	set_option(NETLINK_ADD_MEMBERSHIP, events_group);
}

void nl_listen(nl_handler *handler, void *context)
{
	struct call call = { handler, context };
	int err;

	while ((err = receive(on_event, &call)) == -ENOBUFS)
		complain("events came faster than they were handled, and some were lost");
	if (err)
		fail("cannot receive events: %s", error_text);
}

uint64_t nl_number(const struct nl_reply *reply, enum syndef_attr type)
{
	const struct nlattr *attr = reply->attr[type];

	switch (attr ? mnl_attr_get_payload_len(attr) : 0) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	default:
		return 0;
	}
}

const char *nl_string(const struct nl_reply *reply, enum syndef_attr type)
{
	const struct nlattr *attr = reply->attr[type];

	return attr && !mnl_attr_validate(attr, MNL_TYPE_NUL_STRING) ? mnl_attr_get_str(attr) : "";
}

struct address address_from_reply(const struct nl_reply *reply, enum syndef_attr type)
{
	const struct nlattr *attr = reply->attr[type];
	struct address address = {};

	if (attr && mnl_attr_get_payload_len(attr) <= sizeof(address.bytes)) {
		address.len = mnl_attr_get_payload_len(attr);
		memcpy(address.bytes, mnl_attr_get_payload(attr), address.len);
	}
	return address;
}

void address_put(struct nlmsghdr *request, enum syndef_attr type, const struct address *address)
{
	mnl_attr_put(request, type, address->len, address->bytes);
}
