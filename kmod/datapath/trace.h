/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM syndef

#if !defined(_SYNDEF_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _SYNDEF_TRACE_H

#include <linux/tracepoint.h>

#include "host/rx.h"

#define SYNDEF_TRACE_ENUM(name, help)	TRACE_DEFINE_ENUM(SYNDEF_C_##name);
#define SYNDEF_TRACE_NAME(name, help)	{ SYNDEF_C_##name, #name },

SYNDEF_COUNTERS(SYNDEF_TRACE_ENUM)

TRACE_EVENT(syndef_verdict,
	TP_PROTO(const struct syndef_rx *rx, enum syndef_counter reason, bool pass),
	TP_ARGS(rx, reason, pass),

	TP_STRUCT__entry(
		__array(u8, saddr, 16)
		__array(u8, daddr, 16)
		__field(u32, netns)
		__field(u16, sport)
		__field(u16, dport)
		__field(u8, flags)
		__field(u8, reason)
		__field(bool, pass)
	),

	TP_fast_assign(
		memcpy(__entry->saddr, &rx->pkt->flow.saddr, 16);
		memcpy(__entry->daddr, &rx->pkt->flow.daddr, 16);
		__entry->netns = rx->net->ns.inum;
		__entry->sport = ntohs(rx->pkt->flow.sport);
		__entry->dport = ntohs(rx->pkt->flow.dport);
		__entry->flags = rx->pkt->flags;
		__entry->reason = reason;
		__entry->pass = pass;
	),

	TP_printk("src=[%pI6c]:%u dst=[%pI6c]:%u flags=%#x netns=%u pass=%d reason=%s",
		  __entry->saddr, __entry->sport, __entry->daddr, __entry->dport,
		  __entry->flags, __entry->netns, __entry->pass,
		  __print_symbolic(__entry->reason, SYNDEF_COUNTERS(SYNDEF_TRACE_NAME) { 255, "" }))
);

#endif /* _SYNDEF_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH datapath
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
