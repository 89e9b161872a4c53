/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Act as the port at the other end of a software HCA's cable, and as its subnet
 * manager. Written from Documentation/infiniband/rxe_ib.rst and the IBA, so it
 * checks the format too.
 */
#ifndef IB_PEER_H
#define IB_PEER_H

#include <net/if.h>
#include <sched.h>
#include <stdio.h>

#include "expect.h"
#include "verbs.h"
#include "wire.h"
#include "ib_frame.h"

#define HCA_LID		0x20
#define PEER_LID	0x30
#define PEER_QPN	0x77
#define PEER_EPOCH	0x5eed
#define UD_QKEY		0x1234

enum { GET = 0x01, SET = 0x02, GET_RESP = 0x81 };
enum { NODE_DESC = 0x10, NODE_INFO = 0x11, GUID_INFO = 0x14, PORT_INFO = 0x15, PKEY_TABLE = 0x16 };
enum { PERF_CLASS = 0x04, LID_ROUTED = 0x01, DIRECTED = 0x81 };
/* Offsets in a MAD, and in PortInfo */
enum { MAD_CLASS = 1, MAD_VERSION, MAD_METHOD, MAD_STATUS, MAD_TID = 8, MAD_ATTR = 16,
	MAD_MOD = 20, SMP_MKEY = 24, MAD_DATA = 64 };
enum { PI_MKEY = 0, PI_PREFIX = 8, PI_LID = 16, PI_SM_LID = 18, PI_LEASE = 26, PI_STATE = 32,
	PI_PHYS = 33, PI_PROTECT_LMC = 34, PI_MTU = 36, PI_MKEY_VIOLATIONS = 44,
	PI_PKEY_VIOLATIONS = 46, PI_QKEY_VIOLATIONS = 48, PI_REREGISTER = 51 };

static struct sockaddr_ll cable = {
	.sll_family = AF_PACKET, .sll_halen = ETH_ALEN, .sll_addr = { 1, 0x80, 0xc2, 0, 0, 0x0e },
};

static const union ibv_gid group = { { 0xff, 0x12, [15] = 1 } };
static const char *hca;
static uint32_t last_tid, mkey;
static int wire;

static inline void open_cable(const char *netdev)
{
	struct timeval deadline = { .tv_sec = 30 };
	cpu_set_t one_cpu;

	cable.sll_protocol = htons(CABLE_ETHERTYPE);
	cable.sll_ifindex = if_nametoindex(netdev);
	wire = socket(AF_PACKET, SOCK_DGRAM, 0);
	if (wire < 0 || bind(wire, (struct sockaddr *)&cable, sizeof(cable)) ||
	    setsockopt(wire, SOL_SOCKET, SO_RCVBUFFORCE, &(int) { 16 << 20 }, sizeof(int)) ||
	    setsockopt(wire, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof(deadline)))
		err(1, "%s", netdev);

	/* veth keeps frames in order only for one CPU. */
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
}

static inline void peer_open(const char *device, const char *netdev)
{
	hca = device;
	open_device(device);
	open_cable(netdev);
}

static inline void send_frame(const struct frame *f)
{
	if (sendto(wire, f->bytes, f->length, 0, (struct sockaddr *)&cable, sizeof(cable)) < 0)
		err(1, "sending %zu bytes", f->length);
}

static inline void receive_frame(struct frame *f)
{
	ssize_t length = recv(wire, f->bytes, sizeof(f->bytes), 0);

	if (length < 0)
		err(1, "waiting for the HCA");
	f->length = length;
	if (f->bytes[FRAME_KIND] == KIND_PACKET)
		EXPECT("the HCA's ICRC", stored_icrc(f), icrc(f));
}

static inline void training_frame(struct frame *f, uint32_t peer_epoch)
{
	*f = (struct frame) { 16, { 1, KIND_TRAINING, [12] = 1 } };
	put_be(f->bytes + 4, 4, PEER_EPOCH);
	put_be(f->bytes + 8, 4, peer_epoch);
}

/* Until the HCA answers that it is up with us. */
static inline void train(void)
{
	uint32_t epoch = 0;
	struct frame f;

	while (recv(wire, f.bytes, sizeof(f.bytes), MSG_DONTWAIT) >= 0)
		;
	do {
		training_frame(&f, epoch);
		send_frame(&f);
		do
			receive_frame(&f);
		while (f.bytes[FRAME_KIND] != KIND_TRAINING);
		epoch = get_be(f.bytes + 4, 4);
	} while (f.bytes[12] || get_be(f.bytes + 8, 4) != PEER_EPOCH);
}

/* A packet from the peer with @length bytes behind the BTH. Returns those. */
static inline uint8_t *packet(struct frame *f, bool global, uint8_t opcode, uint32_t qpn,
			      size_t length)
{
	size_t route = LRH_LEN + (global ? GRH_LEN : 0), rest = BTH_LEN + length + ICRC_LEN;
	uint8_t *lrh = f->bytes + FRAME_LRH, *grh = lrh + LRH_LEN, *bth = lrh + route;

	*f = (struct frame) { FRAME_LRH + route + rest, { 1, KIND_PACKET } };
	lrh[1] = global ? 3 : 2;
	put_be(lrh + LRH_DLID, 2, qpn == MULTICAST_QPN ? 0xc001 : HCA_LID);
	put_be(lrh + LRH_WORDS, 2, (route + rest) / 4);
	put_be(lrh + LRH_SLID, 2, PEER_LID);
	if (global) {
		union ibv_gid gid = group;

		if (qpn != MULTICAST_QPN)
			ibv_query_gid(pd->context, 1, 0, &gid);
		grh[0] = 0x60;
		put_be(grh + 4, 2, rest);
		grh[6] = 0x1b;
		memcpy(grh + 24, &gid, sizeof(gid));
	}
	bth[0] = opcode;
	put_be(bth + BTH_PKEY, 2, 0xffff);
	put_be(bth + BTH_QPN, 3, qpn);
	return bth + BTH_LEN;
}

