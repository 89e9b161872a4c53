/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two connected RC QPs each run a program, one round at a time. A flow is one
 * QP's requests with all that they touch at both ends. The flows share no
 * memory, so the order in which they interleave does not matter.
 */
#ifndef MODEL_TYPES_H
#define MODEL_TYPES_H

#include <stdio.h>
#include <stdlib.h>

#include "verbs.h"

#define MAX_DEPTH	63
#define MAX_SGES	4
#define MAX_INLINE	512
#define MAX_LENGTH	(40 << 10)
#define AREA_SIZE	(64 << 10)
#define ARENA_SIZE	(192 << 10)
#define MAX_GAP		8	/* between buffers, where a stray byte shows */
#define WINDOWS		4

enum kind {
	SEND, SEND_IMM, SEND_INV, WRITE, WRITE_IMM, READ, FETCH_ADD, CMP_SWAP,
	ATOMIC_WRITE, FLUSH, BIND, LOCAL_INV, KINDS
};

static const struct {
	const char *name;
	int wr_opcode, wc_opcode;
} kinds[KINDS] = {
	[SEND]		= { "send", IBV_WR_SEND, IBV_WC_SEND },
	[SEND_IMM]	= { "send_imm", IBV_WR_SEND_WITH_IMM, IBV_WC_SEND },
	[SEND_INV]	= { "send_inv", IBV_WR_SEND_WITH_INV, IBV_WC_SEND },
	[WRITE]		= { "write", IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE },
	[WRITE_IMM]	= { "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE },
	[READ]		= { "read", IBV_WR_RDMA_READ, IBV_WC_RDMA_READ },
	[FETCH_ADD]	= { "fetch_add", IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD },
	[CMP_SWAP]	= { "cmp_swap", IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP },
	[ATOMIC_WRITE]	= { "atomic_write", IBV_WR_ATOMIC_WRITE, IBV_WC_ATOMIC_WRITE },
	[FLUSH]		= { "flush", WR_FLUSH, WC_FLUSH },
	[BIND]		= { "bind", IBV_WR_BIND_MW, IBV_WC_BIND_MW },
	[LOCAL_INV]	= { "local_inv", IBV_WR_LOCAL_INV, IBV_WC_LOCAL_INV },
};

/* What one flow has at its requester and at its responder. */
struct memory {
	uint8_t source[AREA_SIZE];	/* what sends and writes carry */
	uint8_t landing[ARENA_SIZE];	/* what reads and atomics return */
	uint8_t target[AREA_SIZE];	/* what remote operations work on */
	uint8_t inbox[ARENA_SIZE];	/* the receive buffers */
};

/* A scatter list, as offsets into one area of struct memory. */
struct pieces {
	int count;
	struct {
		uint32_t offset, length;
	} at[MAX_SGES];
};

/* A type 2 memory window over the whole target of a flow. */
struct window {
	struct ibv_mw *mw;
	uint32_t key;
	bool bound;
	enum { KEPT, LENT, CHANGED } turn;	/* who may use it in this round */
};

struct request {
	enum kind kind;
	unsigned int flags;
	uint32_t length;
	uint32_t remote;		/* an offset into the target */
	uint32_t immediate;
	uint64_t operand, swap;
	struct pieces local, receive;
	struct window *window;
	bool rings;			/* it ends a list for ibv_post_send() */
};

struct flow {
	char name;
	struct flow *reverse;

	/* The requester's end, which is also the responder of the reverse flow. */
	struct ibv_pd *pd;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct ibv_ah_attr path;
	uint32_t first_psn;

	struct memory *actual, *expected;
	struct ibv_mr *local_mr, *remote_mr;
	struct window windows[WINDOWS];

	uint8_t old_target[AREA_SIZE];	/* as it was before this round */
	struct request requests[MAX_DEPTH];

	/* Each round starts with all fields from here on at zero. */
	uint32_t landing_used, inbox_used;
	int count, early_receives;

	/* The round's progress, as indices into the requests. */
	int posted, completed, succeeded;
	int receives_posted, receives_completed, receives_succeeded;
	bool broken, sends_flushed, receives_flushed;
};

/* Each seed uses only some features, so that rare pairs of them meet often. */
static struct {
	uint32_t seed, kinds, mtu, depth, credits, timeout;
	bool both_ways, empty, rnr, sqd, error, reset, spin;
	uint32_t max_inline;
	bool portable;	/* only what adapters have too */
} setup;

static struct flow flows[2];
static unsigned int round_number;

/* The body sees each as "flow". */
#define for_each_flow() for (struct flow *flow = flows; flow < flows + 2; flow++)

static bool is_send(const struct request *request)
{
	return request->kind == SEND || request->kind == SEND_IMM || request->kind == SEND_INV;
}

static bool is_write(const struct request *request)
{
	return request->kind == WRITE || request->kind == WRITE_IMM;
}

static bool is_atomic(const struct request *request)
{
	return request->kind == FETCH_ADD || request->kind == CMP_SWAP;
}

static bool returns_data(const struct request *request)
{
	return request->kind == READ || is_atomic(request);
}

static bool takes_receive(const struct request *request)
{
	return is_send(request) || request->kind == WRITE_IMM;
}

#endif /* MODEL_TYPES_H */
