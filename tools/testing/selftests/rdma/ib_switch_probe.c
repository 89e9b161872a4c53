// SPDX-License-Identifier: GPL-2.0
/*
 * Be the subnet manager and three nodes of a new ib_switch, on the netdevs that
 * $CABLES names with the numbers 1 to 3. Node n has the LID PEER_LID + n - 1.
 * Port 4 is cabled to port 5, and 6 to 7. ib_switch_input.sh runs the tests.
 */

#define _GNU_SOURCE
#include "ib_peer.h"

#define PORTS		7
#define SWITCH_LID	HCA_LID
#define LID_OF(node)	(PEER_LID + (node) - 1)
#define LOOP_LID	LID_OF(4)
#define GROUP_LID	0xc001

enum { TRAP = 5, REPRESS = 7 };
enum { SWITCH_INFO = 0x12, UNICAST_TABLE = 0x19, MULTICAST_TABLE = 0x1b, PORT_COUNTERS = 0x12 };
enum { BAD_VERSION = 0x04, UNSUPPORTED = 0x0c, INVALID = 0x1c };
enum { SMP_HOP = 6, SMP_HOPS, SMP_PATH = 128, PI_ENFORCE = 43 };
/* A counter's offset and length in PortCounters */
enum { RCV_ERRORS = 8 << 4 | 2, RELAY_ERRORS = 12 << 4 | 2, XMIT_DISCARDS = 14 << 4 | 2,
	XMIT_CONSTRAINT = 16 << 4 | 1, RCV_CONSTRAINT = 17 << 4 | 1, VL15_DROPPED = 22 << 4 | 2,
	XMIT_PACKETS = 32 << 4 | 4 };

#define ALL_PORTS	0xff
#define MAD_OFFSET	(FRAME_LRH + LRH_LEN + BTH_LEN + DETH_LEN)

static int wires[4], indexes[4];

static void be_node(int node)
{
	wire = wires[node];
	cable.sll_ifindex = indexes[node];
}

static long counter(int port, int which)
{
	struct frame f;

	be_node(1);
	mad_frame(&f, PERF_CLASS, GET, PORT_COUNTERS, 0)[MAD_DATA + 1] = port;
	seal_and_send(&f);
	return get_be(receive_reply(&f) + MAD_DATA + (which >> 4), which & 0xf);
}

/* For what happens behind another port than the manager's */
static void expect_counter(const char *what, int port, int which, long value)
{
	int tries = 600;

	while (counter(port, which) < value && tries--)
		usleep(50000);
	EXPECT(what, counter(port, which), value);
}

static int port_state(int port, uint8_t info[64])
{
	int state;

	EXPECT("PortInfo's status", smp(GET, PORT_INFO, port, info), 0);
	state = info[PI_STATE] & 0xf;
	info[PI_STATE] = 0;
	info[PI_PHYS] = 0;
	return state;
}

static void set_port(int port, int offset, int value)
{
	uint8_t info[64] = {};

	port_state(port, info);
	info[offset] = value;
	EXPECT("the status of a Set", smp(SET, PORT_INFO, port, info), 0);
}

static void set_group(uint16_t ports)
{
	uint8_t block[64] = { [2] = ports >> 8, ports };

	EXPECT("the multicast table's status", smp(SET, MULTICAST_TABLE, 0, block), 0);
}

static void bring_up(struct __test_metadata *test)
{
	uint8_t data[64] = {};
	char name[IFNAMSIZ];
	int n, tries = 600;

	running_case = test;
	for (n = 3; n; n--) {
		snprintf(name, sizeof(name), "%s%d", setting("CABLES"), n);
		open_cable(name);
		wires[n] = wire;
		indexes[n] = cable.sll_ifindex;
		train();
	}
	for (n = 1; n <= PORTS; n++) {
		while (port_state(n, data) != IBV_PORT_INIT && tries--)
			usleep(50000);
		set_port(n, PI_STATE, IBV_PORT_ARMED);
		set_port(n, PI_STATE, IBV_PORT_ACTIVE);
	}
	set_port(0, PI_LID + 1, SWITCH_LID);

	memset(data, 0xff, sizeof(data));
	data[SWITCH_LID] = 0;
	for (n = 1; n <= 4; n++)
		data[LID_OF(n)] = n;
	EXPECT("the unicast table's status", smp(SET, UNICAST_TABLE, 0, data), 0);
	EXPECT("SwitchInfo's status", smp(SET, SWITCH_INFO, 0, (uint8_t[64]) { [7] = 63 }), 0);
}

