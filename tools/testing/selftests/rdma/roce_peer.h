/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Play the other end of a RoCEv2 connection over IPv4 on a packet socket, so
 * that a test decides which packets a QP gets, and in which order.
 */
#ifndef ROCE_PEER_H
#define ROCE_PEER_H

#include <fcntl.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "wire.h"

#define PEER_MTU	1024
#define PEER_QPN	0x4242
#define BTH_LEN		12
#define BTH_OFFSET	(ETH_HLEN + sizeof(struct iphdr) + UDP_LEN)
#define ICRC_LEN	4

enum {
	OP_WRITE_ONLY = 10, OP_READ = 12,
	OP_READ_FIRST, OP_READ_MIDDLE, OP_READ_LAST, OP_READ_ONLY, OP_ACK,
	OP_FLUSH = 28,
};

/* The syndromes of an AETH. */
enum { ACK = 0x1f, NAK_SEQUENCE = 0x60 };

struct peer {
	int sock;
	uint8_t mac[ETH_ALEN], device_mac[ETH_ALEN];
	struct in_addr ip, device_ip;
	uint32_t device_qpn;
};

/* What follows the BTH of a packet that is being put together. */
struct body {
	uint8_t bytes[PEER_MTU + 32];
	size_t length;
};

static inline void put_be(uint8_t *bytes, uint64_t value, int length)
{
	for (; length--; value >>= 8)
		bytes[length] = value;
}

static inline void add_field(struct body *body, uint64_t value, int length)
{
	put_be(body->bytes + body->length, value, length);
	body->length += length;
}

/* The length must be a multiple of four, because nothing adds padding. */
static inline void add_payload(struct body *body, uint8_t byte, size_t length)
{
	memset(body->bytes + body->length, byte, length);
	body->length += length;
}

/* Listen on eth0 of that namespace, and stay in this one. */
static inline void peer_open(struct peer *peer, const char *namespace)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };
	int home = open("/proc/self/ns/net", O_RDONLY), away = open(namespace, O_RDONLY);

	if (setns(away, CLONE_NEWNET))
		err(1, "entering %s", namespace);
	peer->sock = wire_open();
	link.sll_ifindex = if_nametoindex("eth0");
	if (bind(peer->sock, (struct sockaddr *)&link, sizeof(link)) || setns(home, CLONE_NEWNET))
		err(1, "listening in %s", namespace);
	close(home);
	close(away);
}

