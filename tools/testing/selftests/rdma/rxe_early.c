// SPDX-License-Identifier: GPL-2.0
/* The one retry before the timeout that a loss allows, and repeats that end early */

#include "peer_fixture.h"

#define OP_WRITE_FIRST	6
#define OP_WRITE_LAST	8
#define LONG_READ	4096	/* packets */
#define LONG_TIMEOUT	24	/* 69 s, which no case waits for */

#define ASSERT_LONG_SILENCE(ms) ASSERT_FALSE(peer_receive(&self->peer, &self->packet, ms))

/* The second packet of a write is lost, and is sent again. */
static void lose_a_packet(struct __test_metadata *_metadata, FIXTURE_DATA(rxe) * self,
			  uint32_t psn)
{
	post(self, IBV_WR_RDMA_WRITE, 2 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_WRITE_FIRST, psn);
	ASSERT_PACKET(OP_WRITE_LAST, psn + 1);
	peer_acknowledge(&self->peer, psn + 1, NAK_SEQUENCE);
	ASSERT_PACKET(OP_WRITE_LAST, psn + 1);
}

TEST_F(rxe, none_without_a_loss)
{
	connect_qp(self, 4, 1, LONG_TIMEOUT);
	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_LONG_SILENCE(1000);
}

TEST_F(rxe, one_for_each_loss)
{
	connect_qp(self, 4, 1, LONG_TIMEOUT);
	for (uint32_t psn = PSN; psn < PSN + 4; psn += 2) {
		lose_a_packet(_metadata, self, psn);
		ASSERT_PACKET(OP_WRITE_LAST, psn + 1);
		ASSERT_SILENCE();
		peer_acknowledge(&self->peer, psn + 1, ACK);
		ASSERT_SUCCESS();
	}
}

/* The second read follows a write for which the early timer is set already. */
TEST_F(rxe, none_beside_a_read)
{
	struct ibv_sge sge = sge_of(self->mr, 0, 8);
	struct ibv_send_wr wrs[] = {
		{ .opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_READ, .sg_list = &sge, .num_sge = 1 },
	};

	connect_qp(self, 4, 1, LONG_TIMEOUT);
	post(self, IBV_WR_RDMA_READ, 2 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_READ, PSN);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 1, ACK, 2, PEER_MTU);
	ASSERT_PACKET(OP_READ, PSN);
	ASSERT_SILENCE();
	peer_respond(&self->peer, OP_READ_FIRST, PSN, ACK, 1, PEER_MTU);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 1, ACK, 2, PEER_MTU);
	ASSERT_SUCCESS();

	post_list(self, wrs, ARRAY_SIZE(wrs));
	ASSERT_PACKET(OP_WRITE_ONLY, PSN + 2);
	ASSERT_PACKET(OP_READ, PSN + 3);
	ASSERT_LONG_SILENCE(1500);
}

TEST_F(rxe, none_with_few_rnr_retries)
{
	struct ibv_qp_attr attr = {
		.ah_attr = self->path, .dest_qp_num = PEER_QPN, .sq_psn = PSN,
		.timeout = LONG_TIMEOUT, .retry_cnt = 7, .rnr_retry = 1,
	};

	connect_qp(self, 4, 1, 0);
	move_qp(self->qp, attr, IBV_QPS_RESET, 0);
	start_qp(self->qp, attr);
	lose_a_packet(_metadata, self, PSN);
	ASSERT_LONG_SILENCE(1000);
}