/* Each is different. */
static struct frame data_to(uint16_t lid, uint16_t pkey, size_t length)
{
	static uint32_t serial;
	struct frame f;

	put_be(datagram(&f, false, PEER_QPN, length), 4, ++serial);
	put_be(f.bytes + FRAME_LRH + LRH_DLID, 2, lid);
	put_be(frame_bth(&f) + BTH_PKEY, 2, pkey);
	seal(&f);
	return f;
}

static void receive_packet(struct frame *f)
{
	do
		receive_frame(f);
	while (f->bytes[FRAME_KIND] != KIND_PACKET);
}

/* It is the next packet that @node gets, so all that was sent to it before was dropped. */
static void arrives(const char *what, int node, const struct frame *sent)
{
	struct frame f;

	be_node(node);
	receive_packet(&f);
	EXPECT(what, f.length, sent->length);
	EXPECT(what, memcmp(f.bytes + FRAME_LRH, sent->bytes + FRAME_LRH, f.length - FRAME_LRH), 0);
	be_node(1);
}

static void passes(const char *what, int node, struct frame f)
{
	send_frame(&f);
	arrives(what, node, &f);
}

static void dropped(const char *what, int port, int which, struct frame f)
{
	long before = counter(port, which);

	send_frame(&f);
	EXPECT(what, counter(port, which) - before, 1);
}

static struct frame with(struct frame f, size_t offset, int length, uint64_t value)
{
	put_be(f.bytes + offset, length, value);
	seal(&f);
	return f;
}

TEST(forwarding)
{
	uint8_t info[64] = {};
	struct frame f;

	bring_up(_metadata);
	passes("a small packet", 2, data_to(LID_OF(2), 0xffff, 4));
	passes("the largest packet", 3, data_to(LID_OF(3), 0xffff, 4096));
	dropped("a LID without a route", 1, RELAY_ERRORS, data_to(5, 0xffff, 4));
	dropped("a LID above the top", 1, RELAY_ERRORS, data_to(64, 0xffff, 4));
	dropped("a way back out", 1, RELAY_ERRORS, data_to(LID_OF(1), 0xffff, 4));
	dropped("a group above the table", 1, RELAY_ERRORS, data_to(0xc400, 0xffff, 4));

	set_group(1 << 1 | 1 << 2 | 1 << 3);
	f = data_to(GROUP_LID, 0xffff, 4);
	passes("a multicast packet", 2, f);
	arrives("its other copy", 3, &f);
	passes("the same bytes again", 2, f);
	arrives("their other copy", 3, &f);
	set_group(1 << 2);
	passes("a packet of the smaller group", 2, data_to(GROUP_LID, 0xffff, 4));
	passes("the next for the node that left", 3, data_to(LID_OF(3), 0xffff, 4));

	set_port(2, PI_MTU, IBV_MTU_2048 << 4);
	dropped("a packet above the MTU", 2, XMIT_DISCARDS, data_to(LID_OF(2), 0xffff, 4096));
	set_port(3, PI_PHYS, 3 << 4);
	while (port_state(3, info) != IBV_PORT_DOWN)
		usleep(50000);
	dropped("a packet for a disabled port", 3, XMIT_DISCARDS, data_to(LID_OF(3), 0xffff, 4));
}

