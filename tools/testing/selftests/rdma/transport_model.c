// SPDX-License-Identifier: GPL-2.0
/*
 * transport_model DEVICE PEER_DEVICE GID_INDEX SEED PACKETS DEADLINE [portable]
 *
 * Run the seed's random program of about that many packets on two connected RC
 * QPs, and compare what happens with a model. It also fails if nothing
 * moves for DEADLINE seconds. The first line of the output is the verdict.
 * "portable" leaves out the verbs and states that rxe has and adapters may lack.
 */

#include "model_check.h"
#include "model_program.h"

#define RNR_MS		15	/* how long a late receive keeps its sender waiting */

static long deadline_ms;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* It changes whenever a responder accepts a packet, or a read gains data. */
static uint64_t packet_progress(void)
{
	uint64_t sum = 0;

	for_each_flow() {
		sum += query_qp(flow->qp).rq_psn;
		for (uint32_t i = 0; i < flow->landing_used; i++)
			sum = sum * 31 + flow->actual->landing[i];
	}
	return sum;
}

/* Check completions until the condition holds for the flow. */
static void wait_for(bool (*condition)(struct flow *), struct flow *waiter, const char *what)
{
	long last_progress = now_ms();
	uint64_t packets = 0;

	while (!condition(waiter)) {
		long idle = now_ms() - last_progress;

		if (check_completions()) {
			last_progress = now_ms();
			continue;
		}
		/* On a bad link, a long message gains only a packet or two in each retry. */
		if (idle > deadline_ms / 2) {
			uint64_t before = packets;

			packets = packet_progress();
			if (packets == before)
				differ(waiter, "%s never came", what);
			last_progress = now_ms();
		}
		/* Nothing makes rxe flush a receive that is posted in ERR. */
		for_each_flow()
			if (idle >= RNR_MS && !flow->reverse->broken)
				post_receives(flow, flow->count);
		if (!setup.spin)
			usleep(1000);
	}
}

static bool has_finished(struct flow *flow)
{
	return flow->completed == flow->posted &&
	       next_receive(flow, flow->receives_completed) >=
	       (flow->reverse->broken ? flow->receives_posted : flow->count);
}

static bool has_drained(struct flow *flow)
{
	int event = next_event(flow->pd->context, 0);

	if (event >= 0 && event != IBV_EVENT_SQ_DRAINED)
		differ(flow, "the event \"%s\" came", ibv_event_type_str(event));
	return event >= 0;
}

/* Post the flow's requests before that index, and all of the reverse flow's. */
static void post_until(struct flow *flow, int end)
{
	while (flow->posted < end || flow->reverse->posted < flow->reverse->count) {
		post_list(flow, end);
		post_list(flow->reverse, flow->reverse->count);
		check_completions();
	}
}

static void set_state(struct flow *flow, enum ibv_qp_state state)
{
	move_qp(flow->qp, (struct ibv_qp_attr) {}, state, 0);
}

static void finish_round(void)
{
	for_each_flow()
		wait_for(has_finished, flow, "the last completion");
	for_each_flow()
		check_memory(flow);
}

/* What has begun must end, through any retries, and nothing else may begin. */
static void drain(struct flow *flow)
{
	int posted = flow->posted;

	phase = "in SQD";
	start_drain(flow->qp);
	post_until(flow, flow->count);
	wait_for(has_drained, flow, "the event SQ_DRAINED");
	check_completions();
	check_stopped_flow(flow, posted, false);

	/* No doorbell follows, so the change of state has to start the rest. */
	phase = "after SQD";
	set_state(flow, IBV_QPS_RTS);
	finish_round();
}

static void reset_and_reconnect(void)
{
	for_each_flow() {
		flow->first_psn = (query_qp(flow->qp).sq_psn + PSN_STRIDE) & PSN_MASK;
		set_state(flow, IBV_QPS_RESET);
	}
	check_completions();
	for_each_flow() {
		check_stopped_flow(flow, flow->posted, true);
		memcpy(flow->expected->target, flow->actual->target, AREA_SIZE);
	}
	connect_flows();
}

/* Every request completes once, even one that is posted in ERR. */
static void break_and_flush(struct flow *first)
{
	phase = "in ERR";
	first->broken = true;
	set_state(first, IBV_QPS_ERR);
	post_until(first, first->count);
	first->reverse->broken = true;
	set_state(first->reverse, IBV_QPS_ERR);
	for_each_flow()
		wait_for(has_finished, flow, "the last flush");
	for_each_flow()
		if (next_receive(flow, flow->receives_succeeded) < flow->succeeded)
			differ(flow, "request %d succeeded, but was not received",
			       next_receive(flow, flow->receives_succeeded));
	reset_and_reconnect();
}

static void run_round(void)
{
	struct flow *chosen = &flows[setup.both_ways && one_in(2)];
	uint32_t delay_us = ONE_OF(0, 0, 500, 3000, 20000);
	int cut = below(chosen->count + 1), event;
	uint32_t change = below(8);
	bool sqd = setup.sqd && change < 3;
	bool error = setup.error && change == 3;
	bool reset = setup.reset && change == 4;

	phase = "in RTS";
	for_each_flow()
		post_receives(flow, flow->early_receives);
	if (sqd || error || reset) {
		/* The delay moves the change to another point of the transfer. */
		post_until(chosen, cut);
		usleep(delay_us);
	}

	if (sqd) {
		drain(chosen);
	} else if (error) {
		break_and_flush(chosen);
	} else if (reset) {
		phase = "in RESET";
		reset_and_reconnect();
	} else {
		post_until(chosen, chosen->count);
		finish_round();
	}

	for_each_flow() {
		event = next_event(flow->pd->context, 0);
		if (event >= 0)
			differ(flow, "the event \"%s\" came", ibv_event_type_str(event));
	}
}

int main(int argc, char **argv)
{
	unsigned int packets = 0, requests = 0;

	if (argc != 7 && (argc != 8 || strcmp(argv[7], "portable")))
		errx(2, "arguments: DEVICE PEER_DEVICE GID_INDEX SEED PACKETS DEADLINE [portable]");
	choose_setup(strtoul(argv[4], NULL, 0));
	if (argc == 8)
		fit_setup_to(argv[1]);
	deadline_ms = atol(argv[6]) * 1000;

	for (int i = 0; i < 2; i++) {
		flows[i].name = 'A' + i;
		flows[i].reverse = &flows[!i];
		open_end(&flows[i], argv[1 + i]);
	}
	for_each_flow() {
		find_path(flow, atoi(argv[3]));
		make_memory(flow);
	}
	connect_flows();

	while (packets < atoi(argv[5])) {
		round_number++;
		packets += plan_round();
		requests += flows[0].count + flows[1].count;
		run_round();
	}

	phase = "at the end";
	check_completions();
	for_each_flow()
		check_bytes(flow, "the source", offsetof(struct memory, source), AREA_SIZE);
	printf("%u requests in %u rounds\n", requests, round_number);
	return 0;
}
