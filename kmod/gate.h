/* SPDX-License-Identifier: GPL-2.0 */
/* No ACK that carries a cookie gets in without the firewall's consent to its SYN. */
#ifndef _SYNDEF_GATE_H
#define _SYNDEF_GATE_H

#include "context.h"

enum syndef_counter syndef_gate_local(struct syndef_ctx *ctx, u16 mss, bool counted);
enum syndef_counter syndef_gate_gateway(struct syndef_ctx *ctx, struct syndef_gateway *gateway,
					u16 mss, bool counted);
bool syndef_gate_backstop(struct syndef_ctx *ctx);

#endif /* _SYNDEF_GATE_H */