TEST(partitions)
{
	uint8_t sender[64] = { 0xff, 0xff, 0x80, 1, 0x00, 2, 0x80, 3, 0x00, 4 };
	uint8_t receiver[64] = { 0xff, 0xff, 0x00, 1, 0x80, 2, 0x00, 4, 0x80, 5 };
	const uint16_t to = LID_OF(2);

	bring_up(_metadata);
	EXPECT("P_KeyTable's status", smp(SET, PKEY_TABLE, 1 << 16, sender), 0);
	EXPECT("P_KeyTable's status", smp(SET, PKEY_TABLE, 2 << 16, receiver), 0);
	passes("a packet with no enforcement", 2, data_to(to, 0x8009, 4));

	set_port(1, PI_ENFORCE, 0x08);
	set_port(2, PI_ENFORCE, 0x04);
	dropped("a key that the sender lacks", 1, RCV_CONSTRAINT, data_to(to, 0x8005, 4));
	dropped("a limited member posing as full", 1, RCV_CONSTRAINT, data_to(to, 0x8002, 4));
	dropped("the invalid key", 1, RCV_CONSTRAINT, data_to(to, 0, 4));
	dropped("a key that the receiver lacks", 2, XMIT_CONSTRAINT, data_to(to, 0x8003, 4));
	dropped("limited to limited", 2, XMIT_CONSTRAINT, data_to(to, 0x0004, 4));
	set_group(1 << 2);
	dropped("multicast to an outsider", 2, XMIT_CONSTRAINT, data_to(GROUP_LID, 0x8003, 4));
	passes("full to limited", 2, data_to(to, 0x8001, 4));
	passes("limited to full", 2, data_to(to, 0x0002, 4));
}

TEST(bad_frames)
{
	const size_t lrh = FRAME_LRH;
	struct frame f, cut;

	bring_up(_metadata);
	f = data_to(LID_OF(2), 0xffff, 16);
	for (cut = f, cut.length = 1; cut.length < f.length; cut.length++)
		dropped("a truncated frame", 1, RCV_ERRORS, cut);
	dropped("a frame version", 1, RCV_ERRORS, with(f, 0, 1, 2));
	dropped("a frame kind", 1, RCV_ERRORS, with(f, FRAME_KIND, 1, 2));
	dropped("a link version", 1, RCV_ERRORS, with(f, lrh, 1, 1));
	dropped("a raw packet", 1, RCV_ERRORS, with(f, lrh + 1, 1, 0));
	dropped("a length below the headers", 1, RCV_ERRORS, with(f, lrh + LRH_WORDS, 2, 5));
	dropped("a VL that is not there", 1, RELAY_ERRORS, with(f, lrh, 1, 0x10));
	passes("a good packet after those", 2, f);

	mad_frame(&f, DIRECTED, GET, NODE_INFO, 0);
	dropped("an SMP with a wrong ICRC", 1, RCV_ERRORS, f);
	dropped("a MAD's base version", 1, RCV_ERRORS, with(f, MAD_OFFSET, 1, 2));
	dropped("an SMP of another class", 1, VL15_DROPPED, with(f, MAD_OFFSET + MAD_CLASS, 1, 3));
	dropped("a hop beyond the route", 1, VL15_DROPPED, with(f, MAD_OFFSET + SMP_HOP, 1, 3));
	dropped("a route of 64 hops", 1, VL15_DROPPED, with(f, MAD_OFFSET + SMP_HOPS, 1, 64));
	f = with(f, MAD_OFFSET + SMP_HOPS, 1, 2);
	dropped("a route by port 0", 1, VL15_DROPPED, f);
	dropped("a route by no port", 1, VL15_DROPPED, with(f, MAD_OFFSET + SMP_PATH + 2, 1, 8));
}

TEST(bad_smps)
{
	uint8_t data[64] = {}, before[64] = {};
	struct frame f;

	bring_up(_metadata);
	EXPECT("an unknown attribute", smp(GET, 0x99, 0, data), UNSUPPORTED);
	EXPECT("a Set of NodeInfo", smp(SET, NODE_INFO, 0, data), UNSUPPORTED);
	EXPECT("a port too many", smp(GET, PORT_INFO, PORTS + 1, data), INVALID);
	EXPECT("its P_Keys", smp(GET, PKEY_TABLE, (PORTS + 1) << 16, data), INVALID);
	EXPECT("a block of P_Keys too many", smp(SET, PKEY_TABLE, 4, data), INVALID);
	EXPECT("a block of LIDs too many", smp(SET, UNICAST_TABLE, 768, data), INVALID);
	EXPECT("a block of groups too many", smp(SET, MULTICAST_TABLE, 32, data), INVALID);
	EXPECT("a position too many", smp(SET, MULTICAST_TABLE, 1 << 28, data), INVALID);
	EXPECT("a top too high", smp(SET, SWITCH_INFO, 0, (uint8_t[64]) { [6] = 0xc0 }), INVALID);
	mad_frame(&f, LID_ROUTED, GET, NODE_INFO, 0)[MAD_VERSION] = 2;
	seal_and_send(&f);
	EXPECT("a class version", mad_status(receive_reply(&f)), BAD_VERSION);

	port_state(2, before);
	memcpy(data, before, sizeof(data));
	data[PI_STATE] = IBV_PORT_ARMED;
	data[PI_ENFORCE] = 0x0c;
	EXPECT("a step from active to armed", smp(SET, PORT_INFO, 2, data), INVALID);
	EXPECT("the state after it", port_state(2, data), IBV_PORT_ACTIVE);
	EXPECT("a change by it", memcmp(data, before, sizeof(data)), 0);

	set_port(0, PI_MKEY + 7, 9);
	mad_frame(&f, DIRECTED, SET, UNICAST_TABLE, 0);
	seal(&f);
	dropped("a Set without the M_Key", 1, VL15_DROPPED, f);
	passes("a packet by the old table", 2, data_to(LID_OF(2), 0xffff, 4));
	port_state(0, data);
	EXPECT("the M_Key's violations", get_be(data + PI_MKEY_VIOLATIONS, 2), 1);
	mkey = 9;
	set_group(0);
}

