/* SPDX-License-Identifier: GPL-2.0 */
/* Make up a round of requests whose outcome the verbs define. */
#ifndef MODEL_PROGRAM_H
#define MODEL_PROGRAM_H

#include "model_memory.h"
#include "model_random.h"

#define MAX_SPARE	16	/* in a receive buffer, beyond the message */
#define MAX_ROOM	(MAX_LENGTH + MAX_SPARE + (MAX_SGES + 1) * MAX_GAP)

static void choose_setup(uint32_t seed)
{
	random_state = seed;
	setup.seed = seed;
	setup.kinds = one_in(4) ? ~0 : random64();
	setup.kinds |= 1 << ONE_OF(SEND, WRITE);
	setup.kinds |= !one_in(4) << READ;
	if (setup.kinds & (1 << SEND_INV | 1 << LOCAL_INV))
		setup.kinds |= 1 << BIND;
	setup.mtu = ONE_OF(256, 512, 1024, 1024, 2048, 4096);
	setup.depth = ONE_OF(3, 7, 31, MAX_DEPTH);
	setup.credits = ONE_OF(1, 2, 4, 16);
	setup.timeout = ONE_OF(13, 14, 14, 15);
	setup.both_ways = one_in(2);
	setup.empty = one_in(2);
	setup.rnr = one_in(3);
	setup.sqd = one_in(3);
	setup.error = one_in(3);
	setup.reset = one_in(4);
	setup.spin = one_in(3);
	setup.max_inline = MAX_INLINE;
}

static uint32_t choose_length(void)
{
	uint32_t packets, length;

	if (setup.empty && one_in(6))
		return 0;
	if (one_in(2))
		return 1 + below(ONE_OF(8, 64, 256));
	/* The longest outrun the requester's window of 128 packets. */
	packets = one_in(40) ? 160 : ONE_OF(1, 1, 1, 2, 2, 3, 4, 8, 16);
	length = packets * setup.mtu + below(3) - 1;
	if (one_in(4))
		length = 1 + below(length);
	return length < MAX_LENGTH ? length : MAX_LENGTH;
}

/* Half of the requests crowd into the start of the target, so they overlap. */
static uint32_t choose_remote(uint32_t length)
{
	return below(one_in(2) ? 64 : AREA_SIZE - length + 1);
}

/* Without an arena's fill level, the pieces are anywhere in the source. */
static void choose_pieces(struct pieces *pieces, uint32_t length, uint32_t *used)
{
	pieces->count = length ? ONE_OF(1, 1, 2, 3, MAX_SGES) : below(2);
	for (int i = 0; i < pieces->count; i++) {
		uint32_t part = i == pieces->count - 1 ? length : below(length + 1);

		if (part > setup.mtu && i < pieces->count - 1 && one_in(3))
			part -= part % setup.mtu;
		pieces->at[i].length = part;
		pieces->at[i].offset = used ? *used + below(MAX_GAP) : below(AREA_SIZE - part);
		if (used)
			*used = pieces->at[i].offset + part;
		length -= part;
	}
}

static struct window *choose_window(struct flow *flow, bool bound, int turn)
{
	struct window *window = &flow->windows[below(WINDOWS)];

	return window->bound == bound && window->turn == turn ? window : NULL;
}

/*
 * A fence waits for earlier reads and atomics. Without one, the verbs let a
 * request overtake those, and a repeated read does see later writes.
 */
static bool needs_fence(const struct flow *flow, const struct request *request)
{
	if (!is_write(request) && !returns_data(request) && request->kind != ATOMIC_WRITE)
		return false;

	for (const struct request *earlier = request; earlier-- > flow->requests; ) {
		if (returns_data(earlier) && earlier->kind != request->kind &&
		    earlier->remote < request->remote + request->length &&
		    request->remote < earlier->remote + earlier->length)
			return true;
		if (earlier->flags & IBV_SEND_FENCE)
			break;
	}
	return false;
}

/*
 * A window changes once in a round at most, and nobody uses it afterwards.
 * Reads never go through one, as a late copy of a read needs its key again.
 * Return: false if no window is in the state that the request needs.
 */
