// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A model of an adapter's firmware commands, for tests; see
 * Documentation/infiniband/rxe_firmware.rst.
 */

#include <linux/debugfs.h>
#include <linux/delay.h>

#include "rxe.h"

#define RXE_SLEEP_MAX_US	USEC_PER_SEC
#define RXE_SPIN_MAX_US		USEC_PER_MSEC

static const char * const command_names[RXE_NUM_COMMANDS] = {
	[RXE_CMD_CREATE_QP]	= "create_qp",
	[RXE_CMD_MODIFY_QP]	= "modify_qp",
	[RXE_CMD_DESTROY_QP]	= "destroy_qp",
	[RXE_CMD_CREATE_CQ]	= "create_cq",
	[RXE_CMD_DESTROY_CQ]	= "destroy_cq",
	[RXE_CMD_CREATE_MR]	= "create_mr",
	[RXE_CMD_DESTROY_MR]	= "destroy_mr",
	[RXE_CMD_CREATE_AH]	= "create_ah",
	[RXE_CMD_DESTROY_AH]	= "destroy_ah",
};

static struct dentry *firmware_root;

/* These may be called in any context, so a driver polls for their answer. */
static bool command_spins(enum rxe_command cmd)
{
	return cmd == RXE_CMD_CREATE_AH || cmd == RXE_CMD_DESTROY_AH;
}

static bool take_slot(struct rxe_firmware *fw)
{
	guard(spinlock_irq)(&fw->wait.lock);
	if (fw->slots && fw->busy >= fw->slots)
		return false;

	fw->busy++;
	fw->peak = max(fw->peak, fw->busy);
	return true;
}

static void put_slot(struct rxe_firmware *fw)
{
	guard(spinlock_irq)(&fw->wait.lock);
	fw->busy--;
	wake_up_locked(&fw->wait);
}

/* Count a verb, and take as long as its command would. Return: the real ops. */
static const struct ib_device_ops *run(struct ib_device *ibdev,
				       enum rxe_command cmd)
{
	struct rxe_firmware *fw = &to_rdev(ibdev)->firmware;
	u32 us = READ_ONCE(fw->delay_us[cmd]);

	atomic_inc(&fw->calls[cmd]);
	if (irqs_disabled())
		atomic_inc(&fw->irqs_off_calls);

	if (us && command_spins(cmd)) {
		udelay(us);
	} else if (us) {
		wait_event_idle_exclusive(fw->wait, take_slot(fw));
		usleep_range(us, us + 1);
		put_slot(fw);
	}
	return &fw->ops;
}

static int fw_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr,
			struct ib_udata *udata)
{
	return run(qp->device, RXE_CMD_CREATE_QP)->create_qp(qp, attr, udata);
}

static int fw_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			struct ib_udata *udata)
{
	return run(qp->device, RXE_CMD_MODIFY_QP)->modify_qp(qp, attr, mask, udata);
}

static int fw_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return run(qp->device, RXE_CMD_DESTROY_QP)->destroy_qp(qp, udata);
}

static int fw_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			struct uverbs_attr_bundle *attrs)
{
	return run(cq->device, RXE_CMD_CREATE_CQ)->create_cq(cq, attr, attrs);
}

static int fw_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return run(cq->device, RXE_CMD_DESTROY_CQ)->destroy_cq(cq, udata);
}

static struct ib_mr *fw_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				 u32 max_num_sg)
{
	return run(pd->device, RXE_CMD_CREATE_MR)->alloc_mr(pd, type, max_num_sg);
}

static struct ib_mr *fw_get_dma_mr(struct ib_pd *pd, int access)
{
	return run(pd->device, RXE_CMD_CREATE_MR)->get_dma_mr(pd, access);
}

static struct ib_mr *fw_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				    u64 iova, int access, struct ib_dmah *dmah,
				    struct ib_udata *udata)
{
	const struct ib_device_ops *ops = run(pd->device, RXE_CMD_CREATE_MR);

	return ops->reg_user_mr(pd, start, length, iova, access, dmah, udata);
}

static int fw_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return run(mr->device, RXE_CMD_DESTROY_MR)->dereg_mr(mr, udata);
}

static int fw_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
			struct ib_udata *udata)
{
	return run(ah->device, RXE_CMD_CREATE_AH)->create_ah(ah, attr, udata);
}

static int fw_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return run(ah->device, RXE_CMD_DESTROY_AH)->destroy_ah(ah, flags);
}

