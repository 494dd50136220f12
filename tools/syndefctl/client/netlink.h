/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to the module. These exit if it is not loaded or if privilege is lacking. */
#ifndef SYNDEFCTL_CLIENT_NETLINK_H
#define SYNDEFCTL_CLIENT_NETLINK_H

#include <stdbool.h>
#include <stdint.h>
#include <libmnl/libmnl.h>

#include "base/address.h"
#include "uapi/syndef.h"

struct nl_reply {
	enum syndef_cmd cmd;
	const struct nlattr *attr[SYNDEF_A_MAX + 1];
};

typedef void nl_handler(const struct nl_reply *reply, void *context);

/*
 * Start a request in a static buffer, with room for SYNDEF_POLICY_CHUNK bytes
 * and a few small attributes. Add those with mnl_attr_put*().
 */
struct nlmsghdr *nl_request(enum syndef_cmd cmd);

/*
 * Send a request and give each reply to @handler, which may be NULL. Returns 0
 * or a negative errno, which nl_error() then puts in the module's own words.
 */
int nl_call(struct nlmsghdr *request, nl_handler *handler, void *context);
const char *nl_error(void);

/* The first returns a negative errno, even for want of privilege; the second exits. */
int nl_try_dump(enum syndef_cmd cmd, nl_handler *handler, void *context);
void nl_dump(enum syndef_cmd cmd, nl_handler *handler, void *context);

/* Subscribe to attack events, then give them to @handler until the module is unloaded. */
void nl_subscribe(void);
void nl_listen(nl_handler *handler, void *context);

/* An attribute of any integer width, or 0; a string attribute, or "". */
uint64_t nl_number(const struct nl_reply *reply, enum syndef_attr type);
const char *nl_string(const struct nl_reply *reply, enum syndef_attr type);
struct address address_from_reply(const struct nl_reply *reply, enum syndef_attr type);
void address_put(struct nlmsghdr *request, enum syndef_attr type, const struct address *address);

#endif /* SYNDEFCTL_CLIENT_NETLINK_H */
