// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/sysctl.h>

#include "compat/kernel.h"
#include "sysctl.h"

#define RATE_MAX	100000000

const char * const syndef_mode_names[] = {
	[SYNDEF_MODE_OFF]		= "off",
	[SYNDEF_MODE_OBSERVE]		= "observe",
	[SYNDEF_MODE_AUTO]		= "auto",
	[SYNDEF_MODE_ALWAYS]		= "always",
};

const char * const syndef_challenge_names[] = {
	[SYNDEF_ACTION_PROTECT]		= "auto",
	[SYNDEF_ACTION_COOKIE]		= "cookie",
	[SYNDEF_ACTION_PROBE]		= "probe",
	[SYNDEF_ACTION_RESET]		= "reset",
	[SYNDEF_ACTION_RETRANSMIT]	= "retransmit",
};

struct knob {
	const char *name;
	size_t offset;
	u32 initial, min, max;
	const char * const *words;	/* if it takes words, by value */
};

#define KNOB(name, ...)	{ #name, offsetof(struct syndef_knobs, name), __VA_ARGS__ }

static const struct knob knobs[] = {
	KNOB(mode,			SYNDEF_MODE_OFF, 0, SYNDEF_MODE_ALWAYS, syndef_mode_names),
	KNOB(challenge,			0, 0, SYNDEF_ACTION_RETRANSMIT, syndef_challenge_names),
	KNOB(interval_ms,		1000, 10, 60000),
	KNOB(syn_threshold,		0, 0, RATE_MAX),
	KNOB(imbalance_threshold,	1000, 0, RATE_MAX),
	KNOB(hold_ms,			10000, 0, 86400000),
	KNOB(known_ttl_s,		3600, 1, 2592000),
	KNOB(known_passes,		16, 1, SYNDEF_CLIENT_PASSES),
	KNOB(unproven_limit,		500, 0, RATE_MAX),
	KNOB(reply_limit,		200000, 0, RATE_MAX),
	KNOB(filter_strays,		1, 0, 1),
	KNOB(shed,			1, 0, 1),
	KNOB(behind_gateway,		0, 0, 1),
};

static const struct knob * const mode_knob = &knobs[0];

static u32 *value_of(struct syndef_knobs *values, const struct knob *knob)
{
	return (void *)values + knob->offset;
}

static int parse(const struct knob *knob, const char *text, u32 *value)
{
	if (!knob->words)
		return kstrtou32(text, 10, value) || *value < knob->min || *value > knob->max ?
		       -EINVAL : 0;
	for (*value = knob->min; *value <= knob->max; ++*value)
		if (knob->words[*value] && sysfs_streq(text, knob->words[*value]))
			return 0;
	return -EINVAL;
}

static int set(struct syndef_net *sn, const struct knob *knob, u32 value)
{
	u32 *live = value_of(&sn->knobs, knob), old;
	int err;

	mutex_lock(&sn->lock);
	old = *live;
	WRITE_ONCE(*live, value);
	err = syndef_net_apply(sn);
	if (err) {
		WRITE_ONCE(*live, old);
		syndef_net_apply(sn);
	} else if (knob == mode_knob && value != old) {
		syndef_net_restart(sn);
	}
	mutex_unlock(&sn->lock);
	return err;
}

static int knob_handler(syndef_ctl_table *table, int write, void *buffer, size_t *len, loff_t *pos)
{
	const struct knob *knob = table->extra1;
	struct syndef_net *sn = table->extra2;
	char text[24];
	struct ctl_table string = { .data = text, .maxlen = sizeof(text) };
	u32 value;
	int err;

	if (!write) {
		value = READ_ONCE(*value_of(&sn->knobs, knob));
		if (knob->words)
			strscpy(text, knob->words[value], sizeof(text));
		else
			snprintf(text, sizeof(text), "%u", value);
		return proc_dostring(&string, 0, buffer, len, pos);
	}

	if (*len >= sizeof(text))
		return -EINVAL;
	memcpy(text, buffer, *len);
	text[*len] = '\0';
	/* Some shells write the newline by itself. */
	if (*pos)
		return *skip_spaces(text) ? -EINVAL : 0;
	err = parse(knob, strim(text), &value) ?: set(sn, knob, value);
	if (!err)
		*pos += *len;
	return err;
}

void syndef_sysctl_defaults(struct syndef_knobs *values)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(knobs); i++)
		*value_of(values, &knobs[i]) = knobs[i].initial;
}

int syndef_sysctl_init(struct syndef_net *sn)
{
	struct ctl_table *table = kcalloc(ARRAY_SIZE(knobs) + 1, sizeof(*table), GFP_KERNEL);
	int i;

	if (!table)
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(knobs); i++)
		table[i] = (struct ctl_table){
			.procname	= knobs[i].name,
			.mode		= 0644,
			.proc_handler	= knob_handler,
			.extra1		= (void *)&knobs[i],
			.extra2		= sn,
		};
	sn->sysctls = syndef_kernel_sysctls(sn->net, "net/syndef", table, ARRAY_SIZE(knobs));
	if (sn->sysctls)
		return 0;
	kfree(table);
	return -ENOMEM;
}

void syndef_sysctl_exit(struct syndef_net *sn)
{
	const struct ctl_table *table = sn->sysctls->ctl_table_arg;

	unregister_net_sysctl_table(sn->sysctls);
	kfree(table);
}

static u32 initial_mode = SYNDEF_MODE_AUTO;

static int initial_mode_set(const char *text, const struct kernel_param *kp)
{
	int err = parse(mode_knob, text, &initial_mode);

	if (err)
		pr_err("mode must be off, observe, auto or always\n");
	return err;
}

static int initial_mode_get(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "%s\n", syndef_mode_names[initial_mode]);
}

static const struct kernel_param_ops initial_mode_ops = {
	.set = initial_mode_set,
	.get = initial_mode_get,
};

module_param_cb(mode, &initial_mode_ops, NULL, 0444);
MODULE_PARM_DESC(mode, "The initial namespace's mode at load: off, observe, auto or always");

/* Switch the initial namespace on. */
int __init syndef_sysctl_start(void)
{
	return set(syndef_net(&init_net), mode_knob, initial_mode);
}
