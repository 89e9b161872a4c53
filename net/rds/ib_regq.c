// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A device's queue for registrations and invalidations.
 *
 * It is an RC QP that is connected to itself and never sends a packet. So MRs
 * need no connection, and their work requests neither wait behind data nor
 * take the lock of a data QP. Nothing orders two QPs, so each caller waits for
 * its completion. The QP is made on first use, and again after any error.
 */

#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "ib_mr.h"

#define RDS_IB_REGQ_CALLERS	128
/* Only a flush posts more than one, and each of the two pools has one at a time. */
#define RDS_IB_REGQ_DEPTH	(RDS_IB_REGQ_CALLERS + 2 * RDS_IB_REGQ_BATCH)

struct rds_ib_regq_wait {
	struct ib_cqe		cqe;
	struct completion	done;
	enum ib_wc_status	status;
};

static void rds_ib_regq_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rds_ib_regq_wait *wait =
		container_of(wc->wr_cqe, struct rds_ib_regq_wait, cqe);

	wait->status = wc->status;
	complete(&wait->done);
}

/* An error in the middle of a chain also flushes its last request. */
static void rds_ib_regq_ignore(struct ib_cq *cq, struct ib_wc *wc)
{
}

static struct ib_cqe rds_ib_regq_unsignaled = { .done = rds_ib_regq_ignore };

/*
 * A RoCE QP keeps its GID's slot taken. Prefer the last GID, since the first
 * ones are the defaults, whose slots are needed again when the MAC changes.
 */
static int rds_ib_regq_own_gid(struct ib_device *dev, u32 port,
			       struct rdma_ah_attr *ah)
{
	const struct ib_gid_attr *gid = ERR_PTR(-ENODEV);
	int i = dev->port_data[port].immutable.gid_tbl_len;

	for (i = min(i, U8_MAX + 1); i-- && IS_ERR(gid);)
		gid = rdma_get_gid_attr(dev, port, i);
	if (IS_ERR(gid))
		return -ENODEV;

	rdma_move_grh_sgid_attr(ah, (union ib_gid *)&gid->gid, 0, 1, 0, gid);
	if (!rdma_protocol_roce(dev, port))
		return 0;

	return rdma_read_gid_l2_fields(gid, NULL, ah->roce.dmac);
}

static int rds_ib_regq_connect(struct ib_qp *qp, u32 port)
{
	struct ib_device *dev = qp->device;
	struct ib_qp_attr attr = {
		.port_num = port,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr.type = rdma_ah_find_type(dev, port),
		.ah_attr.port_num = port,
	};
	struct ib_port_attr port_attr;
	int ret;

	ret = ib_query_port(dev, port, &port_attr);
	if (ret)
		return ret;

	rdma_ah_set_dlid(&attr.ah_attr, port_attr.lid);
	if (rdma_protocol_roce(dev, port) || rdma_is_grh_required(dev, port))
		ret = rds_ib_regq_own_gid(dev, port, &attr.ah_attr);
	if (ret)
		goto out;

	attr.qp_state = IB_QPS_INIT;
	ret = ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX |
			   IB_QP_PORT | IB_QP_ACCESS_FLAGS);
	if (ret)
		goto out;

	attr.qp_state = IB_QPS_RTR;
	ret = ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
			   IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			   IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	if (ret)
		goto out;

	attr.qp_state = IB_QPS_RTS;
	ret = ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN |
			   IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			   IB_QP_MAX_QP_RD_ATOMIC);
out:
	rdma_destroy_ah_attr(&attr.ah_attr);
	return ret;
}

static void rds_ib_regq_destroy(struct rds_ib_regq *regq)
{
	lockdep_assert_held_write(&regq->lock);

	if (!regq->qp)
		return;

	ib_destroy_qp(regq->qp);
	ib_free_cq(regq->cq);
	regq->qp = NULL;
}

/* Whether the port is up, with a GID that is not one of RoCE's defaults. */
static bool rds_ib_regq_port_is_good(struct ib_device *dev, u32 port)
{
	struct rdma_ah_attr ah = {};
	enum ib_port_state state;
	bool good;

	if (ib_get_cached_port_state(dev, port, &state) ||
	    state != IB_PORT_ACTIVE)
		return false;
	if (!rdma_protocol_roce(dev, port))
		return true;

	good = !rds_ib_regq_own_gid(dev, port, &ah) &&
	       !rdma_link_local_addr((struct in6_addr *)&ah.grh.dgid);
	rdma_destroy_ah_attr(&ah);

	return good;
}

