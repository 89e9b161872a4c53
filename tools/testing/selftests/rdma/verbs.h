/* SPDX-License-Identifier: GPL-2.0 */
/* A device with one PD and one CQ, and QPs on it. Any failure ends the program. */
#ifndef VERBS_H
#define VERBS_H

#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)

/* Older headers lack the names for FLUSH, and these values are ABI. */
#define ACCESS_FLUSH_GLOBAL	0x100
#define QP_EX_WITH_FLUSH	0x800
#define WR_FLUSH		14
#define WC_FLUSH		8
#define FLUSH_GLOBAL		1
#define FLUSH_RANGE		0

static struct ibv_pd *pd;
static struct ibv_cq *cq;

static inline void open_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_context *context;

	while (device && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	context = device && *device ? ibv_open_device(*device) : NULL;
	pd = context ? ibv_alloc_pd(context) : NULL;
	cq = pd ? ibv_create_cq(context, 64, NULL, NULL, 0) : NULL;
	if (!cq)
		errx(1, "cannot use %s", name);
}

static inline struct ibv_qp *create_qp(enum ibv_qp_type type, unsigned int depth,
				       struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .srq = srq, .qp_type = type,
		.cap = { depth, depth, 2, 1, 0 },
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	if (!qp)
		err(1, "creating a QP");
	return qp;
}

/*
 * An RC QP that also takes atomic writes and, if *flush is set, flushes.
 * Clears *flush if the library cannot post one.
 */
static inline struct ibv_qp *create_qp_ex(struct ibv_pd *domain, struct ibv_cq *send_cq,
					  struct ibv_cq *recv_cq, struct ibv_qp_cap cap,
					  bool *flush)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = send_cq, .recv_cq = recv_cq, .qp_type = IBV_QPT_RC, .cap = cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, .pd = domain,
		.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE | (*flush ? QP_EX_WITH_FLUSH : 0),
	};
	struct ibv_qp *qp = ibv_create_qp_ex(domain->context, &attr);

	if (qp)
		return qp;
	if (!*flush)
		err(1, "creating an extended QP");
	*flush = false;
	return create_qp_ex(domain, send_cq, recv_cq, cap, flush);
}

/* This is ibv_wr_flush(), whose operation follows that of the atomic write. */
static inline void wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, size_t length)
{
	void (*flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, size_t length,
		      uint8_t type, uint8_t level);

	memcpy(&flush, (char *)qp + offsetof(struct ibv_qp_ex, wr_atomic_write) + sizeof(flush),
	       sizeof(flush));
	flush(qp, rkey, address, length, FLUSH_GLOBAL, FLUSH_RANGE);
}

static inline void move_qp(struct ibv_qp *qp, struct ibv_qp_attr attr,
			   enum ibv_qp_state state, int mask)
{
	attr.qp_state = state;
	errno = ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
	if (errno)
		err(1, "moving to state %d", state);
}

/* From RESET to RTS. With a timeout of 0, nothing is ever sent twice. */
static inline void start_qp(struct ibv_qp *qp, struct ibv_qp_attr attr)
{
	int rc = qp->qp_type == IBV_QPT_RC, ud = qp->qp_type == IBV_QPT_UD;

	attr.port_num = 1;
	attr.path_mtu = attr.path_mtu ?: IBV_MTU_1024;
	move_qp(qp, attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		(ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
	move_qp(qp, attr, IBV_QPS_RTR,
		(ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		(rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0));
	move_qp(qp, attr, IBV_QPS_RTS, IBV_QP_SQ_PSN |
		(rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		      IBV_QP_MAX_QP_RD_ATOMIC : 0));
}

static inline struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	errno = ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init);
	if (errno)
		err(1, "querying a QP");
	return attr;
}

static inline void start_drain(struct ibv_qp *qp)
{
	move_qp(qp, (struct ibv_qp_attr) { .en_sqd_async_notify = 1 }, IBV_QPS_SQD,
		IBV_QP_EN_SQD_ASYNC_NOTIFY);
}

/* Return: the type of the next asynchronous event, or -1 if none comes in that time. */
static inline int next_event(struct ibv_context *context, int milliseconds)
{
	struct pollfd readable = { .fd = context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	if (poll(&readable, 1, milliseconds) != 1 || ibv_get_async_event(context, &event))
		return -1;
	ibv_ack_async_event(&event);
	return event.event_type;
}

static inline struct ibv_mr *register_buffer(void *buffer, size_t length)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, length, IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);

	if (!mr)
		err(1, "registering memory");
	return mr;
}

static inline struct ibv_sge sge_of(struct ibv_mr *mr, size_t offset, uint32_t length)
{
	return (struct ibv_sge) { (uintptr_t)mr->addr + offset, length, mr->lkey };
}

static inline void post_recv(struct ibv_qp *qp, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .wr_id = sge.addr, .sg_list = &sge, .num_sge = 1 }, *bad;

	errno = qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad);
	if (errno)
		err(1, "posting a receive");
}

static inline void post_send(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	errno = ibv_post_send(qp, &wr, &bad);
	if (errno)
		err(1, "posting a send");
}

/* Completions of other QPs are skipped. */
static inline struct ibv_wc next_completion(struct ibv_qp *qp)
{
	time_t deadline = time(NULL) + 20;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) != 1 || wc.qp_num != qp->qp_num) {
		if (time(NULL) > deadline)
			errx(1, "QP %u has no completion", qp->qp_num);
		usleep(1000);
	}
	return wc;
}

#endif /* VERBS_H */
