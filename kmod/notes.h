/* SPDX-License-Identifier: GPL-2.0 */
/* Short-lived facts about single handshakes. A flood SYN never writes one. */
#ifndef _SYNDEF_NOTES_H
#define _SYNDEF_NOTES_H

#include <linux/types.h>

#define SYNDEF_NOTE_SETS	4096
#define SYNDEF_NOTE_WAYS	8

enum syndef_note {
	SYNDEF_NOTE_PROBED,	/* this flow answered a probe */
	SYNDEF_NOTE_PASSED,	/* we let this SYN go on, */
	SYNDEF_NOTE_ARRIVED,	/* and it got through the firewall */
	SYNDEF_NOTE_ACCEPTED,	/* the firewall accepted this cookie's replay */
	SYNDEF_NOTE_REFUSED,	/* its sender has been reset */
};

struct syndef_notes {
	u64 slot[SYNDEF_NOTE_SETS][SYNDEF_NOTE_WAYS];
};

struct syndef_ctx;

void syndef_note_add(struct syndef_ctx *ctx, enum syndef_note note, u32 number);
bool syndef_note_test(struct syndef_ctx *ctx, enum syndef_note note, u32 number);
bool syndef_note_take(struct syndef_ctx *ctx, enum syndef_note note, u32 number);

#endif /* _SYNDEF_NOTES_H */
