// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "commands/hook.h"
#include "output/json.h"

#define GRACE_S		2		/* for a program to end after a signal */
#define QUEUE_BYTES	(1 << 20)	/* about 5,000 events */

static bool is_program(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

/* A wrong name should be noticed now, and not when an attack starts. */
static char *find_program(const char *name)
{
	const char *path = getenv("PATH") ?: "";

	if (strchr(name, '/') && is_program(name))
		return xasprintf("%s", name);
	while (*path && !strchr(name, '/')) {
		int len = strcspn(path, ":");
		char *program = xasprintf("%.*s/%s", len, path, name);

		if (is_program(program))
			return program;
		free(program);
		path += len + strspn(path + len, ":");
	}
	fail_usage("'%s' is not an executable file%s", name,
		   strchr(name, ' ') ? ": --exec takes one program, and uses no shell" : "");
}

static void export_members(struct json_object *event)
{
	json_object_object_foreach(event, key, value) {
		struct words name = words("SYNDEF_%s", key);

		for (char *letter = name.text; *letter; letter++)
			*letter = toupper(*letter);
		if (setenv(name.text, json_object_get_string(value) ?: "", true))
			fail("cannot set %s: %m", name.text);
	}
}

/* The end of the program, and the signals that end the runner. */
static sigset_t awaited_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	return signals;
}

/* Returns whether @child ended within @seconds, which may be 0 for any time. */
static bool await_child(pid_t child, unsigned int seconds, int *status)
{
	uint64_t deadline = clock_ms(CLOCK_MONOTONIC) + seconds * 1000ULL;
	sigset_t signals = awaited_signals();
	pid_t ended;

	/* Any other child is one that was given up on. */
	while ((ended = waitpid(-1, status, WNOHANG)) != child) {
		int64_t ms = deadline - clock_ms(CLOCK_MONOTONIC);
		const struct timespec left = { ms / 1000, ms % 1000 * 1000000 };
		int caught;

		if (ended > 0)
			continue;
		if (seconds && ms <= 0)
			return false;
		caught = sigtimedwait(&signals, NULL, seconds ? &left : NULL);
		if (caught == SIGINT || caught == SIGTERM) {
			kill(-child, caught);
			_exit(EXIT_FAILURE);
		}
	}
	return true;
}

static void end_child(pid_t child)
{
	int status;

	kill(-child, SIGTERM);
	await_child(child, GRACE_S, &status);
	kill(-child, SIGKILL);
}

/* In a process group of its own, so that whatever it has started can be ended with it. */
static int spawn_child(char *program, const sigset_t *mask, pid_t *child)
{
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, mask);
	err = posix_spawn(child, program, NULL, &attributes, (char *[]){ program, NULL }, environ);
	posix_spawnattr_destroy(&attributes);
	return err;
}

static void run_program(const struct hook *hook)
{
	sigset_t signals = awaited_signals(), before;
	char *program = hook->program;
	int err, status;
	pid_t child;

	sigprocmask(SIG_BLOCK, &signals, &before);
	err = spawn_child(program, &before, &child);
	if (err) {
		complain("cannot run '%s': %s", program, strerror(err));
	} else if (!await_child(child, hook->timeout_s, &status)) {
		complain("'%s' has not finished in %u s, and is ended; see --timeout", program,
			 hook->timeout_s);
		end_child(child);
	} else if (WIFSIGNALED(status)) {
		complain("'%s' was ended by signal %d", program, WTERMSIG(status));
	} else if (WEXITSTATUS(status)) {
		complain("'%s' failed with exit code %d", program, WEXITSTATUS(status));
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/* One at a time, so that an end never overtakes its start. */
static noreturn void run_queue(const struct hook *hook, pid_t watcher, FILE *queue)
{
	char *line = NULL;
	size_t size = 0;

	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	while (getppid() == watcher && getline(&line, &size, queue) > 0) {
		struct json_object *event = must(json_tokener_parse(line));

		export_members(event);
		json_object_put(event);
		run_program(hook);
	}
	_exit(EXIT_SUCCESS);
}

void hook_start(struct hook *hook, const char *name, unsigned int timeout_s)
{
	pid_t watcher = getpid();
	int ends[2];

	*hook = (struct hook){ find_program(name), timeout_s };
	if (pipe2(ends, O_CLOEXEC))
		fail("cannot make a pipe: %m");
	hook->runner = fork();
	if (hook->runner < 0)
		fail("cannot start a process: %m");
	close(ends[!hook->runner]);
	if (!hook->runner)
		run_queue(hook, watcher, must(fdopen(ends[0], "r")));
	/* Where that is refused, the queue is only shorter. */
	fcntl(ends[1], F_SETPIPE_SZ, QUEUE_BYTES);
	hook->queue = must(fdopen(ends[1], "w"));
}

void hook_queue(struct hook *hook, struct json_object *event)
{
	fprintf(hook->queue, "%s\n", json_object_to_json_string_ext(event, JSON_C_TO_STRING_PLAIN));
	if (fflush(hook->queue))
		fail("cannot pass an event on to '%s': %m", hook->program);
}

void hook_finish(struct hook *hook)
{
	fclose(hook->queue);
	waitpid(hook->runner, NULL, 0);
	free(hook->program);
}
