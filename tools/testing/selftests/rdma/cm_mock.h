/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The connection managers of other hosts, played on the far end of the veth
 * pair that mock_rig() in cm_mock_lib.sh makes. They speak RoCEv2 over IPv4.
 */
#ifndef CM_MOCK_H
#define CM_MOCK_H

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <time.h>

#include "wire.h"

#define HOST_ADDR	0xc0000201	/* 192.0.2.1, the kernel under test */
#define NEIGHBOUR_ADDR	0xc0000202	/* 192.0.2.2, with a permanent entry */
#define ROUTED_NET	0xc6120000	/* 198.18.0.0/16, behind that neighbour */
#define ON_LINK_NET	0xc6130000	/* 198.19.0.0/24, where nobody answers ARP */
#define CUT_OFF_NET	0xc6130100	/* the rest of that /16, behind a dead gateway */
#define HOST_MAC	0x020000000001
#define NEIGHBOUR_MAC	0x020000000002

#define MS		1000000LL	/* All times are in nanoseconds. */

enum { CM_REQ = 0x10, CM_MRA, CM_REJ, CM_REP, CM_RTU };

/* Offsets in a management datagram (MAD), by chapter 12 of the IBTA's volume 1 */
enum {
	MAD_TID		= 8,
	MAD_ATTR	= 16,
	CM_LOCAL_ID	= 24,
	CM_REMOTE_ID	= 28,
	REQ_SERVICE	= 32,
	REQ_GUID	= 40,
	REQ_QPN		= 56,
	REQ_REMOTE_WAIT	= 67,
	REQ_PSN		= 68,
	REQ_LOCAL_WAIT	= 71,
	REQ_PKEY	= 72,
	REQ_MTU		= 74,
	REQ_RETRIES	= 75,
	REQ_LIDS	= 76,
	REQ_LOCAL_GID	= 80,
	REQ_REMOTE_GID	= 96,
	REQ_HOP_LIMIT	= 117,
	REQ_ACK_TIMEOUT	= 119,
	REQ_IP_VERSION	= 165,
	REQ_SRC_ADDR	= 180,
	REQ_DST_ADDR	= 196,
	REQ_DATA	= 200,
	MRA_TIMEOUT	= 33,
	REP_QPN		= 36,
	REP_GUID	= 52,
	REP_DATA	= 60,
	MAD_LEN		= 256,
};

/* Offsets in a frame */
enum {
	AT_IP		= ETH_HLEN,
	AT_UDP		= AT_IP + 20,
	AT_BTH		= AT_UDP + UDP_LEN,
	AT_DETH		= AT_BTH + 12,
	AT_MAD		= AT_DETH + 8,
	AT_ICRC		= AT_MAD + MAD_LEN,
	FRAME_LEN	= AT_ICRC + 4,
};

struct message {
	uint32_t peer;		/* the mock's address */
	int64_t time;		/* when the kernel sent it */
	uint8_t mad[MAD_LEN];
};

static int mock_sock;
/* This tells a run's GUIDs and messages from those that earlier runs left. */
static uint32_t mock_tag;

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * 1000 * MS + ts.tv_nsec;
}

static inline int64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static inline void put_be(uint8_t *bytes, int length, uint64_t value)
{
	for (; length--; value >>= 8)
		bytes[length] = value;
}

static inline void mock_open(void)
{
	struct sockaddr_ll link = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_IP),
		.sll_ifindex = if_nametoindex("peers"),
	};
	int size = 64 << 20, on = 1;

	mock_tag = read_clock(CLOCK_REALTIME) / MS;
	mock_sock = socket(AF_PACKET, SOCK_RAW, 0);
	if (mock_sock < 0 || !link.sll_ifindex ||
	    setsockopt(mock_sock, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) ||
	    setsockopt(mock_sock, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof(on)) ||
	    bind(mock_sock, (struct sockaddr *)&link, sizeof(link)))
		err(2, "packet socket on the netdev 'peers'");
}

