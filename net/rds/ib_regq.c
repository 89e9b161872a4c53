// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A device's queue for registrations and invalidations.
 *
 * It is an RC QP that is connected to itself and never sends a packet. So MRs
 * need no connection, and their work requests neither wait behind data nor
 * take the lock of a data QP. Nothing orders two QPs, so each caller waits for
 * its completion. The QP is made on first use, and again after any error or a
 * change of the GID table.
 */

#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "ib_mr.h"

#define RDS_IB_REGQ_CALLERS	128
/* Only a flush posts more than one, and each of the two pools has one at a time. */
#define RDS_IB_REGQ_DEPTH	(RDS_IB_REGQ_CALLERS + 2 * RDS_IB_REGQ_BATCH)

/* A device that takes longer is taken for dead. */
#define RDS_IB_REGQ_TIMEOUT	(10 * HZ)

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

/* A RoCE QP keeps its GID's slot taken, so it must be one that RDS has anyway. */
static const struct ib_gid_attr *
rds_ib_regq_roce_gid(struct rds_ib_device *rds_ibdev, const struct in6_addr *addr)
{
	const struct ib_gid_attr *attr;
	union ib_gid gid;

	memcpy(&gid, addr, sizeof(gid));
	attr = rdma_find_gid(rds_ibdev->dev, &gid, IB_GID_TYPE_ROCE_UDP_ENCAP,
			     NULL);
	if (IS_ERR(attr))
		attr = rdma_find_gid(rds_ibdev->dev, &gid, IB_GID_TYPE_ROCE,
				     NULL);
	return attr;
}

/* Return: an InfiniBand port, an active one if possible, or 0. */
static u32 rds_ib_regq_ib_port(struct ib_device *dev)
{
	enum ib_port_state state;
	u32 port, found = 0;

	rdma_for_each_port(dev, port) {
		if (!rdma_protocol_ib(dev, port))
			continue;
		if (!ib_get_cached_port_state(dev, port, &state) &&
		    state == IB_PORT_ACTIVE)
			return port;
		found = found ?: port;
	}

	return found;
}

/* Fill in a path from a port to itself. The caller destroys it in any case. */
static int rds_ib_regq_own_path(struct rds_ib_device *rds_ibdev,
				const struct in6_addr *addr,
				struct rdma_ah_attr *ah)
{
	const struct ib_gid_attr *gid = rds_ib_regq_roce_gid(rds_ibdev, addr);
	struct ib_device *dev = rds_ibdev->dev;
	struct ib_port_attr port_attr;
	u32 port;
	int ret;

	port = IS_ERR(gid) ? rds_ib_regq_ib_port(dev) : gid->port_num;
	if (!port)
		return -ENODEV;
	ah->type = rdma_ah_find_type(dev, port);
	rdma_ah_set_port_num(ah, port);

	if (IS_ERR(gid) && rdma_is_grh_required(dev, port))
		gid = rdma_get_gid_attr(dev, port, 0);
	if (!IS_ERR(gid))
		rdma_move_grh_sgid_attr(ah, (union ib_gid *)&gid->gid, 0, 1, 0,
					gid);
	if (rdma_protocol_roce(dev, port))
		return rdma_read_gid_l2_fields(gid, NULL, ah->roce.dmac);

	ret = ib_query_port(dev, port, &port_attr);
	if (!ret)
		rdma_ah_set_dlid(ah, port_attr.lid);
	return ret;
}

static int rds_ib_regq_connect(struct rds_ib_device *rds_ibdev,
			       const struct in6_addr *addr, struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.path_mtu = IB_MTU_256,
		.dest_qp_num = qp->qp_num,
	};
	int ret;

	ret = rds_ib_regq_own_path(rds_ibdev, addr, &attr.ah_attr);
	if (ret)
		goto out;

	attr.port_num = rdma_ah_get_port_num(&attr.ah_attr);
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

static void rds_ib_regq_drop(struct work_struct *work)
{
	struct rds_ib_regq *regq = container_of(work, typeof(*regq), drop_work);

	down_write(&regq->lock);
	rds_ib_regq_destroy(regq);
	up_write(&regq->lock);
}

