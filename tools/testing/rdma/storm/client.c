// SPDX-License-Identifier: GPL-2.0
/* The client's supervisor: start the workers, pace them, and give up on peers. */

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "storm.h"

#define for_each_peer() \
	for (struct peer *peer = run->peers; peer < run->peers + run->nr_peers; peer++)

static enum stage reached = STAGE_READY;
static uint64_t progress_at, held_until;
static struct run *run;

static void start_worker(struct peer *peer, long nr_peers, long count)
{
	uint64_t now = now_ns();
	long n = peer->started++;

	if (!spawn(&peer->running))
		return;
	run_worker(run, peer, nr_peers, n * count, count,
		   opt.port + n % opt.listeners, now);
	_exit(0);
}

/*
 * A fresh process has one peer. Any other has all, and counts as the first's.
 * Return: whether any worker is alive.
 */
static bool start_workers(void)
{
	bool alive = false;

	if (opt.mode != MODE_FRESH) {
		while (run->peers->started < opt.processes)
			start_worker(run->peers, run->nr_peers, opt.connections);
		return run->peers->running;
	}

	for_each_peer() {
		while (peer->started < opt.processes * opt.connections &&
		       peer->running < opt.processes * opt.window && !peer->given_up)
			start_worker(peer, 1, 1);
		alive |= peer->running;
	}
	return alive;
}

static unsigned long total_progress(void)
{
	unsigned long sum = 0;

	for_each_peer()
		sum += peer->progress;
	return sum;
}

static bool is_all_up(void)
{
	if (opt.mode == MODE_RECONNECT)
		return run->settled == run->nr_peers * opt.processes * opt.connections;
	return run->waiting == opt.processes;
}

/* Return: true while the client waits for something other than its peers. */
static bool advance(enum stage granted, uint64_t now)
{
	if (reached == STAGE_READY && is_all_up()) {
		if (!held_until) {
			held_until = now + opt.hold * NS_PER_S;
			if (opt.hold || (opt.mode == MODE_RECONNECT && !opt.job))
				fprintf(stderr, "holding %lu connections\n", total_progress());
		}
		if (now < held_until)
			return true;
		reached = STAGE_UP;
	}
	if (reached == STAGE_UP && run->waiting == opt.processes)
		reached = STAGE_BACK;
	if (reached == STAGE_BACK && granted >= STAGE_BACK && !run->released_at) {
		run->released_at = now;
		close(run->release[1]);
		return true;
	}
	return reached > granted;
}

/*
 * Failures are no progress, or a dead server would cost C timeouts.
 * Return: false if nothing is left to wait for.
 */
static bool watch_peers(bool paused, uint64_t now)
{
	uint64_t limit = opt.timeout * NS_PER_S;

	for_each_peer() {
		if (paused || peer->seen != peer->progress) {
			peer->seen = peer->progress;
			peer->progress_at = now;
			progress_at = now;
		} else if (!peer->busy) {
			peer->progress_at = now;
		} else if (!peer->given_up && now - peer->progress_at > limit) {
			peer->given_up = true;
			run->given_up++;
			run->ending = END_TIMEOUT;
			progress_at = now;
		}

		/* Again and again, as a worker may be just about to sleep. */
		if (peer->given_up && peer->busy && run->given_up < run->nr_peers)
			wake_children(opt.mode == MODE_FRESH ? &peer->running :
							       &run->peers->running);
	}

	/* A peer's clock starts up to a tick after the run's. */
	return run->given_up < run->nr_peers &&
	       now - progress_at <= limit + 2 * TICK_MS * NS_PER_MS;
}

/* The peers are @nr_peers hosts from @first_host on, and the list wraps around. */
struct run *client_start(long first_host, long nr_peers)
{
	long each = opt.processes * opt.connections, i;
	struct result *results = shared_alloc(nr_peers * each, sizeof(*results));

	run = shared_alloc(1, sizeof(*run));
	run->peers = shared_alloc(nr_peers, sizeof(*run->peers));
	run->nr_peers = nr_peers;
	if (pipe(run->release))
		fatal("cannot make a pipe: %m");

	progress_at = now_ns();
	for (i = 0; i < nr_peers; i++) {
		run->peers[i].host = (first_host + i) % nr_hosts;
		run->peers[i].results = results + i * each;
		run->peers[i].progress_at = progress_at;
	}
	run->started_at = now_ns();
	return run;
}

/* Call it after each supervise(). Return: the stage that the client has reached. */
enum stage client_step(enum stage granted)
{
	uint64_t now;

	if (reached == STAGE_DONE)
		return reached;

	if (!start_workers()) {
		reached = STAGE_DONE;
		return reached;
	}
	now = now_ns();
	if (!watch_peers(advance(granted, now), now))
		client_stop(END_TIMEOUT);
	return reached;
}

void client_stop(enum ending ending)
{
	if (reached == STAGE_DONE)
		return;
	for_each_peer()
		stop_children(&peer->running);
	run->ending = ending;
	reached = STAGE_DONE;
}

int run_client(void)
{
	struct summary summary;
	bool ok;
	int sig;

	client_start(0, nr_hosts);
	while (client_step(STAGE_DONE) != STAGE_DONE) {
		sig = supervise(TICK_MS);
		if (sig)
			client_stop(sig == SIGINT ? END_INTERRUPTED : END_KILLED);
	}
	summarise(run, &summary);
	ok = report(&summary);
	reap_children();

	return run->ending == END_INTERRUPTED ? 128 + SIGINT : !ok;
}
