/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef RXE_HABITS_H
#define RXE_HABITS_H

#include <linux/types.h>

struct dentry;
struct ib_send_wr;
struct rxe_dev;
struct rxe_qp;

/* The switches as they stood when a device was added */
struct rxe_habits {
	u32	max_mr;		/* 0 for the usual number */
	u32	rate_mbps;	/* 0 for that of the netdev */
	bool	kernel_atomics;
	bool	local_inv;
};

#ifdef CONFIG_RDMA_RXE_TEST_SWITCHES
void rxe_habits_add_files(struct dentry *dir);
void rxe_habits_init(struct rxe_dev *rxe);
int rxe_habits_check_wr(struct rxe_qp *qp, const struct ib_send_wr *wr);
bool rxe_habits_hold_sends(struct rxe_qp *qp);
#else
static inline void rxe_habits_add_files(struct dentry *dir)
{
}

static inline void rxe_habits_init(struct rxe_dev *rxe)
{
}

static inline int rxe_habits_check_wr(struct rxe_qp *qp,
				      const struct ib_send_wr *wr)
{
	return 0;
}

static inline bool rxe_habits_hold_sends(struct rxe_qp *qp)
{
	return false;
}
#endif

#endif /* RXE_HABITS_H */
