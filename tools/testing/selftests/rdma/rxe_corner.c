// SPDX-License-Identifier: GPL-2.0
/* Events, flushes and management packets that kernel consumers depend on */

#include <fcntl.h>
#include <pthread.h>
#include <rdma/rdma_user_rxe.h>

#include "corner.h"

#define GRH_LEN		40
#define MAD_LEN		256
#define QP1_QKEY	0x80010000

static struct ibv_qp *create_with_srq(void)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(pd, &attr);

	if (!srq)
		err(1, "creating an SRQ");
	return create_qp(IBV_QPT_RC, 4, srq);
}

static void break_qp(struct ibv_qp *qp)
{
	move_qp(qp, (struct ibv_qp_attr) {}, IBV_QPS_ERR, 0);
}

static void take_last_wqe_event(void)
{
	struct ibv_async_event event;

	alarm(20);
	if (ibv_get_async_event(pd->context, &event))
		err(1, "waiting for an event");
	EXPECT("the event", event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
	ibv_ack_async_event(&event);
}

/* As IPoIB does: answer the event with a work request that drains the QP. */
TEST_F(corner, last_wqe_once)
{
	struct ibv_qp *qp = create_with_srq();
	struct ibv_async_event event;
	int i;

	connect_to(qp, qp);
	break_qp(qp);
	take_last_wqe_event();

	for (i = 0; i < 20; i++) {
		post_send(qp, (struct ibv_send_wr) { .opcode = IBV_WR_SEND });
		EXPECT("the drain's status", next_completion(qp).status, IBV_WC_WR_FLUSH_ERR);
	}
	fcntl(pd->context->async_fd, F_SETFL, O_NONBLOCK);
	EXPECT("another event", !ibv_get_async_event(pd->context, &event), 0);
	fcntl(pd->context->async_fd, F_SETFL, 0);

	move_qp(qp, (struct ibv_qp_attr) {}, IBV_QPS_RESET, 0);
	connect_to(qp, qp);
	break_qp(qp);
	take_last_wqe_event();
}

/* The second packet has a bad key, so only the first leaves. */
TEST_F(corner, half_a_message)
{
	struct ibv_sge sges[] = { sge_of(mr, 0, 1024), sge_of(mr, 1024, 1024) };
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_with_srq();
	struct ibv_wc wc;

	connect_to(from, to);
	connect_to(to, from);
	post_recv(to, sge_of(mr, 4096, 4096));
	buffer[0] = 1;
	sges[1].lkey = ~mr->lkey;
	post_send(from, (struct ibv_send_wr) {
		.opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = 2,
	});
	alarm(20);
	while (!__atomic_load_n(&buffer[4096], __ATOMIC_ACQUIRE))
		usleep(1000);
	alarm(0);

	break_qp(to);
	wc = next_completion(to);
	EXPECT("the receive's status", wc.status, IBV_WC_WR_FLUSH_ERR);
	EXPECT("its id", wc.wr_id, (uintptr_t)buffer + 4096);
}

/* The receive with this ID, in one of the rings that the provider has mapped */
static struct rxe_recv_wqe *find_receive(uint64_t wr_id)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uint64_t *word, *end;
	char line[256];

	while (maps && fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "/uverbs") || sscanf(line, "%p-%p", &word, &end) != 2)
			continue;
		for (; word < end; word++)
			if (*word == wr_id)
				return (struct rxe_recv_wqe *)word;
	}
	errx(1, "no ring has the receive");
}

TEST_F(corner, receive_with_bad_cursor)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_sge sge = sge_of(mr, 0, 8);

	connect_to(from, to);
	connect_to(to, from);
	post_recv(to, sge_of(mr, 4096, 8));
	find_receive((uintptr_t)buffer + 4096)->dma.cur_sge = UINT32_MAX;
	post_send(from, (struct ibv_send_wr) {
		.opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
	});
	EXPECT("the send's status", next_completion(from).status, IBV_WC_REM_OP_ERR);
}

/* Get(PortCounters) of class PerfMgt */
static void ask_for_counters(struct ibv_qp *qp, uint32_t qpn, uint8_t transaction)
{
	const uint8_t request[] = { 1, 4, 1, 1, [15] = transaction, [17] = 0x12, [65] = 1 };
	struct ibv_sge sge = sge_of(mr, transaction * MAD_LEN, MAD_LEN);

	memcpy(buffer + transaction * MAD_LEN, request, sizeof(request));
	post_send(qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1,
		.wr.ud = { ibv_create_ah(pd, &path), qpn, QP1_QKEY },
	});
}

