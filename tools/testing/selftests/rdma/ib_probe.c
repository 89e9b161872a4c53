// SPDX-License-Identifier: GPL-2.0
/*
 * From the far end of its cable, check what a software HCA does with each kind
 * of good and bad frame and SMP. The device must be new, with 40 P_Keys.
 * ib_input.sh sets DEVICE and CABLE.
 */

#define _GNU_SOURCE
#include "ib_peer.h"

enum { BAD_VERSION = 0x04, UNSUPPORTED = 0x0c, INVALID = 0x1c };

static const char *const drops[] = {
	"bad_frame", "bad_icrc", "bad_address", "bad_transport", "bad_mad",
};

static uint8_t buffer[4096];
static struct ibv_qp *ud, *rc;
static struct ibv_mr *mr;

static long all_drops(void)
{
	long sum = 0;
	size_t i;

	for (i = 0; i < sizeof(drops) / sizeof(*drops); i++)
		sum += hw_counter(drops[i]);
	return sum;
}

/* That counter alone goes up by one. */
static void dropped(const char *what, const char *counter, const struct frame *f)
{
	long before = hw_counter(counter), total = all_drops();

	send_frame(f);
	barrier();
	/* sysfs keeps what it has read for the rest of the jiffy. */
	usleep(12000);
	EXPECT(what, hw_counter(counter) - before, 1);
	EXPECT(what, all_drops() - total, 1);
}

static void dropped_with(const char *what, const char *counter, struct frame f, size_t offset,
			 int length, uint64_t value)
{
	put_be(f.bytes + offset, length, value);
	seal(&f);
	dropped(what, counter, &f);
}

static void bad_frames(void)
{
	const size_t lrh = FRAME_LRH, next = lrh + LRH_LEN;
	struct frame f, cut;

	datagram(&f, false, ud->qp_num, 16);
	seal(&f);
	for (cut = f, cut.length = 1; cut.length < f.length; cut.length++)
		dropped("a truncated frame", "bad_frame", &cut);
	dropped_with("a frame version", "bad_frame", f, 0, 1, 2);
	dropped_with("a frame kind", "bad_frame", f, FRAME_KIND, 1, 2);
	dropped_with("a link version", "bad_frame", f, lrh, 1, 1);
	dropped_with("a raw packet", "bad_frame", f, lrh + 1, 1, 0);
	dropped_with("a length below the headers", "bad_frame", f, lrh + LRH_WORDS, 2, 5);
	dropped_with("another LID", "bad_address", f, lrh + LRH_DLID, 2, HCA_LID + 1);
	dropped_with("the permissive LID", "bad_address", f, lrh + LRH_DLID, 2, 0xffff);
	dropped_with("a multicast source", "bad_address", f, lrh + LRH_SLID, 2, 0xc000);
	dropped_with("data on VL15", "bad_address", f, lrh, 1, 0xf0);
	dropped_with("a reserved opcode", "bad_transport", f, next, 1, 0xff);
	dropped_with("RC to a UD QP", "bad_transport", f, next, 1, OPCODE_RC_SEND);
	dropped_with("no such QP", "bad_transport", f, next + BTH_QPN, 3, 0xabcde);
	dropped_with("a wrong Q_Key", "bad_transport", f, next + BTH_LEN, 4, UD_QKEY + 1);
	f.bytes[f.length - 8] ^= 1;
	dropped("a flipped bit", "bad_icrc", &f);

	datagram(&f, true, ud->qp_num, 16);
	dropped_with("a GRH version", "bad_frame", f, next, 1, 0x40);
	dropped_with("a GRH length", "bad_frame", f, next + 4, 2, 4);
	dropped_with("another GID", "bad_address", f, next + 32, 8, 99);

	packet(&f, false, OPCODE_RC_SEND, rc->qp_num, 16);
	dropped_with("RC from a stranger", "bad_transport", f, lrh + LRH_SLID, 2, PEER_LID + 1);

	training_frame(&f, 0);
	f.length--;
	dropped("truncated training", "bad_frame", &f);

	mad_frame(&f, LID_ROUTED, GET, NODE_INFO, 0);
	dropped_with("an SMP on VL0", "bad_address", f, lrh, 1, 0);
	dropped_with("a MAD's base version", "bad_mad", f, next + BTH_LEN + DETH_LEN, 1, 2);
	f.length -= 4;
	dropped_with("a short SMP", "bad_mad", f, lrh + LRH_WORDS, 2, (f.length - lrh) / 4);
}

