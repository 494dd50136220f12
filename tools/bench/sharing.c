// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts, for each page of module code and each cache
 * line, how often two CPUs touch the line and how often they write to it.
 * It needs the CPUs to take turns, as they do under -icount.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MODULES_START	0xffffffffa0000000
#define SLOTS		(1 << 22)
#define READ_AND_WRITE	3

/* Version 1 of the plugin interface, for which Debian ships no header */
int qemu_plugin_version = 1;
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*cb)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*cb)(uint64_t, void *), void *data);
void qemu_plugin_register_vcpu_mem_cb(void *insn,
				      void (*cb)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int rw, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
bool qemu_plugin_mem_is_store(uint32_t info);

static struct record {
	uint64_t page, line, touches[2], writes;
} records[SLOTS];

static void touched(unsigned int cpu, uint32_t info, uint64_t address, void *code)
{
	uint64_t page = (uintptr_t)code, line = address & ~63ULL;
	uint32_t slot = (line + page * 31) * 0x9e3779b97f4a7c15 >> 42, tries = 0;
	static bool begun;

	begun |= cpu;
	if (!begun)
		return;
	while (records[slot].page && (records[slot].page != page || records[slot].line != line)) {
		slot = (slot + 1) % SLOTS;
		if (++tries == SLOTS)
			abort();
	}
	records[slot].page = page;
	records[slot].line = line;
	records[slot].touches[cpu % 2]++;
	records[slot].writes += qemu_plugin_mem_is_store(info);
}

static void translated(uint64_t id, void *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		void *insn = qemu_plugin_tb_get_insn(block, i);
		uint64_t address = qemu_plugin_insn_vaddr(insn);

		if (address >= MODULES_START)
			qemu_plugin_register_vcpu_mem_cb(insn, touched, 0, READ_AND_WRITE,
							 (void *)(uintptr_t)(address & ~4095ULL));
	}
}

/* QEMU has closed its standard output by now. */
static void report(uint64_t id, void *data)
{
	for (const struct record *r = records; r < records + SLOTS; r++)
		if (r->page)
			fprintf(stderr,
				"line %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
				r->page, r->line, r->touches[0], r->touches[1], r->writes);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	qemu_plugin_register_atexit_cb(id, report, NULL);
	return 0;
}
