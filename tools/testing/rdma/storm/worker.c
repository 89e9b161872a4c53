// SPDX-License-Identifier: GPL-2.0
/*
 * One client process. It has a lane for each peer, with a window of its own,
 * so that a dead peer holds up no other. The lanes take turns.
 */

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "storm.h"

static STAILQ_HEAD(, lane) ready = STAILQ_HEAD_INITIALIZER(ready);
static STAILQ_HEAD(, lane) paused = STAILQ_HEAD_INITIALIZER(paused);
/* To be closed outside the handlers */
static STAILQ_HEAD(, link) dropped = STAILQ_HEAD_INITIALIZER(dropped);

static struct rdma_event_channel *channel;
static long nr_lanes, per_lane, nr_busy;
static struct lane *lanes;
static struct link *links;
static struct run *run;

#define for_each_link() \
	for (struct link *link = links; link < links + nr_lanes * per_lane; link++)

static void offer(struct lane *lane)
{
	if (lane->listed || STAILQ_EMPTY(&lane->queue) || lane->in_flight >= opt.window)
		return;
	lane->listed = true;
	STAILQ_INSERT_TAIL(&ready, lane, turn);
}

void set_in_flight(struct link *link, bool on)
{
	link->lane->in_flight += on - link->in_flight;
	link->in_flight = on;
	offer(link->lane);
}

void set_busy(struct link *link, bool on)
{
	nr_busy += on - link->busy;
	link->lane->peer->busy += on - link->busy;
	link->busy = on;
}

static void enqueue(struct link *link)
{
	STAILQ_INSERT_TAIL(&link->lane->queue, link, queued);
	set_busy(link, true);
	offer(link->lane);
}

void settle(struct link *link)
{
	if (opt.mode != MODE_RECONNECT || link->settled)
		return;
	link->settled = true;
	if (++run->settled == run->nr_peers * opt.processes * opt.connections)
		wake_supervisor();
}

static void close_later(struct link *link)
{
	link->conn.closing = true;
	set_in_flight(link, false);
	STAILQ_INSERT_TAIL(&dropped, link, closing);
}

/* The link takes no further step. */
void drop(struct link *link)
{
	close_later(link);
	set_busy(link, false);
	settle(link);
}

void try_again(struct link *link, bool refused)
{
	close_later(link);
	if (!refused)
		return;
	run->refused++;
	if (!link->lane->resume_at)
		link->lane->resume_at = now_ns() + opt.retry * NS_PER_MS;
}

static void close_dropped(void)
{
	struct link *link;

	while ((link = STAILQ_FIRST(&dropped))) {
		STAILQ_REMOVE_HEAD(&dropped, closing);
		if (link->conn.id)
			conn_close(&link->conn);
		if (link->busy) {
			link->conn.closing = false;
			enqueue(link);
		}
	}
}

/* Their results keep the state in which they were stuck. */
static void drop_silent_peers(void)
{
	static long seen;

	if (seen == run->given_up)
		return;
	seen = run->given_up;
	for_each_link()
		if (link->lane->peer->given_up && !link->conn.closing)
			drop(link);
	close_dropped();
}

/* The times are fixed from the start, so a lane that fell behind catches up. */
static void keep_to_rate(struct lane *lane)
{
	uint64_t now = now_ns();

	if (now < lane->due_at)
		lane->resume_at = lane->due_at;
	else
		lane->due_at = (lane->due_at ?: now) + NS_PER_S / opt.rate;
}

static void take_turn(struct lane *lane)
{
	struct link *link = STAILQ_FIRST(&lane->queue);

	STAILQ_REMOVE_HEAD(&ready, turn);
	if (opt.rate && link->result->outcome == NOT_STARTED)
		keep_to_rate(lane);
	if (lane->resume_at) {
		STAILQ_INSERT_TAIL(&paused, lane, turn);
		return;
	}
	STAILQ_REMOVE_HEAD(&lane->queue, queued);
	if (!link->conn.closing)
		link_start(channel, link);
	lane->listed = false;
	offer(lane);
}

