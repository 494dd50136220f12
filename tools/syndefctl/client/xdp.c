// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xdp/libxdp.h>

#include "base/file.h"
#include "client/xdp.h"

#define BPF_FS			"/sys/fs/bpf"
#define BPF_FILE_PREFIX		"anon_inode:bpf"
#define RELEASE_POLLS		2000
#define RELEASE_POLL_US		10000
#define DRIVER_SAYS		"Kernel error message: "

#define for_each_program(program, all) \
	for (struct xdp_program *program = NULL; (program = xdp_multiprog__next_prog(program, all));)

static const char * const program_names[] = {
	[FRONT_END_ATTACHED]	= "syndef",
	[FRONT_END_PAUSED]	= "syndef_paused",
};

static const unsigned char object[] = {
#include "xdp.bpf.inc"
};

/* libbpf has no other way to pass on the reason for which a driver refuses a program. */
static struct words driver_said;

static int note_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	char line[256], *said;

	vsnprintf(line, sizeof(line), format, arguments);
	said = strstr(line, DRIVER_SAYS);
	if (said)
		driver_said = words("%s", strtok(said + strlen(DRIVER_SAYS), "\n") ?: "");
	return 0;
}

static struct xdp_multiprog *programs_of(unsigned int ifindex)
{
	struct xdp_multiprog *all;

	libbpf_set_print(note_libbpf);
	libxdp_set_print(NULL);
	all = xdp_multiprog__get_from_ifindex(ifindex);
	return libxdp_get_error(all) ? NULL : all;
}

static enum front_end role_of(const struct xdp_program *program)
{
	for (enum front_end role = FRONT_END_ATTACHED; role <= FRONT_END_PAUSED; role++)
		if (!strcmp(xdp_program__name(program), program_names[role]))
			return role;
	return FRONT_END_DETACHED;
}

static void note_program(struct link_programs *found, const struct xdp_program *program)
{
	enum front_end role = role_of(program);

	if (!role)
		found->others = words("%s%s%s", found->others.text, *found->others.text ? "," : "",
				      xdp_program__name(program));
	else if (found->front_end != FRONT_END_ATTACHED)
		found->front_end = role;
}

struct link_programs xdp_programs(unsigned int ifindex)
{
	struct xdp_multiprog *all = programs_of(ifindex);
	struct link_programs found = {};

	if (!all)
		return found;
	found.generic = xdp_multiprog__attach_mode(all) == XDP_MODE_SKB;
	if (xdp_multiprog__is_legacy(all) && xdp_multiprog__main_prog(all)) {
		note_program(&found, xdp_multiprog__main_prog(all));
		found.exclusive = !found.front_end;
	}
	for_each_program(program, all)
		note_program(&found, program);
	xdp_multiprog__close(all);
	return found;
}

static int attach(unsigned int ifindex, enum front_end role)
{
	struct bpf_object *both = must(bpf_object__open_mem(object, sizeof(object), NULL));
	DECLARE_LIBXDP_OPTS(xdp_program_opts, options, .obj = both, .prog_name = program_names[role]);
	struct xdp_program *program = xdp_program__create(&options);
	int err = libxdp_get_error(program);
	struct bpf_program *each;

	bpf_object__for_each_program(each, both)
		bpf_program__set_autoload(each, !strcmp(bpf_program__name(each), program_names[role]));
	if (!err) {
		err = xdp_program__attach(program, ifindex, XDP_MODE_NATIVE, 0);
		xdp_program__close(program);
	}
	bpf_object__close(both);
	return err;
}

static int detach(unsigned int ifindex, enum front_end role)
{
	struct xdp_multiprog *all = programs_of(ifindex);
	struct xdp_program *ours = NULL;
	int err = 0;

	if (!all)
		return 0;
	if (xdp_multiprog__is_legacy(all) && xdp_multiprog__main_prog(all) &&
	    role_of(xdp_multiprog__main_prog(all)) == role)
		ours = xdp_multiprog__main_prog(all);
	for_each_program(program, all) {
		if (role_of(program) == role)
			ours = program;
	}
	if (ours)
		err = xdp_program__detach(ours, ifindex, xdp_multiprog__attach_mode(all), 0);
	xdp_multiprog__close(all);
	return err;
}

static long module_users(void)
{
	return atol(file_line("/sys/module/syndef/refcnt").text);
}

/* libxdp leaks descriptors of the programs that it looks up, and each keeps its program loaded. */
static void close_leaked_programs(void)
{
	glob_t open_files;

	if (glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &open_files))
		return;
	for (size_t i = 0; i < open_files.gl_pathc; i++) {
		const char *path = open_files.gl_pathv[i];
		char target[sizeof(BPF_FILE_PREFIX)] = "";

		if (readlink(path, target, sizeof(target) - 1) > 0 && !strcmp(target, BPF_FILE_PREFIX))
			close(atoi(strrchr(path, '/') + 1));
	}
	globfree(&open_files);
}

/* The kernel frees a program a little later, and only then can the module be unloaded. */
static void await_release(long users)
{
	close_leaked_programs();
	for (int i = 0; i < RELEASE_POLLS && users && module_users() >= users; i++)
		usleep(RELEASE_POLL_US);
}

static const char *obstacle_to(const struct link_programs *now)
{
	struct statfs fs;

	if (!getenv(XDP_BPFFS_ENVVAR) && (statfs(BPF_FS, &fs) || fs.f_type != BPF_FS_MAGIC))
		return "libxdp needs the BPF file system: mount -t bpf none " BPF_FS;
	if (now->exclusive)
		return "its XDP program was not attached through libxdp, and so cannot share the link";
	return now->generic ? "its XDP programs run in generic mode, which would save nothing" : NULL;
}

const char *xdp_change(unsigned int ifindex, enum front_end wanted)
{
	const struct link_programs now = xdp_programs(ifindex);
	long users = module_users();
	int err = 0;

	if (wanted && now.front_end != wanted) {
		if (obstacle_to(&now))
			return obstacle_to(&now);
		driver_said = (struct words){};
		err = attach(ifindex, wanted);
	}
	for (enum front_end role = FRONT_END_ATTACHED; !err && role <= FRONT_END_PAUSED; role++)
		if (role != wanted)
			err = detach(ifindex, role);
	if (err)
		return *driver_said.text ? driver_said.text : strerror(-err);
	if (now.front_end == FRONT_END_ATTACHED && wanted != FRONT_END_ATTACHED)
		await_release(users);
	return NULL;
}
