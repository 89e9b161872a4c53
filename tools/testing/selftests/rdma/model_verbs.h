/* SPDX-License-Identifier: GPL-2.0 */
/* Set the two QPs up, and post a program to them. */
#ifndef MODEL_VERBS_H
#define MODEL_VERBS_H

#include <sys/param.h>

#include "model_random.h"
#include "model_types.h"

#define PSN_MASK	0xffffff
#define PSN_STRIDE	0x10000		/* more than a round's packets */
#define MODEL_ACCESS	(REMOTE_ACCESS | ACCESS_FLUSH_GLOBAL)

static uint64_t id_of(int index)
{
	return round_number << 8 | index;
}

/* Leave out what this device lacks, and all that few adapters have. */
static void fit_setup_to(const char *device)
{
	struct ibv_device_attr attr;
	struct ibv_port_attr port;

	open_device(device);
	if (ibv_query_device(pd->context, &attr) || ibv_query_port(pd->context, 1, &port))
		errx(1, "cannot query %s", device);

	setup.portable = true;
	setup.kinds &= ~(1 << SEND_INV | 1 << BIND | 1 << LOCAL_INV |
			 1 << ATOMIC_WRITE | 1 << FLUSH);
	if (attr.atomic_cap == IBV_ATOMIC_NONE)
		setup.kinds &= ~(1 << FETCH_ADD | 1 << CMP_SWAP);
	setup.mtu = MIN(setup.mtu, 128U << port.active_mtu);
	setup.credits = MIN(setup.credits, MIN(attr.max_qp_rd_atom, attr.max_qp_init_rd_atom));
	setup.max_inline = 32;
	/* A real retry count runs out, so a retry must be rare. */
	setup.timeout = 18;
	setup.sqd = false;
	setup.error = false;
	setup.reset = false;
}

static struct ibv_qp *create_plain_qp(struct flow *flow, struct ibv_qp_cap cap)
{
	struct ibv_qp *qp = ibv_create_qp(flow->pd, &(struct ibv_qp_init_attr) {
		.send_cq = flow->send_cq, .recv_cq = flow->recv_cq, .qp_type = IBV_QPT_RC,
		.cap = cap,
	});

	if (!qp)
		err(1, "creating a QP");
	return qp;
}

static int model_access(void)
{
	if (!setup.portable)
		return MODEL_ACCESS;
	return setup.kinds & (1 << FETCH_ADD | 1 << CMP_SWAP) ?
	       REMOTE_ACCESS : REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC;
}

static void open_end(struct flow *flow, const char *device)
{
	struct ibv_qp_cap cap = { setup.depth, setup.depth, MAX_SGES, MAX_SGES, setup.max_inline };
	bool flush = setup.kinds & 1 << FLUSH;

	open_device(device);
	flow->pd = pd;
	flow->send_cq = cq;
	flow->recv_cq = ibv_create_cq(pd->context, MAX_DEPTH + 1, NULL, NULL, 0);
	if (!flow->recv_cq)
		err(1, "creating a CQ");
	flow->qp = setup.portable ? create_plain_qp(flow, cap) :
				    create_qp_ex(pd, flow->send_cq, flow->recv_cq, cap, &flush);
	if (!flush)
		setup.kinds &= ~(1 << FLUSH);
	flow->first_psn = one_in(2) ? PSN_MASK - below(300) : below(PSN_MASK);
}

static void find_path(struct flow *flow, int gid_index)
{
	struct ibv_context *peer = flow->reverse->pd->context;
	struct ibv_port_attr port;

	if (ibv_query_port(peer, 1, &port) ||
	    ibv_query_gid(peer, 1, gid_index, &flow->path.grh.dgid))
		errx(1, "cannot query the port, or its GID %d", gid_index);
	flow->path.port_num = 1;
	flow->path.dlid = port.lid;
	flow->path.is_global = one_in(2) || port.link_layer == IBV_LINK_LAYER_ETHERNET;
	flow->path.grh.sgid_index = gid_index;
	flow->path.grh.hop_limit = 64;
}

static void make_memory(struct flow *flow)
{
	size_t half = offsetof(struct memory, target);

	flow->actual = aligned_alloc(4096, sizeof(struct memory));
	flow->expected = malloc(sizeof(struct memory));
	if (!flow->actual || !flow->expected)
		err(1, "allocating memory");
	memset(flow->actual, 0xa5, sizeof(struct memory));
	fill_randomly(flow->actual->source, AREA_SIZE);
	fill_randomly(flow->actual->target, AREA_SIZE);
	*flow->expected = *flow->actual;

	flow->local_mr = ibv_reg_mr(flow->pd, flow->actual, half, IBV_ACCESS_LOCAL_WRITE);
	flow->remote_mr = ibv_reg_mr(flow->reverse->pd, flow->actual->target, half,
				     IBV_ACCESS_LOCAL_WRITE | model_access() |
				     (setup.portable ? 0 : IBV_ACCESS_MW_BIND));
	if (!flow->local_mr || !flow->remote_mr)
		err(1, "registering memory");
}

static void renew_windows(struct flow *flow)
{
	for (struct window *window = flow->windows; window < flow->windows + WINDOWS; window++) {
		if (window->mw && ibv_dealloc_mw(window->mw))
			errx(1, "cannot free a window");
		window->mw = ibv_alloc_mw(flow->reverse->pd, IBV_MW_TYPE_2);
		if (!window->mw)
			err(1, "allocating a window");
		window->key = window->mw->rkey;
		window->bound = false;
	}
}

