// SPDX-License-Identifier: GPL-2.0
/* What both ends of a connection do: events, the QP and the checked message. */

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#include "storm.h"

#define MAX_QUEUES	64
#define MAX_CQ_SIZE	16384
#define FAKE_QPN_BASE	0x800000

/* A device's CQ. One with a channel carries messages; one without is idle. */
static struct queue {
	struct ibv_context *verbs;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
} queues[MAX_QUEUES];

static size_t nr_queues;
static const struct handlers *handle;

/* The CM refuses a QPN that the same peer is using already. */
static atomic_uint *next_fake_qpn;

void conn_init(void)
{
	unsigned int start;

	if (getrandom(&start, sizeof(start), GRND_NONBLOCK) < 0)
		start = now_ns();
	next_fake_qpn = shared_alloc(1, sizeof(*next_fake_qpn));
	*next_fake_qpn = start;
}

struct rdma_event_channel *open_channel(const struct handlers *handlers)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	if (!channel)
		fatal("cannot open rdma-cm: %m; it needs an RDMA device and the rdma_ucm module");
	handle = handlers;
	return channel;
}

/* A node of a job also has the far end of the others' connections. */
static long qps_in_each_round(void)
{
	if (!opt.job)
		return nr_hosts;
	return opt.mode == MODE_RECONNECT ? 1 : 2 * (nr_hosts - 1);
}

static void check_device(struct ibv_context *verbs,
			 const struct ibv_device_attr *attr)
{
	long qps = opt.processes * open_at_once(qps_in_each_round());

	if (!opt.server && qps > attr->max_qp)
		fatal("this run needs %ld QPs but %s has %d", qps,
		      ibv_get_device_name(verbs->device), attr->max_qp);
}

static struct ibv_cq *get_cq(struct ibv_context *verbs, bool messages)
{
	struct ibv_device_attr attr;
	struct queue *q;
	int size = 16;

	for (q = queues; q < queues + nr_queues; q++)
		if (q->verbs == verbs && !!q->channel == messages)
			return q->cq;

	if (nr_queues == MAX_QUEUES)
		fatal("too many devices; use --bind");
	errno = ibv_query_device(verbs, &attr);
	if (errno)
		return NULL;
	check_device(verbs, &attr);

	q->verbs = verbs;
	q->channel = NULL;
	if (messages) {
		size = opt.server ? MAX_CQ_SIZE : size + 2 * opt.window * nr_hosts;
		if (size > attr.max_cqe)
			size = attr.max_cqe;
		q->channel = ibv_create_comp_channel(verbs);
		if (!q->channel)
			return NULL;
	}
	q->cq = ibv_create_cq(verbs, size, NULL, q->channel, 0);
	if (!q->cq)
		fatal("cannot create a CQ of %d entries: %m; see ulimit -l", size);
	if (messages)
		ibv_req_notify_cq(q->cq, 0);
	nr_queues++;
	return q->cq;
}

/* Differs by connection, direction and offset. */
static uint8_t pattern(const struct conn *conn, bool from_server, uint32_t i)
{
	uint32_t x = (conn->seed * 2 + from_server) * 0x9e3779b1 + i;

	x = (x ^ x >> 15) * 0x85ebca6b;
	return x >> 24;
}

static bool is_intact(const struct conn *conn, uint32_t length)
{
	uint32_t i;

	for (i = 0; i < conn->message; i++)
		if (conn->buffer[conn->message + i] != pattern(conn, !opt.server, i))
			return false;
	return length == conn->message;
}

static void drain(struct ibv_cq *cq)
{
	struct conn *conn;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) > 0) {
		conn = (struct conn *)(uintptr_t)wc.wr_id;
		if (conn->closing || wc.status == IBV_WC_WR_FLUSH_ERR)
			continue;
		if (wc.status)
			handle->message(conn, wc.status, false);
		else if (wc.opcode == IBV_WC_RECV)
			handle->message(conn, wc.status, is_intact(conn, wc.byte_len));
	}
}