static int status_with(uint8_t class, uint8_t method, uint16_t attr, size_t offset, uint8_t value)
{
	struct frame f;

	mad_frame(&f, class, method, attr, 0)[offset] = value;
	seal_and_send(&f);
	return mad_status(receive_reply(&f));
}

/* The good half of a bad Set must not take effect either. */
static void refused_port_info(const char *what, size_t offset, uint8_t value)
{
	uint8_t before[64] = {}, info[64];

	get_port_info(before);
	memcpy(info, before, sizeof(info));
	put_be(info + PI_SM_LID, 2, PEER_LID + 1);
	info[offset] = value;
	EXPECT(what, smp(SET, PORT_INFO, 1, info), INVALID);
	get_port_info(info);
	EXPECT(what, memcmp(info, before, sizeof(info)), 0);
}

static void bad_smps(void)
{
	uint8_t data[64] = {};

	EXPECT("a class version", status_with(DIRECTED, GET, NODE_INFO, MAD_VERSION, 2),
	       BAD_VERSION);
	EXPECT("SwitchInfo", smp(GET, 0x12, 0, data), UNSUPPORTED);
	EXPECT("setting NodeInfo", smp(SET, NODE_INFO, 0, data), UNSUPPORTED);
	EXPECT("NodeInfo 1", smp(GET, NODE_INFO, 1, data), INVALID);
	EXPECT("NodeDescription 1", smp(GET, NODE_DESC, 1, data), INVALID);
	EXPECT("GUID block 1", smp(GET, GUID_INFO, 1, data), INVALID);
	EXPECT("port 2", smp(GET, PORT_INFO, 2, data), INVALID);
	EXPECT("P_Key block 2", smp(GET, PKEY_TABLE, 2, data), INVALID);
	EXPECT("setting the last block", smp(SET, PKEY_TABLE, 0xffff, data), INVALID);
	EXPECT("counters of port 1", status_with(PERF_CLASS, GET, 0x12, MAD_DATA + 1, 1), 0);
	EXPECT("counters of port 2", status_with(PERF_CLASS, GET, 0x12, MAD_DATA + 1, 2), INVALID);

	memset(data, 0x11, sizeof(data));
	EXPECT("setting a short block", smp(SET, PKEY_TABLE, 1, data), 0);
	EXPECT("its last entry and the next", get_be(data + 14, 4), 0x11110000);

	refused_port_info("a multicast LID", PI_LID, 0xc0);
	refused_port_info("ACTIVE to ARMED", PI_STATE, IBV_PORT_ARMED);
	refused_port_info("the physical state Sleep", PI_PHYS, 1 << 4);
	refused_port_info("an MTU of 8192", PI_MTU, 6 << 4);
}

static long port_counter(size_t offset)
{
	uint8_t info[64] = {};

	get_port_info(info);
	return get_be(info + offset, 2);
}

