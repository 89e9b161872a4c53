// SPDX-License-Identifier: GPL-2.0
/*
 * How the nodes of a job keep in step, over TCP. The leader is the first node of
 * the list that answers. It grants a stage when all living nodes have reached
 * it, and it gets their results. If it dies, the others move on to the next.
 *
 * Each side says where it stands when that changes, and every second. A new
 * leader so learns all that it needs, and silence means death.
 *
 *   to the leader:	storm DIGEST NODE	once
 *			= TEXT			a line of the results
 *			stage STAGE
 *   from the leader:	go STAGE		STAGE_DONE stops a node early
 *			end STATUS
 *			differs			the answer to another job's node
 */

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "storm.h"

#define BEAT_NS		NS_PER_S
#define CONNECT_NS	(3 * NS_PER_S)
#define REDIAL_NS	(200 * NS_PER_MS)
/* mpirun follows its SIGTERM with a SIGKILL after a second. */
#define GRACE_NS	(500 * NS_PER_MS)
#define MAX_RESULTS	(16 << 20)
#define STRANGERS	8

struct channel {
	int fd;			/* -1 if unused */
	long node;		/* -1 until the other end has spoken */
	uint64_t heard_at;
	size_t used;
	char line[200];
};

static struct member {
	enum stage stage;
	bool joined, gone;
	char *results;
	size_t size;
} *members;

static struct channel *channels;	/* the first is to the leader */
static struct pollfd *fds;
static long nr_channels;
static int listener;

static long me, leader;
static bool dialling;
static uint64_t born_at, dial_at, complete_by, beat_at, stop_by;
static enum stage granted;
static unsigned int digest;
static int verdict = -1;

#define for_each_follower() \
	for (struct channel *c = channels + 1; c < channels + nr_channels; c++)

static uint64_t silence_ns(void)
{
	return opt.timeout * NS_PER_S + 2 * BEAT_NS;
}

/* A failure shows as the end of what comes back. */
static void tell(struct channel *c, const char *word, long number)
{
	if (c->fd >= 0 && dprintf(c->fd, "%s %ld\n", word, number) < 0)
		shutdown(c->fd, SHUT_RDWR);
}

static void tell_results(void)
{
	const char *line = members[me].results, *end;
	FILE *out = must_have(fdopen(dup(channels->fd), "w"));

	for (; (end = strchr(line, '\n')) && !ferror(out); line = end + 1)
		fprintf(out, "= %.*s\n", (int)(end - line), line);
	if (fclose(out))
		shutdown(channels->fd, SHUT_RDWR);
}

static void open_to(struct channel *c, int fd)
{
	struct timeval limit = { .tv_sec = opt.timeout };
	int on = 1;

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	*c = (struct channel) { .fd = fd, .node = -1, .heard_at = now_ns() };
}

static void hang_up(struct channel *c)
{
	/* The children have the socket too. */
	shutdown(c->fd, SHUT_RDWR);
	close(c->fd);
	c->fd = -1;
	if (c->node >= 0)
		members[c->node].gone = true;
}

static struct sockaddr *control_address(long node, struct sockaddr_storage *addr)
{
	*addr = hosts[node].addr;
	return with_port(addr, opt.port + opt.listeners);
}

static void lose_leader(void)
{
	bool may_start_yet = channels->node < 0 && granted == STAGE_STARTING &&
			     now_ns() < born_at + opt.wait * NS_PER_S;

	hang_up(channels);
	dialling = false;
	if (may_start_yet) {
		dial_at = now_ns() + REDIAL_NS;
		return;
	}
	members[leader++].gone = true;
	complete_by = now_ns() + opt.wait * NS_PER_S;
}