static void dispatch_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_event *event, copy;
	struct hello hello = {};

	if (rdma_get_cm_event(channel, &event)) {
		if (errno == EINTR)
			return;
		fatal("cannot read an rdma-cm event: %m");
	}
	copy = *event;
	/* An older client's is shorter. */
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && event->param.conn.private_data)
		memcpy(&hello, event->param.conn.private_data,
		       MIN(event->param.conn.private_data_len, sizeof(hello)));
	rdma_ack_cm_event(event);
	handle->event(&copy, &hello);
}

/* Wait for an event or some completions, and call their handlers. */
void dispatch(struct rdma_event_channel *channel, int timeout_ms)
{
	struct pollfd fds[MAX_QUEUES + 1];
	bool messages = false;
	struct ibv_cq *cq;
	size_t i, n;
	void *unused;

	for (n = 0; n < nr_queues; n++) {
		fds[n].fd = queues[n].channel ? queues[n].channel->fd : -1;
		fds[n].events = POLLIN;
		messages |= !!queues[n].channel;
	}
	if (!messages && timeout_ms < 0) {
		dispatch_event(channel);
		return;
	}

	fds[n] = (struct pollfd) { channel->fd, POLLIN, 0 };
	if (poll(fds, n + 1, timeout_ms) < 0)
		return;
	for (i = 0; i < n; i++) {
		if (!fds[i].revents)
			continue;
		if (ibv_get_cq_event(queues[i].channel, &cq, &unused)) {
			/* The device is gone, and the CM will say so. */
			queues[i] = (struct queue) {};
			continue;
		}
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
		drain(cq);
	}
	if (fds[n].revents)
		dispatch_event(channel);
}

static int post_receive(struct conn *conn)
{
	struct ibv_recv_wr wr = { .wr_id = (uintptr_t)conn, .num_sge = 1 }, *bad;
	size_t size = 2 * conn->message;
	struct ibv_sge sge;
	void *buffer;

	if (posix_memalign(&buffer, sysconf(_SC_PAGESIZE), size))
		return -ENOMEM;
	conn->buffer = memset(buffer, 0, size);
	conn->mr = ibv_reg_mr(conn->id->pd, buffer, size, IBV_ACCESS_LOCAL_WRITE);
	if (!conn->mr)
		return -errno;

	sge.addr = (uintptr_t)conn->buffer + conn->message;
	sge.length = conn->message;
	sge.lkey = conn->mr->lkey;
	wr.sg_list = &sge;
	return -ibv_post_recv(conn->id->qp, &wr, &bad);
}

/* Get ready to connect or accept with @param. Return: 0 or -errno. */
int conn_prepare(struct conn *conn, bool use_qp, struct rdma_conn_param *param)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { 1, 1, 1, 1, 0 },
	};

	*param = (struct rdma_conn_param) { .retry_count = 7, .rnr_retry_count = 7 };
	if (!use_qp) {
		if (conn->id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
			return -EOPNOTSUPP;
		param->qp_num = FAKE_QPN_BASE + (*next_fake_qpn)++ % (FAKE_QPN_BASE - 1);
		return 0;
	}

	attr.send_cq = get_cq(conn->id->verbs, conn->message);
	attr.recv_cq = attr.send_cq;
	if (!attr.send_cq || rdma_create_qp(conn->id, NULL, &attr))
		return errno ? -errno : -EIO;
	return conn->message ? post_receive(conn) : 0;
}

int conn_send(struct conn *conn)
{
	struct ibv_sge sge = { (uintptr_t)conn->buffer, conn->message, conn->mr->lkey };
	struct ibv_send_wr wr = {
		.wr_id = (uintptr_t)conn,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
	}, *bad;
	uint32_t i;

	for (i = 0; i < conn->message; i++)
		conn->buffer[i] = pattern(conn, opt.server, i);
	return -ibv_post_send(conn->id->qp, &wr, &bad);
}

/* Afterwards no completion or event refers to @conn. */
void conn_close(struct conn *conn)
{
	struct ibv_cq *cq;

	conn->closing = true;
	if (conn->id->qp) {
		cq = conn->id->qp->recv_cq;
		rdma_destroy_qp(conn->id);
		if (conn->message)
			drain(cq);
	}
	if (conn->mr)
		ibv_dereg_mr(conn->mr);
	free(conn->buffer);
	rdma_destroy_id(conn->id);
	conn->id = NULL;
	conn->mr = NULL;
	conn->buffer = NULL;
}