/* Packets of the last connection may still be on the link, and count as old. */
static void connect_flows(void)
{
	for_each_flow() {
		if (!setup.portable)
			renew_windows(flow);
		start_qp(flow->qp, (struct ibv_qp_attr) {
			.ah_attr = flow->path, .dest_qp_num = flow->reverse->qp->qp_num,
			.path_mtu = IBV_MTU_256 + __builtin_ctz(setup.mtu / 256),
			.sq_psn = flow->first_psn, .rq_psn = flow->reverse->first_psn,
			.max_rd_atomic = setup.credits, .max_dest_rd_atomic = setup.credits,
			.qp_access_flags = model_access(), .timeout = setup.timeout,
			/* To rxe, both of these counts mean no limit. */
			.retry_cnt = 7, .rnr_retry = 7, .min_rnr_timer = 18,
		});
	}
}

static int make_sges(struct ibv_sge *sges, const struct pieces *pieces, const uint8_t *area,
		     uint32_t key)
{
	for (int i = 0; i < pieces->count; i++)
		sges[i] = (struct ibv_sge) {
			(uintptr_t)area + pieces->at[i].offset, pieces->at[i].length, key
		};
	return pieces->count;
}

/* Post the receives that the requests before that index take. */
static void post_receives(struct flow *flow, int end)
{
	for (; flow->receives_posted < end; flow->receives_posted++) {
		const struct request *request = &flow->requests[flow->receives_posted];
		struct ibv_recv_wr wr = { .wr_id = id_of(flow->receives_posted) }, *bad;
		struct ibv_sge sges[MAX_SGES];

		if (!takes_receive(request))
			continue;
		wr.sg_list = sges;
		wr.num_sge = make_sges(sges, &request->receive, flow->actual->inbox,
				       flow->remote_mr->lkey);
		errno = ibv_post_recv(flow->reverse->qp, &wr, &bad);
		if (errno)
			err(1, "posting a receive");
	}
}

static void make_wr(struct flow *flow, int index, struct ibv_send_wr *wr, struct ibv_sge *sges)
{
	const struct request *request = &flow->requests[index];
	uint64_t address = (uintptr_t)flow->actual->target + request->remote;
	uint32_t key = request->window ? request->window->key : flow->remote_mr->rkey;
	struct window *window = request->window;

	*wr = (struct ibv_send_wr) {
		.wr_id = id_of(index), .opcode = kinds[request->kind].wr_opcode,
		.send_flags = request->flags, .sg_list = sges, .wr.rdma = { address, key },
	};
	wr->num_sge = make_sges(sges, &request->local,
				returns_data(request) ? flow->actual->landing :
							flow->actual->source,
				request->flags & IBV_SEND_INLINE ? 0 : flow->local_mr->lkey);

	if (is_atomic(request)) {
		wr->wr.atomic.compare_add = request->operand;
		wr->wr.atomic.swap = request->swap;
		wr->wr.atomic.rkey = key;
	} else if (request->kind == SEND_IMM || request->kind == WRITE_IMM) {
		wr->imm_data = request->immediate;
	} else if (request->kind == SEND_INV || request->kind == LOCAL_INV) {
		wr->invalidate_rkey = key;
	} else if (request->kind == BIND) {
		window->mw->rkey = key;
		window->key = ibv_inc_rkey(key);
		wr->bind_mw.mw = window->mw;
		wr->bind_mw.rkey = window->key;
		wr->bind_mw.bind_info = (struct ibv_mw_bind_info) {
			flow->reverse->remote_mr, (uintptr_t)flow->reverse->actual->target,
			AREA_SIZE, REMOTE_ACCESS
		};
	}
}

/*
 * Only these need the ibv_wr_*() calls. The others avoid them, because rxe's
 * ibv_wr_set_sge_list() miscounts the length of a list.
 */
static bool is_extended(const struct request *request)
{
	return request->kind == ATOMIC_WRITE || request->kind == FLUSH;
}

static void post_extended(struct flow *flow)
{
	const struct request *request = &flow->requests[flow->posted];
	uint64_t address = (uintptr_t)flow->actual->target + request->remote;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(flow->qp);

	ibv_wr_start(qp);
	qp->wr_id = id_of(flow->posted++);
	qp->wr_flags = request->flags;
	if (request->kind == FLUSH)
		wr_flush(qp, flow->remote_mr->rkey, address, request->length);
	else
		ibv_wr_atomic_write(qp, flow->remote_mr->rkey, address, &request->operand);
	errno = ibv_wr_complete(qp);
	if (errno)
		err(1, "posting a %s", kinds[request->kind].name);
}

/* Post the next list of requests, which stops before that index at the latest. */
static void post_list(struct flow *flow, int end)
{
	struct ibv_sge sges[MAX_DEPTH][MAX_SGES];
	struct ibv_send_wr wrs[MAX_DEPTH];
	int n = 0;

	if (flow->posted >= end)
		return;
	if (is_extended(&flow->requests[flow->posted])) {
		post_extended(flow);
		return;
	}
	do {
		make_wr(flow, flow->posted, &wrs[n], sges[n]);
		if (n)
			wrs[n - 1].next = &wrs[n];
		n++;
	} while (!flow->requests[flow->posted++].rings && flow->posted < end &&
		 !is_extended(&flow->requests[flow->posted]));
	post_send(flow->qp, wrs[0]);
}

#endif /* MODEL_VERBS_H */
