// SPDX-License-Identifier: GPL-2.0
/*
 * Child processes and their supervisor. The supervisor never touches RDMA, so
 * it can report and exit whatever the children are stuck in.
 */

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "storm.h"

#define REAP_MS	10000

static struct child {
	pid_t pid;
	long *group;	/* counts its living members */
	bool stopped;
} *children;

static atomic_bool *said_fatal;
static sigset_t signals;
static size_t alive;

uint64_t now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 * NS_PER_MS + t.tv_nsec;
}

static struct timespec ms_to_timespec(long ms)
{
	return (struct timespec) { ms / 1000, ms % 1000 * NS_PER_MS };
}

void sleep_ms(long ms)
{
	struct timespec t = ms_to_timespec(ms);

	nanosleep(&t, NULL);
}

/* Ends the whole run. Of many children with the same trouble, one speaks. */
noreturn void fatal(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!said_fatal || !atomic_exchange(said_fatal, true))
		fprintf(stderr, "rdma_storm: %s\n", text);
	_exit(EXIT_USAGE);
}

void *must_have(void *memory)
{
	if (!memory)
		fatal("out of memory");
	return memory;
}

void *shared_alloc(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fatal("cannot allocate %zu bytes: %m", count * size);
	return memory;
}

static void interrupt_sleep(int sig)
{
	(void)sig;
}

void supervisor_init(void)
{
	struct sigaction wake = { .sa_handler = interrupt_sleep };

	said_fatal = shared_alloc(1, sizeof(*said_fatal));

	sigaction(SIGUSR2, &wake, NULL);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* Return: a file that is readable while supervise() has something to do. */
int supervisor_fd(void)
{
	int fd = signalfd(-1, &signals, 0);

	if (fd < 0)
		fatal("cannot wait for signals: %m");
	return fd;
}

/* Return: true in the child, which dies with its parent and not of Ctrl-C. */
bool spawn(long *group)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		fatal("cannot start process %zu: %m; see ulimit -u", alive + 1);
	if (pid) {
		children = must_have(reallocarray(children, alive + 1, sizeof(*children)));
		children[alive++] = (struct child) { pid, group, false };
		++*group;
		return false;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	return true;
}

void wake_supervisor(void)
{
	kill(getppid(), SIGUSR1);
}

/*
 * Wait for something to happen.
 * Return: SIGINT if asked to stop, SIGKILL if a child was killed, else 0.
 */
int supervise(long timeout_ms)
{
	struct timespec timeout = ms_to_timespec(timeout_ms);
	int sig = sigtimedwait(&signals, NULL, &timeout);
	int ret = sig == SIGINT || sig == SIGTERM ? SIGINT : 0;
	int status;
	pid_t pid;
	size_t i;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (i = 0; i < alive && children[i].pid != pid; i++)
			;
		if (i == alive)
			continue;
		if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_USAGE)
			exit(EXIT_USAGE);
		if (WIFSIGNALED(status) && !children[i].stopped && !ret)
			ret = SIGKILL;
		--*children[i].group;
		children[i] = children[--alive];
	}
	return ret;
}

/* A child that waits for an event then looks at the shared state again. */
void wake_children(const long *group)
{
	size_t i;

	for (i = 0; i < alive; i++)
		if (children[i].group == group)
			kill(children[i].pid, SIGUSR2);
}

/* With no @group, all of them. */
void stop_children(const long *group)
{
	size_t i;

	for (i = 0; i < alive; i++) {
		if (group && children[i].group != group)
			continue;
		children[i].stopped = true;
		kill(children[i].pid, SIGKILL);
	}
}

/* Bounded, as a child may be in an uninterruptible sleep. */
void reap_children(void)
{
	uint64_t deadline = now_ns() + REAP_MS * NS_PER_MS;

	fflush(stdout);
	while (alive && now_ns() < deadline && supervise(100) != SIGINT)
		;
}