static bool choose_key(struct flow *flow, struct request *request)
{
	if (request->kind == SEND_INV) {
		request->window = choose_window(flow, true, LENT);
	} else if (request->kind == BIND || request->kind == LOCAL_INV) {
		request->window = choose_window(flow->reverse, request->kind == LOCAL_INV, KEPT);
	} else {
		if (is_write(request) || is_atomic(request))
			request->window = choose_window(flow, true, LENT);
		return true;
	}
	if (!request->window)
		return false;
	request->window->bound = request->kind == BIND;
	request->window->turn = CHANGED;
	return true;
}

static void choose_data(struct flow *flow, struct request *request)
{
	if (is_atomic(request) || request->kind == ATOMIC_WRITE) {
		request->length = sizeof(uint64_t);
		request->remote = choose_remote(request->length) & ~7;
		request->operand = random64();
		request->swap = random64();
		if (request->kind == CMP_SWAP && one_in(2))
			request->operand = word_at(flow->expected->target, request->remote);
	} else if (request->kind != BIND && request->kind != LOCAL_INV) {
		request->length = choose_length() ?: request->kind == FLUSH;
		request->remote = choose_remote(request->length);
		request->immediate = random64();
	}

	if (returns_data(request)) {
		choose_pieces(&request->local, request->length, &flow->landing_used);
	} else if (is_send(request) || is_write(request)) {
		choose_pieces(&request->local, request->length, NULL);
		if (request->length <= setup.max_inline && one_in(3))
			request->flags |= IBV_SEND_INLINE;
	}
	if (is_send(request))
		choose_pieces(&request->receive, request->length + below(2) * MAX_SPARE,
			      &flow->inbox_used);
}

/* Return: about how many packets the request takes. */
static unsigned int add_request(struct flow *flow, uint32_t signal_rate, uint32_t list_length)
{
	struct request *request = &flow->requests[flow->count++];

	do {
		*request = (struct request) {};
		request->kind = one_in(3) ? ONE_OF(SEND, WRITE, READ, READ) : below(KINDS);
	} while (!(setup.kinds & 1 << request->kind) || !choose_key(flow, request));

	choose_data(flow, request);
	if (one_in(signal_rate))
		request->flags |= IBV_SEND_SIGNALED;
	if (one_in(12) || needs_fence(flow, request))
		request->flags |= IBV_SEND_FENCE;
	request->rings = one_in(list_length);
	model_request(flow, request);
	return 1 + request->length / setup.mtu;
}

static unsigned int plan_flow(struct flow *flow)
{
	uint32_t signal_rate = ONE_OF(1, 2, 8, 64), list_length = ONE_OF(1, 4, 64, 64);
	int count = flow == flows || setup.both_ways ? 1 + below(setup.depth) : below(2);
	unsigned int packets = 0;

	while (flow->count < count && flow->landing_used + MAX_ROOM < ARENA_SIZE &&
	       flow->inbox_used + MAX_ROOM < ARENA_SIZE)
		packets += add_request(flow, signal_rate, list_length);
	if (flow->count)
		flow->requests[flow->count - 1].flags |= IBV_SEND_SIGNALED;
	flow->early_receives = setup.rnr && one_in(2) ? below(flow->count + 1) : flow->count;
	return packets;
}

/* Return: about how many packets the round takes. */
static unsigned int plan_round(void)
{
	unsigned int packets = 0;

	for_each_flow() {
		memset(flow->actual->landing, 0xa5, flow->landing_used + MAX_GAP);
		memset(flow->expected->landing, 0xa5, flow->landing_used + MAX_GAP);
		memset(flow->actual->inbox, 0xa5, flow->inbox_used + MAX_GAP);
		memset(flow->expected->inbox, 0xa5, flow->inbox_used + MAX_GAP);
		memset(&flow->landing_used, 0, sizeof(*flow) - offsetof(struct flow, landing_used));
		memcpy(flow->old_target, flow->expected->target, AREA_SIZE);
		for (int i = 0; i < WINDOWS; i++)
			flow->windows[i].turn = one_in(2) ? KEPT : LENT;
	}
	for_each_flow()
		packets += plan_flow(flow);
	return packets;
}

#endif /* MODEL_PROGRAM_H */
