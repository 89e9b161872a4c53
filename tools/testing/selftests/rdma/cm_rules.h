/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules for the REQs that a population sees. A request is outstanding from
 * a send until its answer or the end of its usual timeout. The kernel learns of
 * both later than the mocks do, so their counts are never above its own.
 */
#ifndef CM_RULES_H
#define CM_RULES_H

#include <stdarg.h>

#include "cm_population.h"

#define WINDOW		128
#define MAX_COPIES	3
#define MAX_SENDS	16
#define FIRST_TIMEOUT	(250 * MS)
/* A timeout is counted in jiffies, so it can end this much too soon. */
#define JIFFY		(10 * MS)
/* The usual timeout starts at the posting, up to this long before the send. */
#define SEND_DELAY	(200 * MS)
/* Whoever waits this long, which is half a usual timeout, waits for one. */
#define PATIENCE	(2300 * MS)

enum rule {
	RULE_COMPLETE,	/* Each request ends as its peer's kind says, with the right bytes. */
	RULE_WINDOW,	/* No destination has more than a window outstanding. */
	RULE_SILENT,	/* Silent destinations share a window, plus one request each. */
	RULE_OVERTAKEN,	/* No silent request has two turns while a healthy one waits. */
	RULE_STARVED,	/* A destination that answers does not wait for others' timeouts. */
	RULE_DUPLICATE,	/* A destination that keeps answering sees no request twice. */
	RULE_COPIES,	/* Early copies are few, and come inside the first timeout. */
	RULE_REPEAT,	/* A REQ that is lost on an idle link is repeated within a second. */
	RULE_SENDS,	/* Early copies aside, a request is sent 16 times before it fails. */
	RULE_COUNTERS,	/* The counters agree with the wire. */
	RULE_WORKERS,	/* Unresolvable senders do not get a thread each. */
	RULE_BLOCKED,	/* A healthy caller does not wait behind unresolvable ones. */
	RULES
};

static const char * const rule_names[RULES] = {
	"complete", "window", "silent", "overtaken", "starved", "duplicate",
	"copies", "repeat", "sends", "counters", "workers", "blocked"
};

static bool broken[RULES];
static TAILQ_HEAD(, request) outstanding = TAILQ_HEAD_INITIALIZER(outstanding);
static int silent_outstanding, silent_allowance = WINDOW;
static long retries_seen;
/* Some silent request has had two turns since this time. */
static int64_t two_turns_since;

/* Only the first breach of each rule is described. The run goes on. */
static inline void rule(enum rule which, bool holds, const struct request *r,
			const char *format, ...)
{
	va_list args;

	if (holds || broken[which])
		return;
	broken[which] = true;

	printf("%s: ", rule_names[which]);
	if (r)
		printf("request %td, %s peer %td: ", r - requests,
		       kind_names[r->peer->kind], r->peer - peers);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static inline void note_connect(struct request *r)
{
	r->started = now();
	if (!r->peer->unsent++)
		r->peer->idle_since = r->started;
}

static inline void release_slot(struct request *r, int64_t time)
{
	if (!r->outstanding)
		return;
	r->outstanding = false;
	TAILQ_REMOVE(&outstanding, r, by_slot_time);
	silent_outstanding -= is_silent(r->peer);
	if (!--r->peer->outstanding && time > r->peer->idle_since)
		r->peer->idle_since = time;
}

static inline void take_slot(struct request *r, int64_t time)
{
	struct peer *peer = r->peer;

	if (is_silent(peer) && r->slot_time > two_turns_since)
		two_turns_since = r->slot_time;
	r->slot_time = time;
	r->outstanding = true;
	TAILQ_INSERT_TAIL(&outstanding, r, by_slot_time);
	peer->outstanding++;
	silent_outstanding += is_silent(peer);

	rule(RULE_WINDOW, peer->outstanding <= WINDOW, r,
	     "%d requests are outstanding", peer->outstanding);
	rule(RULE_SILENT, silent_outstanding <= silent_allowance, r,
	     "silent peers have %d requests outstanding", silent_outstanding);
}

static inline bool is_in_timeout(const struct request *r, int64_t time)
{
	return time - r->slot_time < usual_timeout(&r->req) - SEND_DELAY;
}

static inline void check_first_send(struct request *r, int64_t time)
{
	struct peer *peer = r->peer;

	peer->unsent--;
	if (answers(peer) && !peer->outstanding)
		rule(RULE_STARVED, time - peer->idle_since < PATIENCE, r,
		     "it waited %lld ms while the peer had nothing outstanding",
		     (time - peer->idle_since) / MS);
	if (peer->kind == HEALTHY)
		rule(RULE_OVERTAKEN, two_turns_since < r->started, r,
		     "a silent request had two turns while it waited %lld ms",
		     (time - r->started) / MS);
}

static inline void check_copy(struct request *r, int64_t time)
{
	struct request *other = r->peer->copied;
	int64_t age = time - r->req.time;

	r->copies++;
	rule(RULE_COPIES, r->copies <= MAX_COPIES, r, "it had %d early copies", r->copies);
	rule(RULE_COPIES, r->slot_time == r->req.time && age >= FIRST_TIMEOUT - JIFFY, r,
	     "an early copy came after %lld ms", age / MS);
	if (r->peer->kind == DEAD && other && other != r)
		rule(RULE_COPIES, other->copies == MAX_COPIES ||
		     other->slot_time != other->req.time || !is_in_timeout(other, time), r,
		     "request %td gets early copies too", other - requests);
	r->peer->copied = r;
}

static inline void check_req(struct request *r, const struct message *m)
{
	struct request *oldest;

	while ((oldest = TAILQ_FIRST(&outstanding)) && !is_in_timeout(oldest, m->time))
		release_slot(oldest, m->time);

	if (!r->sends++) {
		r->req = *m;
		rule(RULE_COMPLETE, m->peer == r->peer->addr, r, "it went to %#x", m->peer);
		rule(RULE_SENDS, m->mad[REQ_RETRIES] >> 4 == MAX_SENDS - 1, r,
		     "it advertises %d retries", m->mad[REQ_RETRIES] >> 4);
		check_first_send(r, m->time);
		take_slot(r, m->time);
		return;
	}

	retries_seen++;
	rule(RULE_COMPLETE, !memcmp(m->mad, r->req.mad, MAD_LEN), r, "a retry has other bytes");
	rule(RULE_SENDS, r->sends - r->copies <= MAX_SENDS, r, "it was sent %d times", r->sends);
	rule(RULE_DUPLICATE, !answers(r->peer) || (r->peer->kind == LOSSY && !r->due), r,
	     "it came again after %lld ms", (m->time - r->req.time) / MS);
	if (plan.idle && r->sends == 2)
		rule(RULE_REPEAT, m->time - r->req.time <= 1000 * MS, r,
		     "it was repeated after %lld ms", (m->time - r->req.time) / MS);

	if (is_in_timeout(r, m->time))
		check_copy(r, m->time);
	else
		take_slot(r, m->time);
}

#endif /* CM_RULES_H */
