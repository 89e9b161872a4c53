// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Test switches that give rxe the habits of some adapters; see
 * Documentation/infiniband/rxe_switches.rst.
 */

#include <linux/debugfs.h>

#include "rxe.h"

static struct rxe_habits next_device = {
	.kernel_atomics = true,
	.local_inv = true,
};

static bool hold_completions;
static atomic_t refused_wrs;

void rxe_habits_add_files(struct dentry *dir)
{
	debugfs_create_u32("max_mr", 0600, dir, &next_device.max_mr);
	debugfs_create_u32("rate_mbps", 0600, dir, &next_device.rate_mbps);
	debugfs_create_bool("kernel_atomics", 0600, dir,
			    &next_device.kernel_atomics);
	debugfs_create_bool("local_inv", 0600, dir, &next_device.local_inv);
	debugfs_create_bool("hold_completions", 0600, dir, &hold_completions);
	debugfs_create_atomic_t("refused_wrs", 0600, dir, &refused_wrs);
	rxe_firmware_add_root(dir);
}

/* For a new device, once it has its attributes and its pools. */
void rxe_habits_init(struct rxe_dev *rxe)
{
	/* debugfs writes each field without a lock, and any mix is valid. */
	rxe->habits = data_race(next_device);
	if (rxe->habits.max_mr && rxe->habits.max_mr < rxe->attr.max_mr) {
		rxe->attr.max_mr = rxe->habits.max_mr;
		rxe->mr_pool.max_elem = rxe->habits.max_mr;
	}
}

/* Return: the error with which a kernel QP refuses @wr, or 0. */
int rxe_habits_check_wr(struct rxe_qp *qp, const struct ib_send_wr *wr)
{
	struct rxe_habits *habits = &to_rdev(qp->ibqp.device)->habits;
	int err;

	if (!habits->kernel_atomics &&
	    (wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
	     wr->opcode == IB_WR_ATOMIC_FETCH_AND_ADD))
		err = -EOPNOTSUPP;
	else if (!habits->local_inv && wr->opcode == IB_WR_LOCAL_INV)
		err = -EINVAL;
	else
		return 0;

	atomic_inc(&refused_wrs);
	return err;
}

/* Whether the send queue stands still, as that of a dead adapter does. */
bool rxe_habits_hold_sends(struct rxe_qp *qp)
{
	return READ_ONCE(hold_completions) && !qp->is_user && qp->valid &&
	       qp_type(qp) == IB_QPT_RC &&
	       READ_ONCE(qp->attr.qp_state) == IB_QPS_RTS;
}
