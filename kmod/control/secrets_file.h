/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SYNDEF_SECRETS_FILE_H
#define _SYNDEF_SECRETS_FILE_H

void syndef_secrets_export(void);
void syndef_secrets_withdraw(void);

#endif /* _SYNDEF_SECRETS_FILE_H */
