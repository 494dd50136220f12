// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping the parts, for the module and for each namespace. */
#include <linux/module.h>

#include "host/conntrack.h"
#include "host/secrets.h"

#include "control.h"

static int __net_init net_init(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);
	struct syndef_settings *settings = kmalloc(sizeof(*settings), GFP_KERNEL_ACCOUNT);
	int err;

	if (!settings)
		return -ENOMEM;
	syndef_settings_init(settings);
	RCU_INIT_POINTER(sn->dp.settings, settings);
	sn->dp.net = net;
	mutex_init(&sn->lock);
	syndef_sets_init(&sn->sets);
	syndef_worker_init(sn);
	syndef_hooks_init(&sn->dp, &sn->watch, &sn->local_in);
	err = syndef_proc_init(net);
	if (err)
		kfree(settings);
	return err;
}

static void __net_exit net_pre_exit(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);

	syndef_proc_exit(net);
	mutex_lock(&sn->lock);
	sn->dying = true;
	WRITE_ONCE(sn->dp.early, SYNDEF_EARLY_NONE);
	syndef_hooks_unregister(net, &sn->watch);
	syndef_hooks_unregister(net, &sn->local_in);
	mutex_unlock(&sn->lock);
	if (syndef_net_state(sn)) {
		/* Conntrack's exit may run before ours, and waits for us to free its entries. */
		synchronize_net();
		syndef_hold_stop(&sn->dp.hold);
		syndef_splices_review(&sn->dp.splices, net, true);
	}
	cancel_work_sync(&sn->route_work);
}

/* An RCU grace period has passed since net_pre_exit(), so no packet is still in our hooks. */
static void __net_exit net_exit(struct net *net)
{
	struct syndef_net *sn = syndef_net(net);

	cancel_delayed_work_sync(&sn->tick);
	syndef_policy_free(rcu_dereference_protected(sn->dp.policy, true));
	syndef_sets_exit(&sn->sets);
	kfree(rcu_dereference_protected(sn->dp.settings, true));
	syndef_witness_forget(&sn->dp);
	/* RCU callbacks may still have to free services' entries, or wipe remote servers' keys. */
	if (sn->ready)
		rcu_barrier();
	syndef_state_free(&sn->dp.state);
	mutex_destroy(&sn->lock);
}

static struct pernet_operations net_ops = {
	.init		= net_init,
	.pre_exit	= net_pre_exit,
	.exit		= net_exit,
	.id		= &syndef_net_id,
	.size		= sizeof(struct syndef_net),
};

static int __net_init knobs_init(struct net *net)
{
	return syndef_sysctl_init(syndef_net(net));
}

static void __net_exit knobs_pre_exit(struct net *net)
{
	syndef_sysctl_exit(syndef_net(net));
	/* At unloading, announce the end of all attacks. In a deleted namespace nobody would hear it. */
	if (check_net(net))
		syndef_worker_stop(syndef_net(net));
}

/*
 * Only a knob can switch a namespace on, and so lead to events. The netlink family therefore
 * outlasts the knobs, and net_ops outlasts both.
 */
static struct pernet_operations knob_ops = {
	.init		= knobs_init,
	.pre_exit	= knobs_pre_exit,
};

static int __init syndef_init(void)
{
	int err;

	BUILD_BUG_ON(SYNDEF_COOKIE_LIFE != TCP_SYNCOOKIE_VALID);
	syndef_kernel_init();
	err = syndef_conntrack_init();
	if (err)
		return err;
	syndef_secrets_find();
	syndef_kfunc_init();
	err = register_pernet_subsys(&net_ops);
	if (err)
		goto err_nets;
	err = syndef_netlink_init();
	if (err)
		goto err_netlink;
	err = register_pernet_subsys(&knob_ops);
	if (err)
		goto err_knobs;
	err = syndef_sysctl_start();
	if (err)
		goto err_start;
	syndef_secrets_export();
	return 0;

err_start:
	unregister_pernet_subsys(&knob_ops);
err_knobs:
	syndef_netlink_exit();
err_netlink:
	unregister_pernet_subsys(&net_ops);
err_nets:
	syndef_secrets_wipe();
	syndef_conntrack_exit();
	return err;
}

static void __exit syndef_exit(void)
{
	syndef_secrets_withdraw();
	syndef_unload_prepare();
	unregister_pernet_subsys(&knob_ops);
	syndef_netlink_exit();
	unregister_pernet_subsys(&net_ops);
	syndef_secrets_wipe();
	syndef_conntrack_exit();
}

module_init(syndef_init);
module_exit(syndef_exit);
MODULE_DESCRIPTION("SYN flood defender");
MODULE_LICENSE("GPL");
MODULE_VERSION(SYNDEF_VERSION);