/* Returns false if no message is waiting. */
static inline bool mock_receive(struct message *m)
{
	char control[CMSG_SPACE(sizeof(struct timespec))];
	struct packet p = {};
	struct iovec iov = { p.frame, sizeof(p.frame) };
	struct msghdr hdr = { .msg_iov = &iov, .msg_iovlen = 1, .msg_control = control };
	struct timespec ts;
	ssize_t length;

	do {
		hdr.msg_controllen = sizeof(control);
		length = recvmsg(mock_sock, &hdr, MSG_DONTWAIT);
		if (length < 0 && errno == EAGAIN)
			return false;
		if (length < 0)
			err(2, "receiving a frame");
	} while (length != FRAME_LEN || !wire_parse(&p) || !p.cm_attr);

	memcpy(&ts, CMSG_DATA(CMSG_FIRSTHDR(&hdr)), sizeof(ts));
	m->time = ts.tv_sec * 1000 * MS + ts.tv_nsec;
	/* rxe stamps its packets with the monotonic clock, unlike the stack. */
	if (m->time > now())
		m->time -= read_clock(CLOCK_REALTIME) - now();
	m->peer = get_be(p.frame + AT_IP + 16, 4);
	memcpy(m->mad, p.frame + AT_MAD, MAD_LEN);
	return true;
}

static inline unsigned int attr_of(const struct message *m)
{
	return get_be(m->mad + MAD_ATTR, 2);
}

static inline void put_ethernet(uint8_t *frame, unsigned int type)
{
	put_be(frame, 6, HOST_MAC);
	put_be(frame + 6, 6, NEIGHBOUR_MAC);
	put_be(frame + 12, 2, type);
}

static inline void send_frame(const uint8_t *frame, size_t length)
{
	if (send(mock_sock, frame, length, 0) < 0)
		err(2, "sending a frame");
}

