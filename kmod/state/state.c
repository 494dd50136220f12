// SPDX-License-Identifier: GPL-2.0
#include "state.h"

#define RETRY_FLOOR	(4UL << 20)
#define RETRY_CPU_MAX	(16UL << 20)
#define RETRY_MAX	(1UL << 30)

/* By default, a thousandth of the memory, and no more than the CPUs could fill. */
static size_t retry_bytes(unsigned int kib_each)
{
	size_t cpus = num_possible_cpus(), share = totalram_pages() * PAGE_SIZE / 1024;

	return min(kib_each ? cpus * kib_each * 1024 :
			      max(min(share, cpus * RETRY_CPU_MAX), RETRY_FLOOR), RETRY_MAX);
}

/* Afterwards check state->memory.failed. The state has to be freed whatever that says. */
void syndef_state_alloc(struct syndef_state *state, const struct syndef_sizes *sizes, unsigned long now)
{
	struct syndef_memory *memory = &state->memory;
	size_t retry = retry_bytes(sizes->retry_kib);
	struct syndef_known *known = &state->known;

	known->sets = DIV_ROUND_UP(sizes->known_size, SYNDEF_KNOWN_WAYS);
	state->retransmits.lines = retry / sizeof(struct syndef_bloom_line);
	state->samples.period = sizes->sample_period;
	state->replies.busy_cpus = 1;
	state->conntrack_room = U32_MAX;

	state->counters = syndef_alloc_percpu(memory, sizeof(struct syndef_counters));
	state->recent = syndef_alloc_percpu(memory, sizeof(struct syndef_recent));
	state->samples.ring = syndef_alloc_percpu(memory, sizeof(struct syndef_sample_ring));
	state->replies.cpu = syndef_alloc_percpu(memory, sizeof(struct syndef_replies_cpu));
	state->pressure = syndef_alloc_percpu(memory, sizeof(struct syndef_pressure));
	state->guesses.cpu = syndef_alloc_percpu(memory, sizeof(struct syndef_guesses_cpu));
	state->guesses.alarms = syndef_alloc(memory, sizeof(u32) << SYNDEF_GUESS_BITS);
	state->services = syndef_services_create(memory);
	state->seen = syndef_seen_create(memory);
	known->clients = syndef_alloc(memory, syndef_known_size(known) * sizeof(*known->clients));
	known->since = syndef_alloc(memory, syndef_known_size(known) * sizeof(*known->since));
	state->sources.sets = syndef_alloc(memory, sizeof(*state->sources.sets) << SYNDEF_SOURCE_BITS);
	state->retransmits.line = syndef_alloc(memory, retry);
	syndef_handshakes_alloc(&state->handshakes, memory);
	syndef_detector_alloc(&state->detector, memory, now);
	syndef_detector_alloc(&state->blocked, memory, now);

	get_random_bytes(&state->flow_key, sizeof(state->flow_key));
	syndef_random_odd(&state->sources.key, 1);
	syndef_random_odd(&known->key, 1);
	syndef_random_odd(state->retransmits.key, SYNDEF_BLOOM_KEYS);
	syndef_random_odd(&state->replies.key, 1);
	syndef_challenges_init(&state->challenges, now);
}

/* This leaves @state zeroed. It may be so already. */
void syndef_state_free(struct syndef_state *state)
{
	syndef_servers_free(&state->servers);
	syndef_memory_free(&state->memory);
	memzero_explicit(state, sizeof(*state));
}

#define COUNTER_NAME(name, help)	[SYNDEF_C_##name] = #name,
#define PLUS(name, help)		+ totals->n[SYNDEF_C_##name]

const char * const syndef_counter_names[SYNDEF_COUNTER_MAX] = {
	SYNDEF_COUNTERS(COUNTER_NAME)
};

/* Add one CPU's counters. */
void syndef_totals_add(struct syndef_totals *totals, const struct syndef_counters *counters)
{
	int i;

	for (i = 0; i < SYNDEF_COUNTER_MAX; i++)
		totals->n[i] += READ_ONCE(counters->n[i]);
	totals->syn_passed = SYNDEF_SYN_PASSED(PLUS);
	totals->syn_challenged = SYNDEF_SYN_CHALLENGED(PLUS);
	totals->syn_dropped = SYNDEF_SYN_DROPPED(PLUS);
	totals->syn_seen = totals->syn_passed + totals->syn_challenged + totals->syn_dropped;
}

/* Tell the reply limiter how many replies have lately been called for, and on how many CPUs. */
void syndef_state_count_replies(struct syndef_state *state, unsigned long now)
{
	struct syndef_replies *replies = &state->replies;
	unsigned long elapsed = now - replies->counted_at;
	u32 busy = 0;
	u64 sum = 0;
	int cpu;

	if (elapsed < HZ / 20)
		return;
	for_each_possible_cpu(cpu) {
		u64 wanted, *before = &per_cpu_ptr(replies->cpu, cpu)->wanted_before;
		struct syndef_totals totals = {};

		syndef_totals_add(&totals, per_cpu_ptr(state->counters, cpu));
		wanted = totals.syn_challenged - totals.n[SYNDEF_C_challenge_retransmit] +
			 totals.n[SYNDEF_C_drop_prefix_limit];
		busy += wanted != *before;
		sum += wanted - *before;
		*before = wanted;
	}
	replies->busy_cpus = busy ?: replies->busy_cpus;
	replies->wanted_rate = min_t(u64, sum * HZ / elapsed, SYNDEF_RATE_MAX);
	replies->counted_at = now;
}
