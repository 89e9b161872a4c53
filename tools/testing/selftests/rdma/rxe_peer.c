// SPDX-License-Identifier: GPL-2.0
/* Late, repeated and missing packets, and the drain of the send queue */

#include "peer_fixture.h"

#include <net/if_arp.h>
#include <sys/ioctl.h>

#define BURST		500

/* The first response to a read has overtaken the ACK of the write before it. */
TEST_F(rxe, stale_ack)
{
	int wrong_bytes = 0;

	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED);
	post(self, IBV_WR_RDMA_READ, 3 * PEER_MTU, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_PACKET(OP_READ, PSN + 1);

	peer_respond(&self->peer, OP_READ_FIRST, PSN + 1, ACK, 1, PEER_MTU);
	peer_acknowledge(&self->peer, PSN, ACK);
	peer_respond(&self->peer, OP_READ_MIDDLE, PSN + 2, ACK, 2, PEER_MTU);
	peer_respond(&self->peer, OP_READ_LAST, PSN + 3, ACK, 3, PEER_MTU);
	ASSERT_SUCCESS();
	ASSERT_SUCCESS();
	for (int i = 0; i < 3 * PEER_MTU; i++)
		wrong_bytes += buffer[i] != 1 + i / PEER_MTU;
	ASSERT_EQ(0, wrong_bytes);
}

/*
 * The link delivers in bursts. An ACK that is sent from the softirq waits in
 * that CPU's backlog behind the rest of the burst, which is for no QP, and the
 * responses that a worker sends from another CPU would not.
 */
TEST_F(rxe, overtaken_ack)
{
	struct peer stranger = self->peer;

	connect_qp(self, 4, 1, 0);
	stranger.device_qpn = 0xfffffe;
	for (uint32_t psn = PSN; psn < PSN + 8 * 3; psn += 3) {
		request(self, OP_WRITE_ONLY, psn, 8);
		request(self, OP_READ, psn + 1, 2 * PEER_MTU);
		for (int i = 0; i < 200; i++)
			peer_acknowledge(&stranger, 0, ACK);

		/* The burst must interrupt a task, as it would a program that polls. */
		while (!peer_receive(&self->peer, &self->packet, 0))
			;
		ASSERT_EQ(OP_ACK, self->packet.opcode);
		ASSERT_PACKET(OP_READ_FIRST, psn + 1);
		ASSERT_PACKET(OP_READ_LAST, psn + 2);
	}
}

/* On a slow link, only acknowledgments keep the timer from running out. */
TEST_F(rxe, slow_link_acks)
{
	struct ibv_sge sge = sge_of(self->mr, 0, PEER_MTU);
	struct ibv_send_wr wrs[100];

	connect_qp(self, ARRAY_SIZE(wrs), 1, 0);
	for (int i = 0; i < ARRAY_SIZE(wrs); i++)
		wrs[i] = (struct ibv_send_wr) {
			.opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
		};
	post_list(self, wrs, ARRAY_SIZE(wrs));
	for (int i = 0; i < ARRAY_SIZE(wrs); i++) {
		ASSERT_PACKET(OP_WRITE_ONLY, PSN + i);
		ASSERT_TRUE(asks_for_ack(&self->packet));
	}
}

/* The ACK for the first copy comes while the second is being sent, and is the only one. */
TEST_F(rxe, ack_during_a_resend)
{
	const uint32_t last = PSN + sizeof(buffer) / PEER_MTU - 1;
	struct ibv_wc wc;
	int copies = 0;

	connect_qp(self, 4, 1, 18);
	post(self, IBV_WR_RDMA_WRITE, sizeof(buffer), IBV_SEND_SIGNALED);
	while (peer_receive(&self->peer, &self->packet, DEADLINE_MS) && self->packet.psn != last)
		;
	ASSERT_EQ(last, self->packet.psn);
	peer_acknowledge(&self->peer, PSN, NAK_SEQUENCE);
	peer_acknowledge(&self->peer, last, ACK);

	/* The QP may take that ACK, or time out and ask for another. */
	for (int idle = 0; ibv_poll_cq(cq, 1, &wc) != 1; ) {
		ASSERT_GT(DEADLINE_MS, idle);
		if (!peer_receive(&self->peer, &self->packet, 10))
			idle += 10;
		else if (self->packet.psn == last && copies++)
			peer_acknowledge(&self->peer, last, ACK);
	}
	ASSERT_EQ(IBV_WC_SUCCESS, wc.status);

	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	while (peer_receive(&self->peer, &self->packet, DEADLINE_MS) &&
	       self->packet.opcode != OP_WRITE_ONLY)
		;
	ASSERT_EQ(last + 1, self->packet.psn);
}

