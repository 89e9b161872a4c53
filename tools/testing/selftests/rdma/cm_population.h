/* SPDX-License-Identifier: GPL-2.0 */
/* Who takes part in a run of cm_population, from its arguments or from a seed. */
#ifndef CM_POPULATION_H
#define CM_POPULATION_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "cm_mock.h"

#define MAX_PEERS	2048
#define MAX_REQUESTS	8192

enum kind {
	HEALTHY,	/* answers at once */
	SLOW,		/* answers in order, and takes a while for each request */
	LOSSY,		/* is healthy, but the first REQ to it is lost */
	HUNG,		/* never accepts, but its kernel sends an MRA for a duplicate */
	DEAD,		/* has a next hop, and says nothing */
	UNRESOLVABLE,	/* sends REQs to the host, which cannot find its next hop */
	CALLER,		/* sends REQs to the host, and is healthy */
	KINDS
};

static const char * const kind_names[KINDS] = {
	"healthy", "slow", "lossy", "hung", "dead", "unresolvable", "caller"
};

/* A peer is what the kernel calls a destination: an address and a service. */
struct peer {
	enum kind kind;
	uint32_t addr;
	uint16_t port;
	int64_t service_time;

	int64_t busy_until;
	bool has_lost;
	int unsent;			/* requests that the kernel holds back */
	int outstanding;
	int64_t idle_since;		/* the last time that either of those left 0 */
	struct request *copied;		/* the last one to get an early copy */
};

struct request {
	struct peer *peer;
	uint32_t id;
	bool warms_up, resolved, done, outstanding;
	int sends, copies;
	int64_t started;
	int64_t slot_time;		/* its last send that was no early copy */
	int64_t due;			/* when a slow peer will answer it */
	struct message req;		/* as first seen */

	TAILQ_ENTRY(request) by_slot_time;
	TAILQ_ENTRY(request) by_due;
};

static struct peer peers[MAX_PEERS];
static struct request requests[MAX_REQUESTS];
static int nr_peers, nr_requests;

static struct {
	bool warm;	/* Those that answer have done so once before the others start. */
	bool to_the_end; /* The run lasts until the requests to dead peers have failed. */
	bool idle;	/* Nothing else is going on, so a lost REQ is soon repeated. */
	int hung_ms;	/* from the requests to hung peers to those to dead ones */
	int delay_ms;	/* from the requests to dead peers to the others */
	int watch_ms;	/* how long the run goes on after the last connection */
} plan;

static inline bool answers(const struct peer *peer)
{
	return peer->kind <= LOSSY;
}

static inline bool is_silent(const struct peer *peer)
{
	return peer->kind == HUNG || peer->kind == DEAD;
}

static inline struct request *add_request(struct peer *peer)
{
	if (nr_requests == MAX_REQUESTS)
		errx(2, "too many requests");
	requests[nr_requests].peer = peer;
	return &requests[nr_requests++];
}

static inline struct peer *add_peer(enum kind kind, int count, int service_ms)
{
	struct peer *peer = &peers[nr_peers];

	if (nr_peers++ == MAX_PEERS)
		errx(2, "too many peers");
	peer->kind = kind;
	peer->addr = (kind == UNRESOLVABLE ? CUT_OFF_NET : ROUTED_NET) + nr_peers;
	/* The kernel remembers destinations, so each run has new ones. */
	peer->port = 1024 + (mock_tag + nr_peers) % 60000;
	peer->service_time = service_ms * MS;
	while (count--)
		add_request(peer);
	return peer;
}

/* The argument is KIND:PEERS:REQUESTS_EACH[:SERVICE_MS]. */
static inline void add_group(const char *arg)
{
	int count, each, service_ms = 0, kind = 0;
	char name[16];

	if (sscanf(arg, "%15[a-z]:%d:%d:%d", name, &count, &each, &service_ms) < 3 ||
	    count < 0 || each < 1 || service_ms < 0)
		errx(2, "'%s' is not KIND:PEERS:REQUESTS_EACH[:SERVICE_MS]", arg);
	while (strcmp(name, kind_names[kind]))
		if (++kind == KINDS)
			errx(2, "no peer is '%s'", name);

	while (count--) {
		struct peer *peer = add_peer(kind, each, service_ms);

		/* A hung service shares the host of the first peer. */
		if (kind == HUNG && answers(peers))
			peer->addr = peers->addr;
	}
}

static uint64_t random_state;

/* This is SplitMix64, so that a seed means the same with any C library. */
static inline unsigned int below(unsigned int limit)
{
	uint64_t z = random_state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (z ^ z >> 31) % limit;
}

static inline void add_random_peer(enum kind kind, int *spare)
{
	int extra = below(3) ? 0 : below(kind >= UNRESOLVABLE ? 8 : 8 << below(6));
	struct peer *peer;

	if (extra > *spare)
		extra = *spare;
	*spare -= extra;
	/* A whole window of requests is still served inside the usual timeout. */
	peer = add_peer(kind, 1 + extra, kind == SLOW ? 1 + below(25) : 0);

	if (kind == HUNG && below(2))
		peer->addr = peers->addr;
	if (kind == UNRESOLVABLE && nr_peers < 255 && below(2))
		peer->addr = ON_LINK_NET + nr_peers;
}

static inline void populate(uint64_t seed)
{
	static const int sizes[] = { 2, 4, 8, 16, 50, 140, 300, 1000 };
	int weights[KINDS], total = 0, spare = 400, size, count;

	random_state = seed;
	size = below(sizeof(sizes) / sizeof(*sizes));
	count = sizes[size];
	if (size && below(2))
		count -= below(count - sizes[size - 1]);

	for (int kind = 0; kind < KINDS; kind++) {
		weights[kind] = kind == DEAD || below(2) ? 1 << below(5) : 0;
		total += weights[kind];
	}

	add_peer(HEALTHY, 1 + below(64), 0);
	while (nr_peers < count) {
		int pick = below(total), kind = 0;

		while (pick >= weights[kind])
			pick -= weights[kind++];
		add_random_peer(kind, &spare);
	}

	/* Half of the runs mix the requests of all peers. */
	for (int i = below(2) ? nr_requests : 0; i > 1; i--) {
		struct request *other = &requests[below(i)];
		struct peer *peer = other->peer;

		other->peer = requests[i - 1].peer;
		requests[i - 1].peer = peer;
	}

	plan.warm = !below(3) && count <= 300;
	plan.to_the_end = !below(4) && count <= 8;
	plan.hung_ms = below(3) ? 0 : below(7000);
	plan.delay_ms = below(2) ? below(7000) : 0;
	plan.watch_ms = below(6000);
}

static inline void print_population(void)
{
	int count[KINDS] = {};

	for (int i = 0; i < nr_peers; i++)
		count[peers[i].kind]++;
	for (int kind = 0; kind < KINDS; kind++)
		if (count[kind])
			printf("%d %s, ", count[kind], kind_names[kind]);
	printf("%d requests\n", nr_requests);
}

#endif /* CM_POPULATION_H */
