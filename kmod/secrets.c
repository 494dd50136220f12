// SPDX-License-Identifier: GPL-2.0
#include <linux/namei.h>
#include <linux/nsproxy.h>
#include <linux/proc_fs.h>
#include <linux/security.h>
#include <linux/seq_file.h>
#include <net/ndisc.h>

#include "secrets.h"
#include "symbol.h"

#define FORMAT_VERSION	1

struct syndef_secret syndef_secrets[2] __read_mostly;

static struct proc_dir_entry *entry;

/* Also makes the kernel draw its keys, which are zero until first used. */
static bool __init reproduces(const struct syndef_keys *keys, bool v6, u16 mss)
{
	const struct syndef_segment syn = { .seq = get_random_u32(), .flags = SYNDEF_SYN };
	struct syndef_flow flow = { .v6 = v6 };
	u8 packet[SYNDEF_BUILD_MAX] __aligned(8);
	u32 index = syndef_cookie_index(v6, mss), before, cookie;

	get_random_bytes(&flow, offsetofend(struct syndef_flow, dport));
	syndef_build(packet, &flow, SYNDEF_TO_SERVER, &syn);
	before = tcp_cookie_time();
	cookie = syndef_kernel_cookie(v6, packet, packet + syndef_ip_len(v6), mss);
	return cookie == syndef_cookie_make(keys, &flow, syn.seq, index, before) ||
	       cookie == syndef_cookie_make(keys, &flow, syn.seq, index, tcp_cookie_time());
}

/* Take the keys from @variable, and try them on both sides of each size that a cookie holds. */
static bool __init take_keys(const void *variable, bool v6)
{
	struct syndef_keys *keys = &syndef_secrets[v6].keys;
	int i;

	if (copy_from_kernel_nofault(keys, variable, sizeof(*keys)))
		return false;
	for (i = 0; i < 2 * SYNDEF_COOKIE_SIZES; i++)
		if (!reproduces(keys, v6, syndef_cookie_mss(v6, i / 2) - i % 2))
			return false;
	return true;
}

static bool __init take_keys4(const void *variable)
{
	return take_keys(variable, false);
}

static bool __init take_keys6(const void *variable)
{
	return take_keys(variable, true);
}

static const char * __init find_keys(bool v6)
{
	const struct syndef_keys *keys = &syndef_secrets[v6].keys;
	const void *near = v6 && IS_MODULE(CONFIG_IPV6) ? (void *)&nd_tbl : (void *)&init_net;
	const void *found;

	reproduces(keys, v6, 0);
	found = syndef_symbol_find(v6 ? "syncookie6_secret" : "syncookie_secret", sizeof(*keys),
				   near, v6 ? take_keys6 : take_keys4);
	if (found == ERR_PTR(-EOPNOTSUPP))
		return "the kernel was built without CONFIG_KALLSYMS_ALL";
	if (IS_ERR(found))
		return "the key was not found within key_search symbols";
	if (!take_keys(found, v6))
		return "the key found does not reproduce the kernel's cookies";
	return NULL;
}

static void show_key(struct seq_file *m, const char *prefix, const siphash_key_t *key)
{
	seq_printf(m, "%s%016llx.%016llx.\n", prefix, key->key[0], key->key[1]);
}

static int secrets_show(struct seq_file *m, void *unused)
{
	const struct net *net = m->private;
	u64 now = get_jiffies_64();

	if (syndef_secrets[0].missing) {
		seq_printf(m, "unavailable %s\n", syndef_secrets[0].missing);
		return 0;
	}
	seq_printf(m, "%llu %u %u\n", now, (u32)(now / TCP_SYNCOOKIE_PERIOD), HZ);
	show_key(m, "", &syndef_secrets[0].keys.key[0]);
	show_key(m, "", &syndef_secrets[0].keys.key[1]);
	seq_printf(m, "version %u\n", FORMAT_VERSION);
	if (syndef_secrets[1].missing) {
		seq_printf(m, "ipv6_unavailable %s\n", syndef_secrets[1].missing);
	} else {
		show_key(m, "ipv6_key0 ", &syndef_secrets[1].keys.key[0]);
		show_key(m, "ipv6_key1 ", &syndef_secrets[1].keys.key[1]);
	}
	seq_printf(m, "tcp_clock_ms %llu\n", syndef_kernel_tcp_clock_ms());
	seq_printf(m, "tcp_syncookies %u\n", READ_ONCE(net->ipv4.sysctl_tcp_syncookies));
	seq_printf(m, "tcp_timestamps %u\n", READ_ONCE(net->ipv4.sysctl_tcp_timestamps));
	seq_printf(m, "tcp_sack %u\n", READ_ONCE(net->ipv4.sysctl_tcp_sack));
	seq_printf(m, "tcp_window_scaling %u\n", READ_ONCE(net->ipv4.sysctl_tcp_window_scaling));
	seq_printf(m, "tcp_ecn %u\n", READ_ONCE(net->ipv4.sysctl_tcp_ecn));
	seq_printf(m, "behind_gateway %u\n", syndef_knob(syndef_net(net), behind_gateway));
	return 0;
}

/* The mode bits alone would admit root in a container. */
static int secrets_open(struct inode *inode, struct file *file)
{
	struct net *net = current->nsproxy->net_ns;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = security_locked_down(LOCKDOWN_KCORE) ?: single_open(file, secrets_show, net);
	if (!err)
		get_net(net);
	return err;
}

static int secrets_release(struct inode *inode, struct file *file)
{
	struct seq_file *m = file->private_data;

	if (m->buf)
		memzero_explicit(m->buf, m->size);
	put_net(m->private);
	return single_release(inode, file);
}

static const struct proc_ops secrets_ops = {
	.proc_open	= secrets_open,
	.proc_read_iter	= seq_read_iter,
	.proc_lseek	= seq_lseek,
	.proc_release	= secrets_release,
};

/* The tcpsecrets module has a file of this name, and procfs would warn at a second. */
static bool __init name_taken(void)
{
	struct path path;

	if (kern_path("/proc/tcp_secrets", 0, &path))
		return false;
	path_put(&path);
	return true;
}

void __init syndef_secrets_find(void)
{
	int v6;

	for (v6 = 0; v6 < ARRAY_SIZE(syndef_secrets); v6++) {
		struct syndef_secret *secret = &syndef_secrets[v6];

		secret->missing = find_keys(v6);
		if (secret->missing)
			pr_info("no IPv%d keys to export: %s\n", v6 ? 6 : 4, secret->missing);
	}
}

/* The defence does not need the file, so failing to make it is not fatal. */
void __init syndef_secrets_export(void)
{
	if (!name_taken())
		entry = proc_create("tcp_secrets", 0400, NULL, &secrets_ops);
	if (!entry)
		pr_warn("cannot create /proc/tcp_secrets; is the tcpsecrets module loaded?\n");
}

void syndef_secrets_withdraw(void)
{
	proc_remove(entry);
}

/* Once no packet can be using them. */
void syndef_secrets_wipe(void)
{
	memzero_explicit(syndef_secrets, sizeof(syndef_secrets));
}