static void dial(void)
{
	int fd = socket(hosts[leader].addr.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr_storage addr;

	if (fd < 0)
		fatal("cannot make a socket: %m");
	open_to(channels, fd);
	dialling = true;
	if (connect(fd, control_address(leader, &addr), sizeof(addr)) && errno != EINPROGRESS)
		lose_leader();
}

static void join(void)
{
	dialling = false;
	fcntl(channels->fd, F_SETFL, 0);
	if (dprintf(channels->fd, "storm %u %ld\n", digest, me) < 0) {
		lose_leader();
		return;
	}
	if (members[me].stage == STAGE_DONE)
		tell_results();
	tell(channels, "stage", members[me].stage);
}

static bool hear_leader(const char *line)
{
	unsigned int n;

	if (sscanf(line, "differs %u", &n) == 1)
		fatal("%s runs a job with other nodes or options", hosts[leader].name);
	if (sscanf(line, "end %u", &n) == 1)
		verdict = n & 0xff;
	else if (sscanf(line, "go %u", &n) == 1 && n <= STAGE_DONE)
		granted = n > granted ? n : granted;
	else
		return false;

	channels->node = leader;
	members[leader].joined = true;
	return true;
}

static bool greet(struct channel *c, const char *line)
{
	unsigned int theirs, node;

	if (sscanf(line, "storm %u %u", &theirs, &node) != 2)
		return false;
	if (theirs != digest) {
		tell(c, "differs", 0);
		return false;
	}
	if (node <= me || node >= nr_hosts || members[node].joined)
		return false;
	c->node = node;
	members[node].joined = true;
	tell(c, "go", granted);
	return true;
}

static bool hear_follower(struct channel *c, const char *line)
{
	struct member *m = &members[c->node];
	size_t length = strlen(line);
	unsigned int stage;

	if (sscanf(line, "stage %u", &stage) == 1 && stage <= STAGE_DONE) {
		m->stage = stage;
		return true;
	}
	if (strncmp(line, "= ", 2) || m->size > MAX_RESULTS)
		return false;
	m->results = must_have(realloc(m->results, m->size + length));
	m->size += sprintf(m->results + m->size, "%s\n", line + 2);
	return true;
}

/* Return: false if the other end has gone, or is no node of this job. */
static bool hear(struct channel *c)
{
	char buffer[16384];
	ssize_t i, n = recv(c->fd, buffer, sizeof(buffer), MSG_DONTWAIT);

	for (i = 0; i < n; i++) {
		if (c->used == sizeof(c->line))
			return false;
		c->line[c->used++] = buffer[i];
		if (buffer[i] != '\n')
			continue;
		c->line[c->used - 1] = '\0';
		c->used = 0;
		if (c == channels ? !hear_leader(c->line) :
		    c->node < 0 ? !greet(c, c->line) : !hear_follower(c, c->line))
			return false;
		c->heard_at = now_ns();
	}
	return n > 0 || (n < 0 && errno == EAGAIN);
}

static void accept_followers(void)
{
	struct channel *c;
	int fd;

	while ((fd = accept(listener, NULL, NULL)) >= 0) {
		for (c = channels + 1; c < channels + nr_channels && c->fd >= 0; c++)
			;
		if (c > channels + nr_hosts + STRANGERS) {
			close(fd);
			continue;
		}
		nr_channels += c == channels + nr_channels;
		open_to(c, fd);
	}
}

static void serve_channel(struct channel *c, bool ready, uint64_t now)
{
	bool to_leader = c == channels, connecting = to_leader && dialling;

	if (ready && connecting) {
		join();
		return;
	}
	if (ready ? hear(c) : now < c->heard_at + (connecting ? CONNECT_NS : silence_ns()))
		return;
	if (to_leader)
		lose_leader();
	else
		hang_up(c);
}

/* Sleep until there is news or @fd is readable, and take the news in. */
void control_wait(int fd, int timeout_ms)
{
	long i, n = nr_channels;
	uint64_t now;

	for (i = 0; i < n; i++)
		fds[i] = (struct pollfd) { channels[i].fd, !i && dialling ? POLLOUT : POLLIN, 0 };
	fds[n] = (struct pollfd) { listener, POLLIN, 0 };
	fds[n + 1] = (struct pollfd) { fd, POLLIN, 0 };
	if (poll(fds, n + 2, timeout_ms) < 0)
		return;

	now = now_ns();
	for (i = 0; i < n; i++)
		if (channels[i].fd >= 0)
			serve_channel(&channels[i], fds[i].revents, now);
	if (fds[n].revents)
		accept_followers();
}

/* Return: the stage of the slowest node that is, or may yet be, in the job. */
static enum stage common_stage(void)
{
	enum stage stage = STAGE_DONE;
	bool patient = now_ns() < complete_by;
	const struct member *m;

	for (m = members + me; m < members + nr_hosts; m++)
		if (!m->gone && (m->joined || patient) && m->stage < stage)
			stage = m->stage;
	return stage;
}

/* Call control_set_results() before STAGE_DONE. Return: the granted stage. */
enum stage control_step(enum stage reached)
{
	static enum stage passed_on;
	bool news = reached != members[me].stage, beat = now_ns() >= beat_at;

	members[me].stage = reached;
	if (beat)
		beat_at = now_ns() + BEAT_NS;

	if (leader == me) {
		if (common_stage() > granted)
			granted = common_stage();
	} else if (channels->fd < 0) {
		if (now_ns() >= dial_at && verdict < 0)
			dial();
	} else if (!dialling && (news || beat)) {
		if (news && reached == STAGE_DONE)
			tell_results();
		tell(channels, "stage", reached);
	}

	/* Nodes that have lost the leader before this one wait here. */
	if (beat || granted != passed_on)
		for_each_follower()
			tell(c, "go", granted);
	passed_on = granted;
	return granted;
}

void control_set_results(char *text)
{
	members[me].results = text;
}

/* A follower leaves. The leader stops the job. */
void control_interrupt(void)
{
	if (stop_by)
		return;
	stop_by = now_ns() + GRACE_NS;
	granted = STAGE_DONE;
}

/* Return: the job's exit status if this follower's part is over, or else -1. */
int control_verdict(void)
{
	if (verdict < 0 && leader != me && stop_by && now_ns() > stop_by)
		return 128 + SIGINT;
	return verdict;
}

bool control_may_report(void)
{
	return leader == me && verdict < 0 && members[me].stage == STAGE_DONE &&
	       (common_stage() == STAGE_DONE || (stop_by && now_ns() > stop_by));
}

enum presence control_presence(long node, char **results)
{
	const struct member *m = &members[node];

	*results = m->results;
	if (m->stage == STAGE_DONE && m->results)
		return REPORTED;
	if (!m->joined)
		return NEVER_STARTED;
	return m->gone ? DIED : UNFINISHED;
}

/* Wait until the followers have hung up, or a reset could overtake the last word. */
void control_end(int status)
{
	uint64_t deadline = now_ns() + CONNECT_NS;

	for_each_follower()
		tell(c, "end", status);
	if (channels->fd >= 0)
		hang_up(channels);
	for_each_follower()
		while (c->fd >= 0 && now_ns() < deadline)
			control_wait(-1, TICK_MS);
}

static void mix(const void *data, size_t size)
{
	const unsigned char *byte = data;

	while (size--)
		digest = digest * 31 + *byte++;
}

/* Of all that the merged figures rest on; a node may be given faults of its own. */
static void make_digest(void)
{
	char text[160];
	long i;

	mix(text, sprintf(text, "1 %d %ld %ld %ld %ld %d", opt.mode, opt.processes,
			  opt.connections, opt.window, opt.message, opt.no_qp));
	for (i = 0; i < nr_hosts; i++)
		mix(hosts[i].name, strlen(hosts[i].name) + 1);
}

void control_start(long node)
{
	struct sockaddr_storage addr;
	int on = 1;

	me = node;
	make_digest();
	members = must_have(calloc(nr_hosts, sizeof(*members)));
	channels = must_have(calloc(nr_hosts + STRANGERS + 1, sizeof(*channels)));
	fds = must_have(calloc(nr_hosts + STRANGERS + 3, sizeof(*fds)));
	channels->fd = -1;
	nr_channels = 1;
	members[me].joined = true;
	born_at = now_ns();
	complete_by = born_at + opt.wait * NS_PER_S;

	signal(SIGPIPE, SIG_IGN);
	listener = socket(hosts[me].addr.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, control_address(me, &addr), sizeof(addr)) || listen(listener, nr_hosts))
		fatal("cannot listen on TCP port %ld of %s: %m", opt.port + opt.listeners,
		      hosts[me].name);
}
