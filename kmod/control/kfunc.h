/* SPDX-License-Identifier: GPL-2.0 */
/* The function that an XDP program calls, to have the front end judge a frame. */
#ifndef _SYNDEF_KFUNC_H
#define _SYNDEF_KFUNC_H

struct seq_file;

void syndef_kfunc_init(void);
void syndef_kfunc_show_status(struct seq_file *m);
int syndef_kfunc_show_links(struct seq_file *m, void *unused);

#endif /* _SYNDEF_KFUNC_H */
