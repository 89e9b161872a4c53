// SPDX-License-Identifier: GPL-2.0
/* The client's results, as a table or as JSON. */

#include <stdio.h>

#include "storm.h"

#define FAILURE_JSON \
	"%s{\"cause\": \"%s\", \"status\": %d, \"detail\": \"%s\", \"count\": %ld}"
#define PHASE_JSON \
	"%s\"%s\": {\"count\": %ld, \"p50_ms\": %.3f, \"p99_ms\": %.3f, \"max_ms\": %.3f"

static const char *const phase_names[NR_PHASES] = {
	"open", "addr", "route", "qp", "connect", "message", "setup", "outage",
	"disconnect",
};

static void print_failures(const struct summary *s)
{
	const struct failure *f;

	if (opt.json)
		printf("\"failures\": [");
	for (f = s->failures; f < s->failures + s->nr_failures; f++) {
		if (opt.json)
			printf(FAILURE_JSON, f == s->failures ? "" : ", ", f->cause,
			       f->status, f->detail, f->count);
		else
			printf("failed: %ld %s (status %d) %s\n", f->count, f->cause,
			       f->status, f->detail);
	}
	if (opt.json)
		printf("], ");
}

static void print_percentiles(const struct spread *spread)
{
	int i;

	printf(", \"percentiles_ms\": [");
	for (i = 0; i < 100; i++)
		printf("%.3f%s", to_ms(spread->ns[i]), i < 99 ? ", " : "]");
}

static void print_phases(const struct summary *s)
{
	const struct spread *spread;
	const char *comma = "";

	if (opt.json)
		printf("\"phases\": {");
	else
		printf("\n%-10s %8s %11s %11s %11s\n", "phase", "count", "p50 ms",
		       "p99 ms", "max ms");

	for (spread = s->phases; spread < s->phases + NR_PHASES; spread++) {
		if (!spread->count)
			continue;
		printf(opt.json ? PHASE_JSON : "%.0s%-10s %8ld %11.3f %11.3f %11.3f\n",
		       comma, phase_names[spread - s->phases], spread->count,
		       to_ms(spread->ns[49]), to_ms(spread->ns[98]), to_ms(spread->ns[99]));
		if (opt.percentiles)
			print_percentiles(spread);
		if (opt.json)
			putchar('}');
		comma = ", ";
	}
	printf(opt.json ? "}, " : "\n");
}

static void print_totals_json(const struct summary *s, double rate)
{
	printf("{\"version\": 1, \"role\": \"%s\", \"mode\": \"%s\", ",
	       opt.job ? "job" : "client", mode_names[opt.mode]);
	printf("\"processes\": %ld, \"connections\": %ld, \"in_flight\": %ld, ",
	       opt.processes, opt.connections, opt.window);
	printf("\"qp\": %s, \"message\": %ld, \"ending\": \"%s\", ",
	       opt.no_qp ? "false" : "true", opt.message, ending_names[s->ending]);
	printf("\"established\": %ld, \"completed\": %ld, \"failed\": %ld, ",
	       s->up, s->done, s->total - s->done);
	printf("\"setup_ms\": %.3f, \"teardown_ms\": %.3f, \"per_second\": %.2f, ",
	       to_ms(s->setup_ns), to_ms(s->teardown_ns), rate);
	if (opt.mode == MODE_RECONNECT)
		printf("\"failed_tries\": %ld, ", s->refused);
}

static void print_totals(const struct summary *s, double rate)
{
	printf("%s: %ld x %ld connections", mode_names[opt.mode], opt.processes,
	       opt.connections);
	if (opt.job && opt.mode == MODE_RECONNECT)
		printf(" from each of %ld nodes to %s", nr_hosts - 1, hosts->name);
	else if (opt.job)
		printf(" from each of %ld nodes to each other", nr_hosts);
	else if (nr_hosts > 1)
		printf(" to each of %ld peers", nr_hosts);
	printf(", %ld in flight each, %s QPs: %s\n", opt.window,
	       opt.no_qp ? "without" : "with", ending_names[s->ending]);
	printf("%ld set up in %.1f ms, %.1f per second\n", s->up, to_ms(s->setup_ns), rate);
	if (opt.mode == MODE_RECONNECT)
		printf("%ld tries failed while the server was away\n", s->refused);
	if (s->teardown_ns)
		printf("%ld closed in %.1f ms\n", s->done, to_ms(s->teardown_ns));
}

/* Return: true if every connection was set up and closed. */
bool report(const struct summary *s)
{
	double rate = s->setup_ns ? s->up * 1000 / to_ms(s->setup_ns) : 0;
	bool all_there;

	if (opt.json)
		print_totals_json(s, rate);
	else
		print_totals(s, rate);
	print_phases(s);
	print_failures(s);
	all_there = print_peers(s);
	print_heat_map(s);
	print_retries(s->retries);
	if (opt.json)
		puts("}");

	return all_there && s->done == s->total;
}
