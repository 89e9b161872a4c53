// SPDX-License-Identifier: GPL-2.0
/* Trains of packets that are wrong in some way, each sent as one GSO frame */

#include "peer_fixture.h"

#include <linux/virtio_net.h>

#define GSO_UDP_L4	5
#define FULL_PACKET	(BTH_LEN + PEER_MTU + ICRC_LEN)
#define LENGTH		(6 * PEER_MTU)

enum { OP_WRITE_FIRST = 6, OP_WRITE_MIDDLE, OP_WRITE_LAST, NAK_INVALID = 0x61 };

static struct {
	struct virtio_net_hdr offload;
	uint8_t frame[BTH_OFFSET + 16 * sizeof(struct frame)];
	size_t length;
} train;

static void add_packet(struct peer *peer, int opcode, uint32_t psn, uint16_t id,
		       const struct body *body)
{
	struct frame frame = peer_frame(peer, opcode, psn, id, body);
	size_t skipped = train.length ? BTH_OFFSET : 0;

	memcpy(train.frame + train.length, frame.bytes + skipped, frame.length - skipped);
	train.length += frame.length - skipped;
}

/* The first @linear bytes go into the skb's head, and a long rest into pages. */
static void send_train(uint16_t packet_length, uint16_t linear)
{
	uint8_t *udp = train.frame + BTH_OFFSET - UDP_LEN;
	static struct peer sender;
	struct iphdr ip;

	if (!sender.sock)
		peer_open(&sender, setting("PEER_NETNS"));
	memcpy(&ip, train.frame + ETH_HLEN, sizeof(ip));
	ip.tot_len = htons(train.length - ETH_HLEN);
	ip.check = 0;
	ip.check = ip_checksum(&ip);
	memcpy(train.frame + ETH_HLEN, &ip, sizeof(ip));
	put_be(udp + 4, UDP_LEN + train.length - BTH_OFFSET, 2);
	put_be(udp + 6, 1, 2);
	train.offload = (struct virtio_net_hdr) {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM, .gso_type = GSO_UDP_L4,
		.hdr_len = linear < train.length ? linear : train.length, .gso_size = packet_length,
		.csum_start = BTH_OFFSET - UDP_LEN, .csum_offset = 6,
	};

	if (setsockopt(sender.sock, SOL_PACKET, PACKET_VNET_HDR, &(int) { 1 }, sizeof(int)) ||
	    send(sender.sock, &train, sizeof(train.offload) + train.length, 0) < 0)
		err(1, "sending a train");
	train.length = 0;
}

/* A write of LENGTH bytes begins. */
static void begin_write(FIXTURE_DATA(rxe) * self)
{
	struct body body = {};

	connect_qp(self, 4, 1, 0);
	add_field(&body, (uintptr_t)buffer, 8);
	add_field(&body, self->mr->rkey, 4);
	add_field(&body, LENGTH, 4);
	add_payload(&body, 1, PEER_MTU);
	peer_send(&self->peer, OP_WRITE_FIRST, PSN, &body);
}

/* Packet n of that write is full of the byte n + 1. */
static void add_write(struct peer *peer, int opcode, int n, uint16_t id)
{
	struct body body = {};

	add_payload(&body, n + 1, PEER_MTU);
	add_packet(peer, opcode, PSN + n, id, &body);
}

static int write_opcode(int n)
{
	return n < LENGTH / PEER_MTU - 1 ? OP_WRITE_MIDDLE : OP_WRITE_LAST;
}

/* That many packets are acknowledged and written, and the next may get a NAK. */
static void expect_written(FIXTURE_DATA(rxe) * self, int packets, int nak)
{
	struct __test_metadata *_metadata = running_case;

	for (int n = 0; n < packets; n++) {
		ASSERT_PACKET(OP_ACK, PSN + n);
		ASSERT_EQ(ACK, syndrome_of(&self->packet));
	}
	if (nak) {
		ASSERT_PACKET(OP_ACK, PSN + packets);
		ASSERT_EQ(nak, syndrome_of(&self->packet));
	}
	ASSERT_SILENCE();
	for (int i = 0; i < sizeof(buffer); i++)
		ASSERT_EQ(i < packets * PEER_MTU ? 1 + i / PEER_MTU : 0, buffer[i]);
}

