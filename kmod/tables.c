// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "flows.h"
#include "limit.h"
#include "tables.h"

#define RETRY_TOTAL_KIB	4096U
#define RETRY_FLOOR_KIB	256U

struct size_param {
	unsigned int *value;
	unsigned int min, max;
};

static int size_set(const char *text, const struct kernel_param *kp)
{
	const struct size_param *param = kp->arg;
	unsigned int value;

	if (kstrtouint(text, 10, &value) || value < param->min || value > param->max) {
		pr_err("%s must be a number from %u to %u\n", kp->name, param->min, param->max);
		return -EINVAL;
	}
	*param->value = value;
	return 0;
}

static int size_get(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "%u\n", *((const struct size_param *)kp->arg)->value);
}

static const struct kernel_param_ops size_ops = { .set = size_set, .get = size_get };

#define SIZE_PARAM(name, variable, min, max, help)			\
	static struct size_param name##_param = { &(variable), min, max }; \
	module_param_cb(name, &size_ops, &name##_param, 0444);		\
	MODULE_PARM_DESC(name, help)

static unsigned int known_size = SZ_64K;
static unsigned int retry_kib;
unsigned int syndef_gateway_flows = SZ_1M;
unsigned int syndef_sample_period = 61;	/* prime, so as not to beat with a flood's cycle */

SIZE_PARAM(known_size, known_size, SYNDEF_KNOWN_WAYS, SZ_16M, "Known clients in each namespace");
SIZE_PARAM(retry_kib, retry_kib, 0, SZ_64K,
	   "KiB on each CPU for recognising retransmitted SYNs; 0 shares out 4 MiB");
SIZE_PARAM(gateway_flows, syndef_gateway_flows, 4, SZ_64M, "Flows that a gateway can admit");
SIZE_PARAM(sample_period, syndef_sample_period, 1, SZ_64K, "Sample one flood SYN in this many");

/* Zeroed, and charged to the caller's cgroup. Near @cpu, unless that is -1. */
void *syndef_table_alloc(size_t size, int cpu)
{
	return kvzalloc_node(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN,
			     cpu < 0 ? NUMA_NO_NODE : cpu_to_node(cpu));
}

void syndef_tables_free(struct syndef_net *sn)
{
	int cpu;

	if (sn->cpu)
		for_each_possible_cpu(cpu)
			kvfree(per_cpu_ptr(sn->cpu, cpu)->retries);
	free_percpu(sn->cpu);
	kvfree(sn->pending);
	kvfree(sn->services);
	kvfree(sn->notes);
	kvfree(sn->spans);
	kvfree(sn->known.clients);
	sn->cpu = NULL;
	sn->pending = NULL;
	sn->services = NULL;
	sn->notes = NULL;
	sn->spans = NULL;
	sn->known.clients = NULL;
}

static size_t known_bytes(const struct syndef_net *sn)
{
	return syndef_known_size(&sn->known) * sizeof(struct syndef_client);
}

static size_t retry_bytes(const struct syndef_net *sn)
{
	return sn->retry_lines * sizeof(struct syndef_retry_line);
}

static bool allocate(struct syndef_net *sn)
{
	int cpu;

	sn->cpu = alloc_percpu_gfp(struct syndef_cpu, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	sn->pending = syndef_table_alloc(sizeof(u32) << SYNDEF_PENDING_BITS, -1);
	sn->services = syndef_table_alloc(sizeof(*sn->services), -1);
	sn->notes = syndef_table_alloc(sizeof(*sn->notes), -1);
	sn->spans = syndef_table_alloc(2 * sizeof(*sn->spans), -1);
	sn->known.clients = syndef_table_alloc(known_bytes(sn), -1);
	if (!sn->cpu || !sn->pending || !sn->services || !sn->notes || !sn->spans ||
	    !sn->known.clients)
		return false;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(sn->cpu, cpu)->retries = syndef_table_alloc(retry_bytes(sn), cpu);
		if (!per_cpu_ptr(sn->cpu, cpu)->retries)
			return false;
	}
	return true;
}

int syndef_tables_alloc(struct syndef_net *sn)
{
	unsigned int kib = retry_kib ?: max(RETRY_TOTAL_KIB / num_possible_cpus(), RETRY_FLOOR_KIB);
	int i;

	BUILD_BUG_ON(sizeof(struct syndef_cpu) > PCPU_MIN_UNIT_SIZE);
	lockdep_assert_held(&sn->lock);
	if (sn->ready)
		return 0;
	sn->known.sets = DIV_ROUND_UP(known_size, SYNDEF_KNOWN_WAYS);
	sn->retry_lines = kib * SZ_1K / sizeof(struct syndef_retry_line);
	if (!allocate(sn)) {
		syndef_tables_free(sn);
		return -ENOMEM;
	}

	syndef_services_init(sn->services);
	get_random_bytes(&sn->key, offsetofend(typeof(sn->key), challenge));
	for (i = 0; i < ARRAY_SIZE(sn->key.mix); i++)
		sn->key.mix[i] |= 1;
	sn->key.turned_at = jiffies;
	sn->known.key = get_random_u64() | 1;
	sn->replying_cpus = 1;
	syndef_limit_share_out(sn);
	/* Pairs with syndef_net_ready(). */
	smp_store_release(&sn->ready, true);
	return 0;
}

size_t syndef_tables_memory(const struct syndef_net *sn)
{
	if (!syndef_net_ready(sn))
		return 0;
	return num_possible_cpus() * (sizeof(struct syndef_cpu) + retry_bytes(sn)) +
	       (sizeof(u32) << SYNDEF_PENDING_BITS) + sizeof(*sn->services) +
	       sizeof(*sn->notes) + 2 * sizeof(*sn->spans) + known_bytes(sn) +
	       syndef_flows_memory(sn);
}
