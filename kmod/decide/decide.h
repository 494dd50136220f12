/* SPDX-License-Identifier: GPL-2.0 */
/* Facts in, verdict out: what is to become of a packet, why, and what is to be remembered of it. */
#ifndef _SYNDEF_DECIDE_H
#define _SYNDEF_DECIDE_H

#include "facts.h"

enum syndef_outcome {
	SYNDEF_PASS,
	SYNDEF_DROP,
	SYNDEF_CHALLENGE,	/* drop a SYN, and send the challenge if it has a reply */
	SYNDEF_DEFER,		/* a fact takes an sk_buff, so leave the packet to the hook */
	SYNDEF_ADMIT,		/* pass a cookie ACK, and have its listener honour it */
	SYNDEF_RESET,		/* drop an ACK, and answer it with a RST */
	SYNDEF_HOLD,		/* keep a segment, and try its cookie again later */
	SYNDEF_ATTACH,		/* pass an ACK, with the request that our own cookie stands for */
	SYNDEF_CONNECT,		/* keep an ACK, and send its server a SYN */
	SYNDEF_RECONNECT,	/* drop the server's SYN-ACK, and ask again with timestamps */
	SYNDEF_ABORT_OLD,	/* drop the server's ACK, and reset the old connection that sent it */
	SYNDEF_SPLICE,		/* drop the server's SYN-ACK, and have conntrack join the two ends */
};

/* How a flow stops being held. */
#define SYNDEF_RELEASE			BIT(0)
#define SYNDEF_RELEASE_ACK		BIT(1)	/* the client's ACK goes on */
#define SYNDEF_RELEASE_DATA		BIT(2)	/* the client's data goes on */
#define SYNDEF_RELEASE_RESET_CLIENT	BIT(3)
#define SYNDEF_RELEASE_RESET_SERVER	BIT(4)

/* What the detector is to count the packet as. */
enum syndef_count_as {
	SYNDEF_AS_NOTHING,
	SYNDEF_AS_SYN,
	SYNDEF_AS_BLOCKED,	/* a SYN that a rule drops */
	SYNDEF_AS_STRAY,
};

/* What becomes of the sender's entry among the known clients. */
enum syndef_client_update {
	SYNDEF_CLIENT_SAME,
	SYNDEF_CLIENT_SPENDS,		/* a credit */
	SYNDEF_CLIENT_REFUNDED,
	SYNDEF_CLIENT_DONE,		/* it is forgotten if it has no credit left */
	SYNDEF_CLIENT_CHECKS,		/* it is a health check, which resets its own handshakes */
	SYNDEF_CLIENT_PROVED,		/* by completing a handshake that was not challenged */
};

/* What becomes of the sender's entry among the sources. */
enum syndef_source_update {
	SYNDEF_SOURCE_SAME,
	SYNDEF_SOURCE_OWES,		/* the ACK for this SYN-ACK will have to pay */
	SYNDEF_SOURCE_PAYS,
	SYNDEF_SOURCE_REFUSED,
};

/* What has been found out about the service's server, for the proxy. */
enum syndef_offer_update {
	SYNDEF_OFFER_SAME,
	SYNDEF_OFFER_QUERY,		/* it is to get a SYN of our own */
	SYNDEF_OFFER_LEARN,
	SYNDEF_OFFER_SUSPEND,
	SYNDEF_OFFER_DOUBT,
	SYNDEF_OFFER_COOKIES,		/* it is sending cookies itself */
	SYNDEF_OFFER_BYPASSED,		/* its replies to this client go around us */
};

/* What goes into the tables of state/seen.h. */
enum syndef_note {
	SYNDEF_NOTE_NOTHING,
	SYNDEF_NOTE_TWO_WAY,
	SYNDEF_NOTE_ONE_WAY,
	SYNDEF_NOTE_NOT_ONE_WAY,
	SYNDEF_NOTE_DEAF,
	SYNDEF_NOTE_REPEAT,
};

struct syndef_verdict {
	u8 outcome;
	u8 reason;		/* the counter that explains it */
	u8 release;		/* SYNDEF_RELEASE* */