/* A response has taken 2 s, so the next is not overdue within 1 s. */
TEST_F(rxe, none_for_a_slow_peer)
{
	connect_qp(self, 4, 1, LONG_TIMEOUT);
	post(self, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_LONG_SILENCE(2000);
	peer_acknowledge(&self->peer, PSN, ACK);
	ASSERT_SUCCESS();

	lose_a_packet(_metadata, self, PSN + 1);
	ASSERT_LONG_SILENCE(1000);
}

/* The NAK has taken one of the seven retries. The early one and six more follow. */
TEST_F(rxe, takes_no_retry)
{
	connect_qp(self, 4, 1, 16);
	lose_a_packet(_metadata, self, PSN);
	for (int copy = 0; copy < 7; copy++)
		ASSERT_PACKET(OP_WRITE_LAST, PSN + 1);
	ASSERT_EQ(IBV_WC_RETRY_EXC_ERR, next_completion(self->qp).status);
	ASSERT_SILENCE();
}

/* The ACK for the first copy comes while the second is being sent, and no other does. */
TEST_F(rxe, ack_ends_a_resend)
{
	const uint32_t packets = sizeof(buffer) / PEER_MTU;

	connect_qp(self, 4, 1, 0);
	for (uint32_t first = PSN; first < PSN + 4 * packets; first += packets) {
		post(self, IBV_WR_RDMA_WRITE, sizeof(buffer), IBV_SEND_SIGNALED);
		do {
			ASSERT_TRUE(peer_receive(&self->peer, &self->packet, DEADLINE_MS));
		} while (self->packet.psn != first + packets - 1);
		peer_acknowledge(&self->peer, first, NAK_SEQUENCE);
		peer_acknowledge(&self->peer, first + packets - 1, ACK);
		ASSERT_SUCCESS();
	}
}

/* The first ACK shows that the response is lost. The second can complete nothing. */
TEST_F(rxe, ack_behind_a_lost_response)
{
	const uint32_t last = PSN + sizeof(buffer) / PEER_MTU;

	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_READ, PEER_MTU, IBV_SEND_SIGNALED);
	post(self, IBV_WR_RDMA_WRITE, sizeof(buffer), IBV_SEND_SIGNALED);
	for (int copy = 0; copy < 2; copy++) {
		ASSERT_PACKET(OP_READ, PSN);
		for (uint32_t psn = PSN + 1; psn <= last; psn++) {
			ASSERT_TRUE(peer_receive(&self->peer, &self->packet, DEADLINE_MS));
			ASSERT_EQ(psn, self->packet.psn);
		}
		if (copy)
			peer_respond(&self->peer, OP_READ_ONLY, PSN, ACK, 1, PEER_MTU);
		else
			peer_acknowledge(&self->peer, PSN + 1, ACK);
		peer_acknowledge(&self->peer, last, ACK);
	}
	ASSERT_SUCCESS();
	ASSERT_SUCCESS();
}

/* The second request is queued long before the first could be answered in full. */
TEST_F(rxe, read_ends_when_asked_again)
{
	int room = 16 * LONG_READ * PEER_MTU;
	uint8_t *data = calloc(LONG_READ, PEER_MTU);
	struct ibv_mr *mr = ibv_reg_mr(pd, data, LONG_READ * PEER_MTU, IBV_ACCESS_REMOTE_READ);
	uint32_t psn = PSN;

	ASSERT_NE(NULL, mr);
	ASSERT_EQ(0, setsockopt(self->peer.sock, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	connect_qp(self, 4, 1, 0);
	for (int i = 0; i < 2; i++)
		peer_request(&self->peer, OP_READ, PSN + i, data + i * PEER_MTU, mr->rkey,
			     (LONG_READ - i) * PEER_MTU);

	/* The replay may begin where the first answer ends. Only it has a last packet. */
	do {
		ASSERT_TRUE(peer_receive(&self->peer, &self->packet, DEADLINE_MS));
		if (self->packet.psn != PSN + 1)
			ASSERT_EQ(psn, self->packet.psn);
		psn = self->packet.psn + 1;
	} while (self->packet.opcode != OP_READ_LAST);
	ASSERT_EQ(PSN + LONG_READ, psn);
	ASSERT_LONG_SILENCE(1000);
}

TEST_HARNESS_MAIN
