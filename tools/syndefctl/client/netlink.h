/* SPDX-License-Identifier: GPL-2.0 */
/* Generic netlink to the module. These exit if it is not loaded or if privilege is lacking. */
#ifndef SYNDEFCTL_CLIENT_NETLINK_H
#define SYNDEFCTL_CLIENT_NETLINK_H

#include <signal.h>

#include "base/address.h"
#include "uapi/syndef.h"

struct nl_msg;
struct nlattr;

struct reply {
	enum syndef_cmd cmd;
	struct nlattr *attr[SYNDEF_A_MAX + 1];
};

typedef void reply_handler(const struct reply *reply, void *context);

/* A request has room for SYNDEF_POLICY_CHUNK bytes and a few small attributes. */
struct nl_msg *request_new(enum syndef_cmd cmd);
void request_put(struct nl_msg *request, enum syndef_attr type, const void *data, size_t len);
void request_put_address(struct nl_msg *request, enum syndef_attr type,
			 const struct address *address);
void request_put_u32(struct nl_msg *request, enum syndef_attr type, uint32_t value);

/*
 * Send a request, wipe it and free it, and give each reply to @handler, which
 * may be NULL. Returns 0 or a negative errno, which netlink_error() then puts
 * in the module's own words.
 */
int netlink_call(struct nl_msg *request, reply_handler *handler, void *context);
const char *netlink_error(void);

/* The first returns a negative errno, even for want of privilege; the second exits. */
int netlink_try_dump(enum syndef_cmd cmd, reply_handler *handler, void *context);
void netlink_dump(enum syndef_cmd cmd, reply_handler *handler, void *context);

/* Whether this process has the privilege that most requests need. */
bool netlink_is_allowed(void);

/* Subscribe to attack events, for the next two. */
void netlink_subscribe(void);

/* Wait for one with this mask of @signals, for @ms or if that is negative for ever. */
bool netlink_await_event(int ms, const sigset_t *signals);

/* Give the next one to @handler. Returns false if the module has been unloaded instead. */
bool netlink_take_event(reply_handler *handler, void *context);

/* An absent attribute reads as 0, or as empty. A number may be of any width. */
uint64_t reply_number(const struct reply *reply, enum syndef_attr type);
struct words reply_words(const struct reply *reply, enum syndef_attr type);
struct address reply_address(const struct reply *reply, enum syndef_attr type);
const void *reply_data(const struct reply *reply, enum syndef_attr type, size_t *len);

#endif /* SYNDEFCTL_CLIENT_NETLINK_H */