static inline uint32_t crc32_add(uint32_t crc, const uint8_t *bytes, size_t length)
{
	while (length--) {
		crc ^= *bytes++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

static inline uint16_t ip_checksum(const struct iphdr *ip)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < sizeof(*ip); i += 2)
		sum += get_be((const uint8_t *)ip + i, 2);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

struct frame {
	uint8_t bytes[BTH_OFFSET + BTH_LEN + sizeof(struct body) + ICRC_LEN];
	size_t length;
};

/* Every packet asks for an acknowledgment, which responses ignore. */
static inline struct frame peer_frame(struct peer *peer, int opcode, uint32_t psn, uint16_t ip_id,
				      const struct body *body)
{
	size_t length = BTH_OFFSET + BTH_LEN + body->length;
	struct frame result = { .length = length + ICRC_LEN };
	uint8_t *frame = result.bytes;
	uint8_t *udp = frame + BTH_OFFSET - UDP_LEN, *bth = frame + BTH_OFFSET;
	struct iphdr ip = {
		.version = 4, .ihl = 5, .protocol = IPPROTO_UDP, .frag_off = htons(IP_DF),
		.tot_len = htons(length + ICRC_LEN - ETH_HLEN), .id = htons(ip_id),
		.saddr = peer->ip.s_addr, .daddr = peer->device_ip.s_addr,
		.tos = 0xff, .ttl = 0xff, .check = 0xffff,
	};
	uint32_t icrc;

	/* The ICRC covers eight bytes of ones, and ones for each field that may change. */
	memset(frame, 0xff, ETH_HLEN);
	memcpy(frame + ETH_HLEN, &ip, sizeof(ip));
	put_be(udp, 49152, 2);
	put_be(udp + 2, ROCE_PORT, 2);
	put_be(udp + 4, UDP_LEN + BTH_LEN + body->length + ICRC_LEN, 2);
	put_be(udp + 6, 0xffff, 2);
	put_be(bth, opcode << 24 | 0xffff, 4);
	put_be(bth + 4, 0xff000000 | peer->device_qpn, 4);
	put_be(bth + 8, 0x80000000 | psn, 4);
	memcpy(bth + BTH_LEN, body->bytes, body->length);
	icrc = crc32_add(~0, frame + ETH_HLEN - 8, length - ETH_HLEN + 8);
	bth[4] = 0;
	/* Every rxe covers the headers of a FLUSH a second time, unmasked. */
	if (opcode == OP_FLUSH)
		icrc = crc32_add(icrc, bth, BTH_LEN + body->length);
	icrc = htole32(~icrc);
	memcpy(frame + length, &icrc, ICRC_LEN);

	memcpy(frame, peer->device_mac, ETH_ALEN);
	memcpy(frame + ETH_ALEN, peer->mac, ETH_ALEN);
	put_be(frame + 2 * ETH_ALEN, ETH_P_IP, 2);
	ip.tos = 0;
	ip.check = 0;
	ip.check = ip_checksum(&ip);
	memcpy(frame + ETH_HLEN, &ip, sizeof(ip));
	put_be(udp + 6, 0, 2);
	return result;
}

static inline void peer_send(struct peer *peer, int opcode, uint32_t psn, const struct body *body)
{
	struct frame frame = peer_frame(peer, opcode, psn, 0, body);

	if (send(peer->sock, frame.bytes, frame.length, 0) < 0)
		err(1, "sending a packet");
}

/* Send an acknowledgment, or a response to a read whose payload repeats one byte. */
static inline void peer_respond(struct peer *peer, int opcode, uint32_t psn, int syndrome,
				uint8_t byte, size_t length)
{
	struct body body = {};

	if (opcode != OP_READ_MIDDLE)
		add_field(&body, syndrome << 24, 4);
	add_payload(&body, byte, length);
	peer_send(peer, opcode, psn, &body);
}

static inline void peer_acknowledge(struct peer *peer, uint32_t psn, int syndrome)
{
	peer_respond(peer, OP_ACK, psn, syndrome, 0, 0);
}

/* Send a read, a write of one packet or a flush for global visibility. */
static inline void peer_request(struct peer *peer, int opcode, uint32_t psn, const void *address,
				uint32_t key, uint32_t length)
{
	struct body body = {};

	if (opcode == OP_FLUSH)
		add_field(&body, 1, 4);
	add_field(&body, (uintptr_t)address, 8);
	add_field(&body, key, 4);
	add_field(&body, length, 4);
	if (opcode == OP_WRITE_ONLY)
		add_payload(&body, 0, length);
	peer_send(peer, opcode, psn, &body);
}

/* Return: false if no packet for the peer comes in that time. */
static inline bool peer_receive(struct peer *peer, struct packet *packet, int milliseconds)
{
	struct pollfd readable = { .fd = peer->sock, .events = POLLIN };

	while (poll(&readable, 1, milliseconds) == 1) {
		ssize_t length = recv(peer->sock, packet->frame, sizeof(packet->frame), 0);

		if (length < 0)
			err(1, "receiving a packet");
		packet->length = length;
		if (wire_parse(packet) && packet->qpn == PEER_QPN)
			return true;
	}
	return false;
}

static inline bool asks_for_ack(const struct packet *packet)
{
	return packet->frame[BTH_OFFSET + 8] & 0x80;
}

static inline int syndrome_of(const struct packet *packet)
{
	return packet->frame[BTH_OFFSET + BTH_LEN];
}

#endif /* ROCE_PEER_H */
