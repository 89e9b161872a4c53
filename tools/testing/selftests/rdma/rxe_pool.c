// SPDX-License-Identifier: GPL-2.0
/*
 * Use rxe's object pools in ways that only the kernel can find fault with.
 * rxe_lifetime.sh reads its log, and sets DEVICE, GID and ROUNDS.
 */

#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>

#include "../kselftest_harness.h"
#include "verbs.h"

#define DATAGRAMS	16

FIXTURE(pool) {
};

FIXTURE_SETUP(pool)
{
	if (!getenv("DEVICE") || !getenv("GID") || !getenv("ROUNDS"))
		SKIP(return, "run rxe_lifetime.sh");
	open_device(getenv("DEVICE"));
}

/* Each case is a process, whose exit frees everything. */
FIXTURE_TEARDOWN(pool)
{
}

/* failslab is set to allow this task one node of an xarray, and a window needs more. */
TEST_F(pool, no_memory_for_an_index)
{
	int fd = open("/proc/self/make-it-fail", O_WRONLY);
	struct ibv_mw *mw;

	ASSERT_EQ(1, write(fd, "1", 1));
	mw = ibv_alloc_mw(pd, IBV_MW_TYPE_1);
	ASSERT_EQ(1, write(fd, "0", 1));
	ASSERT_EQ(NULL, mw);
}

/* This task preempts the worker that looks a QP up, and destroys that QP. */
TEST_F_TIMEOUT(pool, destroy_during_a_lookup, 600)
{
	struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
	struct ibv_qp *sender = create_qp(IBV_QPT_UD, DATAGRAMS, NULL);
	struct sched_param priority = { .sched_priority = 1 };
	struct ibv_send_wr wrs[DATAGRAMS];
	struct ibv_ah *ah;

	path.grh.sgid_index = atoi(getenv("GID"));
	ASSERT_EQ(0, ibv_query_gid(pd->context, 1, path.grh.sgid_index, &path.grh.dgid));
	ah = ibv_create_ah(pd, &path);
	ASSERT_NE(NULL, ah);
	start_qp(sender, (struct ibv_qp_attr) {});
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &priority));

	for (int round = atoi(getenv("ROUNDS")); round; round--) {
		struct ibv_qp *victim = create_qp(IBV_QPT_UD, 1, NULL);

		for (int i = 0; i < DATAGRAMS; i++)
			wrs[i] = (struct ibv_send_wr) {
				.opcode = IBV_WR_SEND, .next = &wrs[i + 1],
				.wr.ud = { ah, victim->qp_num },
			};
		wrs[DATAGRAMS - 1].next = NULL;
		wrs[DATAGRAMS - 1].send_flags = IBV_SEND_SIGNALED;
		post_send(sender, wrs[0]);
		usleep(100 + round * 37 % 1200);
		ASSERT_EQ(0, ibv_destroy_qp(victim));
		ASSERT_EQ(IBV_WC_SUCCESS, next_completion(sender).status);
	}
}

TEST_HARNESS_MAIN