static void management_key(void)
{
	uint8_t info[64] = {};
	struct frame f;

	get_port_info(info);
	put_be(info + PI_MKEY, 8, 42);
	info[PI_PROTECT_LMC] = 1 << 6;
	EXPECT("setting an M_Key", smp(SET, PORT_INFO, 1, info), 0);
	get_port_info(info);
	EXPECT("the M_Key shown to a stranger", get_be(info + PI_MKEY + 4, 4), 0);

	mad_frame(&f, DIRECTED, SET, PKEY_TABLE, 0);
	seal_and_send(&f);
	mkey = 42;
	EXPECT("M_Key violations", port_counter(PI_MKEY_VIOLATIONS), 1);
	EXPECT("the table's status", smp(GET, PKEY_TABLE, 0, f.bytes), 0);
	EXPECT("its first entry", get_be(f.bytes, 2), 0xffff);

	info[PI_PROTECT_LMC] = 0;
	EXPECT("clearing the M_Key", smp(SET, PORT_INFO, 1, info), 0);
	mkey = 0;
}

/* Returns the P_Key of the HCA's next packet with that opcode, which is left in @f. */
static int next_pkey(struct frame *f, uint8_t opcode)
{
	do
		receive_frame(f);
	while (f->bytes[FRAME_KIND] != KIND_PACKET || frame_bth(f)[0] != opcode ||
	       get_be(frame_bth(f) + BTH_QPN, 3) != PEER_QPN);
	return get_be(frame_bth(f) + BTH_PKEY, 2);
}

/* The QPs stay on index 1 while the table changes under them. */
static void membership(uint16_t entry, uint16_t sent, bool admitted)
{
	long violations = port_counter(PI_PKEY_VIOLATIONS);
	static unsigned int psn;
	struct frame f;

	set_pkeys(entry, sent);
	packet(&f, false, OPCODE_RC_SEND, rc->qp_num, 16);
	put_be(frame_bth(&f) + BTH_PKEY, 2, sent);
	put_be(frame_bth(&f) + BTH_PSN - 1, 4, 1U << 31 | psn);
	if (admitted) {
		post_recv(rc, sge_of(mr, 0, 64));
		seal_and_send(&f);
		EXPECT("the receive", next_completion(rc).status, IBV_WC_SUCCESS);
		EXPECT("the ACK's P_Key", next_pkey(&f, OPCODE_RC_ACK), entry);
		psn++;
	} else {
		seal(&f);
		dropped("a P_Key violation", "bad_transport", &f);
	}
	EXPECT("P_Key violations", port_counter(PI_PKEY_VIOLATIONS) - violations, !admitted);
}

static void partitions(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .pkey_index = 40, .port_num = 1 };
	struct frame f;

	connect_to_peer(rc, 1);
	membership(0x8005, 0x8005, true);
	membership(0x8005, 0x0005, true);
	membership(0x0005, 0x8005, true);
	membership(0x0005, 0x0005, false);
	membership(0x8005, 0x8006, false);
	membership(0x8000, 0x8000, false);

	/* QP1 is in every partition, and answers in the one it was asked in. */
	set_pkeys(0x8005, 0x0006);
	mad_frame(&f, PERF_CLASS, GET, 1, 0);
	put_be(frame_bth(&f) + BTH_PKEY, 2, 0x8006);
	seal_and_send(&f);
	receive_reply(&f);
	EXPECT("the reply's P_Key", get_be(frame_bth(&f) + BTH_PKEY, 2), 0x0006);
	mad_frame(&f, PERF_CLASS, GET, 1, 0);
	dropped_with("QP1 on a foreign key", "bad_transport", f, FRAME_LRH + LRH_LEN + BTH_PKEY,
		     2, 0x8007);

	EXPECT("an index beyond the table",
	       ibv_modify_qp(create_qp(IBV_QPT_UD, 1, NULL), &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY), EINVAL);
}

static void receive_datagram(bool global, uint32_t qpn)
{
	struct ibv_wc wc;
	struct frame f;

	memset(buffer, 0xaa, sizeof(buffer));
	post_recv(ud, sge_of(mr, 0, 100));
	datagram(&f, global, qpn, 16)[15] = 7;
	f.bytes[FRAME_LRH + 1] |= 3 << 4;
	seal_and_send(&f);

	wc = next_completion(ud);
	EXPECT("the length", wc.byte_len, GRH_LEN + 16);
	EXPECT("the data", buffer[GRH_LEN + 15], 7);
	EXPECT("the flags", wc.wc_flags, global ? IBV_WC_GRH : 0);
	EXPECT("the GRH's first byte", buffer[0], global ? 0x60 : 0);
	EXPECT("the source", wc.slid << 16 | wc.sl << 8 | wc.src_qp,
	       PEER_LID << 16 | 3 << 8 | PEER_QPN);
}