TEST_F(rxe, sound)
{
	begin_write(self);
	for (int n = 1; n < 6; n++)
		add_write(&self->peer, write_opcode(n), n, 0xfffd + n);
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 6, 0);
}

TEST_F(rxe, packet_in_two_pieces)
{
	begin_write(self);
	for (int n = 1; n < 6; n++)
		add_write(&self->peer, write_opcode(n), n, n);
	send_train(FULL_PACKET, 500);
	expect_written(self, 6, 0);
}

/* GRO makes such trains. */
TEST_F(rxe, one_ip_id)
{
	begin_write(self);
	for (int n = 1; n < 6; n++)
		add_write(&self->peer, write_opcode(n), n, 77);
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 6, 0);
}

TEST_F(rxe, bad_icrc)
{
	begin_write(self);
	for (int n = 1; n < 6; n++) {
		add_write(&self->peer, write_opcode(n), n, n);
		train.frame[train.length - 100] ^= n == 3;
	}
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 3, NAK_SEQUENCE);
}

TEST_F(rxe, packet_for_another_qp)
{
	struct peer stranger = self->peer;

	begin_write(self);
	stranger.device_qpn = 0xfffffe;
	for (int n = 1; n < 6; n++)
		add_write(n == 3 ? &stranger : &self->peer, write_opcode(n), n, n);
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 3, NAK_SEQUENCE);
}

TEST_F(rxe, gap)
{
	begin_write(self);
	for (int n = 1; n < 5; n++)
		add_write(&self->peer, OP_WRITE_MIDDLE, n + (n >= 3), n);
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 3, NAK_SEQUENCE);
}

/* The MR has room for them. */
TEST_F(rxe, more_than_announced)
{
	begin_write(self);
	for (int n = 1; n < 9; n++)
		add_write(&self->peer, OP_WRITE_MIDDLE, n, n);
	send_train(FULL_PACKET, UINT16_MAX);
	expect_written(self, 6, NAK_INVALID);
}

static void random_train(struct peer *peer)
{
	static const int likely[] = { 0, 1, 1, 2, 7, 7, 7, 8, 13, 14, 14, 15 };
	size_t length = rand() % 2 ? PEER_MTU : rand() % (rand() % 2 ? 40 : PEER_MTU);
	int count = 2 + rand() % 12, opcode = likely[rand() % ARRAY_SIZE(likely)];
	uint32_t psn = PSN + rand() % 2;

	for (int n = 0; n < count; n++) {
		struct body body = { .length = length };

		if (rand() % 8 == 0)
			opcode = rand() % 4 ? rand() % 32 : rand() % 256;
		if (n == count - 1 && rand() % 2)
			body.length = rand() % (length + 1);
		for (size_t i = 0; i < body.length; i++)
			body.bytes[i] = rand();
		add_packet(peer, opcode, psn + n, n, &body);
	}
	length += BTH_LEN + ICRC_LEN;
	if (rand() % 8 == 0)
		length = length / 2 + rand() % (length / 2);
	if (rand() % 8 == 0)
		train.length -= rand() % (BTH_LEN + ICRC_LEN);
	send_train(length, rand() % 4 ? UINT16_MAX : BTH_OFFSET + rand() % 2000);
}

/*
 * Each meets a QP that is in the middle of a write and of a read. The ICRCs are
 * mostly right. No byte outside those two may change, and a sound train still works.
 */
TEST_F(rxe, random)
{
	srand(atoi(setting("SEED")));
	for (int round = atoi(setting("FUZZ_FRAMES")); round; round--) {
		begin_write(self);
		post(self, IBV_WR_RDMA_READ, LENGTH, 0);
		while (peer_receive(&self->peer, &self->packet, DEADLINE_MS) &&
		       self->packet.opcode != OP_READ)
			;
		peer_respond(&self->peer, OP_READ_FIRST, PSN, ACK, 1, PEER_MTU);
		random_train(&self->peer);
		usleep(2000);
		ASSERT_EQ(0, ibv_destroy_qp(self->qp));
	}
	for (int i = LENGTH; i < sizeof(buffer); i++)
		ASSERT_EQ(0, buffer[i]);

	while (peer_receive(&self->peer, &self->packet, SILENCE_MS))
		;
	rxe_sound(_metadata, self, variant);
}

TEST_HARNESS_MAIN
