/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/tcp_secrets: the kernel's cookie keys, for gateways. */
#ifndef _SYNDEF_SECRETS_H
#define _SYNDEF_SECRETS_H

void syndef_secrets_init(void);
void syndef_secrets_exit(void);

#endif /* _SYNDEF_SECRETS_H */
