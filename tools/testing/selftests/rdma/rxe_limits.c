// SPDX-License-Identifier: GPL-2.0
/* What the device advertises can be had, and is given back. */

#define _GNU_SOURCE
#include <sys/mman.h>

#include "corner.h"

#define CHUNK	(16UL << 20)
#define CHUNKS	65

/* One file is mapped again and again, so little memory is needed. */
TEST_F(corner, mr_above_1_gib)
{
	char *area = mmap(NULL, CHUNKS * CHUNK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_qp *from = create_qp(IBV_QPT_RC, 4, NULL), *to = create_qp(IBV_QPT_RC, 4, NULL);
	struct ibv_sge sge = sge_of(mr, 0, 8);
	int file = memfd_create("chunk", 0);
	char *end = area + CHUNKS * CHUNK - 8;

	ASSERT_EQ(0, ftruncate(file, CHUNK));
	for (int i = 0; i < CHUNKS; i++)
		ASSERT_EQ(area + i * CHUNK, mmap(area + i * CHUNK, CHUNK, PROT_READ | PROT_WRITE,
						 MAP_SHARED | MAP_FIXED, file, 0));
	connect_to(from, to);
	connect_to(to, from);
	memcpy(buffer, "8 bytes", 8);
	post_send(from, (struct ibv_send_wr) {
		.opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)end, register_buffer(area, CHUNKS * CHUNK)->rkey },
	});
	EXPECT("the write's status", next_completion(from).status, IBV_WC_SUCCESS);
	ASSERT_STREQ("8 bytes", end);
}

/* libfabric asks for this many, for 1,024 peers. */
TEST_F(corner, largest_cq)
{
	struct ibv_device_attr attr;

	ASSERT_EQ(0, ibv_query_device(pd->context, &attr));
	ASSERT_LE(256 * 1024, attr.max_cqe);
	ASSERT_NE(NULL, ibv_create_cq(pd->context, attr.max_cqe, NULL, NULL, 0));
}

TEST_F(corner, multicast_address_is_removed)
{
	static const char listed[] = "grep -q 333312345678 /proc/net/dev_mcast";
	union ibv_gid group = { .raw = { 0xff, 0x0e, [12] = 0x12, 0x34, 0x56, 0x78 } };
	struct ibv_qp *qps[] = { create_qp(IBV_QPT_UD, 1, NULL), create_qp(IBV_QPT_UD, 1, NULL) };

	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		ASSERT_EQ(0, ibv_attach_mcast(qps[i], &group, 0));
	for (int i = 0; i < ARRAY_SIZE(qps); i++) {
		ASSERT_EQ(0, system(listed));
		ASSERT_EQ(0, ibv_detach_mcast(qps[i], &group, 0));
	}
	ASSERT_NE(0, system(listed));
}

TEST_HARNESS_MAIN
