// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "compat/kernel.h"
#include "conntrack.h"
#include "netlink.h"
#include "secrets.h"
#include "sysctl.h"

static int __init syndef_init(void)
{
	int err;

	syndef_kernel_init();
	err = syndef_conntrack_init();
	if (err)
		return err;
	syndef_secrets_find();
	err = syndef_nets_init();
	if (err)
		goto err_nets;
	err = syndef_sysctl_start() ?: syndef_netlink_init();
	if (err)
		goto err_start;
	syndef_secrets_export();
	return 0;

err_start:
	syndef_nets_exit();
err_nets:
	syndef_secrets_wipe();
	syndef_conntrack_exit();
	return err;
}

static void __exit syndef_exit(void)
{
	syndef_secrets_withdraw();
	syndef_netlink_exit();
	syndef_nets_exit();
	syndef_secrets_wipe();
	syndef_conntrack_exit();
}

module_init(syndef_init);
module_exit(syndef_exit);
MODULE_DESCRIPTION("SYN flood defender");
MODULE_LICENSE("GPL");
MODULE_VERSION(SYNDEF_VERSION);