static void datagrams(void)
{
	struct ibv_ah_attr to = { .dlid = PEER_LID, .sl = 5, .port_num = 1 };
	struct frame f;

	receive_datagram(false, ud->qp_num);
	receive_datagram(true, ud->qp_num);
	EXPECT("attaching", ibv_attach_mcast(ud, &group, 0xc001), 0);
	receive_datagram(true, MULTICAST_QPN);

	post_send(ud, (struct ibv_send_wr) {
		.opcode = IBV_WR_SEND, .wr.ud = { ibv_create_ah(pd, &to), PEER_QPN, 1U << 31 },
	});
	EXPECT("the P_Key", next_pkey(&f, OPCODE_UD_SEND), 0xffff);
	EXPECT("the LRH's start", get_be(f.bytes + FRAME_LRH, 4), 0x52 << 16 | PEER_LID);
	EXPECT("the LRH's end", get_be(f.bytes + FRAME_LRH + 4, 4), 8 << 16 | HCA_LID);
	EXPECT("the Q_Key", get_be(frame_bth(&f) + BTH_LEN, 4), UD_QKEY);
}

/* Each comes once, and nothing else does. */
static void expect_events(unsigned int events)
{
	struct ibv_async_event event;

	alarm(30);
	while (events) {
		if (ibv_get_async_event(pd->context, &event))
			err(1, "waiting for events");
		if (!(events & 1U << event.event_type))
			errx(1, "unexpected event: %s", ibv_event_type_str(event.event_type));
		events &= ~(1U << event.event_type);
		ibv_ack_async_event(&event);
	}
	alarm(0);
}

static void set_port_byte(size_t offset, uint8_t value)
{
	uint8_t info[64] = {};

	get_port_info(info);
	info[offset] = value;
	EXPECT("the status of a Set", smp(SET, PORT_INFO, 1, info), 0);
}

static void events(void)
{
	const unsigned int lid = 1 << IBV_EVENT_LID_CHANGE, sm = 1 << IBV_EVENT_SM_CHANGE;

	/* First, as the core would also report a change that follows another event. */
	train();
	set_pkeys(1, 2);
	set_pkeys(1, 2);
	expect_events(1 << IBV_EVENT_PKEY_CHANGE);
	activate();
	expect_events(lid | sm | 1 << IBV_EVENT_PORT_ACTIVE);
	set_port_byte(PI_REREGISTER, 0x80);
	expect_events(1 << IBV_EVENT_CLIENT_REREGISTER);
	set_port_byte(PI_SM_LID, 1);
	expect_events(sm);
	set_port_byte(PI_LID, 1);
	expect_events(lid);
	set_port_byte(PI_STATE, IBV_PORT_DOWN);
	expect_events(1 << IBV_EVENT_PORT_ERR);
	activate();
	expect_events(lid | sm | 1 << IBV_EVENT_PORT_ACTIVE);
}

/* Each step starts from the state in which the one before has left the port. */
TEST(frames_and_smps)
{
	running_case = _metadata;
	peer_open(setting("DEVICE"), setting("CABLE"));
	mr = register_buffer(buffer, sizeof(buffer));
	ud = create_qp(IBV_QPT_UD, 4, NULL);
	rc = create_qp(IBV_QPT_RC, 4, NULL);
	connect_to_peer(ud, 0);
	connect_to_peer(rc, 0);

	events();
	datagrams();
	bad_frames();
	bad_smps();
	management_key();
	partitions();
}

TEST_HARNESS_MAIN
