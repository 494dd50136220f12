// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "compat/netfilter.h"

#include "conntrack.h"
#include "conntrack_calls.h"
#include "rules.h"
#include "splice.h"

/* Conntrack forgets a half-closed connection after a minute of silence. Its ends do not. */
#define HALF_CLOSED_LIFE	(3600 * HZ)

struct spliced {
	struct llist_node node;
	struct nf_conn *ct;
	unsigned long open_at;	/* when it was last seen open both ways */
};

static struct nf_conn *entry_of(const struct sk_buff *skb)
{
	struct nf_conn *ct = (struct nf_conn *)skb_nfct(skb);

	return ct && !nf_ct_is_template(ct) ? ct : NULL;
}

static bool is_closed(const struct nf_conn *ct)
{
	u8 state = READ_ONCE(ct->proto.tcp.state);

	return state == TCP_CONNTRACK_TIME_WAIT || state == TCP_CONNTRACK_CLOSE;
}

/* An unprivileged namespace must not be able to keep the module loaded. */
bool syndef_splice_is_ours_to_track(const struct net *net, bool v6)
{
	return !syndef_rules_track(net, v6) && net->user_ns == &init_user_ns &&
	       syndef_conntrack_calls();
}

/* Do what conntrack's first hook would, for a flow that has an entry or is to get one. */
void syndef_splice_track(const struct syndef_rx *rx, const struct nf_hook_state *state, bool create)
{
	struct nf_conn *ct;

	if (!create) {
		ct = syndef_conntrack_get(rx->net, &rx->pkt->flow, NULL);
		if (!ct)
			return;
		nf_conntrack_put(&ct->ct_general);
	}
	nf_reset_ct(rx->skb);
	syndef_conntrack_calls()->nf_conntrack_in(rx->skb, state);
}

/* And what its last hook would. */
unsigned int syndef_splice_confirm(const struct syndef_rx *rx)
{
	const struct syndef_conntrack_calls *call = syndef_conntrack_calls();
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(rx->skb, &info);

	if (!entry_of(rx->skb))
		return NF_ACCEPT;
	if (!nf_ct_is_confirmed(ct))
		return call->__nf_conntrack_confirm(rx->skb);
	if (!test_bit(IPS_SEQ_ADJUST_BIT, &ct->status))
		return NF_ACCEPT;
	return call->nf_ct_seq_adjust(rx->skb, ct, info, rx->pkt->thoff) ? NF_ACCEPT : NF_DROP;
}

/* The kernel's own accessor needs conntrack's module at link time. */
static struct nf_ct_seqadj *server_shift(const struct nf_conn *ct)
{
	struct nf_conn_seqadj *seqadj = (void *)ct->ext + ct->ext->offset[NF_CT_EXT_SEQADJ];

	return &seqadj->seq[IP_CT_DIR_REPLY];
}

static void set_shift(struct nf_conn *ct, s32 shift)
{
	spin_lock(&ct->lock);
	*server_shift(ct) = (struct nf_ct_seqadj){ .offset_before = shift, .offset_after = shift };
	spin_unlock(&ct->lock);
	set_bit(IPS_SEQ_ADJUST_BIT, &ct->status);
}

/*
 * nf_ct_ext_add() is out of symbol_get()'s reach, and linking to it would keep us from
 * loading without conntrack. So take a helper's extension, which is zeroed, and rename it.
 */
static void add_room_for_shift(struct nf_conn *ct)
{
	unsigned long status = ct->status;
	u8 helper = 0;

	BUILD_BUG_ON(sizeof(struct nf_conn_help) < sizeof(struct nf_conn_seqadj));
	if (ct->ext)
		swap(helper, ct->ext->offset[NF_CT_EXT_HELPER]);
	if (syndef_conntrack_calls()->nf_ct_helper_ext_add(ct, GFP_ATOMIC | __GFP_NOWARN))
		ct->ext->offset[NF_CT_EXT_SEQADJ] = ct->ext->offset[NF_CT_EXT_HELPER];
	if (ct->ext)
		ct->ext->offset[NF_CT_EXT_HELPER] = helper;
	ct->status = status;
}

/*
 * An entry can get room for a shift only before it is confirmed; @extend asks for that.
 * A SYN that reuses the entry of a connection that was reset must not inherit its shift.
 */
void syndef_splice_prepare(struct sk_buff *syn, bool extend)
{
	struct nf_conn *ct = entry_of(syn);

	if (!ct || !syndef_conntrack_calls())
		return;
	if (!nf_ct_ext_exist(ct, NF_CT_EXT_SEQADJ)) {
		if (extend && !nf_ct_is_confirmed(ct) && refcount_read(&ct->ct_general.use) == 1)
			add_room_for_shift(ct);
	} else if (test_bit(IPS_SEQ_ADJUST_BIT, &ct->status) && is_closed(ct)) {
		set_shift(ct, 0);
	}
}

bool syndef_splice_adjustable(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && info == IP_CT_ESTABLISHED_REPLY && nf_ct_is_confirmed(ct) &&
	       nf_ct_ext_exist(ct, NF_CT_EXT_SEQADJ) && !test_bit(IPS_OFFLOAD_BIT, &ct->status);
}

static bool pin_module(struct syndef_splices *splices)
{
	if (atomic_read(&splices->pinned))
		return true;
	if (!try_module_get(THIS_MODULE))
		return false;
	if (atomic_xchg(&splices->pinned, 1))
		module_put(THIS_MODULE);
	return true;
}

