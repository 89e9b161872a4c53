// SPDX-License-Identifier: GPL-2.0
/*
 * cm_population DEVICE -s SEED
 * cm_population DEVICE [-w] [-e] [-i] [-h MS] [-d MS] [-t MS] KIND:PEERS:EACH[:MS]...
 *
 * Connect to a population of mock peers, and check the rules of cm_rules.h.
 * The requests to silent peers start first. Then the unresolvable peers call,
 * and then the healthy ones call and are called. The options set the fields of
 * "plan" in cm_population.h. The last line names the rules that were broken.
 */

#define _GNU_SOURCE
#include <glob.h>
#include <poll.h>
#include <sys/mman.h>

#include "cm_rules.h"
#include "cm_ucma.h"

#define PORT		7471
#define LISTENER	(MAX_REQUESTS + 1)
#define DEADLINE	(1200000 * MS)
#define WORKERS_PER_CPU	8

static TAILQ_HEAD(queue, request) in_service = TAILQ_HEAD_INITIALIZER(in_service);
static int channel, resolving, unfinished;
static int64_t last_connection;
static const char *device;

/* Returns -1 if the kernel has no such counter. */
static long counter(const char *name)
{
	char path[256];
	long value;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/%s", device, name);
	file = fopen(path, "r");
	if (!file)
		return -1;
	if (fscanf(file, "%ld", &value) != 1)
		errx(2, "cannot read %s", path);
	fclose(file);
	return value;
}

static int blocked_workers(void)
{
	glob_t tasks;
	int count = 0;

	if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &tasks))
		errx(2, "cannot list /proc");
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		char text[128] = {};
		int fd;

		snprintf(text, sizeof(text), "%s/stat", tasks.gl_pathv[i]);
		fd = open(text, O_RDONLY);
		if (fd < 0)
			continue;
		if (read(fd, text, sizeof(text) - 1) > 0)
			count += strstr(text, "(kworker") && strstr(text, ") D ");
		close(fd);
	}
	globfree(&tasks);
	return count;
}

/* This is a request's uid in ucma, and its ID and QPN in the mock. */
static uint32_t number(const struct request *r)
{
	return r - requests + 1;
}

static struct request *numbered(uint64_t n)
{
	if (!n || n > nr_requests)
		errx(2, "there is no request with the number %llu", (unsigned long long)n);
	return &requests[n - 1];
}

static uint64_t private_data(const struct request *r)
{
	return (uint64_t)mock_tag << 32 | number(r);
}

static bool is_awaited(const struct request *r)
{
	return r->peer->kind == DEAD ? plan.to_the_end : r->peer->kind != HUNG;
}

static void finish(struct request *r)
{
	rule(RULE_COMPLETE, !r->done, r, "it ended twice");
	if (!r->done && is_awaited(r))
		unfinished--;
	r->done = true;
}

static void answer(struct request *r)
{
	release_slot(r, now());
	mock_rep(&r->req, number(r));
}

static void serve_later(struct request *r)
{
	struct request *before = TAILQ_LAST(&in_service, queue);
	struct peer *peer = r->peer;

	if (peer->busy_until < r->req.time)
		peer->busy_until = r->req.time;
	peer->busy_until += peer->service_time;
	r->due = peer->busy_until;

	while (before && before->due > r->due)
		before = TAILQ_PREV(before, queue, by_due);
	if (before)
		TAILQ_INSERT_AFTER(&in_service, before, r, by_due);
	else
		TAILQ_INSERT_HEAD(&in_service, r, by_due);
}

static void handle_req(const struct message *m)
{
	struct request *r;
	uint64_t data;

	memcpy(&data, m->mad + REQ_DATA, sizeof(data));
	if (data >> 32 != mock_tag)
		return;
	r = numbered((uint32_t)data);
	/* Closing the channel frees slots at times that the mocks do not see. */
	if (channel < 0) {
		retries_seen += r->sends++ > 0;
		return;
	}
	check_req(r, m);

	if (r->peer->kind == LOSSY && !r->peer->has_lost && !r->warms_up) {
		r->peer->has_lost = true;
	} else if (answers(r->peer) && !r->due) {
		serve_later(r);
	} else if (answers(r->peer) && r->due <= m->time) {
		answer(r);
	} else if (r->peer->kind != DEAD && r->sends > 1) {
		mock_mra(m, number(r));
		/* An MRA is an answer too, which earns one more request. */
		silent_allowance += is_silent(r->peer);
	}
}

