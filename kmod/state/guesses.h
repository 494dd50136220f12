/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a blind guess of an own cookie cost as many packets as a guess of the kernel's.
 *
 * Of all acknowledgement numbers, 8 return a kernel's cookie, and up to 2,048 one of ours. So
 * each source prefix has a token bucket for wrong guesses, whose clock is not time but the
 * flood's other packets. A guess costs 256 of those. A prefix that guesses more often gets no
 * more cookies of our own, and if it goes on, the ones that it returns are not believed. Its real
 * clients get the kernel's cookie or a probe, so a forger cannot lock them out.
 *
 * A flood of strays from all over the Internet leaves each prefix far below that share.
 */
#ifndef _SYNDEF_GUESSES_H
#define _SYNDEF_GUESSES_H

#include "compat/runtime.h"
#include "lib/budget.h"

#define SYNDEF_GUESS_BITS	11
#define SYNDEF_GUESS_COST	256

/*
 * A prefix that is WARY guesses over its share gets no more own cookies. At BARRED, those that it
 * returns are refused too. The gap between the two lets cookies that are already out come back.
 */
#define SYNDEF_GUESSES_WARY	64
#define SYNDEF_GUESSES_BARRED	1024
#define SYNDEF_GUESSES_MOST	(2 * SYNDEF_GUESSES_BARRED)

#define SYNDEF_WARY_S		300
#define SYNDEF_BARRED_S		2

struct syndef_guesses_cpu {
	u64 clock;
	struct syndef_budget bucket[BIT(SYNDEF_GUESS_BITS)];
};

struct syndef_guesses {
	struct syndef_guesses_cpu __percpu *cpu;
	/*
	 * For each bucket, the last second in which a CPU found it over WARY, shifted left by one.
	 * The low bit says that it was over BARRED too. The CPUs share these because a client's SYN
	 * and ACK, or XDP and the hook, may run on different ones.
	 */
	u32 *alarms;
};

static inline u32 syndef_guess_bucket(u64 prefix_hash)
{
	return prefix_hash >> (64 - SYNDEF_GUESS_BITS);
}

/* How far the bucket is over its share, in ticks of this CPU's clock. */
static inline u32 syndef_guess_lead(const struct syndef_guesses *guesses, u32 bucket)
{
	const struct syndef_guesses_cpu *cpu = this_cpu_ptr(guesses->cpu);

	return syndef_budget_lead(&cpu->bucket[bucket], cpu->clock);
}

static inline void syndef_guesses_tick(struct syndef_guesses *guesses)
{
	this_cpu_ptr(guesses->cpu)->clock++;
}

static inline void syndef_guess_count(struct syndef_guesses *guesses, u32 bucket, u32 second)
{
	struct syndef_guesses_cpu *cpu = this_cpu_ptr(guesses->cpu);
	u32 lead = min_t(u32, syndef_guess_lead(guesses, bucket) + SYNDEF_GUESS_COST,
			 SYNDEF_GUESSES_MOST * SYNDEF_GUESS_COST);
	u32 alarm = second << 1 | (lead > SYNDEF_GUESSES_BARRED * SYNDEF_GUESS_COST);

	/* No other CPU writes it. A guess moves the clock, but not for its own bucket. */
	cpu->bucket[bucket].paid_until = ++cpu->clock + lead;
	if (unlikely(lead > SYNDEF_GUESSES_WARY * SYNDEF_GUESS_COST) &&
	    alarm > READ_ONCE(guesses->alarms[bucket]))
		WRITE_ONCE(guesses->alarms[bucket], alarm);
}

/* Whether the bucket's sources are to get no cookies of our own. */
static inline bool syndef_guesses_wary(const struct syndef_guesses *guesses, u32 bucket, u32 second)
{
	return (READ_ONCE(guesses->alarms[bucket]) >> 1) + SYNDEF_WARY_S >= second;
}

/*
 * Whether own cookies that the bucket's sources return are to be refused. A bucket drains only
 * while flood packets arrive, so it can stay full long after the last guess. A recent alarm is
 * therefore required too.
 */
static inline bool syndef_guesses_barred(const struct syndef_guesses *guesses, u32 bucket, u32 second)
{
	u32 alarm = READ_ONCE(guesses->alarms[bucket]);

	if (!syndef_guesses_wary(guesses, bucket, second))
		return false;
	return syndef_guess_lead(guesses, bucket) > SYNDEF_GUESSES_BARRED * SYNDEF_GUESS_COST ||
	       (alarm & 1 && (alarm >> 1) + SYNDEF_BARRED_S >= second);
}

#endif /* _SYNDEF_GUESSES_H */
