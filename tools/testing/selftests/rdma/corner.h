/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixture for corners of the transport that QPs of one RoCE device can reach.
 * The function corner of wire_lib.sh sets DEVICE and GID.
 */
#ifndef CORNER_H
#define CORNER_H

#include <stdalign.h>

#include "expect.h"
#include "verbs.h"

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
static alignas(8) uint8_t buffer[8192];
static struct ibv_mr *mr;

FIXTURE(corner) {
};

FIXTURE_SETUP(corner)
{
	running_case = _metadata;
	open_device(setting("DEVICE"));
	mr = register_buffer(buffer, sizeof(buffer));
	path.grh.sgid_index = atoi(setting("GID"));
	ASSERT_EQ(0, ibv_query_gid(pd->context, 1, path.grh.sgid_index, &path.grh.dgid));
}

/* Each case is a process, whose exit frees everything. */
FIXTURE_TEARDOWN(corner)
{
}

static inline void connect_to(struct ibv_qp *qp, struct ibv_qp *peer)
{
	start_qp(qp, (struct ibv_qp_attr) {
		.ah_attr = path, .dest_qp_num = peer->qp_num, .qp_access_flags = REMOTE_ACCESS,
		.max_rd_atomic = 1, .max_dest_rd_atomic = 1,
	});
}

static inline void post_write(struct ibv_qp *qp)
{
	struct ibv_sge sge = sge_of(mr, 0, 8);

	post_send(qp, (struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED, .wr.rdma = { (uintptr_t)buffer + 8, mr->rkey },
	});
}

static inline void wait_for_packets(struct ibv_qp *qp, uint32_t count)
{
	alarm(40);
	while (query_qp(qp).sq_psn < count)
		usleep(1000);
}

#endif /* CORNER_H */
