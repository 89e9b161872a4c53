// SPDX-License-Identifier: GPL-2.0
/*
 * ip_mesh NAMESPACE...: on each partition P of 1 and 2, every node N sends to
 * every other, from 10.P.0.N, datagrams that only connected mode can carry.
 *
 * A line on standard input says who belongs where: for each partition, a mask of
 * the members and one of the full members. The answer is "heard" once every pair
 * that should hear each other has done so. SIGTERM prints those that have not.
 * A datagram that is damaged, or that should not have come, ends the program.
 */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MAX_NODES	32
#define PARTITIONS	2
/* Between two datagrams of a pair, while a change may be under way and after it */
#define BUSY_GAP_MS	40
#define CALM_GAP_MS	500

struct datagram {
	uint32_t round, partition, from, to;
	uint8_t filler[4200];
};

static unsigned int members[PARTITIONS], full[PARTITIONS], heard[PARTITIONS][MAX_NODES];
static struct pollfd fds[PARTITIONS * MAX_NODES + 1];
static unsigned int nodes, this_round;
static sig_atomic_t stopped;

static struct pollfd *socket_of(unsigned int p, unsigned int n)
{
	return &fds[1 + p * nodes + n];
}

static struct sockaddr_in address(unsigned int p, unsigned int n)
{
	return (struct sockaddr_in) { AF_INET, htons(5002),
				      { htonl(10 << 24 | (p + 1) << 16 | (n + 1)) } };
}

static void fill(struct datagram *d)
{
	memset(d->filler, d->round * 7 + d->partition * 64 + d->from * 8 + d->to,
	       sizeof(d->filler));
}

/* Those whom node @n should hear */
static unsigned int audible(unsigned int p, unsigned int n)
{
	if (!(members[p] & 1U << n))
		return 0;
	return (full[p] & 1U << n ? members[p] : full[p]) & ~(1U << n);
}

static void open_socket(unsigned int p, unsigned int n, const char *namespace)
{
	struct sockaddr_in own = address(p, n);
	int sock;

	if (setns(open(namespace, O_RDONLY), CLONE_NEWNET))
		err(2, "%s", namespace);
	sock = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	/* What waits for a neighbour that never answers counts against the socket. */
	if (setsockopt(sock, SOL_SOCKET, SO_SNDBUFFORCE, &(int) { 16 << 20 }, sizeof(int)) ||
	    setsockopt(sock, IPPROTO_IP, IP_MTU_DISCOVER, &(int) { IP_PMTUDISC_PROBE },
		       sizeof(int)) ||
	    bind(sock, (struct sockaddr *)&own, sizeof(own)))
		err(2, "a socket in %s", namespace);
	*socket_of(p, n) = (struct pollfd) { sock, POLLIN };
}

/* Outsiders try too. */
static void send_all(void)
{
	struct datagram d = { this_round };
	struct sockaddr_in to;

	for (unsigned int i = 0; i < PARTITIONS * nodes; i++) {
		unsigned int p = i / nodes, n = i % nodes;

		for (d.partition = p, d.from = n, d.to = 0; d.to < nodes; d.to++) {
			if (d.to == n)
				continue;
			fill(&d);
			to = address(p, d.to);
			sendto(socket_of(p, n)->fd, &d, sizeof(d), 0, (struct sockaddr *)&to,
			       sizeof(to));
		}
	}
}

/* Once a round is @answered, the memberships may be changing. */
static void receive(unsigned int p, unsigned int n, unsigned int answered)
{
	struct datagram d, right;
	ssize_t length = recv(socket_of(p, n)->fd, &d, sizeof(d), 0);

	if (length < 0)
		return;
	right = (struct datagram) { d.round, p, d.from % nodes, n };
	fill(&right);
	if (length != sizeof(d) || memcmp(&d, &right, sizeof(d)))
		errx(1, "node %u got a wrong datagram on partition %u", n + 1, p + 1);
	if (d.round != this_round || answered == this_round)
		return;
	if (!(audible(p, n) & 1U << d.from))
		errx(1, "node %u heard node %u on partition %u", n + 1, d.from + 1, p + 1);
	heard[p][n] |= 1U << d.from;
}

static bool all_heard(bool print)
{
	bool all = true;

	for (unsigned int i = 0; i < PARTITIONS * nodes; i++) {
		unsigned int p = i / nodes, n = i % nodes;

		all &= heard[p][n] == audible(p, n);
		if (print && heard[p][n] != audible(p, n))
			warnx("on partition %u, node %u misses the mask %#x", p + 1, n + 1,
			      audible(p, n) & ~heard[p][n]);
	}
	return all;
}

static void stop(int signal)
{
	stopped = 1;
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void read_line(void)
{
	char line[64];

	if (!fgets(line, sizeof(line), stdin) ||
	    sscanf(line, "%u %u %u %u", &members[0], &full[0], &members[1], &full[1]) != 4)
		errx(2, "a line must have four masks");
	memset(heard, 0, sizeof(heard));
	this_round++;
}

int main(int argc, char **argv)
{
	unsigned int answered = 0;
	long next = 0;

	nodes = argc - 1;
	if (nodes < 2 || nodes > MAX_NODES)
		errx(2, "give the files of 2 to %d namespaces", MAX_NODES);
	for (unsigned int i = 0; i < PARTITIONS * nodes; i++)
		open_socket(i / nodes, i % nodes, argv[i % nodes + 1]);
	fds[0] = (struct pollfd) { 0, POLLIN };
	signal(SIGTERM, stop);

	while (!stopped) {
		if (this_round && now_ms() >= next) {
			send_all();
			next = now_ms() + (answered == this_round ? BUSY_GAP_MS : CALM_GAP_MS);
		}
		if (poll(fds, 1 + PARTITIONS * nodes, BUSY_GAP_MS) <= 0)
			continue;
		if (fds[0].revents)
			read_line();
		for (unsigned int i = 0; i < PARTITIONS * nodes; i++) {
			unsigned int p = i / nodes, n = i % nodes;

			if (socket_of(p, n)->revents)
				receive(p, n, answered);
		}
		if (answered != this_round && all_heard(false)) {
			answered = this_round;
			next = 0;
			puts("heard");
			fflush(stdout);
		}
	}
	return !all_heard(true);
}
