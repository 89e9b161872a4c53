/* SPDX-License-Identifier: GPL-2.0 */
/* Compare completions and memory with the model, and describe a difference. */
#ifndef MODEL_CHECK_H
#define MODEL_CHECK_H

#include <stdarg.h>

#include "../kselftest.h"
#include "model_memory.h"
#include "model_verbs.h"

/* rxe gives user space the kernel's IB_WC_WITH_INVALIDATE for IBV_WC_WITH_INV. */
#define WC_WITH_INVALIDATE	(IBV_WC_WITH_INV | 1 << 2)

static const char *phase = "setting up";

static void describe_flow(const struct flow *flow)
{
	struct ibv_qp_attr attr = query_qp(flow->qp);

	printf("flow %c: QP state %d, next PSN %#x, responder's PSN %#x, %d posted, %d completed\n",
	       flow->name, attr.qp_state, attr.sq_psn, query_qp(flow->reverse->qp).rq_psn,
	       flow->posted, flow->completed);
	for (int i = 0; i < flow->count; i++) {
		const struct request *request = &flow->requests[i];

		printf("  %2d: %s of %u bytes at %u, %d SGEs%s%s%s%s\n", i,
		       kinds[request->kind].name, request->length, request->remote,
		       request->local.count, request->flags & IBV_SEND_SIGNALED ? ", signaled" : "",
		       request->flags & IBV_SEND_FENCE ? ", fenced" : "",
		       request->flags & IBV_SEND_INLINE ? ", inline" : "",
		       request->window ? ", window" : "");
	}
}

/* The verdict is the first line of the output. */
static __printf(2, 3) void differ(const struct flow *culprit, const char *format, ...)
{
	va_list arguments;

	printf("round %u, %s, flow %c: ", round_number, phase, culprit->name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\nseed %u has MTU %u, depth %u, %u read credits and timeout %u\n",
	       setup.seed, setup.mtu, setup.depth, setup.credits, setup.timeout);
	for_each_flow()
		describe_flow(flow);
	exit(1);
}

static void check_value(const struct flow *flow, int index, const char *what, long actual,
			long expected)
{
	if (actual != expected)
		differ(flow, "%s %d has %s %#lx, not %#lx", kinds[flow->requests[index].kind].name,
		       index, what, actual, expected);
}

/* The offset counts from the start of struct memory. */
static void check_bytes(const struct flow *flow, const char *what, size_t offset, size_t length)
{
	const uint8_t *expected = (const uint8_t *)flow->expected + offset;
	const uint8_t *actual = (const uint8_t *)flow->actual + offset;
	size_t i = 0;

	if (!memcmp(actual, expected, length))
		return;
	while (i < length - 1 && actual[i] == expected[i])
		i++;
	differ(flow, "byte %zu of %s is %#x, not %#x", i, what, actual[i], expected[i]);
}

static void check_pieces(const struct flow *flow, int index, size_t area,
			 const struct pieces *pieces)
{
	char what[40];

	for (int i = 0; i < pieces->count; i++) {
		snprintf(what, sizeof(what), "SGE %d of %s %d", i,
			 kinds[flow->requests[index].kind].name, index);
		check_bytes(flow, what, area + pieces->at[i].offset, pieces->at[i].length);
	}
}

/* Only a QP that was moved to ERR may flush, and then nothing succeeds any more. */
static void check_status(const struct flow *flow, int index, const struct ibv_wc *wc,
			 bool broken, bool *flushed)
{
	*flushed |= broken && wc->status == IBV_WC_WR_FLUSH_ERR;
	if (wc->status != (*flushed ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS))
		differ(flow, "%s%s %d ended with \"%s\"",
		       flushed == &flow->receives_flushed ? "the receive for " : "",
		       kinds[flow->requests[index].kind].name, index,
		       ibv_wc_status_str(wc->status));
}

