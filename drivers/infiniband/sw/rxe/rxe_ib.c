// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The link type "rxe_ib": creation, and the verbs in which it differs.
 */

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/device/faux.h>
#include <linux/idr.h>
#include <linux/utsname.h>
#include <rdma/rdma_netlink.h>

#include "rxe.h"
#include "rxe_debugfs.h"

/* IPoIB without an SRQ wants one CQ for all the receives of 128 QPs. */
#define RXE_IB_MAX_LOG_CQE	17

static DEFINE_IDA(rxe_ib_ids);

/* The core checks the port number for each of these. */

static int rxe_ib_query_port(struct ib_device *ibdev, u32 port_num,
			     struct ib_port_attr *attr)
{
	struct rxe_port *port = &to_rdev(ibdev)->port;

	guard(spinlock_bh)(&port->port_lock);

	*attr = port->attr;
	attr->subnet_prefix = be64_to_cpu(port->subnet_prefix);
	return 0;
}

static int rxe_ib_query_gid(struct ib_device *ibdev, u32 port_num, int index,
			    union ib_gid *gid)
{
	struct rxe_port *port = &to_rdev(ibdev)->port;

	if (index)
		return -EINVAL;

	guard(spinlock_bh)(&port->port_lock);

	gid->global.subnet_prefix = port->subnet_prefix;
	gid->global.interface_id = port->port_guid;
	return 0;
}

static int rxe_ib_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index,
			     u16 *pkey)
{
	struct rxe_ib_dev *ib = to_rib(to_rdev(ibdev));
	struct rxe_ib_firmware *firmware = &ib->firmware;
	u32 delay_us;

	if (rxe_bad_pkey_index(&ib->rxe, index))
		return -EINVAL;

	guard(mutex)(&firmware->queue);

	delay_us = READ_ONCE(firmware->delay_us);
	if (delay_us)
		fsleep(umin(delay_us, USEC_PER_SEC));
	atomic_inc(&firmware->calls);
	if (READ_ONCE(firmware->fail))
		return -EIO;

	guard(spinlock_bh)(&ib->rxe.port.port_lock);

	*pkey = ib->pkeys[index];
	return 0;
}

static enum rdma_link_layer rxe_ib_get_link_layer(struct ib_device *ibdev,
						  u32 port_num)
{
	return IB_LINK_LAYER_INFINIBAND;
}

