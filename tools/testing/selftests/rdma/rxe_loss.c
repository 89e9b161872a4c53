// SPDX-License-Identifier: GPL-2.0
/* How a QP recovers from loss and from local failures, and how it gives up */

#include "peer_fixture.h"

#define RNR_NAK_655_MS	0x20

TEST_F(rxe, local_error_has_its_status)
{
	struct ibv_sge good = sge_of(self->mr, 0, 8), bad = { good.addr, 8, ~good.lkey };
	struct ibv_send_wr wrs[3];

	connect_qp(self, 4, 1, 0);
	for (int i = 0; i < ARRAY_SIZE(wrs); i++)
		wrs[i] = (struct ibv_send_wr) {
			.opcode = IBV_WR_RDMA_WRITE, .sg_list = i == 1 ? &bad : &good,
			.num_sge = 1, .send_flags = IBV_SEND_SIGNALED,
		};
	post_list(self, wrs, ARRAY_SIZE(wrs));
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_SILENCE();
	peer_acknowledge(&self->peer, PSN, ACK);
	ASSERT_SUCCESS();
	ASSERT_EQ(IBV_WC_LOC_PROT_ERR, next_completion(self->qp).status);
	ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, next_completion(self->qp).status);
}

/* The script's commands BREAK and MEND make sending fail, and work again. */
TEST_F(rxe, passing_failure)
{
	connect_qp(self, 4, 1, 19);
	ASSERT_EQ(0, system(setting("BREAK")));
	post(self, IBV_WR_RDMA_WRITE, PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_SILENCE();
	ASSERT_EQ(0, system(setting("MEND")));
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	peer_acknowledge(&self->peer, PSN, ACK);
	ASSERT_SUCCESS();
}

TEST_F(rxe, lasting_failure)
{
	connect_qp(self, 4, 1, 8);
	ASSERT_EQ(0, system(setting("BREAK")));
	post(self, IBV_WR_RDMA_WRITE, PEER_MTU, 0);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_completion(self->qp).status);
	ASSERT_EQ(0, system(setting("MEND")));
}

TEST_F(rxe, second_nak)
{
	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_WRITE, 4 * PEER_MTU, IBV_SEND_SIGNALED);
	for (uint32_t from = PSN; from < PSN + 3; from++) {
		for (uint32_t psn = from; psn < PSN + 4; psn++) {
			ASSERT_TRUE(peer_receive(&self->peer, &self->packet, DEADLINE_MS));
			ASSERT_EQ(psn, self->packet.psn);
		}
		if (from < PSN + 2)
			peer_acknowledge(&self->peer, from + 1, NAK_SEQUENCE);
	}
	peer_acknowledge(&self->peer, PSN + 3, ACK);
	ASSERT_SUCCESS();
}

/* Two responses follow the gap, and cause one retry. */
TEST_F(rxe, gap_in_a_read)
{
	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_READ, 4 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_READ, PSN);
	peer_respond(&self->peer, OP_READ_FIRST, PSN, ACK, 1, PEER_MTU);
	peer_respond(&self->peer, OP_READ_MIDDLE, PSN + 2, ACK, 3, PEER_MTU);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 3, ACK, 4, PEER_MTU);
	ASSERT_PACKET(OP_READ, PSN + 1);
	ASSERT_SILENCE();

	for (int i = 1; i < 4; i++)
		peer_respond(&self->peer, i == 1 ? OP_READ_FIRST : i == 2 ? OP_READ_MIDDLE :
			     OP_READ_LAST, PSN + i, ACK, i + 1, PEER_MTU);
	ASSERT_SUCCESS();
	for (int i = 0; i < 4 * PEER_MTU; i++)
		ASSERT_EQ(1 + i / PEER_MTU, buffer[i]);
}

/* The requests go on for nine times the timeout. */
TEST_F(rxe, timeout_beside_new_requests)
{
	int copies = 0;

	connect_qp(self, 128, 1, 16);
	for (int i = 0; i < 120 && copies < 2; i++) {
		post(self, IBV_WR_RDMA_WRITE, 8, 0);
		while (peer_receive(&self->peer, &self->packet, 20))
			copies += self->packet.psn == PSN;
	}
	ASSERT_LE(2, copies);
}

/* The rest of a long read is still arriving, for longer than all retries would take. */
TEST_F(rxe, retry_waits_behind_responses)
{
	connect_qp(self, 4, 1, 14);
	post(self, IBV_WR_RDMA_READ, 4 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_READ, PSN);
	for (int i = 0; i < 700; i++) {
		peer_respond(&self->peer, OP_READ_MIDDLE, PSN + 2, ACK, 0, PEER_MTU);
		usleep(10000);
	}
	for (int i = 0; i < 4; i++)
		peer_respond(&self->peer, i == 0 ? OP_READ_FIRST : i < 3 ? OP_READ_MIDDLE :
			     OP_READ_LAST, PSN + i, ACK, 0, PEER_MTU);
	ASSERT_SUCCESS();
}

TEST_F(rxe, seven_retries)
{
	connect_qp(self, 4, 1, 12);
	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	for (int copy = 0; copy < 8; copy++)
		ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_EQ(IBV_WC_RETRY_EXC_ERR, next_completion(self->qp).status);
	ASSERT_SILENCE();
}

/* The QP's timeouts during that many waits would use up its retries. */
TEST_F(rxe, rnr_takes_no_retry)
{
	connect_qp(self, 4, 1, 14);
	post(self, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED);
	for (int round = 0; round < 9; round++) {
		ASSERT_PACKET(OP_WRITE_ONLY, PSN);
		peer_acknowledge(&self->peer, PSN, RNR_NAK_655_MS);
		while (peer_receive(&self->peer, &self->packet, SILENCE_MS))
			peer_acknowledge(&self->peer, PSN, RNR_NAK_655_MS);
	}
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	peer_acknowledge(&self->peer, PSN, ACK);
	ASSERT_SUCCESS();
}

TEST_HARNESS_MAIN
