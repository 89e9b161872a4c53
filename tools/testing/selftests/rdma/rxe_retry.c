// SPDX-License-Identifier: GPL-2.0
/* Requests that are repeated, or that get the wrong response */

#include "corner.h"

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

TEST_F(corner, senseless_response)
{
	EXPECT("the SEND's status", misanswer(IBV_WR_SEND, IBV_WR_ATOMIC_FETCH_AND_ADD),
	       IBV_WC_BAD_RESP_ERR);
}

/* It has to be repeated, and the QP allows no retry. */
TEST_F(corner, ack_for_an_atomic)
{
	EXPECT("the atomic's status", misanswer(IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_SEND),
	       IBV_WC_RETRY_EXC_ERR);
}

static struct ibv_send_wr fenced_read(struct ibv_sge *sge, struct ibv_mr *source)
{
	return (struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_READ, .sg_list = sge, .num_sge = 1,
		.send_flags = IBV_SEND_FENCE | IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)buffer + 8, source->rkey },
	};
}

static void connect_with_retries(struct ibv_qp *from, struct ibv_qp *to)
{
	start_qp(from, (struct ibv_qp_attr) {
		.ah_attr = path, .dest_qp_num = to->qp_num, .max_rd_atomic = 1,
		.timeout = 18, .retry_cnt = 7,
	});
}

/* The responder is not ready for the first copy. */
TEST_F(corner, fence_in_a_retry)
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
TEST_F(corner, bind_in_a_retry)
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

TEST_F(corner, atomic_write_in_a_retry)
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
TEST_F(corner, fence_after_an_atomic_write)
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
TEST_F(corner, fence_after_a_read)
{
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to;
	struct ibv_sge sge = sge_of(mr, 0, 8);
	struct ibv_send_wr first, second;
	struct ibv_cq *own_cq = cq;
	int i;

	open_device(setting("PEER_DEVICE"));
	to = create_qp(IBV_QPT_RC, 4, NULL);
	cq = own_cq;
	connect_to(to, from);
	if (ibv_query_gid(pd->context, 1, path.grh.sgid_index, &path.grh.dgid))
		errx(1, "the peer lacks that GID");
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

TEST_HARNESS_MAIN
