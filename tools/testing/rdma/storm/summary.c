// SPDX-License-Identifier: GPL-2.0
/* From the result of each connection to the figures of a report. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storm.h"

const char *const ending_names[NR_ENDINGS] = {
	"complete", "timeout", "interrupted", "worker_killed",
};

static const char *const cause_names[NR_OUTCOMES] = {
	[NOT_STARTED] = "not_started",
	[ADDR_ERROR] = "addr_error",
	[ROUTE_ERROR] = "route_error",
	[QP_ERROR] = "qp_error",
	[CONNECT_ERROR] = "connect_error",
	[UNREACHABLE] = "unreachable",
	[REJECTED] = "rejected",
	[MESSAGE_ERROR] = "message_error",
	[CORRUPTED] = "corrupted",
	[DISCONNECTED] = "disconnected",
	[DEVICE_REMOVED] = "device_removed",
};

/* The phase in which an unfinished connection was stuck */
static const char *stuck_in(const struct result *r)
{
	if (r->outcome == UP)
		return "not closed";
	if (r->outcome == AWAITING_RESTART)
		return "the server did not restart";
	if (r->status)
		return "the server did not come back";
	if (r->phase_ns[PHASE_CONNECT])
		return "no reply to the message";
	if (r->phase_ns[PHASE_ROUTE])
		return "no answer from the server";
	return r->phase_ns[PHASE_ADDR] ? "route not resolved" : "address not resolved";
}

static const char *detail(const struct result *r)
{
	if (!cause_names[r->outcome])
		return stuck_in(r);
	if (r->status < 0)
		return strerror(-r->status);
	if (r->outcome == MESSAGE_ERROR)
		return ibv_wc_status_str(r->status);
	if (r->outcome == REJECTED && r->status == 8)
		return "nothing listens on the port; compare --port and --listeners";
	if (r->outcome == REJECTED && r->status == 28)
		return "refused by the server";
	return "";
}

static int compare_failures(const struct failure *a, const struct failure *b)
{
	if (a->outcome != b->outcome)
		return a->outcome < b->outcome ? -1 : 1;
	if (a->status != b->status)
		return a->status < b->status ? -1 : 1;
	return strcmp(a->detail, b->detail) ?: strcmp(a->cause, b->cause);
}

/* The list stays sorted, with one entry for each kind. */
void add_failure(struct summary *s, const struct failure *failure)
{
	int order = 1;
	long i;

	for (i = 0; i < s->nr_failures; i++) {
		order = compare_failures(&s->failures[i], failure);
		if (order >= 0)
			break;
	}
	if (!order) {
		s->failures[i].count += failure->count;
		return;
	}
	s->failures = must_have(reallocarray(s->failures, s->nr_failures + 1, sizeof(*failure)));
	memmove(&s->failures[i + 1], &s->failures[i], (s->nr_failures++ - i) * sizeof(*failure));
	s->failures[i] = *failure;
}

static void count_failure(struct summary *s, const struct result *r, enum ending ending)
{
	struct failure failure = { .outcome = r->outcome, .status = r->status, .count = 1 };

	snprintf(failure.cause, sizeof(failure.cause), "%s",
		 cause_names[r->outcome] ?: ending_names[ending]);
	snprintf(failure.detail, sizeof(failure.detail), "%s", detail(r));
	add_failure(s, &failure);
}

int compare_ns(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Fill @ns with the times of those that ended @phase. Return: their number. */
long sorted_times(const struct result *results, long total, enum phase phase,
		  uint64_t *ns)
{
	long i, count = 0;

	for (i = 0; i < total; i++)
		if (results[i].phase_ns[phase])
			ns[count++] = results[i].phase_ns[phase];
	qsort(ns, count, sizeof(*ns), compare_ns);
	return count;
}

/* By nearest rank */
static uint64_t percentile(const uint64_t *sorted, long count, int percent)
{
	return count ? sorted[(count * percent + 99) / 100 - 1] : 0;
}

static void summarise_peer(struct summary *s, const struct peer *peer,
			   const struct result *results, uint64_t *ns)
{
	enum ending ending = peer->given_up ? END_TIMEOUT : s->ending;
	struct cell *cell = &s->cells[peer->host];
	enum phase phase = opt.mode == MODE_RECONNECT ? PHASE_OUTAGE : PHASE_SETUP;
	const struct result *r;
	long count;

	cell->total = opt.processes * opt.connections;
	for (r = results; r < results + cell->total; r++) {
		cell->up += !!r->up_at;
		cell->done += r->outcome == DONE;
		if (r->outcome == DONE)
			continue;
		cell->lost += r->outcome > DONE || ending == END_TIMEOUT;
		count_failure(s, r, ending);
	}
	count = sorted_times(results, cell->total, phase, ns);
	cell->p50_ns = percentile(ns, count, 50);
	cell->max_ns = percentile(ns, count, 100);
	s->up += cell->up;
	s->done += cell->done;
}

static uint64_t ns_between(uint64_t from, uint64_t to)
{
	return from && to > from ? to - from : 0;
}

static void time_run(struct summary *s, const struct run *run, const struct result *results)
{
	uint64_t start = run->started_at, last_up = 0, last_down = 0;
	uint64_t first_loss = UINT64_MAX, outage;
	const struct result *r;

	for (r = results; r < results + s->total; r++) {
		last_up = r->up_at > last_up ? r->up_at : last_up;
		last_down = r->down_at > last_down ? r->down_at : last_down;
		outage = r->phase_ns[PHASE_OUTAGE];
		if (outage && r->up_at - outage < first_loss)
			first_loss = r->up_at - outage;
	}
	if (opt.mode == MODE_RECONNECT)
		start = first_loss;
	s->setup_ns = ns_between(start, last_up);
	s->teardown_ns = ns_between(run->released_at, last_down);
}

/* Return: the results as they were counted, for the caller to free. */
struct result *summarise(const struct run *run, struct summary *s)
{
	long each = opt.processes * opt.connections, total = run->nr_peers * each, i;
	struct result *results = must_have(calloc(total, sizeof(*results)));
	uint64_t *ns = must_have(calloc(total, sizeof(*ns)));
	struct spread *spread;

	/* A killed worker may not have stopped writing yet. */
	memcpy(results, run->peers->results, total * sizeof(*results));
	*s = (struct summary) {
		.ending = run->ending,
		.total = total,
		.refused = run->refused,
		.cells = must_have(calloc(nr_hosts, sizeof(*s->cells))),
	};
	count_retries(s->retries);
	time_run(s, run, results);
	for (i = 0; i < run->nr_peers; i++)
		summarise_peer(s, &run->peers[i], results + i * each, ns);
	for (spread = s->phases; spread < s->phases + NR_PHASES; spread++) {
		spread->count = sorted_times(results, total, spread - s->phases, ns);
		for (i = 0; i < 100; i++)
			spread->ns[i] = percentile(ns, spread->count, i + 1);
	}
	free(ns);
	return results;
}
