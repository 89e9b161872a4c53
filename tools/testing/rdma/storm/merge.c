// SPDX-License-Identifier: GPL-2.0
/*
 * A node's results as lines of text, and the sum of all nodes'. Times travel in
 * histograms with 64 buckets to each power of two. A percentile is the middle
 * of its bucket, and so within 0.8% of the truth. Counts and maxima are exact.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storm.h"

#define SUB_BITS	6
#define SUB		64
#define NR_BUCKETS	((64 - SUB_BITS + 1) * SUB)

/* Only these may reach the report, whose JSON has no escapes. */
#define WORDS		"-a-zA-Z0-9 _/.,;:()'"

static long histograms[NR_PHASES][NR_BUCKETS];

static unsigned int bucket_of(uint64_t ns)
{
	int shift = ns < SUB ? 0 : 63 - __builtin_clzll(ns) - SUB_BITS;

	return shift * SUB + (ns >> shift);
}

static uint64_t middle_of(unsigned int bucket)
{
	int shift = bucket < SUB ? 0 : bucket / SUB - 1;

	return ((uint64_t)(bucket - shift * SUB) << shift) + (1ULL << shift) / 2;
}

static void encode_phase(FILE *out, enum phase phase, const uint64_t *ns, long count)
{
	long i, next;

	for (i = 0; i < count; i = next) {
		for (next = i; next < count && bucket_of(ns[next]) == bucket_of(ns[i]); next++)
			;
		fprintf(out, "times %d %ld %ju\n", phase, next - i, ns[next - 1]);
	}
}

/* With no @run, those of a node that is only a server. */
char *encode_results(const struct run *run)
{
	struct result *results = NULL;
	struct summary s = {};
	struct failure *f;
	struct cell *c;
	uint64_t *ns;
	size_t size;
	char *text;
	FILE *out;
	int i;

	if (run)
		results = summarise(run, &s);
	else
		count_retries(s.retries);
	ns = must_have(calloc(s.total + 1, sizeof(*ns)));
	out = must_have(open_memstream(&text, &size));

	fprintf(out, "run %d %ld %ju %ju\n", s.ending, s.refused,
		s.setup_ns, s.teardown_ns);
	for (i = 0; i < NR_CM_MESSAGES; i++)
		fprintf(out, "retries %d %ld\n", i, s.retries[i]);
	for (i = 0; i < NR_PHASES; i++)
		encode_phase(out, i, ns, sorted_times(results, s.total, i, ns));
	for (f = s.failures; f < s.failures + s.nr_failures; f++)
		fprintf(out, "failure %d %d %ld %s %s\n", f->outcome, f->status, f->count,
			f->cause, f->detail);
	for (c = s.cells; c && c < s.cells + nr_hosts; c++)
		if (c->total)
			fprintf(out, "cell %td %ld %ld %ld %ld %ju %ju\n",
				c - s.cells, c->total, c->up, c->done, c->lost, c->p50_ns,
				c->max_ns);
	if (fclose(out))
		fatal("out of memory");

	free(ns);
	free(results);
	free(s.failures);
	free(s.cells);
	return text;
}

void merge_start(struct summary *s)
{
	*s = (struct summary) {
		.cells = must_have(calloc(nr_hosts * nr_hosts, sizeof(*s->cells))),
		.presence = must_have(calloc(nr_hosts, sizeof(*s->presence))),
	};
}

static void raise_to(uint64_t *max, uint64_t value)
{
	if (value > *max)
		*max = value;
}

static bool merge_line(struct summary *s, long node, const char *line)
{
	struct failure f = {};
	unsigned int i, count;
	uint64_t a, b;
	struct cell c;

	if (sscanf(line, "times %u %u %ju", &i, &count, &a) == 3 && i < NR_PHASES) {
		histograms[i][bucket_of(a)] += count;
		s->phases[i].count += count;
		raise_to(&s->phases[i].ns[99], a);
	} else if (sscanf(line, "cell %u %ld %ld %ld %ld %ju %ju", &i, &c.total,
			  &c.up, &c.done, &c.lost, &c.p50_ns, &c.max_ns) == 7 && i < nr_hosts) {
		s->cells[node * nr_hosts + i] = c;
		s->total += c.total;
		s->up += c.up;
		s->done += c.done;
	} else if (sscanf(line, "run %u %u %ju %ju", &i, &count, &a, &b) == 4 &&
		   i < NR_ENDINGS) {
		s->ending = i > s->ending ? i : s->ending;
		s->refused += count;
		raise_to(&s->setup_ns, a);
		raise_to(&s->teardown_ns, b);
	} else if (sscanf(line, "retries %u %u", &i, &count) == 2 && i < NR_CM_MESSAGES) {
		s->retries[i] += count;
	} else if (sscanf(line, "failure %u %d %ld %15[a-z_] %79[" WORDS "]", &i, &f.status,
			  &f.count, f.cause, f.detail) >= 4) {
		f.outcome = i;
		add_failure(s, &f);
	} else {
		return false;
	}
	return true;
}

/* Return: false if some of @text, which this overwrites, made no sense. */
bool merge_results(struct summary *s, long node, char *text)
{
	char *line, *rest;
	bool ok = true;

	for (line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		ok &= merge_line(s, node, line);
	return ok;
}

static void find_percentiles(struct spread *spread, const long *histogram)
{
	long below = histogram[0];
	unsigned int bucket = 0;
	int percent;

	for (percent = 1; percent < 100; percent++) {
		while (below < (spread->count * percent + 99) / 100)
			below += histogram[++bucket];
		spread->ns[percent - 1] = middle_of(bucket) < spread->ns[99] ?
					  middle_of(bucket) : spread->ns[99];
	}
}

void merge_end(struct summary *s)
{
	int phase;

	for (phase = 0; phase < NR_PHASES; phase++)
		find_percentiles(&s->phases[phase], histograms[phase]);
}