/* Make the server's sequence numbers continue from @cookie. The SYN-ACK is adjustable. */
bool syndef_splice(struct syndef_splices *splices, const struct syndef_rx *synack, u32 cookie)
{
	struct spliced *spliced = kmalloc(sizeof(*spliced), GFP_ATOMIC | __GFP_NOWARN);

	if (!spliced)
		return false;
	spliced->ct = entry_of(synack->skb);
	spliced->open_at = jiffies;
	nf_conntrack_get(&spliced->ct->ct_general);
	set_shift(spliced->ct, cookie - synack->pkt->seq);
	atomic_inc(&splices->count);
	llist_add(&spliced->node, &splices->fresh);
	return syndef_rules_track(synack->net, synack->pkt->flow.v6) || pin_module(splices);
}

/*
 * An ICMP error for the server quotes its segment as the client saw it, with the sequence
 * number at @offset. The server would ignore that, and never learn the path's MTU.
 */
void syndef_splice_mend_quote(const struct syndef_rx *icmp, u32 offset)
{
	struct sk_buff *skb = icmp->skb;
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);
	__be32 quoted, meant;

	if (!ct || info != IP_CT_RELATED || !test_bit(IPS_SEQ_ADJUST_BIT, &ct->status) ||
	    !nf_ct_ext_exist(ct, NF_CT_EXT_SEQADJ) || nf_ct_protonum(ct) != IPPROTO_TCP)
		return;
	/* This host's own errors are about segments that were yet to be shifted. */
	if (skb->skb_iif && !skb_ensure_writable(skb, offset + sizeof(quoted))) {
		memcpy(&quoted, skb->data + offset, sizeof(quoted));
		meant = htonl(ntohl(quoted) - READ_ONCE(server_shift(ct)->offset_after));
		memcpy(skb->data + offset, &meant, sizeof(meant));
		inet_proto_csum_replace4((__sum16 *)(skb->data + icmp->pkt->thoff + 2), skb, quoted,
					 meant, false);
	}
	/* Conntrack would go on to shift the ICMP header, as if it were TCP's. */
	nf_reset_ct(skb);
}

/* The entry of a mere query should not outstay it. */
void syndef_splice_expire(const struct sk_buff *skb)
{
	struct nf_conn *ct = entry_of(skb);

	if (ct && nf_ct_is_confirmed(ct) && !test_bit(IPS_ASSURED_BIT, &ct->status)) {
		set_bit(IPS_FIXED_TIMEOUT_BIT, &ct->status);
		WRITE_ONCE(ct->timeout, nfct_time_stamp + HZ / 4);
	}
}

/* Delete what conntrack has of an earlier handshake of the flow, unless it can serve for ours. */
void syndef_splice_clear_way(const struct syndef_rx *rx, bool always)
{
	struct nf_conn *ct = syndef_conntrack_get(rx->net, &rx->pkt->flow, NULL);

	if (!ct)
		return;
	if (always || test_bit(IPS_SEEN_REPLY_BIT, &ct->status) ||
	    !nf_ct_ext_exist(ct, NF_CT_EXT_SEQADJ))
		syndef_conntrack_calls()->nf_ct_delete(ct, 0, 0);
	nf_conntrack_put(&ct->ct_general);
}

/* One that was reset is kept for its last seconds, in which a new SYN could reuse it. */
static bool is_over(struct nf_conn *ct)
{
	return nf_ct_is_dying(ct) || nf_ct_is_expired(ct) ||
	       READ_ONCE(ct->proto.tcp.state) == TCP_CONNTRACK_TIME_WAIT;
}

static void keep_half_closed(struct spliced *spliced)
{
	struct nf_conn *ct = spliced->ct;
	u8 state = READ_ONCE(ct->proto.tcp.state);

	if (state != TCP_CONNTRACK_FIN_WAIT && state != TCP_CONNTRACK_CLOSE_WAIT)
		spliced->open_at = jiffies;
	else if (time_before(jiffies, spliced->open_at + HALF_CLOSED_LIFE))
		WRITE_ONCE(ct->timeout, nfct_time_stamp + 60 * HZ);
}

static void review_list(struct syndef_splices *splices, struct llist_node *list, const bool *ours,
			bool forget)
{
	struct spliced *spliced, *next;

	llist_for_each_entry_safe(spliced, next, list, node) {
		struct nf_conn *ct = spliced->ct;

		if (forget || is_over(ct)) {
			nf_conntrack_put(&ct->ct_general);
			kfree(spliced);
			atomic_dec(&splices->count);
		} else {
			keep_half_closed(spliced);
			spliced->node.next = splices->kept;
			splices->kept = &spliced->node;
			splices->live += !is_closed(ct);
			splices->dependent += !is_closed(ct) && ours[nf_ct_l3num(ct) == NFPROTO_IPV6];
		}
		cond_resched();
	}
}

/*
 * Let go of the connections that have ended, or with @forget, of all. Return true if
 * some now depend on the module, and none did before. May sleep.
 */
bool syndef_splices_review(struct syndef_splices *splices, const struct net *net, bool forget)
{
	struct llist_node *kept = splices->kept;
	bool before = splices->dependent, ours[2];

	rcu_read_lock();
	ours[false] = syndef_splice_is_ours_to_track(net, false);
	ours[true] = syndef_splice_is_ours_to_track(net, true);
	rcu_read_unlock();
	splices->kept = NULL;
	splices->live = 0;
	splices->dependent = 0;
	review_list(splices, kept, ours, forget);
	review_list(splices, llist_del_all(&splices->fresh), ours, forget);

	if (splices->dependent) {
		pin_module(splices);
	} else if (atomic_xchg(&splices->pinned, 0)) {
		/* One that has just been spliced may be relying on our reference. */
		if (llist_empty(&splices->fresh) || atomic_xchg(&splices->pinned, 1))
			module_put(THIS_MODULE);
	}
	return splices->dependent && !before;
}
