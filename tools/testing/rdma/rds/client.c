// SPDX-License-Identifier: GPL-2.0
/* Register memory, have the server use it, check it and release it. */

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

#define GUARD	64

struct client {
	int sock;
	struct address server;
	uint8_t *buffer;
	uint64_t seed;
};

/* Settled by the first thread, before the others start their requests. */
static unsigned int operations = OPERATIONS;

static enum outcome await(struct client *c)
{
	struct request reply;
	struct received got;

	do {
		if (receive_message(c->sock, &reply, sizeof(reply), &got) < 0)
			errx(1, "no answer from %s in %u s; does it serve, with as many threads?",
			     options.peer, options.timeout);
	} while (reply.seed != c->seed || reply.outcome == PENDING);
	return reply.outcome;
}

static int offer(struct client *c, const struct request *request, enum method method,
		 struct rds_get_mr_args args, rds_rdma_cookie_t *cookie)
{
	int error;

	if (method == BY_MESSAGE)
		return send_message(c->sock, &c->server, request, sizeof(*request),
				    RDS_CMSG_RDMA_MAP, &args, sizeof(args));

	error = method == BY_GET_MR ? get_mr(c->sock, args) : get_mr_for(c->sock, &c->server, args);
	if (error)
		return error;
	error = send_message(c->sock, &c->server, request, sizeof(*request), RDS_CMSG_RDMA_DEST,
			     cookie, sizeof(*cookie));
	if (error)
		free_mr(c->sock, *cookie, RDS_RDMA_INVALIDATE);
	return error;
}

static void prepare(uint8_t *start, const struct request *request)
{
	fill(start - GUARD, GUARD, 1);
	fill(start + request->size, GUARD, 2);
	fill(start, request->size, request->operation == OP_WRITE ? ~request->seed : request->seed);
	if (request->operation >= OP_FADD)
		memcpy(start, &request->seed, sizeof(request->seed));
}

static bool is_right(const uint8_t *start, const struct request *request)
{
	uint64_t word = ~request->seed;
	size_t skip = request->operation >= OP_FADD ? sizeof(word) : 0;

	return holds(start - GUARD, GUARD, 1) && holds(start + request->size, GUARD, 2) &&
	       !memcmp(start, &word, skip) &&
	       holds(start + skip, request->size - skip, request->seed + skip);
}

/* The choice itself, or the next of @count that @turn picks. */
static unsigned int choose(unsigned int choice, unsigned int count, unsigned long *turn)
{
	if (choice < count)
		return choice;
	choice = *turn % count;
	*turn /= count;
	return choice;
}

static enum outcome wrong(const struct request *request, const char *what)
{
	static const char * const names[] = { "write", "read", "fadd", "cswp" };

	warnx("after a %s with a region of %u bytes, %s", names[request->operation],
	      request->size, what);
	return WRONG;
}

static enum outcome carry_out(struct client *c, size_t offset, enum release ending,
			      enum method how, struct request request)
{
	uint8_t *start = c->buffer + MIN_SIZE + offset;
	/* Nothing tells the owner that an atomic has used a region. */
	bool once = ending == USE_ONCE && request.operation <= OP_READ;
	time_t deadline = time(NULL) + options.timeout;
	rds_rdma_cookie_t cookie;
	enum outcome outcome;

	if (request.check)
		prepare(start, &request);

	/* The pool may be empty, or the device or the connection not there yet. */
	while ((errno = offer(c, &request, how,
			      region(start, request.size, once ? RDS_RDMA_USE_ONCE : 0, &cookie),
			      &cookie))) {
		if ((errno != EAGAIN && errno != ENODEV) || time(NULL) > deadline)
			err(1, "cannot register %u bytes", request.size);
		usleep(10000);
	}
	outcome = await(c);

	if (outcome != DONE)
		free_mr(c->sock, cookie, RDS_RDMA_INVALIDATE);
	else if ((!once || request.check) &&
		 free_mr(c->sock, cookie, RDS_RDMA_INVALIDATE) != (once ? EINVAL : 0))
		return wrong(&request, once ? "its key outlived its one use" : "its key was gone");

	if (outcome == WRONG)
		return wrong(&request, "the server had the wrong bytes");
	if (outcome == DONE && request.check && !is_right(start, &request))
		return wrong(&request, "it held the wrong bytes");
	return outcome;
}

static enum outcome one_request(struct client *c, unsigned long n)
{
	static const unsigned int sizes[] = { MIN_SIZE, 8200, 20000, 65536, MAX_SIZE };
	unsigned long turn = n;
	struct request request = {
		.magic = MAGIC, .seed = ++c->seed, .check = options.check,
		.size = options.size ?: sizes[n % 5],
		.operation = choose(options.operation, operations, &turn),
	};
	enum release release = choose(options.release, RELEASES, &turn);
	enum method method = choose(options.method, METHODS, &turn);

	return carry_out(c, options.check ? n % 7 * 584 : 0, release, method, request);
}

/*
 * Nothing tells user space whether a device takes atomics from the kernel, and
 * mlx5 does not. So try one, which counts only if it leaves wrong data.
 */
static void probe_atomics(struct client *c, struct totals *totals)
{
	struct request request = {
		.magic = MAGIC, .seed = ++c->seed, .check = true, .size = MIN_SIZE,
		.operation = OP_FADD,
	};
	enum method method = options.method < METHODS ? options.method : BY_MESSAGE;
	enum outcome outcome = carry_out(c, 0, INVALIDATE, method, request);

	totals->wrong += outcome == WRONG;
	if (outcome != FAILED)
		return;

	warnx("an atomic from %s was refused, so fadd and cswp are left out", options.peer);
	operations = OP_FADD;
}

void *drive(void *result)
{
	static atomic_uint threads;
	unsigned int index = threads++;
	struct client c = {
		.sock = open_socket(options.local, 0, options.timeout),
		.server = parse_address(options.peer, options.port + index),
		.buffer = aligned_alloc(MIN_SIZE, MAX_SIZE + 3 * MIN_SIZE),
	};
	struct request hello = { .magic = MAGIC };
	struct totals *totals = result;
	enum outcome outcome;
	time_t end;

	if (!c.buffer || getrandom(&c.seed, sizeof(c.seed), 0) < 0)
		err(2, "memory");

	/* Connecting is not part of the time. */
	hello.seed = c.seed;
	errno = send_message(c.sock, &c.server, &hello, sizeof(hello), 0, NULL, 0);
	if (errno)
		err(1, "cannot send to %s", options.peer);
	await(&c);
	if (!index && options.operation == OPERATIONS)
		probe_atomics(&c, totals);
	start_together();

	end = time(NULL) + options.seconds;
	for (unsigned long n = 0; options.seconds ? time(NULL) < end : n < options.count; n++) {
		outcome = one_request(&c, n);
		totals->done += outcome == DONE;
		totals->failed += outcome == FAILED;
		totals->wrong += outcome == WRONG;
	}
	return NULL;
}