static void handle_message(const struct message *m)
{
	struct request *r;

	if (attr_of(m) == CM_REQ)
		handle_req(m);
	if (attr_of(m) != CM_REP)
		return;

	r = numbered(get_be(m->mad + CM_REMOTE_ID, 4));
	rule(RULE_BLOCKED, m->time - r->started < PATIENCE, r,
	     "its REP came after %lld ms", (m->time - r->started) / MS);
	mock_rtu(m);
}

static void handle_event(const struct rdma_ucm_event_resp *event)
{
	const uint8_t *data = event->param.conn.private_data;
	struct request *r;
	uint64_t sent;

	if (event->event == EVENT_CONNECT_REQUEST) {
		r = numbered(get_be(data, 4));
		rule(RULE_COMPLETE, r->peer->kind == CALLER && !r->resolved, r,
		     "the listener should not have got it");
		r->resolved = true;
		ucma_accept(channel, event->id, number(r));
		return;
	}

	r = numbered(event->uid);
	switch (event->event) {
	case EVENT_ADDR_RESOLVED:
		ucma_resolve_route(channel, r->id);
		return;
	case EVENT_ROUTE_RESOLVED:
		r->resolved = true;
		resolving--;
		return;
	case EVENT_CONNECT_RESPONSE:
		sent = private_data(r);
		rule(RULE_COMPLETE, !memcmp(data, &sent, sizeof(sent)), r, "it got another's REP");
		ucma_establish(channel, r->id);
		last_connection = now();
		break;
	case EVENT_ESTABLISHED:
		break;
	case EVENT_ADDR_ERROR:
		if (r->peer->kind != UNRESOLVABLE)
			errx(2, "the address %#x was not resolved", r->peer->addr);
		break;
	default:
		rule(RULE_COMPLETE, event->event == EVENT_UNREACHABLE && is_silent(r->peer), r,
		     "it ended with event %u, status %d", event->event, (int)event->status);
		rule(RULE_SENDS, !is_silent(r->peer) || r->sends - r->copies == MAX_SENDS, r,
		     "it failed after %d sends", r->sends);
	}
	finish(r);
}

/* Do all that is to be done now. Returns whether there was anything. */
static bool work(void)
{
	struct rdma_ucm_event_resp event;
	bool worked = false;
	struct request *r;
	struct message m;

	for (;; worked = true) {
		r = TAILQ_FIRST(&in_service);
		if (r && r->due <= now()) {
			TAILQ_REMOVE(&in_service, r, by_due);
			answer(r);
		} else if (mock_receive(&m)) {
			handle_message(&m);
		} else if (channel >= 0 && ucma_event(channel, &event)) {
			handle_event(&event);
		} else {
			return worked;
		}
	}
}

static void work_or_wait(int64_t end)
{
	struct pollfd fds[] = { { mock_sock, POLLIN }, { channel, POLLIN } };
	struct timespec ts;
	int64_t left;

	if (work())
		return;
	if (!TAILQ_EMPTY(&in_service) && TAILQ_FIRST(&in_service)->due < end)
		end = TAILQ_FIRST(&in_service)->due;
	left = end - now();
	ts = (struct timespec) { left / (1000 * MS), left % (1000 * MS) };
	if (left > 0)
		ppoll(fds, 2, &ts, NULL);
}

static void run_for(int64_t time)
{
	for (int64_t end = now() + time; now() < end;)
		work_or_wait(end);
}

static void run_until_none(const int *count, const char *what)
{
	for (int64_t end = now() + DEADLINE; *count && now() < end;)
		work_or_wait(end);
	rule(RULE_COMPLETE, !*count, NULL, "%d requests are still %s", *count, what);
}

static void resolve(struct request *r)
{
	r->id = ucma_create(channel, number(r));
	ucma_resolve_addr(channel, r->id, r->peer->addr, r->peer->port);
}

static void start(struct request *r)
{
	struct message req = new_req(r->peer->addr, number(r), PORT);

	unfinished += is_awaited(r);
	note_connect(r);
	if (r->peer->kind == CALLER || r->peer->kind == UNRESOLVABLE)
		mock_send(&req);
	else
		ucma_connect(channel, r->id, private_data(r));
	/* The host calls an unresolvable peer too, which must fail. */
	if (r->peer->kind == UNRESOLVABLE)
		resolve(r);
	work();
}

