// SPDX-License-Identifier: GPL-2.0
/*
 * Send a software HCA mutations of valid frames. It must keep answering, and
 * must not write outside the memory that it was given. ib_input.sh sets
 * DEVICE, CABLE, SEED and FUZZ_FRAMES.
 */

#define _GNU_SOURCE
#include <stdalign.h>
#include <stdlib.h>

#include "ib_peer.h"

#define BATCH		32
#define REGION		8192
#define GUARD		4096
#define PICK(...)	((const uint32_t[]) { __VA_ARGS__ })[random() % \
			 (sizeof((const uint32_t[]) { __VA_ARGS__ }) / sizeof(uint32_t))]

static alignas(4096) uint8_t memory[GUARD + REGION + GUARD];
static uint8_t port_info[64];
static struct ibv_qp *ud, *connected[8];
static struct ibv_mr *mr;

static void valid_mad(struct frame *f)
{
	uint8_t class = PICK(DIRECTED, DIRECTED, LID_ROUTED, PERF_CLASS), *mad;
	uint16_t attr = class == PERF_CLASS ? PICK(0x01, 0x12, 0x1d) :
			PICK(NODE_DESC, NODE_INFO, GUID_INFO, PORT_INFO, PORT_INFO, PKEY_TABLE);

	mad = mad_frame(f, class, PICK(GET, SET), attr, 0);
	mad[MAD_DATA + 1] = 1;
	if (attr == PORT_INFO)
		memcpy(mad + MAD_DATA, port_info, sizeof(port_info));
	if (attr == PKEY_TABLE)
		put_be(mad + MAD_DATA, 2, 0xffff);
}

/* The first request or response that a connected QP expects, of any opcode. */
static void valid_transport(struct frame *f)
{
	struct ibv_qp *qp = connected[random() % 8];
	uint8_t opcode = (qp->qp_type == IBV_QPT_UC ? 0x20 : 0) | random() % 0x1e;
	uint32_t payload = PICK(0, 8, 64, 1024);
	uint8_t *next;

	next = packet(f, random() % 4 == 0, opcode, qp->qp_num, PICK(0, 4, 16, 20, 28) + payload);
	if (opcode < 0x0d || opcode > 0x12) {
		put_be(next, 8, (uintptr_t)mr->addr + PICK(0, REGION - 64, REGION - 8));
		put_be(next + 8, 4, mr->rkey);
		put_be(next + 12, 4, payload ?: 64);
	}
}

static void valid_frame(struct frame *f)
{
	switch (random() % 16) {
	case 0 ... 5:
		valid_mad(f);
		break;
	case 6 ... 7:
		datagram(f, random() % 2, ud->qp_num, PICK(0, 64, 4096));
		break;
	case 8:
		datagram(f, true, MULTICAST_QPN, 64);
		break;
	default:
		valid_transport(f);
	}
}

static void mutate(struct frame *f)
{
	size_t at = random() % (f->length < 160 ? f->length : PICK(40, 160));

	switch (random() % 8) {
	case 0 ... 2:
		f->bytes[at] ^= 1 << random() % 8;
		break;
	case 3 ... 4:
		f->bytes[at] = random();
		break;
	case 5:
		memset(f->bytes + at, PICK(0, 0x7f, 0x80, 0xff), PICK(1, 2, 4, 8));
		break;
	default:
		f->length = 1 + random() % PICK(f->length, sizeof(f->bytes));
		if (f->length > FRAME_LRH && random() % 2) {
			f->length &= ~3;
			put_be(f->bytes + FRAME_LRH + LRH_WORDS, 2, (f->length - FRAME_LRH) / 4);
		}
	}
}

/* An M_Key would lock us out, and a link that goes down later would race. */
static void keep_control(struct frame *f)
{
	uint8_t *mad = frame_bth(f) + BTH_LEN + DETH_LEN, *info = mad + MAD_DATA;

	if (get_be(mad + MAD_ATTR, 2) != PORT_INFO)
		return;
	put_be(info + PI_MKEY, 8, 0);
	if (info[PI_PHYS] >> 4 == 2 || info[PI_PHYS] >> 4 == 3)
		info[PI_PHYS] &= 0xf;
	if ((info[PI_STATE] & 0xf) == IBV_PORT_DOWN)
		info[PI_STATE] = 0;
}

static void restore(void)
{
	struct ibv_sge sge = sge_of(mr, 0, 8);
	struct ibv_wc wc;
	int i;

	activate();
	set_pkeys(0, 0);
	get_port_info(port_info);

	connect_to_peer(ud, 0);
	for (i = 0; i < 4; i++)
		post_recv(ud, sge_of(mr, REGION - 128, 128));
	for (i = 0; i < 8; i++) {
		connect_to_peer(connected[i], 0);
		post_recv(connected[i], sge_of(mr, REGION - 1024, 1024));
		if (connected[i]->qp_type == IBV_QPT_RC)
			post_send(connected[i], (struct ibv_send_wr) {
				.opcode = PICK(IBV_WR_SEND, IBV_WR_RDMA_READ,
					       IBV_WR_ATOMIC_FETCH_AND_ADD),
				.sg_list = &sge, .num_sge = 1,
			});
	}
	while (ibv_poll_cq(cq, 1, &wc))
		;
}

static void batch(void)
{
	struct frame f;
	int i, n;

	restore();
	for (i = 0; i < BATCH; i++) {
		if (i == BATCH - 1)
			training_frame(&f, random());
		else
			valid_frame(&f);
		for (n = random() % 4; n; n--)
			mutate(&f);
		keep_control(&f);
		if (f.length >= FRAME_LRH + LRH_LEN + BTH_LEN + ICRC_LEN && random() % 16)
			seal(&f);
		send_frame(&f);
	}

	/* Out of reach of the batch's own transaction IDs */
	last_tid += 1 << 20;
	train();
	barrier();
	for (i = 0; i < GUARD; i++)
		EXPECT("a guard byte", memory[i] | memory[GUARD + REGION + i], 0);
}

/* A run can have any number of frames. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	(7 * 24 * 3600)

TEST(mutations)
{
	long left;
	int i;

	running_case = _metadata;
	peer_open(setting("DEVICE"), setting("CABLE"));
	srandom(atol(setting("SEED")));

	mr = register_buffer(memory + GUARD, REGION);
	ud = create_qp(IBV_QPT_UD, 4, NULL);
	EXPECT("attaching", ibv_attach_mcast(ud, &group, 0xc001), 0);
	for (i = 0; i < 8; i++)
		connected[i] = create_qp(i < 6 ? IBV_QPT_RC : IBV_QPT_UC, 4, NULL);

	for (left = atol(setting("FUZZ_FRAMES")); left > 0; left -= BATCH)
		batch();
}

TEST_HARNESS_MAIN