static void check_send_completion(struct flow *flow, const struct ibv_wc *wc)
{
	uint64_t index = wc->wr_id - id_of(0);
	const struct request *request;

	if (index < flow->completed || index >= flow->posted)
		differ(flow, "request %#llx completed, but was not outstanding",
		       (unsigned long long)wc->wr_id);

	/* The requests before it have succeeded without a word. */
	for (; flow->completed <= index; flow->completed++) {
		request = &flow->requests[flow->completed];
		if (flow->completed == index)
			check_status(flow, index, wc, flow->broken, &flow->sends_flushed);
		else if (flow->sends_flushed || request->flags & IBV_SEND_SIGNALED)
			differ(flow, "request %d has no completion", flow->completed);
		if (flow->sends_flushed)
			continue;
		flow->succeeded++;
		if (returns_data(request))
			check_pieces(flow, flow->completed, offsetof(struct memory, landing),
				     &request->local);
	}
	if (flow->sends_flushed)
		return;

	request = &flow->requests[index];
	if (!(request->flags & IBV_SEND_SIGNALED))
		differ(flow, "request %d is not signaled, but has a completion", (int)index);
	check_value(flow, index, "opcode", wc->opcode, kinds[request->kind].wc_opcode);
	if (returns_data(request))
		check_value(flow, index, "length", wc->byte_len, request->length);
}

/* Return: the first request from that index on that takes a receive, or the round's end. */
static int next_receive(const struct flow *flow, int index)
{
	while (index < flow->count && !takes_receive(&flow->requests[index]))
		index++;
	return index;
}

static void check_receive_completion(struct flow *flow, const struct ibv_wc *wc)
{
	int index = next_receive(flow, flow->receives_completed);
	const struct request *request = &flow->requests[index];
	bool immediate;

	if (index >= flow->receives_posted || wc->wr_id != id_of(index))
		differ(flow, "receive %#llx completed out of turn", (unsigned long long)wc->wr_id);
	flow->receives_completed = index + 1;
	check_status(flow, index, wc, flow->reverse->broken, &flow->receives_flushed);
	if (flow->receives_flushed)
		return;
	if (index >= flow->posted)
		differ(flow, "request %d was received before it was posted", index);
	flow->receives_succeeded = index + 1;

	immediate = request->kind == SEND_IMM || request->kind == WRITE_IMM;
	check_value(flow, index, "receive opcode", wc->opcode,
		    is_send(request) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	check_value(flow, index, "received length", wc->byte_len, request->length);
	check_value(flow, index, "immediate flag", !!(wc->wc_flags & IBV_WC_WITH_IMM), immediate);
	check_value(flow, index, "invalidation flag", !!(wc->wc_flags & WC_WITH_INVALIDATE),
		    request->kind == SEND_INV);
	if (immediate)
		check_value(flow, index, "immediate data", wc->imm_data, request->immediate);
	if (request->kind == SEND_INV)
		check_value(flow, index, "key", wc->invalidated_rkey, request->window->key);
	check_pieces(flow, index, offsetof(struct memory, inbox), &request->receive);
}

/* These two return whether there were any. */
static bool check_send_completions(struct flow *flow)
{
	bool any = false;
	struct ibv_wc wc;

	for (; ibv_poll_cq(flow->send_cq, 1, &wc) == 1; any = true)
		check_send_completion(flow, &wc);
	return any;
}

static bool check_completions(void)
{
	bool any = false;
	struct ibv_wc wc;

	for_each_flow() {
		any |= check_send_completions(flow);
		for (; ibv_poll_cq(flow->reverse->recv_cq, 1, &wc) == 1; any = true) {
			/* If a request broke that QP, its status says more than a flush. */
			if (wc.status != IBV_WC_SUCCESS)
				check_send_completions(flow->reverse);
			check_receive_completion(flow, &wc);
		}
	}
	return any;
}

static void check_memory(const struct flow *flow)
{
	check_bytes(flow, "the target", offsetof(struct memory, target), AREA_SIZE);
	check_bytes(flow, "the landing area", offsetof(struct memory, landing),
		    flow->landing_used + MAX_GAP);
	check_bytes(flow, "the inbox", offsetof(struct memory, inbox), flow->inbox_used + MAX_GAP);
}

/* The flow has stopped early, and no request from that index on may have begun. */
static void check_stopped_flow(const struct flow *flow, int most, bool torn)
{
	int least = flow->succeeded > flow->receives_succeeded ? flow->succeeded :
								 flow->receives_succeeded;

	if (least > most)
		differ(flow, "request %d has run, but was posted in SQD", least - 1);
	if (!target_is_a_prefix(flow, least, most, torn))
		differ(flow, "the target is not the result of the first %d to %d requests",
		       least, most);
}

#endif /* MODEL_CHECK_H */