static void wait_for_work(void)
{
	struct lane *lane = STAILQ_FIRST(&paused);
	uint64_t now = lane ? now_ns() : 0;

	if (!lane) {
		dispatch(channel, -1);
	} else if (now < lane->resume_at) {
		dispatch(channel, (lane->resume_at - now) / NS_PER_MS + 1);
	} else {
		lane->resume_at = 0;
		STAILQ_REMOVE_HEAD(&paused, turn);
		STAILQ_INSERT_TAIL(&ready, lane, turn);
	}
}

/* Let each link that has the outcome @from take its next step. */
static void run_lanes(enum outcome from)
{
	for_each_link()
		if (link->result->outcome == from && !link->conn.closing)
			enqueue(link);

	for (drop_silent_peers(); nr_busy; drop_silent_peers()) {
		if (STAILQ_EMPTY(&ready))
			wait_for_work();
		else
			take_turn(STAILQ_FIRST(&ready));
		close_dropped();
	}
}

/* With @listen, a connection that fails meanwhile is noticed as a failure. */
static void wait_for_release(bool listen)
{
	struct pollfd fds[] = {
		{ listen ? channel->fd : -1, POLLIN, 0 },
		{ run->release[0], POLLIN, 0 },
	};

	run->waiting++;
	wake_supervisor();
	do {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			fatal("cannot wait for the other processes: %m");
		if (fds[0].revents)
			dispatch(channel, -1);
		close_dropped();
	} while (fds[0].revents || !fds[1].revents);
}

/* Resolve each address, read no event, and close the channel. */
static void abandon(void)
{
	struct rdma_cm_id *last;
	int err;

	for_each_link() {
		link_start(channel, link);
		if (link->result->outcome == PENDING) {
			end_phase(link, PHASE_ADDR);
			link_is_up(link);
		}
	}

	/* An ID with no channel waits for its event, behind all the others. */
	err = resolve_addr(NULL, &last, links);
	wait_for_release(false);
	close(channel->fd);

	for_each_link() {
		if (link->result->outcome != UP)
			continue;
		link->result->down_at = now_ns();
		link->result->status = err;
		link->result->outcome = err ? ADDR_ERROR : DONE;
	}
}

static void init_lane(struct lane *lane, struct peer *peer, long first, long port)
{
	struct link *link;
	long i;

	lane->peer = peer;
	lane->addr = hosts[peer->host].addr;
	with_port(&lane->addr, port);
	STAILQ_INIT(&lane->queue);
	for (i = 0; i < per_lane; i++) {
		link = &links[(lane - lanes) * per_lane + i];
		link->lane = lane;
		link->result = &peer->results[first + i];
		link->conn.message = opt.message;
		link->conn.seed = link->result - run->peers->results;
	}
}

/* Make the connections from @first on, @count to each of the peers. */
void run_worker(struct run *shared, struct peer *peers, long nr_peers, long first,
		long count, long port, uint64_t forked_at)
{
	long i;

	run = shared;
	close(run->release[1]);
	nr_lanes = nr_peers;
	per_lane = count;
	lanes = must_have(calloc(nr_lanes, sizeof(*lanes)));
	links = must_have(calloc(nr_lanes * per_lane, sizeof(*links)));
	for (i = 0; i < nr_lanes; i++)
		init_lane(&lanes[i], &peers[i], first, port);

	channel = open_channel(&link_handlers);
	links->began_at = forked_at;
	links->phase_at = forked_at;
	end_phase(links, PHASE_OPEN);

	if (opt.mode == MODE_ABANDON) {
		abandon();
		return;
	}
	run_lanes(NOT_STARTED);
	if (opt.mode != MODE_CHURN && opt.mode != MODE_FRESH) {
		wait_for_release(true);
		run_lanes(UP);
	}
}