/* @kinds is a mask. Returns how many requests there were. */
static int start_all(unsigned int kinds, bool warm_up)
{
	int count = 0;

	for (struct request *r = requests; r < requests + nr_requests; r++) {
		if (!(kinds & 1 << r->peer->kind) || r->warms_up != warm_up)
			continue;
		start(r);
		count++;
	}
	return count;
}

static void prepare(void)
{
	for (struct peer *peer = peers; peer < peers + nr_peers; peer++) {
		silent_allowance += is_silent(peer);
		if (plan.warm && answers(peer))
			add_request(peer)->warms_up = true;
	}

	channel = ucma_open();
	ucma_listen(channel, LISTENER, HOST_ADDR, PORT);
	for (struct request *r = requests; r < requests + nr_requests; r++) {
		if (!answers(r->peer) && !is_silent(r->peer))
			continue;
		resolving++;
		resolve(r);
	}
	run_until_none(&resolving, "unresolved");
	if (resolving)
		exit(2);
}

static long drops(void)
{
	long unresolved = counter("cm_rx_drops/unresolved");

	return unresolved < 0 ? -1 : unresolved + counter("cm_rx_drops/overload");
}

/* A message is counted when the kernel has finished with it. */
static void check_counters(long retries, long dropped, int unresolvable)
{
	for (int tries = 0; tries < 200; tries++) {
		run_for(100 * MS);
		if (counter("cm_tx_retries/req") - retries == retries_seen &&
		    (dropped < 0 || drops() - dropped == unresolvable))
			return;
	}
	rule(RULE_COUNTERS, false, NULL, "%ld retries and %ld drops were counted, not %ld and %d",
	     counter("cm_tx_retries/req") - retries, drops() - dropped, retries_seen,
	     unresolvable);
}

static void run(void)
{
	const unsigned int answering = 1 << HEALTHY | 1 << SLOW | 1 << LOSSY;
	long retries = counter("cm_tx_retries/req"), dropped = drops();
	int unresolvable, workers, burst;
	int64_t burst_start;

	start_all(answering, true);
	run_until_none(&unfinished, "warming up");
	start_all(1 << HUNG, false);
	run_for(plan.hung_ms * MS);
	start_all(1 << DEAD, false);
	run_for(plan.delay_ms * MS);

	unresolvable = start_all(1 << UNRESOLVABLE, false);
	if (unresolvable) {
		workers = blocked_workers();
		rule(RULE_WORKERS, workers <= WORKERS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN),
		     NULL, "%d kworkers are blocked", workers);
	}

	start_all(1 << CALLER, false);
	burst_start = now();
	burst = start_all(answering, false);
	run_until_none(&unfinished, "unfinished");
	if (burst && !broken[RULE_COMPLETE])
		printf("%d connections took %.1f ms\n", burst,
		       (double)(last_connection - burst_start) / MS);
	run_for(plan.watch_ms * MS);

	close(channel);
	channel = -1;
	check_counters(retries, dropped, unresolvable);
}

static void parse(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "s:weih:d:t:")) != -1) {
		if (option == 's')
			populate(strtoull(optarg, NULL, 0));
		else if (option == 'w')
			plan.warm = true;
		else if (option == 'e')
			plan.to_the_end = true;
		else if (option == 'i')
			plan.idle = true;
		else if (option == 'h')
			plan.hung_ms = atoi(optarg);
		else if (option == 'd')
			plan.delay_ms = atoi(optarg);
		else if (option == 't')
			plan.watch_ms = atoi(optarg);
		else
			exit(2);
	}

	device = argv[optind++];
	while (optind < argc)
		add_group(argv[optind++]);
	if (!nr_peers)
		errx(2, "usage: cm_population DEVICE {-s SEED | [OPTION]... KIND:PEERS:EACH...}");
	if (counter("cm_tx_retries/req") < 0)
		errx(2, "%s has no CM", device);
}

int main(int argc, char **argv)
{
	bool failed = false;

	/* Reading a page of the program in mid-run would hold up the mocks. */
	if (mlockall(MCL_CURRENT))
		err(2, "mlockall");
	mock_open();
	parse(argc, argv);
	print_population();
	prepare();
	run();

	for (int i = 0; i < RULES; i++) {
		if (broken[i])
			printf("%s %s", failed ? "" : "FAIL", rule_names[i]);
		failed |= broken[i];
	}
	puts(failed ? "" : "pass");
	return failed;
}