static int rxe_ib_port_immutable(struct ib_device *ibdev, u32 port_num,
				 struct ib_port_immutable *immutable)
{
	struct rxe_port *port = &to_rdev(ibdev)->port;

	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->pkey_tbl_len = port->attr.pkey_tbl_len;
	immutable->gid_tbl_len = port->attr.gid_tbl_len;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int rxe_ib_process_mad(struct ib_device *ibdev, int mad_flags,
			      u32 port_num, const struct ib_wc *in_wc,
			      const struct ib_grh *in_grh,
			      const struct ib_mad *in, struct ib_mad *out,
			      size_t *out_mad_size, u16 *out_mad_pkey_index)
{
	struct rxe_ib_dev *ib = to_rib(to_rdev(ibdev));
	u8 class = in->mad_hdr.mgmt_class;

	if (class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return rxe_ib_process_smp(ib, mad_flags, (const void *)in,
					  (void *)out);

	if (rxe_ib_process_counters(ib, in, out))
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;

	return rxe_process_mad(ibdev, mad_flags, port_num, in_wc, in_grh, in,
			       out, out_mad_size, out_mad_pkey_index);
}

/* The core would report carrier as PORT_ACTIVE, which is the SM's to say. */
static void rxe_ib_report_port_event(struct ib_device *ibdev,
				     struct net_device *ndev,
				     unsigned long event)
{
}

static int rxe_ib_enable_driver(struct ib_device *ibdev)
{
	struct rxe_ib_dev *ib = to_rib(to_rdev(ibdev));

	if (IS_ENABLED(CONFIG_RDMA_RXE_TEST_SWITCHES))
		rxe_ib_debugfs_add(ib);
	rxe_ib_cable_changed(ib);
	return 0;
}

static void rxe_ib_dealloc(struct ib_device *ibdev)
{
	struct rxe_ib_dev *ib = to_rib(to_rdev(ibdev));

	debugfs_remove(ib->debugfs);
	if (ib->cable)
		rxe_ib_link_detach(ib);
	rxe_dealloc(ibdev);

	ibdev->dev.parent = NULL;
	faux_device_destroy(ib->parent);
	ida_free(&rxe_ib_ids, ib->id);
}

/* Set first, so that these take the place of rxe's own. */
static const struct ib_device_ops rxe_ib_dev_ops = {
	.dealloc_driver = rxe_ib_dealloc,
	.enable_driver = rxe_ib_enable_driver,
	.get_link_layer = rxe_ib_get_link_layer,
	.get_port_immutable = rxe_ib_port_immutable,
	.process_mad = rxe_ib_process_mad,
	.query_gid = rxe_ib_query_gid,
	.query_pkey = rxe_ib_query_pkey,
	.query_port = rxe_ib_query_port,
	.report_port_event = rxe_ib_report_port_event,
};

static int rxe_ib_add_parent(struct rxe_ib_dev *ib)
{
	char name[24];

	ib->id = ida_alloc(&rxe_ib_ids, GFP_KERNEL);
	if (ib->id < 0)
		return ib->id;

	snprintf(name, sizeof(name), "rxe_ib.%d", ib->id);
	ib->parent = faux_device_create(name, NULL, NULL);
	if (!ib->parent)
		return -ENOMEM;

	ib->rxe.ib_dev.dev.parent = &ib->parent->dev;
	return 0;
}

static int rxe_ib_newlink(const char *name, struct net_device *cable)
{
	struct rxe_ib_dev *ib;
	struct rxe_dev *other;
	int err;

	guard(mutex)(&rxe_newlink_lock);

	other = rxe_get_dev_from_net(cable);
	if (other) {
		rxe_err_dev(other, "already configured on %s\n", cable->name);
		ib_device_put(&other->ib_dev);
		return -EEXIST;
	}

	ib = ib_alloc_device(rxe_ib_dev, rxe.ib_dev);
	if (!ib)
		return -ENOMEM;

	ib->rxe.is_ib = true;
	ib_set_device_ops(&ib->rxe.ib_dev, &rxe_ib_dev_ops);
	ib_mark_name_assigned_by_user(&ib->rxe.ib_dev);
	snprintf(ib->rxe.ib_dev.node_desc, IB_DEVICE_NODE_DESC_MAX,
		 "%.31s %.31s", utsname()->nodename, name);

	err = rxe_ib_add_parent(ib);
	if (!err)
		err = rxe_ib_link_attach(ib, cable);
	if (!err)
		err = rxe_add(&ib->rxe, cable->mtu, name, cable);
	if (err)
		ib_dealloc_device(&ib->rxe.ib_dev);

	return err;
}

static struct rdma_link_ops rxe_ib_link_ops = {
	.type = "rxe_ib",
	.newlink = rxe_ib_newlink,
};

/* Amends what rxe_add() has set up for a RoCE device. */
void rxe_ib_init_device(struct rxe_ib_dev *ib)
{
	struct ib_device_attr *attr = &ib->rxe.attr;

	attr->device_cap_flags &= ~(u64)IB_DEVICE_AUTO_PATH_MIG;
	attr->max_cqe = max_t(u32, attr->max_cqe, BIT(RXE_IB_MAX_LOG_CQE) - 1);
	attr->max_pkeys = READ_ONCE(rxe_defaults.pkey_table_len);
	ib->rxe.ib_dev.link_ops = &rxe_ib_link_ops;

	mutex_init(&ib->firmware.queue);
	rxe_ib_port_init(ib, attr->max_pkeys);
	rxe_ib_sma_init(ib);
}

void rxe_ib_register(void)
{
	rxe_ib_link_init();
	rdma_link_register(&rxe_ib_link_ops);
}

void rxe_ib_unregister(void)
{
	rdma_link_unregister(&rxe_ib_link_ops);
	rxe_ib_link_exit();
}

MODULE_ALIAS_RDMA_LINK("rxe_ib");
