// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/family.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <string.h>

#include "client/netlink.h"

#define MESSAGE_SIZE	(2 * SYNDEF_POLICY_CHUNK)

/* Events wait in the socket while output is held up, and libnl's default holds few of them. */
#define SOCKET_SIZE	(256 << 10)

/* One exchange with the kernel. */
struct call {
	reply_handler *handler;
	void *context;
	bool done;
	int err;
};

static struct nl_sock *requests, *events;
static int family;
static struct words error_text;

static void enable_option(struct nl_sock *sock, int option)
{
	int on = 1;

	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, option, &on, sizeof(on)))
		fail("cannot set netlink option %d: %m", option);
}

/* Asking for the family by name could make the kernel load the module, so all are listed. */
static int find_family(void)
{
	struct genl_family *found;
	struct nl_cache *families;
	int id, err = genl_ctrl_alloc_cache(requests, &families);

	if (err)
		fail("cannot list netlink families: %s", nl_geterror(err));
	found = genl_ctrl_search_by_name(families, SYNDEF_GENL_NAME);
	if (!found)
		fail_not_loaded();
	id = genl_family_get_id(found);
	genl_family_put(found);
	nl_cache_free(families);
	return id;
}

static struct nl_sock *open_socket(void)
{
	/* With nl_socket_alloc(), NLCB=debug in the environment would print messages with keys. */
	struct nl_cb *quiet = must(nl_cb_alloc(NL_CB_DEFAULT));
	struct nl_sock *sock = must(nl_socket_alloc_cb(quiet));

	nl_cb_put(quiet);
	if (genl_connect(sock) || nl_socket_set_buffer_size(sock, SOCKET_SIZE, SOCKET_SIZE))
		fail("cannot open a netlink socket: %m");
	nl_socket_set_msg_buf_size(sock, MESSAGE_SIZE);
	enable_option(sock, NETLINK_EXT_ACK);
	enable_option(sock, NETLINK_CAP_ACK);
	return sock;
}

static void connect_once(void)
{
	if (requests)
		return;
	requests = open_socket();
	family = find_family();
}

struct nl_msg *request_new(enum syndef_cmd cmd)
{
	struct nl_msg *request;

	connect_once();
	request = must(nlmsg_alloc_size(MESSAGE_SIZE));
	must(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, cmd,
			 SYNDEF_GENL_VERSION));
	return request;
}

void request_put(struct nl_msg *request, enum syndef_attr type, const void *data, size_t len)
{
	if (nla_put(request, type, len, data))
		fail("a request to the module is too large");
}

void request_put_address(struct nl_msg *request, enum syndef_attr type,
			 const struct address *address)
{
	request_put(request, type, address->bytes, address->len);
}

void request_put_u32(struct nl_msg *request, enum syndef_attr type, uint32_t value)
{
	request_put(request, type, &value, sizeof(value));
}

/* Both NLMSG_ERROR and NLMSG_DONE begin with an errno, and may go on to explain it. */
static int end_call(struct call *call, struct nlmsghdr *header)
{
	int offset = header->nlmsg_type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);
	struct nlattr *text = NULL;

	call->done = true;
	call->err = *(int *)nlmsg_data(header);
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(header, offset, NLMSGERR_ATTR_MSG);
	error_text = words("%s", text ? nla_get_string(text) : strerror(-call->err));
	return NL_STOP;
}

static int on_end(struct nl_msg *msg, void *call)
{
	return end_call(call, nlmsg_hdr(msg));
}

static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *call)
{
	return end_call(call, (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN));
}

static bool tells_of_unloading(struct nlmsghdr *header)
{
	struct nlattr *id = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	return genlmsg_hdr(header)->cmd == CTRL_CMD_DELFAMILY && id && nla_get_u16(id) == family;
}

/* Attributes that are newer than this tool are ignored. */
static int on_message(struct nl_msg *msg, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(msg);
	struct reply reply = { .cmd = genlmsg_hdr(header)->cmd };
	struct call *call = context;

	if (header->nlmsg_type == GENL_ID_CTRL)
		call->done |= tells_of_unloading(header);
	else if (call->handler && !genlmsg_parse(header, 0, reply.attr, SYNDEF_A_MAX, NULL))
		call->handler(&reply, call->context);
	return NL_OK;
}