TEST(loops)
{
	struct frame f;

	bring_up(_metadata);
	f = data_to(LOOP_LID, 0xffff, 4);
	send_frame(&f);
	expect_counter("the drop at the loop's end", 5, RELAY_ERRORS, 1);
	EXPECT("the laps", counter(4, XMIT_PACKETS), 64);

	/* Each lap would make three of each copy. */
	set_group(1 << 2 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7);
	passes("a multicast packet", 2, data_to(GROUP_LID, 0xffff, 4));
	expect_counter("the drops of what came back", ALL_PORTS, RELAY_ERRORS, 1 + 4);
	EXPECT("the copies on one port", counter(6, XMIT_PACKETS), 1);
	passes("the next packet for the member", 2, data_to(LID_OF(2), 0xffff, 4));
}

/* The script has made port 2's netdev very slow. */
TEST(slow_port)
{
	struct frame f;
	int i;

	bring_up(_metadata);
	for (i = 0; i < 1200; i++) {
		f = data_to(LID_OF(2), 0xffff, 4096);
		send_frame(&f);
		if (i % 20 == 0)
			passes("a packet for another port", 3, data_to(LID_OF(3), 0xffff, 4));
	}
	EXPECT("whether the queue took 4 MiB", counter(2, XMIT_PACKETS) > 1000, true);
	EXPECT("whether it had an end", counter(2, XMIT_DISCARDS) > 0, true);
	EXPECT("all of them", counter(2, XMIT_PACKETS) + counter(2, XMIT_DISCARDS), 1200);
}

static uint32_t next_trap(struct frame *f)
{
	const uint8_t *mad = f->bytes + MAD_OFFSET;

	be_node(2);
	receive_packet(f);
	EXPECT("the method", mad[MAD_METHOD], TRAP);
	EXPECT("the trap's number", get_be(mad + MAD_DATA + 4, 2), 128);
	EXPECT("the LID in it", get_be(mad + MAD_DATA + 10, 2), SWITCH_LID);
	return get_be(mad + MAD_TID + 4, 4);
}

TEST(traps)
{
	uint8_t data[64] = { [7] = 63, [11] = 4 };
	struct frame f;
	uint32_t first;

	bring_up(_metadata);
	EXPECT("SwitchInfo's status", smp(SET, SWITCH_INFO, 0, data), 0);
	EXPECT("PortStateChange, once cleared", data[11] & 4, 0);
	set_port(0, PI_SM_LID + 1, LID_OF(2));

	set_port(3, PI_PHYS, 3 << 4);
	first = next_trap(&f);
	EXPECT("the trap that is repeated", next_trap(&f), first);
	put_be(mad_frame(&f, LID_ROUTED, REPRESS, 2, 0) + MAD_TID + 4, 4, first);
	seal_and_send(&f);
	barrier();
	/* The next copy would leave after two seconds. */
	sleep(3);
	be_node(1);
	passes("the next packet after the repress", 2, data_to(LID_OF(2), 0xffff, 4));
	EXPECT("SwitchInfo's status", smp(GET, SWITCH_INFO, 0, data), 0);
	EXPECT("PortStateChange", data[11] & 4, 4);
}

TEST_HARNESS_MAIN