/* An ACK for any later PSN would complete requests that never arrived. */
TEST_F(rxe, duplicate_comes_first)
{
	connect_qp(self, 4, 1, 0);
	request(self, OP_WRITE_ONLY, PSN - 5, 8);
	ASSERT_PACKET(OP_ACK, PSN - 1);
}

/* The queries move the reset to another point of the requester's work. */
TEST_F(rxe, reset_beside_an_error)
{
	struct ibv_sge sge = sge_of(self->mr, 0, PEER_MTU);

	sge.lkey = ~sge.lkey;
	for (int round = 0; round < 64; round++) {
		connect_qp(self, 4, 1, 0);
		post_send(self->qp, (struct ibv_send_wr) {
			.opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1,
		});
		for (int i = 0; i < round % 8; i++)
			query_qp(self->qp);
		move_qp(self->qp, (struct ibv_qp_attr) {}, IBV_QPS_RESET, 0);
		ASSERT_EQ(IBV_QPS_RESET, query_qp(self->qp).qp_state)
			TH_LOG("in round %d", round);
		ASSERT_EQ(0, ibv_destroy_qp(self->qp));
	}
}

/* The key of an empty read means nothing, whatever its value. */
TEST_F(rxe, replay_empty_read)
{
	connect_qp(self, 4, 1, 0);
	for (int copy = 0; copy < 2; copy++) {
		request(self, OP_READ, PSN, 0);
		ASSERT_PACKET(OP_READ_ONLY, PSN);
	}
}

TEST_F(rxe, replay_empty_read_after_a_write)
{
	connect_qp(self, 4, 1, 0);
	peer_request(&self->peer, OP_READ, PSN, NULL, 0, 0);
	ASSERT_PACKET(OP_READ_ONLY, PSN);
	request(self, OP_WRITE_ONLY, PSN + 1, 8);
	ASSERT_PACKET(OP_ACK, PSN + 1);
	peer_request(&self->peer, OP_READ, PSN, NULL, 0, 0);
	ASSERT_PACKET(OP_READ_ONLY, PSN);
}

TEST_F(rxe, replay_read_after_an_empty_write)
{
	connect_qp(self, 4, 1, 0);
	memcpy(buffer, "8 bytes", 8);
	request(self, OP_READ, PSN, 8);
	ASSERT_PACKET(OP_READ_ONLY, PSN);
	request(self, OP_WRITE_ONLY, PSN + 1, 0);
	ASSERT_PACKET(OP_ACK, PSN + 1);
	request(self, OP_READ, PSN, 8);
	ASSERT_PACKET(OP_READ_ONLY, PSN);
	ASSERT_EQ(0, memcmp(self->packet.frame + BTH_OFFSET + BTH_LEN + 4, "8 bytes", 8));
}

TEST_F(rxe, replay_flush)
{
	connect_qp(self, 4, 1, 0);
	for (int copy = 0; copy < 2; copy++) {
		request(self, OP_FLUSH, PSN, 8);
		ASSERT_PACKET(OP_READ_ONLY, PSN);
		ASSERT_EQ(ACK, syndrome_of(&self->packet));
	}
}

/* Or it would take the responder's only resource from the read. */
TEST_F(rxe, flush_takes_a_credit)
{
	struct ibv_qp_ex *qp;

	connect_qp(self, 4, 1, 0);
	if (!self->flush)
		SKIP(return, "rdma-core cannot post a flush");
	post(self, IBV_WR_RDMA_READ, 8, 0);
	qp = ibv_qp_to_qp_ex(self->qp);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	wr_flush(qp, 0, 0, 8);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	ASSERT_PACKET(OP_READ, PSN);
	ASSERT_SILENCE();
	peer_respond(&self->peer, OP_READ_ONLY, PSN, ACK, 0, 8);
	ASSERT_PACKET(OP_FLUSH, PSN + 1);
	peer_respond(&self->peer, OP_READ_ONLY, PSN + 1, ACK, 0, 0);
	ASSERT_SUCCESS();

	post(self, IBV_WR_RDMA_READ, 8, 0);
	ASSERT_PACKET(OP_READ, PSN + 2);
}

/* The fence opens during the drain. */
TEST_F(rxe, sqd_starts_no_work)
{
	struct ibv_send_wr wrs[] = {
		{ .opcode = IBV_WR_RDMA_READ },
		{ .opcode = IBV_WR_RDMA_WRITE },
		{ .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_FENCE },
	};

	connect_qp(self, 4, 1, 0);
	post_list(self, wrs, ARRAY_SIZE(wrs));
	ASSERT_PACKET(OP_READ, PSN);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN + 1);
	start_drain(self->qp);
	peer_respond(&self->peer, OP_READ_ONLY, PSN, ACK, 0, 0);
	ASSERT_SILENCE();
	peer_acknowledge(&self->peer, PSN + 1, ACK);
	ASSERT_DRAINED();
	ASSERT_SILENCE();
}

