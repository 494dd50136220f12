// SPDX-License-Identifier: GPL-2.0
/*
 * The peaks of a namespace's traffic. Each rule with settings has a baseline, and so has the rest
 * of the traffic; these leave attacks out. One more takes in everything, for the status file.
 */
#include <linux/bitmap.h>
#include <linux/seq_file_net.h>

#include "control.h"

#define DETECTORS	(SYNDEF_POLICY_MAX_TUNINGS + 1)

/* The detector of the tuning with this @id, or the namespace's own for 0. NULL if there is none. */
static struct syndef_detector *detector_of(struct syndef_net *sn, unsigned int id)
{
	struct syndef_tuning *tuning = syndef_policy_tuning(syndef_net_policy(sn), id);

	if (!id)
		return sn->ready ? &sn->dp.state.detector : NULL;
	return tuning ? &tuning->detector : NULL;
}

/* A flood that a rule drops does not count as an attack here, as the detectors never see it. */
static void find_attacked(struct syndef_services *table, unsigned long *attacked)
{
	const struct syndef_service *service;

	if (!READ_ONCE(table->confirmed))
		return;
	spin_lock_bh(&table->lock);
	for (service = table->pool; service < table->pool + SYNDEF_SERVICES; service++)
		if (service->confirmed && service->defended)
			__set_bit(service->tuning, attacked);
	spin_unlock_bh(&table->lock);
}

static void count_traffic(struct syndef_net *sn, u32 *events)
{
	struct syndef_totals totals;

	syndef_net_totals(sn, &totals);
	events[SYNDEF_SYNS] = totals.syn_seen;
	events[SYNDEF_ANSWERED] = totals.n[SYNDEF_C_handshakes];
}

void syndef_baselines_update(struct syndef_net *sn)
{
	DECLARE_BITMAP(attacked, DETECTORS) = {};
	u32 events[SYNDEF_METERED] = {};
	unsigned int id;

	count_traffic(sn, events);
	syndef_baseline_update(&sn->traffic, events, false, jiffies);
	find_attacked(sn->dp.state.services, attacked);
	for (id = 0; id < DETECTORS; id++) {
		struct syndef_detector *detector = detector_of(sn, id);

		if (detector)
			syndef_detector_review(detector, test_bit(id, attacked), jiffies);
	}
}

void syndef_baselines_restart(struct syndef_net *sn)
{
	unsigned int id;

	sn->traffic = (struct syndef_baseline){ .read_at = jiffies, .turned_at = jiffies };
	count_traffic(sn, sn->traffic.read);
	for (id = 0; id < DETECTORS; id++) {
		struct syndef_detector *detector = detector_of(sn, id);

		if (detector)
			syndef_detector_restart(detector, jiffies);
	}
}

int syndef_baselines_show(struct seq_file *m, void *unused)
{
	struct syndef_net *sn = syndef_net(seq_file_single_net(m));
	unsigned int id;

	seq_puts(m, "line mode quiet_s attacked_s syn_rate imbalance\n");
	mutex_lock(&sn->lock);
	for (id = 0; id < DETECTORS; id++) {
		const struct syndef_detector *detector = detector_of(sn, id);
		struct syndef_rates peak;

		if (!detector)
			continue;
		peak = syndef_baseline_peak(&detector->baseline);
		seq_printf(m, "%u %s %llu %llu %lld %lld\n",
			   id ? syndef_policy_tuned_rule(syndef_net_policy(sn), id)->line : 0,
			   syndef_mode_names[syndef_net_tune(sn, syndef_net_settings(sn), id).mode],
			   detector->baseline.peaks.quiet / HZ, detector->baseline.peaks.attacked / HZ,
			   peak.syns, peak.imbalance);
	}
	mutex_unlock(&sn->lock);
	return 0;
}
