// SPDX-License-Identifier: GPL-2.0
/* Name the peers that are dead, failing or slow. */

#include <stdio.h>
#include <stdlib.h>

#include "storm.h"

/* A slow peer takes this many times what the median one does, and 1 ms more. */
#define SLOW_FACTOR	3

enum state {
	PEER_OK, PEER_SLOW, PEER_FAILING,
	/* Trouble with one of these is not held against the other end. */
	PEER_DEAD,
	PEER_NEVER_STARTED, PEER_DIED, PEER_UNFINISHED,
	NR_STATES
};

static const char *const state_names[NR_STATES] = {
	"ok", "slow", "failing", "dead",
	"never_started", "died", "unfinished",
};

static const char *const explanations[NR_STATES] = {
	[PEER_DEAD] = "no connection came up",
	[PEER_NEVER_STARTED] = "it did not join the job",
	[PEER_DIED] = "it left the job or fell silent",
	[PEER_UNFINISHED] = "it had not reported when the job was stopped",
};

static struct verdict {
	enum state state;
	struct cell sum;	/* p50_ns is the median of its cells' */
} *verdicts;

static uint64_t median(uint64_t *ns, long count)
{
	qsort(ns, count, sizeof(*ns), compare_ns);
	return count ? ns[(count - 1) / 2] : 0;
}

/*
 * A node is judged by the others' connections to it. One that only connects is
 * judged by its own.
 */
static const struct cell *evidence(const struct summary *s, long node, long other)
{
	if (opt.mode == MODE_RECONNECT && node)
		return &s->cells[node * nr_hosts + other];
	return &s->cells[other * nr_hosts + node];
}

static struct cell add_up(const struct summary *s, long node, uint64_t *ns)
{
	const struct cell *cell;
	struct cell sum = {};
	long other, n = 0;

	for (other = 0; other < nr_hosts; other++) {
		if (verdicts[other].state >= PEER_DEAD)
			continue;
		cell = evidence(s, node, other);
		sum.total += cell->total;
		sum.up += cell->up;
		sum.done += cell->done;
		sum.lost += cell->lost;
		sum.max_ns = cell->max_ns > sum.max_ns ? cell->max_ns : sum.max_ns;
		if (cell->up)
			ns[n++] = cell->p50_ns;
	}
	sum.p50_ns = median(ns, n);
	return sum;
}

static bool is_dead(const struct cell *sum)
{
	return sum->lost && !sum->up;
}

static void find_absent_nodes(const struct summary *s, uint64_t *ns)
{
	struct cell sum;
	long i;

	for (i = 0; i < nr_hosts; i++) {
		sum = add_up(s, i, ns);
		/* A new leader has not seen those that died before it took over. */
		if (s->presence[i] == DIED || (s->presence[i] == NEVER_STARTED && sum.up))
			verdicts[i].state = PEER_DIED;
		else if (s->presence[i] == NEVER_STARTED)
			verdicts[i].state = PEER_NEVER_STARTED;
		else if (s->presence[i] == UNFINISHED)
			verdicts[i].state = PEER_UNFINISHED;
		else if (is_dead(&sum))
			verdicts[i].state = PEER_DEAD;
	}
}

/* Return: the median peer's time. */
static uint64_t judge(const struct summary *s)
{
	uint64_t *ns = must_have(calloc(nr_hosts, sizeof(*ns))), usual;
	struct verdict *v;
	long i, n = 0;

	verdicts = must_have(calloc(nr_hosts, sizeof(*verdicts)));
	if (opt.job)
		find_absent_nodes(s, ns);
	for (i = 0; i < nr_hosts; i++)
		verdicts[i].sum = opt.job ? add_up(s, i, ns) : s->cells[i];
	for (v = verdicts; v < verdicts + nr_hosts; v++)
		if (v->sum.up)
			ns[n++] = v->sum.p50_ns;
	usual = median(ns, n);
	free(ns);

	for (v = verdicts; v < verdicts + nr_hosts; v++) {
		if (v->state >= PEER_DEAD)
			continue;
		if (is_dead(&v->sum))
			v->state = PEER_DEAD;
		else if (v->sum.lost)
			v->state = PEER_FAILING;
		else if (v->sum.p50_ns > SLOW_FACTOR * usual && v->sum.p50_ns > usual + NS_PER_MS)
			v->state = PEER_SLOW;
	}
	return usual;
}

static void print_json(void)
{
	const struct verdict *v;

	printf("\"peers\": [");
	for (v = verdicts; v < verdicts + nr_hosts; v++) {
		printf("%s{\"name\": \"%s\", \"state\": \"%s\", ", v == verdicts ? "" : ", ",
		       hosts[v - verdicts].name, state_names[v->state]);
		printf("\"established\": %ld, \"completed\": %ld, \"failed\": %ld, ",
		       v->sum.up, v->sum.done, v->sum.total - v->sum.done);
		printf("\"p50_ms\": %.3f, \"max_ms\": %.3f}", to_ms(v->sum.p50_ns),
		       to_ms(v->sum.max_ns));
	}
	printf("], ");
}

static void print_verdict(const struct verdict *v, uint64_t usual)
{
	printf("%s: %s: ", state_names[v->state], hosts[v - verdicts].name);
	if (v->state == PEER_SLOW)
		printf("a median of %.1f ms, where %.1f ms is usual\n", to_ms(v->sum.p50_ns),
		       to_ms(usual));
	else if (v->state == PEER_FAILING)
		printf("%ld of %ld connections failed\n", v->sum.lost, v->sum.total);
	else
		puts(explanations[v->state]);
}

/* Return: false if a peer is dead or absent. */
bool print_peers(const struct summary *s)
{
	uint64_t usual = judge(s);
	const struct verdict *v;
	bool all_there = true;

	if (opt.json)
		print_json();
	for (v = verdicts; v < verdicts + nr_hosts; v++) {
		all_there &= v->state < PEER_DEAD;
		if (!opt.json && nr_hosts > 1 && v->state != PEER_OK)
			print_verdict(v, usual);
	}
	return all_there;
}
