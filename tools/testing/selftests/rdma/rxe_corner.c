// SPDX-License-Identifier: GPL-2.0
/*
 * rxe_corner DEVICE GID_INDEX CASE [PEER_DEVICE]
 *
 * Corners of the transport, reached with QPs of one RoCE device unless a case
 * needs a link.
 */

#include <fcntl.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

#include "verbs.h"

#define GRH_LEN		40
#define MAD_LEN		256
#define QP1_QKEY	0x80010000

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
static alignas(8) uint8_t buffer[8192];
static struct ibv_mr *mr;

static void connect_to(struct ibv_qp *qp, struct ibv_qp *peer)
{
	start_qp(qp, (struct ibv_qp_attr) {
		.ah_attr = path, .dest_qp_num = peer->qp_num, .qp_access_flags = REMOTE_ACCESS,
		.max_rd_atomic = 1, .max_dest_rd_atomic = 1,
	});
}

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
static void last_wqe_once(void)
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
static void half_a_message(void)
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

/* A request into the void gets the answer to somebody else's. Returns its status. */
static int misanswer(enum ibv_wr_opcode asked, enum ibv_wr_opcode answered)
{
	struct ibv_qp *victim = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *responder = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *other = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_sge sge = sge_of(mr, 0, 8);
	struct ibv_send_wr wr = {
		.opcode = asked, .sg_list = &sge, .num_sge = 1, .send_flags = IBV_SEND_SIGNALED,
		.wr.atomic = { .remote_addr = (uintptr_t)buffer, .rkey = mr->rkey },
	};
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	connect_to(victim, create_qp(IBV_QPT_RC, 4, NULL));
	connect_to(responder, victim);
	connect_to(other, responder);
	post_recv(responder, sge_of(mr, 4096, 8));

	post_send(victim, wr);
	alarm(20);
	while (ibv_query_qp(victim, &attr, IBV_QP_SQ_PSN, &init) || !attr.sq_psn)
		usleep(1000);
	wr.opcode = answered;
	post_send(other, wr);
	return next_completion(victim).status;
}

static void senseless_response(void)
{
	EXPECT("the SEND's status", misanswer(IBV_WR_SEND, IBV_WR_ATOMIC_FETCH_AND_ADD),
	       IBV_WC_BAD_RESP_ERR);
}

/* It has to be repeated, and the QP allows no retry. */
static void ack_for_an_atomic(void)
{
	EXPECT("the atomic's status", misanswer(IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_SEND),
	       IBV_WC_RETRY_EXC_ERR);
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

static void counters_on_the_wire(void)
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
static void qp1_by_another_number(void)
{
	struct ibv_qp *qp = create_asker();

	ask_for_counters(qp, 16, 6);
	ask_for_counters(qp, 1, 7);
	next_completion(qp);
	EXPECT("the first reply's transaction", buffer[4096 + GRH_LEN + 15], 7);
}

static void invalidate_free_window(void)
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

static void attach_while_detaching(void)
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
static void flush_after_error(void)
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

static void post_write(struct ibv_qp *qp)
{
	struct ibv_sge sge = sge_of(mr, 0, 8);

	post_send(qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED, .wr.rdma = { (uintptr_t)buffer + 8, mr->rkey },
	});
}

static struct ibv_send_wr fenced_read(struct ibv_sge *sge, struct ibv_mr *source)
{
	return (struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_READ, .sg_list = sge, .num_sge = 1,
		.send_flags = IBV_SEND_FENCE | IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)buffer + 8, source->rkey },
	};
}

static void wait_for_packets(struct ibv_qp *qp, uint32_t count)
{
	alarm(40);
	while (query_qp(qp).sq_psn < count)
		usleep(1000);
}

static void connect_with_retries(struct ibv_qp *from, struct ibv_qp *to)
{
	start_qp(from, (struct ibv_qp_attr) {
		.ah_attr = path, .dest_qp_num = to->qp_num, .max_rd_atomic = 1,
		.timeout = 18, .retry_cnt = 7,
	});
}

/* The responder is not ready for the first copy. */
static void fence_in_a_retry(void)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_sge sge = sge_of(mr, 0, 8);

	connect_with_retries(from, to);
	buffer[8] = 42;
	post_send(from, fenced_read(&sge, mr));
	wait_for_packets(from, 1);
	connect_to(to, from);
	EXPECT("the read's status", next_completion(from).status, IBV_WC_SUCCESS);
	EXPECT("its data", buffer[0], 42);
}

static void post_bind(struct ibv_qp *qp)
{
	struct ibv_mr *bindable = ibv_reg_mr(pd, buffer, 8, IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);

	if (!bindable || !mw)
		err(1, "allocating a window");
	post_send(qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
		.bind_mw = {
			mw, ibv_inc_rkey(mw->rkey),
			{ bindable, (uintptr_t)buffer, 8, IBV_ACCESS_REMOTE_READ },
		},
	});
}

/* The writes on both sides of the binds are repeated. */
static void bind_in_a_retry(void)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_qp(IBV_QPT_RC, 4, NULL);
	int i;

	connect_with_retries(from, to);
	post_send(from, (struct ibv_send_wr) { .opcode = IBV_WR_RDMA_WRITE });
	post_bind(from);
	post_bind(from);
	post_write(from);
	wait_for_packets(from, 2);
	connect_to(to, from);
	for (i = 0; i < 3; i++) {
		struct ibv_wc wc = next_completion(from);

		EXPECT("the status", wc.status, IBV_WC_SUCCESS);
		EXPECT("the opcode", wc.opcode, i < 2 ? IBV_WC_BIND_MW : IBV_WC_RDMA_WRITE);
	}
}

