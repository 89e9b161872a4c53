// SPDX-License-Identifier: GPL-2.0
/* The one retry before the timeout that a loss allows */

#include "peer_fixture.h"

#define OP_WRITE_FIRST	6
#define OP_WRITE_LAST	8
#define LONG_TIMEOUT	24	/* 69 s, which no case waits for */

#define ASSERT_LONG_SILENCE(ms) ASSERT_FALSE(peer_receive(&self->peer, &self->packet, ms))

/* The second packet of a write is lost, and is sent again. */
#define LOSE_A_PACKET(psn) do {							\
	post(self, IBV_WR_RDMA_WRITE, 2 * PEER_MTU, IBV_SEND_SIGNALED);		\
	ASSERT_PACKET(OP_WRITE_FIRST, psn);					\
	ASSERT_PACKET(OP_WRITE_LAST, (psn) + 1);				\
	peer_acknowledge(&self->peer, (psn) + 1, NAK_SEQUENCE);			\
	ASSERT_PACKET(OP_WRITE_LAST, (psn) + 1);				\
} while (0)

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
		LOSE_A_PACKET(psn);
		ASSERT_PACKET(OP_WRITE_LAST, psn + 1);
		ASSERT_SILENCE();
		peer_acknowledge(&self->peer, psn + 1, ACK);
		ASSERT_SUCCESS();
	}
}

TEST_F(rxe, after_a_gap_in_a_read)
{
	connect_qp(self, 4, 1, LONG_TIMEOUT);
	post(self, IBV_WR_RDMA_READ, 2 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_READ, PSN);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 1, ACK, 2, PEER_MTU);
	ASSERT_PACKET(OP_READ, PSN);
	ASSERT_PACKET(OP_READ, PSN);
	ASSERT_SILENCE();

	peer_respond(&self->peer, OP_READ_FIRST, PSN, ACK, 1, PEER_MTU);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 1, ACK, 2, PEER_MTU);
	ASSERT_SUCCESS();
	for (int i = 0; i < 2 * PEER_MTU; i++)
		ASSERT_EQ(1 + i / PEER_MTU, buffer[i]);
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

	LOSE_A_PACKET(PSN + 1);
	ASSERT_LONG_SILENCE(1000);
}

/* The NAK has taken one of the seven retries. The early one and six more follow. */
TEST_F(rxe, takes_no_retry)
{
	connect_qp(self, 4, 1, 16);
	LOSE_A_PACKET(PSN);
	for (int copy = 0; copy < 7; copy++)
		ASSERT_PACKET(OP_WRITE_LAST, PSN + 1);
	ASSERT_EQ(IBV_WC_RETRY_EXC_ERR, next_completion(self->qp).status);
	ASSERT_SILENCE();
}

TEST_HARNESS_MAIN