static struct ibv_qp *create_asker(void)
{
	struct ibv_qp *qp = create_qp(IBV_QPT_UD, 4, NULL);

	start_qp(qp, (struct ibv_qp_attr) { .qkey = QP1_QKEY });
	post_recv(qp, sge_of(mr, 4096, 4096));
	return qp;
}

TEST_F(corner, counters_on_the_wire)
{
	uint8_t *request = buffer + 7 * MAD_LEN, *reply = buffer + 4096 + GRH_LEN;
	struct ibv_qp *qp = create_asker();

	ask_for_counters(qp, 1, 7);
	EXPECT("the reply's length", next_completion(qp).byte_len, GRH_LEN + MAD_LEN);
	EXPECT("its method", reply[3], 0x81);
	reply[3] = request[3];
	EXPECT("the rest of its header", memcmp(reply, request, 24), 0);
}

/* QP1 is a device's first QP, and the pool starts at 16. */
TEST_F(corner, qp1_by_another_number)
{
	struct ibv_qp *qp = create_asker();

	ask_for_counters(qp, 16, 6);
	ask_for_counters(qp, 1, 7);
	next_completion(qp);
	EXPECT("the first reply's transaction", buffer[4096 + GRH_LEN + 15], 7);
}

TEST_F(corner, invalidate_free_window)
{
	struct ibv_qp *qp = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);

	if (!mw)
		err(1, "allocating a window");
	connect_to(qp, qp);
	post_send(qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = mw->rkey,
		.send_flags = IBV_SEND_SIGNALED,
	});
	/* The requester's errors can reach the CQ as a flush. */
	EXPECT("success", next_completion(qp).status == IBV_WC_SUCCESS, false);
	EXPECT("the QP's state", query_qp(qp).qp_state, IBV_QPS_ERR);
}

static void *come_and_go(void *qp)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	int i;

	for (i = 0; i < 3000; i++) {
		EXPECT("attaching", ibv_attach_mcast(qp, &group, 0), 0);
		EXPECT("detaching", ibv_detach_mcast(qp, &group, 0), 0);
	}
	return NULL;
}

TEST_F(corner, attach_while_detaching)
{
	pthread_t other;

	EXPECT("a thread", pthread_create(&other, NULL, come_and_go,
					  create_qp(IBV_QPT_UD, 1, NULL)), 0);
	come_and_go(create_qp(IBV_QPT_UD, 1, NULL));
	pthread_join(other, NULL);
}

/*
 * Posting a receive rings no doorbell, and this one comes after the flush that
 * the move to ERR causes. An attempt fails if we are held up for seconds.
 */
TEST_F(corner, flush_after_error)
{
	struct ibv_wc wc;

	for (int attempt = 0; attempt < 3; attempt++) {
		struct ibv_qp *qp = create_qp(IBV_QPT_RC, 4, NULL);

		connect_to(qp, qp);
		post_recv(qp, sge_of(mr, 0, 8));
		break_qp(qp);
		EXPECT("the first status", next_completion(qp).status, IBV_WC_WR_FLUSH_ERR);
		usleep(20000);
		post_recv(qp, sge_of(mr, 0, 8));
		for (int wait = 0; wait < 400; wait++) {
			usleep(5000);
			if (ibv_poll_cq(cq, 1, &wc) != 1)
				continue;
			EXPECT("the receive's status", wc.status, IBV_WC_WR_FLUSH_ERR);
			return;
		}
	}
	errx(1, "no receive was flushed");
}

/* One request and one acknowledgment. The script looks at how they are freed. */
TEST_F(corner, packets_for_a_broken_qp)
{
	struct ibv_qp *broken = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *responder = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *stranger = create_qp(IBV_QPT_RC, 4, NULL);

	connect_to(broken, responder);
	break_qp(broken);
	connect_to(responder, broken);
	connect_to(stranger, responder);
	post_write(responder);
	post_recv(responder, sge_of(mr, 0, 8));
	post_send(stranger, (struct ibv_send_wr) { .opcode = IBV_WR_SEND });
	EXPECT("the receive's status", next_completion(responder).status, IBV_WC_SUCCESS);
	wait_for_packets(responder, 1);
}

TEST_HARNESS_MAIN