static void atomic_write_in_a_retry(void)
{
	struct ibv_qp_cap cap = { 1, 1, 1, 1, 8 };
	struct ibv_qp *from = create_qp_ex(pd, cq, cq, cap, &(bool) { false });
	struct ibv_qp *to = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp_ex *poster;

	connect_with_retries(from, to);
	poster = ibv_qp_to_qp_ex(from);
	ibv_wr_start(poster);
	poster->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(poster, mr->rkey, (uintptr_t)buffer + 8, "8 bytes");
	EXPECT("posting", ibv_wr_complete(poster), 0);
	wait_for_packets(from, 1);
	connect_to(to, from);
	EXPECT("the write's status", next_completion(from).status, IBV_WC_SUCCESS);
	EXPECT("its data", memcmp(buffer + 8, "8 bytes", 8), 0);
}

static void connect_from(struct ibv_qp *qp, struct ibv_qp *peer, uint32_t psn)
{
	start_qp(qp, (struct ibv_qp_attr) {
		.ah_attr = path, .dest_qp_num = peer->qp_num, .qp_access_flags = REMOTE_ACCESS,
		.max_dest_rd_atomic = 1, .sq_psn = psn, .rq_psn = psn,
	});
}

/* Two requests go into the void, and a stranger has the second acknowledged. */
static void fence_after_an_atomic_write(void)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *responder = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_qp *stranger = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_sge sge = sge_of(mr, 0, 8);

	connect_to(from, to);
	post_send(from, (struct ibv_send_wr) {
		.opcode = IBV_WR_ATOMIC_WRITE, .sg_list = &sge, .num_sge = 1,
	});
	post_write(from);
	wait_for_packets(from, 2);
	connect_from(responder, from, 1);
	connect_from(stranger, responder, 1);
	post_write(stranger);
	EXPECT("the write's status", next_completion(from).status, IBV_WC_SUCCESS);

	connect_from(to, from, 2);
	post_send(from, fenced_read(&sge, mr));
	EXPECT("the fenced read's status", next_completion(from).status, IBV_WC_SUCCESS);
}

/* The first response opens the fence from the softirq that received it. */
static void fence_after_a_read(const char *peer)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to;
	struct ibv_sge sge = sge_of(mr, 0, 8);
	struct ibv_send_wr first, second;
	struct ibv_cq *own_cq = cq;
	int i;

	open_device(peer);
	to = create_qp(IBV_QPT_RC, 4, NULL);
	cq = own_cq;
	connect_to(to, from);
	if (ibv_query_gid(pd->context, 1, path.grh.sgid_index, &path.grh.dgid))
		errx(1, "%s lacks that GID", peer);
	connect_to(from, to);

	second = fenced_read(&sge, register_buffer(buffer, sizeof(buffer)));
	first = second;
	first.send_flags = 0;
	first.next = &second;
	for (i = 1; i <= 100; i++) {
		buffer[8] = i;
		post_send(from, first);
		EXPECT("the fenced read's status", next_completion(from).status, IBV_WC_SUCCESS);
		EXPECT("its data", buffer[0], i);
	}
}

/* One request and one acknowledgment. The script looks at how they are freed. */
static void packets_for_a_broken_qp(void)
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

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 5)
		errx(2, "usage: rxe_corner DEVICE GID_INDEX CASE [PEER_DEVICE]");
	open_device(argv[1]);
	mr = register_buffer(buffer, sizeof(buffer));
	path.grh.sgid_index = atoi(argv[2]);
	if (ibv_query_gid(pd->context, 1, path.grh.sgid_index, &path.grh.dgid))
		errx(1, "no GID %s", argv[2]);

	if (!strcmp(argv[3], "last_wqe_once"))
		last_wqe_once();
	else if (!strcmp(argv[3], "half_a_message"))
		half_a_message();
	else if (!strcmp(argv[3], "senseless_response"))
		senseless_response();
	else if (!strcmp(argv[3], "ack_for_an_atomic"))
		ack_for_an_atomic();
	else if (!strcmp(argv[3], "invalidate_free_window"))
		invalidate_free_window();
	else if (!strcmp(argv[3], "qp1_by_another_number"))
		qp1_by_another_number();
	else if (!strcmp(argv[3], "attach_while_detaching"))
		attach_while_detaching();
	else if (!strcmp(argv[3], "counters_on_the_wire"))
		counters_on_the_wire();
	else if (!strcmp(argv[3], "flush_after_error"))
		flush_after_error();
	else if (!strcmp(argv[3], "fence_in_a_retry"))
		fence_in_a_retry();
	else if (!strcmp(argv[3], "bind_in_a_retry"))
		bind_in_a_retry();
	else if (!strcmp(argv[3], "atomic_write_in_a_retry"))
		atomic_write_in_a_retry();
	else if (!strcmp(argv[3], "packets_for_a_broken_qp"))
		packets_for_a_broken_qp();
	else if (!strcmp(argv[3], "fence_after_an_atomic_write"))
		fence_after_an_atomic_write();
	else if (!strcmp(argv[3], "fence_after_a_read") && argv[4])
		fence_after_a_read(argv[4]);
	else
		errx(2, "no case %s", argv[3]);
	return 0;
}