TEST_F(rxe, sqd_retries)
{
	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	post(self, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN + 1);
	start_drain(self->qp);
	post(self, IBV_WR_RDMA_WRITE, 8, 0);

	peer_acknowledge(&self->peer, PSN, NAK_SEQUENCE);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN + 1);
	ASSERT_SILENCE();
	ASSERT_EQ(-1, next_event(pd->context, 0));
	peer_acknowledge(&self->peer, PSN + 1, ACK);
	ASSERT_SUCCESS();
	ASSERT_DRAINED();
}

/* Every slot of the empty queue holds a request that has completed. */
TEST_F(rxe, sqd_on_a_wrapped_queue)
{
	connect_qp(self, 1, 1, 0);
	for (uint32_t psn = PSN; psn < PSN + 8; psn++) {
		post(self, IBV_WR_RDMA_WRITE, 8, IBV_SEND_SIGNALED);
		ASSERT_PACKET(OP_WRITE_ONLY, psn);
		peer_acknowledge(&self->peer, psn, ACK);
		ASSERT_SUCCESS();
	}
	start_drain(self->qp);
	ASSERT_DRAINED();
}

/* No packet arrives for the last request that the drain waits for. */
TEST_F(rxe, sqd_behind_a_bind)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, 8, IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);

	ASSERT_TRUE(mr && mw);
	connect_qp(self, 4, 1, 0);
	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	post_send(self->qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey),
			     { mr, (uintptr_t)buffer, 8, IBV_ACCESS_REMOTE_READ } },
	});
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
	ASSERT_SILENCE();
	start_drain(self->qp);
	peer_acknowledge(&self->peer, PSN, ACK);
	ASSERT_SUCCESS();
	ASSERT_DRAINED();
}

TEST_F(rxe, sqd_to_rts)
{
	connect_qp(self, 4, 1, 0);
	start_drain(self->qp);
	ASSERT_DRAINED();
	post(self, IBV_WR_RDMA_WRITE, 8, 0);
	ASSERT_SILENCE();
	move_qp(self->qp, (struct ibv_qp_attr) {}, IBV_QPS_RTS, 0);
	ASSERT_PACKET(OP_WRITE_ONLY, PSN);
}

static int change_neighbour(const struct peer *peer, unsigned long command)
{
	struct arpreq entry = {
		.arp_ha.sa_family = ARPHRD_ETHER, .arp_flags = ATF_COM | ATF_PERM,
		.arp_dev = "eth0",
	};
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = peer->ip };
	int sock = socket(AF_INET, SOCK_DGRAM, 0), result;

	memcpy(&entry.arp_pa, &address, sizeof(address));
	memcpy(entry.arp_ha.sa_data, peer->mac, ETH_ALEN);
	result = ioctl(sock, command, &entry);
	close(sock);
	return result;
}

/* The burst is more than a neighbour's queue holds, so the QP has to wait. */
TEST_F(rxe, cold_neighbour_burst)
{
	struct ibv_sge sge = sge_of(self->mr, 0, PEER_MTU);
	struct ibv_ah *ah = ibv_create_ah(pd, &self->path);
	static struct ibv_send_wr wrs[BURST];
	uint32_t sent, before;
	int arrived = 0;

	ASSERT_NE(NULL, ah);
	self->qp = create_qp(IBV_QPT_UD, BURST, NULL);
	start_qp(self->qp, (struct ibv_qp_attr) {});
	for (int i = 0; i < BURST; i++)
		wrs[i] = (struct ibv_send_wr) {
			.opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1,
			.wr.ud = { ah, PEER_QPN },
		};
	ASSERT_EQ(0, change_neighbour(&self->peer, SIOCDARP));
	post_list(self, wrs, BURST);

	/* The peer's address becomes known once the QP has stopped sending. */
	for (sent = 0, before = 0; !sent || sent != before; sent = query_qp(self->qp).sq_psn) {
		before = sent;
		usleep(50000);
	}
	ASSERT_EQ(0, change_neighbour(&self->peer, SIOCSARP));
	while (arrived < BURST && peer_receive(&self->peer, &self->packet, DEADLINE_MS))
		arrived++;
	ASSERT_EQ(BURST, arrived);
}

TEST_HARNESS_MAIN