static int delay_get(void *data, u64 *us)
{
	*us = READ_ONCE(*(u32 *)data);
	return 0;
}

static int delay_set(u32 *delay, u64 us, u64 limit)
{
	if (us > limit)
		return -ERANGE;

	WRITE_ONCE(*delay, us);
	return 0;
}

static int sleep_set(void *data, u64 us)
{
	return delay_set(data, us, RXE_SLEEP_MAX_US);
}

static int spin_set(void *data, u64 us)
{
	return delay_set(data, us, RXE_SPIN_MAX_US);
}

DEFINE_DEBUGFS_ATTRIBUTE(sleep_fops, delay_get, sleep_set, "%llu\n");
DEFINE_DEBUGFS_ATTRIBUTE(spin_fops, delay_get, spin_set, "%llu\n");

static int slots_get(void *data, u64 *slots)
{
	struct rxe_firmware *fw = data;

	guard(spinlock_irq)(&fw->wait.lock);
	*slots = fw->slots;
	return 0;
}

static int slots_set(void *data, u64 slots)
{
	struct rxe_firmware *fw = data;

	if (slots > U32_MAX)
		return -ERANGE;

	scoped_guard(spinlock_irq, &fw->wait.lock)
		fw->slots = slots;
	wake_up_all(&fw->wait);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(slots_fops, slots_get, slots_set, "%llu\n");

void rxe_firmware_add_root(struct dentry *parent)
{
	firmware_root = debugfs_create_dir("firmware", parent);
}

static void add_files(struct ib_device *ibdev)
{
	struct rxe_firmware *fw = &to_rdev(ibdev)->firmware;
	char name[24];
	int cmd;

	fw->dir = debugfs_create_dir(dev_name(&ibdev->dev), firmware_root);
	debugfs_create_file_unsafe("slots", 0600, fw->dir, fw, &slots_fops);
	debugfs_create_u32("peak_slots", 0600, fw->dir, &fw->peak);
	debugfs_create_bool("slow_ah", 0600, fw->dir, &ibdev->attrs.slow_ah);
	debugfs_create_atomic_t("irqs_off_calls", 0600, fw->dir,
				&fw->irqs_off_calls);

	for (cmd = 0; cmd < RXE_NUM_COMMANDS; cmd++) {
		snprintf(name, sizeof(name), "%s_us", command_names[cmd]);
		debugfs_create_file_unsafe(name, 0600, fw->dir,
					   &fw->delay_us[cmd],
					   command_spins(cmd) ? &spin_fops :
								&sleep_fops);
		snprintf(name, sizeof(name), "%s_calls", command_names[cmd]);
		debugfs_create_atomic_t(name, 0600, fw->dir, &fw->calls[cmd]);
	}
}

static int fw_enable_driver(struct ib_device *ibdev)
{
	struct rxe_firmware *fw = &to_rdev(ibdev)->firmware;

	/* A device that changes its namespace is enabled again. */
	if (!fw->dir)
		add_files(ibdev);
	return fw->ops.enable_driver(ibdev);
}

static void fw_dealloc_driver(struct ib_device *ibdev)
{
	struct rxe_firmware *fw = &to_rdev(ibdev)->firmware;

	debugfs_remove(fw->dir);
	fw->ops.dealloc_driver(ibdev);
}

/* Put the model in front of the ops of a device that is not registered yet. */
void rxe_firmware_init(struct ib_device *ibdev)
{
	struct rxe_firmware *fw = &to_rdev(ibdev)->firmware;

	init_waitqueue_head(&fw->wait);
	fw->ops = ibdev->ops;

	ibdev->ops.alloc_mr = fw_alloc_mr;
	ibdev->ops.create_ah = fw_create_ah;
	ibdev->ops.create_cq = fw_create_cq;
	ibdev->ops.create_qp = fw_create_qp;
	ibdev->ops.create_user_ah = fw_create_ah;
	ibdev->ops.dealloc_driver = fw_dealloc_driver;
	ibdev->ops.dereg_mr = fw_dereg_mr;
	ibdev->ops.destroy_ah = fw_destroy_ah;
	ibdev->ops.destroy_cq = fw_destroy_cq;
	ibdev->ops.destroy_qp = fw_destroy_qp;
	ibdev->ops.enable_driver = fw_enable_driver;
	ibdev->ops.get_dma_mr = fw_get_dma_mr;
	ibdev->ops.modify_qp = fw_modify_qp;
	ibdev->ops.reg_user_mr = fw_reg_user_mr;
}
