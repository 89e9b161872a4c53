/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef RXE_FIRMWARE_H
#define RXE_FIRMWARE_H

#include <linux/atomic.h>
#include <linux/wait.h>
#include <rdma/ib_verbs.h>

struct dentry;

enum rxe_command {
	RXE_CMD_CREATE_QP,
	RXE_CMD_MODIFY_QP,
	RXE_CMD_DESTROY_QP,
	RXE_CMD_CREATE_CQ,
	RXE_CMD_DESTROY_CQ,
	RXE_CMD_CREATE_MR,
	RXE_CMD_DESTROY_MR,
	RXE_CMD_CREATE_AH,
	RXE_CMD_DESTROY_AH,
	RXE_NUM_COMMANDS
};

#ifdef CONFIG_RDMA_RXE_TEST_SWITCHES
struct rxe_firmware {
	typeof_member(struct ib_device, ops) ops;	/* the driver's own */
	u32			delay_us[RXE_NUM_COMMANDS];
	atomic_t		calls[RXE_NUM_COMMANDS];
	atomic_t		irqs_off_calls;
	wait_queue_head_t	wait;	/* its lock protects the next three */
	u32			slots;	/* 0 for no limit */
	u32			busy;
	u32			peak;
	struct dentry		*dir;
};

void rxe_firmware_add_root(struct dentry *parent);
void rxe_firmware_init(struct ib_device *ibdev);
#else
struct rxe_firmware {
};

static inline void rxe_firmware_init(struct ib_device *ibdev)
{
}
#endif

#endif /* RXE_FIRMWARE_H */