/* An address that has gone must get its slot back when it returns. */
static void rds_ib_regq_event(struct ib_event_handler *handler,
			      struct ib_event *event)
{
	struct rds_ib_regq *regq = container_of(handler, typeof(*regq), events);

	if (event->event == IB_EVENT_GID_CHANGE)
		queue_work(system_dfl_wq, &regq->drop_work);
}

static int rds_ib_regq_create(struct rds_ib_device *rds_ibdev,
			      const struct in6_addr *addr)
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

	if (!regq->events.device) {
		INIT_IB_EVENT_HANDLER(&regq->events, rds_ibdev->dev,
				      rds_ib_regq_event);
		ib_register_event_handler(&regq->events);
	}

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

	ret = rds_ib_regq_connect(rds_ibdev, addr, qp);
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
static int rds_ib_regq_enter(struct rds_ib_device *rds_ibdev,
			     const struct in6_addr *addr)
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
	ret = regq->qp ? 0 : rds_ib_regq_create(rds_ibdev, addr);
	if (ret)
		up_write(&regq->lock);
	else
		downgrade_write(&regq->lock);

	return ret;
}

/*
 * Some devices that have died complete nothing until their QP is moved to the
 * error state, and their removal waits for us. After a failure here the
 * completion may still come, until the QP is destroyed.
 */
static int rds_ib_regq_wait(struct rds_ib_device *rds_ibdev,
			    struct rds_ib_regq_wait *wait)
{
	unsigned long deadline = jiffies + RDS_IB_REGQ_TIMEOUT;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	while (!wait_for_completion_timeout(&wait->done, HZ / 4)) {
		if (!READ_ONCE(rds_ibdev->removed) &&
		    time_before(jiffies, deadline))
			continue;

		/* This ends the other callers' waits too. */
		ib_modify_qp(rds_ibdev->regq.qp, &attr, IB_QP_STATE);
		return -ETIMEDOUT;
	}

	return wait->status == IB_WC_SUCCESS ? 0 : -EIO;
}

/* Some drivers refuse a broken QP with the same error as a bad request. */
static bool rds_ib_regq_works(struct ib_qp *qp)
{
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr;

	return !ib_query_qp(qp, &attr, IB_QP_STATE, &init_attr) &&
	       attr.qp_state == IB_QPS_RTS;
}

/**
 * rds_ib_regq_run - carry out a chain of work requests, and wait for it once
 * @rds_ibdev: the device
 * @addr: a local address on it, whose GID a new QP takes on RoCE
 * @first: the chain; if it is longer than one, the caller holds a flush_lock
 *
 * Context: process; sleeps.
 * Return: 0, or -EIO if any part of the chain may or may not have been carried
 * out, or another error if none has. -EINVAL means that the device refuses the
 * first request. The device is done with the chain in each case.
 */
int rds_ib_regq_run(struct rds_ib_device *rds_ibdev,
		    const struct in6_addr *addr, struct ib_send_wr *first)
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

	ret = rds_ib_regq_enter(rds_ibdev, addr);
	if (ret)
		return ret == -EINVAL ? -EIO : ret;

	generation = regq->generation;
	down(&regq->callers);
	/* A device that completes at once then needs no wake-up. */
	local_bh_disable();
	ret = ib_post_send(regq->qp, first, &refused);
	local_bh_enable();
	if (!ret)
		ret = rds_ib_regq_wait(rds_ibdev, &wait);
	else if (ret != -EINVAL || refused != first ||
		 !rds_ib_regq_works(regq->qp))
		ret = -EIO;
	up(&regq->callers);
	up_read(&regq->lock);
	if (!ret || ret == -EINVAL)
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
	INIT_WORK(&regq->drop_work, rds_ib_regq_drop);
}

void rds_ib_regq_exit(struct rds_ib_regq *regq)
{
	if (regq->events.device)
		ib_unregister_event_handler(&regq->events);
	cancel_work_sync(&regq->drop_work);
	rds_ib_regq_drop(&regq->drop_work);
}