/* The invariant CRC takes all that a router may change as ones. */
static inline void put_icrc(uint8_t *frame)
{
	uint8_t masked[FRAME_LEN];
	uint32_t crc = ~0U;

	memcpy(masked, frame, AT_ICRC);
	memset(masked + AT_IP - 8, 0xff, 8);
	masked[AT_IP + 1] = 0xff;
	masked[AT_IP + 8] = 0xff;
	put_be(masked + AT_IP + 10, 2, 0xffff);
	put_be(masked + AT_UDP + 6, 2, 0xffff);
	masked[AT_BTH + 4] = 0xff;

	for (int i = AT_IP - 8; i < AT_ICRC; i++) {
		crc ^= masked[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	put_be(frame + AT_ICRC, 4, __builtin_bswap32(~crc));
}

static inline void mock_send(const struct message *m)
{
	uint8_t frame[FRAME_LEN] = {}, *ip = frame + AT_IP;
	uint32_t sum = 0;

	put_ethernet(frame, ETH_P_IP);
	put_be(ip, 4, 0x45000000 | (FRAME_LEN - AT_IP));
	put_be(ip + 6, 4, 0x40004000 | IPPROTO_UDP);
	put_be(ip + 12, 4, m->peer);
	put_be(ip + 16, 4, HOST_ADDR);
	for (int i = 0; i < 20; i += 2)
		sum += get_be(ip + i, 2);
	put_be(ip + 10, 2, ~(sum % 0xffff));

	put_be(frame + AT_UDP, 4, 0xc0000000 | ROCE_PORT);
	put_be(frame + AT_UDP + 4, 2, FRAME_LEN - AT_UDP);
	/* This is a datagram from QP1 to QP1, with the default P_Key and Q_Key. */
	put_be(frame + AT_BTH, 8, 0x6400ffff00000001);
	put_be(frame + AT_DETH, 8, 0x8001000000000001);
	memcpy(frame + AT_MAD, m->mad, MAD_LEN);
	put_icrc(frame);
	send_frame(frame, sizeof(frame));
}

static inline void mock_arp_reply(uint32_t peer, uint64_t mac)
{
	uint8_t frame[ETH_ZLEN] = {}, *arp = frame + ETH_HLEN;

	put_ethernet(frame, ETH_P_ARP);
	put_be(arp, 8, 0x0001080006040002);
	put_be(arp + 8, 6, mac);
	put_be(arp + 14, 4, peer);
	put_be(arp + 18, 6, HOST_MAC);
	put_be(arp + 24, 4, HOST_ADDR);
	send_frame(frame, sizeof(frame));
}

static inline struct message new_message(uint32_t peer, unsigned int attr, uint32_t id)
{
	struct message m = { .peer = peer };

	put_be(m.mad, 4, 0x01070203);
	put_be(m.mad + MAD_ATTR, 2, attr);
	put_be(m.mad + CM_LOCAL_ID, 4, id);
	return m;
}

static inline uint64_t guid_of(uint32_t peer)
{
	return (uint64_t)mock_tag << 32 | peer;
}

/* The ID also serves as the transaction ID, the QPN, the PSN and the data. */
static inline struct message new_req(uint32_t peer, uint32_t id, uint16_t port)
{
	struct message m = new_message(peer, CM_REQ, id);

	put_be(m.mad + MAD_TID, 8, id);
	put_be(m.mad + REQ_SERVICE, 8, 0x01060000 | port);
	put_be(m.mad + REQ_GUID, 8, guid_of(peer));
	put_be(m.mad + REQ_QPN, 3, id);
	put_be(m.mad + REQ_PSN, 3, id);
	m.mad[REQ_REMOTE_WAIT] = 20 << 3;
	m.mad[REQ_LOCAL_WAIT] = 20 << 3;
	put_be(m.mad + REQ_PKEY, 2, 0xffff);
	m.mad[REQ_MTU] = 3 << 4;
	m.mad[REQ_RETRIES] = 15 << 4;
	put_be(m.mad + REQ_LIDS, 4, ~0U);
	put_be(m.mad + REQ_LOCAL_GID + 10, 6, 0xffff00000000 | peer);
	put_be(m.mad + REQ_REMOTE_GID + 10, 6, 0xffff00000000 | HOST_ADDR);
	m.mad[REQ_HOP_LIMIT] = 64;
	m.mad[REQ_ACK_TIMEOUT] = 17 << 3;
	m.mad[REQ_IP_VERSION] = 4 << 4;
	put_be(m.mad + REQ_SRC_ADDR, 4, peer);
	put_be(m.mad + REQ_DST_ADDR, 4, HOST_ADDR);
	put_be(m.mad + REQ_DATA, 4, id);
	return m;
}

static inline struct message new_answer(const struct message *to, unsigned int attr, uint32_t id)
{
	struct message m = new_message(to->peer, attr, id);

	memcpy(m.mad + MAD_TID, to->mad + MAD_TID, 8);
	memcpy(m.mad + CM_REMOTE_ID, to->mad + CM_LOCAL_ID, 4);
	return m;
}

/* The REP returns the first eight bytes of the request's private data. */
static inline void mock_rep(const struct message *req, uint32_t id)
{
	struct message m = new_answer(req, CM_REP, id);

	put_be(m.mad + REP_QPN, 3, id);
	put_be(m.mad + REP_GUID, 8, guid_of(req->peer));
	memcpy(m.mad + REP_DATA, req->mad + REQ_DATA, 8);
	mock_send(&m);
}

/* The MRA asks for as much time as Linux does, which is about a minute. */
static inline void mock_mra(const struct message *req, uint32_t id)
{
	struct message m = new_answer(req, CM_MRA, id);

	m.mad[MRA_TIMEOUT] = 24 << 3;
	mock_send(&m);
}

static inline void mock_rtu(const struct message *rep)
{
	struct message m = new_answer(rep, CM_RTU, get_be(rep->mad + CM_REMOTE_ID, 4));

	mock_send(&m);
}

/* This is the time that a REQ says its sender will wait, as ib_cm rounds it. */
static inline int64_t usual_timeout(const struct message *req)
{
	return (MS << (req->mad[REQ_REMOTE_WAIT] >> 3) >> 8) +
	       (MS << (req->mad[REQ_ACK_TIMEOUT] >> 3) >> 8);
}

#endif /* CM_MOCK_H */