	/* For a SYN in a flood */
	u8 need;
	u8 path;
	u8 choice;		/* the challenge that the service gets */
	u8 challenge;		/* the challenge that this SYN gets */
	bool for_listener;	/* it ends at a listener here; wildcards match routed SYNs too */
	bool own_cookie;

	/* The updates. All else that the commit step does follows from the above and the facts. */
	u8 count_as;		/* enum syndef_count_as */
	u8 answered;		/* SYNs that this packet shows to have had a real source */
	u8 event;		/* enum syndef_handshake_event */
	u8 client;		/* enum syndef_client_update */
	u8 source;		/* enum syndef_source_update */
	u8 offer;		/* enum syndef_offer_update */
	u8 note;		/* enum syndef_note */
	u8 rank;		/* enum syndef_rank, of a SYN to a service that may be out of places */
	u8 shedding;		/* 1 + the class whose share decided, or SYNDEF_SHED_UNCLASSED */
	bool verified;		/* it answers a challenge */
	bool completes;		/* it completes a handshake */
	bool unfinished;	/* it counts towards the service's need */
	bool real_flow;		/* it goes into the flow table */
	bool guess;		/* it may be a blind guess of an own cookie */
	struct syndef_spending {
		struct syndef_budget *budget;
		u32 rate;
	} spend;
};

#define SYNDEF_SHED_UNCLASSED	(1 + SYNDEF_CLASSES)

static inline bool syndef_verdict_passes(const struct syndef_verdict *v)
{
	return v->outcome == SYNDEF_PASS || v->outcome == SYNDEF_ADMIT || v->outcome == SYNDEF_ATTACH;
}

static inline bool syndef_verdict_replies(const struct syndef_verdict *v)
{
	return v->outcome == SYNDEF_CHALLENGE && v->challenge != SYNDEF_ACTION_RETRANSMIT;
}

/* Whether nothing is left to do but to pass, drop or challenge the packet. */
static inline bool syndef_verdict_is_simple(const struct syndef_verdict *v)
{
	return v->outcome <= SYNDEF_CHALLENGE && !v->release;
}

static inline enum syndef_outcome syndef_because(struct syndef_verdict *v,
						 enum syndef_outcome outcome,
						 enum syndef_counter reason)
{
	v->reason = reason;
	return outcome;
}

#define syndef_pass(v, reason)	syndef_because(v, SYNDEF_PASS, SYNDEF_C_##reason)
#define syndef_drop(v, reason)	syndef_because(v, SYNDEF_DROP, SYNDEF_C_##reason)
#define syndef_reset(v, reason)	syndef_because(v, SYNDEF_RESET, SYNDEF_C_##reason)
#define syndef_hold(v, reason)	syndef_because(v, SYNDEF_HOLD, SYNDEF_C_##reason)

/* For a packet at PREROUTING. */
void syndef_decide(struct syndef_facts *f, struct syndef_verdict *v);
/* For a SYN whose challenge could not be sent. */
void syndef_decide_unsent(struct syndef_facts *f, struct syndef_verdict *v);
/* For a packet that the firewall has accepted, at the end of LOCAL_IN. */
void syndef_decide_local_in(struct syndef_facts *f, struct syndef_verdict *v);
/* For a TCP segment on its way out. Its flow is given as the client sees it. */
void syndef_decide_reply(struct syndef_facts *f, struct syndef_verdict *v);

/* What a challenge has to say besides the facts. It is the same for most of a service's SYNs. */
struct syndef_terms {
	struct syndef_listener offer;		/* what a listener's cookie offers */
	u8 wscale[SYNDEF_COOKIE_SIZES];		/* its window scale, for each MSS index */
	u32 clock_ms;
	u16 mss_clamp;		/* the listener's, on what the client asks for */
	u16 route_mss;
	u16 rules_mss;		/* the MSS that the output rules clamp to */
	u8 ttl, tos;
	bool needs_ecn;		/* as DCTCP does */
	bool accecn;
};

/* The reply for a verdict that has one. */
void syndef_make_challenge(struct syndef_facts *f, const struct syndef_verdict *v,
			   const struct syndef_terms *terms, struct syndef_segment *seg);
/* The SYN behind a cookie ACK, as far as the cookie has kept it. */
struct syndef_segment syndef_recall_syn(struct syndef_facts *f);

#endif /* _SYNDEF_DECIDE_H */