/* Returns the payload. */
static inline uint8_t *datagram(struct frame *f, bool global, uint32_t qpn, size_t length)
{
	uint8_t *deth = packet(f, global, OPCODE_UD_SEND, qpn, DETH_LEN + length);

	put_be(deth, 4, qpn == 1 ? 0x80010000 : UD_QKEY);
	put_be(deth + 4, 4, qpn <= 1 ? qpn : PEER_QPN);
	return deth + DETH_LEN;
}

/* Returns the MAD. */
static inline uint8_t *mad_frame(struct frame *f, uint8_t class, uint8_t method, uint16_t attr,
				 uint32_t modifier)
{
	bool smp = class == LID_ROUTED || class == DIRECTED;
	uint8_t *mad = datagram(f, false, !smp, MAD_LEN);

	memcpy(mad, (uint8_t[]) { 1, class, 1, method }, 4);
	put_be(mad + MAD_TID + 4, 4, ++last_tid);
	put_be(mad + MAD_ATTR, 2, attr);
	put_be(mad + MAD_MOD, 4, modifier);
	if (smp) {
		f->bytes[FRAME_LRH] = 0xf0;
		put_be(mad + SMP_MKEY + 4, 4, mkey);
	}
	if (class == DIRECTED) {
		put_be(f->bytes + FRAME_LRH + LRH_DLID, 2, 0xffff);
		put_be(f->bytes + FRAME_LRH + LRH_SLID, 2, 0xffff);
		put_be(mad + 6, 2, 0x0101);
		put_be(mad + 32, 4, 0xffffffff);
		mad[129] = 1;
	}
	return mad;
}

static inline void seal_and_send(struct frame *f)
{
	seal(f);
	send_frame(f);
}

/* Wait for the reply to the latest MAD. Returns it, inside @f. */
static inline uint8_t *receive_reply(struct frame *f)
{
	uint8_t *mad = f->bytes + FRAME_LRH + LRH_LEN + BTH_LEN + DETH_LEN;

	do
		receive_frame(f);
	while (f->length < MAD_LEN || mad[MAD_METHOD] != GET_RESP ||
	       get_be(mad + MAD_TID + 4, 4) != last_tid);
	return mad;
}

static inline int mad_status(const uint8_t *mad)
{
	return get_be(mad + MAD_STATUS, 2) & 0x7fff;
}

/* One directed SMP, whose reply replaces @data. Returns its status. */
static inline int smp(uint8_t method, uint16_t attr, uint32_t modifier, uint8_t data[64])
{
	struct frame f;
	uint8_t *mad = mad_frame(&f, DIRECTED, method, attr, modifier);

	memcpy(mad + MAD_DATA, data, 64);
	seal_and_send(&f);
	mad = receive_reply(&f);
	memcpy(data, mad + MAD_DATA, 64);
	return mad_status(mad);
}

/* Everything sent before this has been looked at, and the HCA is alive. */
static inline void barrier(void)
{
	EXPECT("NodeInfo's status", smp(GET, NODE_INFO, 0, (uint8_t[64]) {}), 0);
}

/* As it is now, ready to be set again with no change of state. */
static inline void get_port_info(uint8_t info[64])
{
	EXPECT("PortInfo's status", smp(GET, PORT_INFO, 1, info), 0);
	info[PI_STATE] = 0;
	info[PI_PHYS] = 0;
}

static inline void set_pkeys(uint16_t second, uint16_t third)
{
	uint8_t block[64] = { 0xff, 0xff, second >> 8, second, third >> 8, third };

	EXPECT("P_KeyTable's status", smp(SET, PKEY_TABLE, 0, block), 0);
}

static inline void activate(void)
{
	uint8_t info[64] = {};
	int state;

	train();
	EXPECT("PortInfo's status", smp(GET, PORT_INFO, 1, info), 0);
	do {
		state = info[PI_STATE] & 0xf;
		put_be(info + PI_PREFIX, 8, 0xfe80ULL << 48);
		put_be(info + PI_LID, 2, HCA_LID);
		put_be(info + PI_SM_LID, 2, PEER_LID);
		info[PI_STATE] = state == IBV_PORT_ACTIVE ? 0 : state + 1;
		info[PI_PHYS] = 0;
		info[PI_PROTECT_LMC] = 0;
		info[PI_MTU] = IBV_MTU_4096 << 4;
		EXPECT("the status of a Set", smp(SET, PORT_INFO, 1, info), 0);
	} while ((info[PI_STATE] & 0xf) != IBV_PORT_ACTIVE);
}

static inline void connect_to_peer(struct ibv_qp *qp, uint16_t pkey_index)
{
	move_qp(qp, (struct ibv_qp_attr) {}, IBV_QPS_RESET, 0);
	start_qp(qp, (struct ibv_qp_attr) {
		.ah_attr = { .dlid = PEER_LID, .port_num = 1 }, .dest_qp_num = PEER_QPN,
		.pkey_index = pkey_index, .qkey = UD_QKEY, .qp_access_flags = REMOTE_ACCESS,
		.max_rd_atomic = 4, .max_dest_rd_atomic = 4,
	});
}

static inline long hw_counter(const char *name)
{
	char path[160];
	long value;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/hw_counters/%s", hca, name);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%ld", &value) != 1)
		err(1, "%s", path);
	fclose(file);
	return value;
}

#endif /* IB_PEER_H */