static void receive(struct nl_sock *sock, struct call *call)
{
	struct nl_cb *callbacks = must(nl_cb_alloc(NL_CB_DEFAULT));
	int err;

	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_message, call);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, call);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, call);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, call);
	err = nl_recvmsgs(sock, callbacks);
	if (err && !call->done) {
		/* libnl has one code for a full socket and for a lack of memory. */
		call->err = err == -NLE_NOMEM ? -errno : -EIO;
		error_text = words("%s", nl_geterror(err));
	}
	nl_cb_put(callbacks);
}

static int exchange(struct nl_msg *request, reply_handler *handler, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(request);
	int sent = nl_send_auto(requests, request);
	struct call call = { handler, context };

	/* The request may have held keys. */
	explicit_bzero(header, header->nlmsg_len);
	if (sent < 0)
		fail("cannot send to the kernel: %m");
	nlmsg_free(request);
	while (!call.done && !call.err)
		receive(requests, &call);
	return call.err;
}

static int unless_denied(int err)
{
	if (err == -EPERM)
		fail_with(EXIT_DENIED, "%s: this command needs root (CAP_NET_ADMIN)",
			  error_text.text);
	return err;
}

int netlink_call(struct nl_msg *request, reply_handler *handler, void *context)
{
	return unless_denied(exchange(request, handler, context));
}

const char *netlink_error(void)
{
	return error_text.text;
}

int netlink_try_dump(enum syndef_cmd cmd, reply_handler *handler, void *context)
{
	struct nl_msg *request = request_new(cmd);

	nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
	return exchange(request, handler, context);
}

void netlink_dump(enum syndef_cmd cmd, reply_handler *handler, void *context)
{
	if (unless_denied(netlink_try_dump(cmd, handler, context)))
		fail("cannot read from the module: %s", error_text.text);
}

bool netlink_is_allowed(void)
{
	struct nl_msg *request = request_new(SYNDEF_CMD_POLICY_HITS);

	return exchange(request, NULL, NULL) != -EPERM;
}

void netlink_subscribe(void)
{
	int group;

	connect_once();
	group = genl_ctrl_resolve_grp(requests, SYNDEF_GENL_NAME, SYNDEF_GENL_EVENTS);
	if (group < 0)
		fail_not_loaded();
	events = open_socket();
	/* Events answer no request. Without acknowledgements, libnl expects no sequence numbers. */
	nl_socket_disable_auto_ack(events);
	/* The controller's group, which has the controller's id, tells of unloading. */
	if (nl_socket_add_memberships(events, GENL_ID_CTRL, group, 0))
		fail("cannot subscribe to events: %m");
}

bool netlink_await_event(int ms, const sigset_t *signals)
{
	struct pollfd input = { nl_socket_get_fd(events), POLLIN };
	struct timespec limit = { ms / 1000, ms % 1000 * 1000000L };

	return ppoll(&input, 1, ms < 0 ? NULL : &limit, signals) > 0;
}

bool netlink_take_event(reply_handler *handler, void *context)
{
	struct call call = { handler, context };

	receive(events, &call);
	if (call.err == -ENOBUFS)
		complain("events came faster than they were handled, and some were lost");
	else if (call.err)
		fail("cannot receive events: %s", error_text.text);
	return !call.done;
}

const void *reply_data(const struct reply *reply, enum syndef_attr type, size_t *len)
{
	const struct nlattr *attr = reply->attr[type];

	*len = attr ? nla_len(attr) : 0;
	return attr ? nla_data(attr) : "";
}

uint64_t reply_number(const struct reply *reply, enum syndef_attr type)
{
	const struct nlattr *attr = reply->attr[type];

	switch (attr ? nla_len(attr) : 0) {
	case sizeof(uint8_t):
		return nla_get_u8(attr);
	case sizeof(uint16_t):
		return nla_get_u16(attr);
	case sizeof(uint32_t):
		return nla_get_u32(attr);
	case sizeof(uint64_t):
		return nla_get_u64(attr);
	default:
		return 0;
	}
}

struct words reply_words(const struct reply *reply, enum syndef_attr type)
{
	size_t len;
	const char *text = reply_data(reply, type, &len);

	return words("%.*s", (int)len, text);
}

struct address reply_address(const struct reply *reply, enum syndef_attr type)
{
	struct address address = {};
	size_t len;
	const void *bytes = reply_data(reply, type, &len);

	if (len <= sizeof(address.bytes)) {
		address.len = len;
		memcpy(address.bytes, bytes, len);
	}
	return address;
}
