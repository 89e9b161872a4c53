/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One QP of rxe against a peer that is played packet by packet. Unless a case
 * sets a timeout, the QP repeats a request only when the peer asks for that.
 *
 * with_peer of wire_lib.sh sets the link up, and names it in the environment:
 * DEVICE and its GID, DEVICE_MAC, PEER_IP, PEER_MAC, and the path PEER_NETNS.
 */
#ifndef PEER_FIXTURE_H
#define PEER_FIXTURE_H

#define _GNU_SOURCE
#include <netinet/ether.h>

#include "expect.h"
#include "roce_peer.h"
#include "verbs.h"

#define PSN		0x900000	/* the first in both directions */
#define DEADLINE_MS	10000
#define SILENCE_MS	200		/* to see that something does not happen */

static uint8_t buffer[100 * PEER_MTU];

FIXTURE(rxe) {
	struct peer peer;
	struct packet packet;		/* the last that the peer got */
	struct ibv_ah_attr path;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	bool flush;			/* whether the library can post one */
};

FIXTURE_SETUP(rxe)
{
	struct peer *peer = &self->peer;
	union ibv_gid gid;

	running_case = _metadata;
	open_device(setting("DEVICE"));
	self->mr = ibv_reg_mr(pd, buffer, sizeof(buffer),
			      IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | ACCESS_FLUSH_GLOBAL);
	ASSERT_NE(NULL, self->mr);
	ASSERT_EQ(0, ibv_query_gid(pd->context, 1, atoi(setting("GID")), &gid));

	peer_open(peer, setting("PEER_NETNS"));
	memcpy(peer->mac, ether_aton(setting("PEER_MAC")), ETH_ALEN);
	memcpy(peer->device_mac, ether_aton(setting("DEVICE_MAC")), ETH_ALEN);
	memcpy(&peer->device_ip, gid.raw + 12, sizeof(peer->device_ip));
	ASSERT_EQ(1, inet_aton(setting("PEER_IP"), &peer->ip));

	memcpy(gid.raw + 12, &peer->ip, sizeof(peer->ip));
	self->path = (struct ibv_ah_attr) {
		.is_global = 1, .port_num = 1,
		.grh = { .dgid = gid, .sgid_index = atoi(setting("GID")), .hop_limit = 64 },
	};
}

/* Each case is a process, whose exit frees everything. */
FIXTURE_TEARDOWN(rxe)
{
}

static inline void connect_qp(FIXTURE_DATA(rxe) * self, uint32_t depth, uint8_t credits,
			      uint8_t timeout)
{
	self->flush = true;
	self->qp = create_qp_ex(pd, cq, cq, (struct ibv_qp_cap) { depth, 1, 1, 1, 0 },
				&self->flush);
	self->peer.device_qpn = self->qp->qp_num;
	start_qp(self->qp, (struct ibv_qp_attr) {
		.ah_attr = self->path, .dest_qp_num = PEER_QPN, .sq_psn = PSN, .rq_psn = PSN,
		.qp_access_flags = REMOTE_ACCESS | ACCESS_FLUSH_GLOBAL,
		.max_rd_atomic = credits, .max_dest_rd_atomic = credits,
		.timeout = timeout, .retry_cnt = 7, .rnr_retry = 7,
	});
}

static inline void post(FIXTURE_DATA(rxe) * self, enum ibv_wr_opcode opcode, uint32_t length,
			int flags)
{
	struct ibv_sge sge = sge_of(self->mr, 0, length);

	post_send(self->qp, (struct ibv_send_wr) {
		.opcode = opcode, .sg_list = &sge, .num_sge = 1, .send_flags = flags,
	});
}

/* In one list, so that the requester sees what follows each. */
static inline void post_list(FIXTURE_DATA(rxe) * self, struct ibv_send_wr *wrs, int count)
{
	for (int i = 1; i < count; i++)
		wrs[i - 1].next = &wrs[i];
	post_send(self->qp, wrs[0]);
}

static inline void request(FIXTURE_DATA(rxe) * self, int opcode, uint32_t psn, uint32_t length)
{
	peer_request(&self->peer, opcode, psn, buffer, self->mr->rkey, length);
}

#define ASSERT_PACKET(expected_opcode, expected_psn) do {			\
	ASSERT_TRUE(peer_receive(&self->peer, &self->packet, DEADLINE_MS));	\
	ASSERT_EQ(expected_opcode, self->packet.opcode);			\
	ASSERT_EQ(expected_psn, self->packet.psn);				\
} while (0)

#define ASSERT_SILENCE() \
	ASSERT_FALSE(peer_receive(&self->peer, &self->packet, SILENCE_MS))

#define ASSERT_SUCCESS() \
	ASSERT_EQ(IBV_WC_SUCCESS, next_completion(self->qp).status)

#define ASSERT_DRAINED() \
	ASSERT_EQ(IBV_EVENT_SQ_DRAINED, next_event(pd->context, DEADLINE_MS))

#endif /* PEER_FIXTURE_H */
