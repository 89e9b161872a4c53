// SPDX-License-Identifier: GPL-2.0
/*
 * One node of a job. As a rule each node is a server, and a client of all the
 * others. For a reconnect storm the first is the server, and the rest its clients.
 */

#include <err.h>
#include <signal.h>
#include <stdio.h>

#include "storm.h"

static bool connects, interrupted;
static struct run *run;
static long me;

static void await_server(void)
{
	uint64_t deadline = now_ns() + opt.timeout * NS_PER_S;

	server_start();
	while (!server_step())
		if (supervise(TICK_MS) || now_ns() > deadline)
			fatal("the listeners of %s did not start", hosts[me].name);
}

static enum stage step_client(enum stage granted)
{
	bool all = opt.mode != MODE_RECONNECT;

	if (granted == STAGE_STARTING)
		return STAGE_READY;
	/* Each begins with its successor, so that they do not all begin with one. */
	if (!run)
		run = client_start(all ? me + 1 : 0, all ? nr_hosts - 1 : 1);
	if (granted == STAGE_DONE)
		client_stop(END_INTERRUPTED);
	return client_step(granted);
}

static enum stage step_lone_server(enum stage granted)
{
	static bool restarted;

	if (granted == STAGE_UP && !restarted) {
		restarted = true;
		server_restart();
	}
	server_step();
	return granted > STAGE_UP ? STAGE_DONE : STAGE_BACK;
}

static int report_job(void)
{
	struct summary summary;
	char *results;
	long node;
	bool ok;

	merge_start(&summary);
	for (node = 0; node < nr_hosts; node++) {
		summary.presence[node] = control_presence(node, &results);
		if (summary.presence[node] == REPORTED && !merge_results(&summary, node, results))
			warnx("some results of %s could not be read", hosts[node].name);
	}
	merge_end(&summary);
	if (interrupted)
		summary.ending = END_INTERRUPTED;
	ok = report(&summary);
	fflush(stdout);
	return interrupted ? 128 + SIGINT : !ok;
}

static void handle_signal(int sig)
{
	if (sig == SIGKILL)
		fatal("a process of %s was killed", hosts[me].name);
	if (sig != SIGINT)
		return;
	interrupted = true;
	control_interrupt();
}

/* Return: the exit status, which is the same on all nodes. */
static int take_part(void)
{
	enum stage reached = STAGE_STARTING, granted = STAGE_STARTING, before;
	int signals = supervisor_fd();

	for (;;) {
		before = granted;
		if (reached != STAGE_DONE) {
			reached = connects ? step_client(granted) : step_lone_server(granted);
			if (reached == STAGE_DONE)
				control_set_results(encode_results(run));
		}
		granted = control_step(reached);
		if (granted != before)
			continue;

		if (control_may_report())
			return report_job();
		if (control_verdict() >= 0)
			return control_verdict();
		control_wait(signals, TICK_MS);
		handle_signal(supervise(0));
	}
}

int run_job(void)
{
	int status;

	me = find_place();
	if (me < 0)
		return 0;
	opt.local = hosts[me].addr;
	connects = opt.mode != MODE_RECONNECT || me;
	check_limits(opt.mode == MODE_RECONNECT ? 1 : nr_hosts - 1);

	/* A client listens too, which shows early that its address has a device. */
	await_server();
	retries_start(server_device());
	control_start(me);

	status = take_part();
	control_end(status);
	stop_children(NULL);
	reap_children();
	return status;
}