static u32 rds_ib_regq_choose_port(struct ib_device *dev)
{
	u32 port;

	rdma_for_each_port(dev, port)
		if (rds_ib_regq_port_is_good(dev, port))
			return port;

	return rdma_start_port(dev);
}

static int rds_ib_regq_create(struct rds_ib_device *rds_ibdev)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = RDS_IB_REGQ_DEPTH, .max_send_sge = 1,
			 .max_recv_wr = 1, .max_recv_sge = 1 },
	};
	struct rds_ib_regq *regq = &rds_ibdev->regq;
	struct ib_qp *qp;
	int ret;

	lockdep_assert_held_write(&regq->lock);

	regq->cq = ib_alloc_cq_any(rds_ibdev->dev, NULL, RDS_IB_REGQ_DEPTH,
				   IB_POLL_SOFTIRQ);
	if (IS_ERR(regq->cq))
		return PTR_ERR(regq->cq);

	attr.send_cq = regq->cq;
	attr.recv_cq = regq->cq;
	qp = ib_create_qp(rds_ibdev->pd, &attr);
	if (IS_ERR(qp)) {
		ret = PTR_ERR(qp);
		goto out_cq;
	}

	ret = rds_ib_regq_connect(qp, rds_ib_regq_choose_port(rds_ibdev->dev));
	if (ret)
		goto out_qp;

	regq->qp = qp;
	regq->generation++;
	rds_ib_stats_inc(s_ib_regq_created);
	return 0;

out_qp:
	ib_destroy_qp(qp);
out_cq:
	ib_free_cq(regq->cq);
	return ret;
}

/* On success there is a QP, and the lock is held for reading. */
static int rds_ib_regq_enter(struct rds_ib_device *rds_ibdev)
{
	struct rds_ib_regq *regq = &rds_ibdev->regq;
	int ret;

	down_read(&regq->lock);
	if (regq->qp)
		return 0;
	up_read(&regq->lock);

	if (READ_ONCE(rds_ibdev->removed))
		return -ENODEV;

	down_write(&regq->lock);
	ret = regq->qp ? 0 : rds_ib_regq_create(rds_ibdev);
	if (ret)
		up_write(&regq->lock);
	else
		downgrade_write(&regq->lock);

	return ret;
}

/**
 * rds_ib_regq_run - carry out a chain of work requests, and wait for it once
 * @rds_ibdev: the device
 * @first: the chain; if it is longer than one, the caller holds a flush_lock
 *
 * Context: process; sleeps.
 * Return: 0, or -EIO if any part of the chain may or may not have been carried
 * out, or another error if none has. The device is done with it in each case.
 */
int rds_ib_regq_run(struct rds_ib_device *rds_ibdev, struct ib_send_wr *first)
{
	struct rds_ib_regq_wait wait = { .cqe.done = rds_ib_regq_done };
	struct rds_ib_regq *regq = &rds_ibdev->regq;
	const struct ib_send_wr *refused = NULL;
	unsigned int generation;
	struct ib_send_wr *wr;
	int ret;

	init_completion(&wait.done);
	for (wr = first; wr->next; wr = wr->next)
		wr->wr_cqe = &rds_ib_regq_unsignaled;
	wr->wr_cqe = &wait.cqe;
	wr->send_flags |= IB_SEND_SIGNALED;

	ret = rds_ib_regq_enter(rds_ibdev);
	if (ret)
		return ret;

	generation = regq->generation;
	down(&regq->callers);
	/* A device that completes at once then needs no wake-up. */
	local_bh_disable();
	ret = ib_post_send(regq->qp, first, &refused);
	local_bh_enable();
	if (!ret)
		wait_for_completion(&wait.done);
	up(&regq->callers);
	up_read(&regq->lock);
	if (!ret && wait.status == IB_WC_SUCCESS)
		return 0;
	if (ret == -EINVAL && refused == first)
		return ret;

	/* This also ends whatever part of a refused chain was posted. */
	down_write(&regq->lock);
	if (regq->generation == generation)
		rds_ib_regq_destroy(regq);
	up_write(&regq->lock);

	return -EIO;
}

void rds_ib_regq_init(struct rds_ib_regq *regq)
{
	init_rwsem(&regq->lock);
	sema_init(&regq->callers, RDS_IB_REGQ_CALLERS);
}

void rds_ib_regq_exit(struct rds_ib_regq *regq)
{
	down_write(&regq->lock);
	rds_ib_regq_destroy(regq);
	up_write(&regq->lock);
}
