// SPDX-License-Identifier: GPL-2.0
/*
 * ib_sniff CABLE...
 *
 * Check the partition of what IPoIB sends on software HCAs' cables, where the
 * interface of 10.N.0.0/24 has the key N. A packet with no address in it has to
 * have the key that its QP had first. Prints "wrong TIME AGE ..." for each one
 * that fails, and the totals on SIGTERM. Both are in microseconds, and the age
 * counts from the last SMP that wrote that HCA's P_Key table.
 */

#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "ib_frame.h"

#define IPOIB_LEN	4
#define MAX_LID		256
#define MAX_QPN		0x100000

static struct cable {
	int index;
	long long table_written;
} cables[MAX_LID];

/* By the destination. Only the pages that are used take memory. */
static uint8_t *key_of_qp[MAX_LID];
static sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = 1;
}

/* 0 if there is no telling. */
static unsigned int right_key(struct frame *f)
{
	const uint8_t *bth = frame_bth(f), *source;
	const uint8_t *ipoib = bth + BTH_LEN + (bth[0] == OPCODE_UD_SEND ? DETH_LEN : 0);
	unsigned int lid = get_be(f->bytes + FRAME_LRH + LRH_DLID, 2);
	unsigned int qpn = get_be(bth + BTH_QPN, 3), key = 0;

	if (qpn <= 1)
		return 0;

	if (bth[0] == OPCODE_UD_SEND || bth[0] == OPCODE_RC_SEND || bth[0] == OPCODE_RC_FIRST) {
		source = ipoib + IPOIB_LEN + (get_be(ipoib, 2) == ETH_P_ARP ? 28 : 12);
		if (get_be(ipoib, 2) != ETH_P_IPV6 && source[0] == 10)
			key = source[1];
	}
	if (bth[0] == OPCODE_UD_SEND)
		return key;

	if (lid >= MAX_LID || qpn >= MAX_QPN)
		errx(1, "LID %u or QP %u is too high", lid, qpn);
	if (!key_of_qp[lid])
		key_of_qp[lid] = calloc(MAX_QPN, 1);
	if (!key_of_qp[lid][qpn])
		key_of_qp[lid][qpn] = key ?: get_be(bth + BTH_PKEY, 2) & 0x7fff;
	return key ?: key_of_qp[lid][qpn];
}

static bool writes_table(struct frame *f)
{
	const uint8_t *bth = frame_bth(f), *mad = bth + BTH_LEN + DETH_LEN;

	return !get_be(bth + BTH_QPN, 3) && mad[3] == 2 && get_be(mad + 16, 2) == 0x16;
}

static long long stamp(int sock)
{
	struct timeval when = {};

	ioctl(sock, SIOCGSTAMP, &when);
	return when.tv_sec * 1000000LL + when.tv_usec;
}

int main(int argc, char **argv)
{
	int sock = socket(AF_PACKET, SOCK_DGRAM, htons(ETH_P_ALL)), size = 64 << 20, i;
	struct timeval second = { .tv_sec = 1 };
	unsigned long checked = 0;
	struct tpacket_stats stats;
	unsigned int right, key;
	struct sockaddr_ll link;
	struct cable *cable;
	socklen_t length;
	struct frame f;

	if (argc < 2 || argc > MAX_LID)
		errx(2, "usage: ib_sniff CABLE...");
	for (i = 1; i < argc; i++) {
		cables[i - 1].index = if_nametoindex(argv[i]);
		if (!cables[i - 1].index)
			err(1, "%s", argv[i]);
	}
	if (sock < 0 || setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) ||
	    setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &second, sizeof(second)))
		err(1, "a packet socket");
	/* The first call starts the stamping. */
	stamp(sock);
	signal(SIGTERM, stop);
	fputs("listening\n", stderr);

	for (;;) {
		length = sizeof(link);
		if (recvfrom(sock, f.bytes, 256, stopped ? MSG_DONTWAIT : 0,
			     (struct sockaddr *)&link, &length) < 0) {
			if (stopped && errno == EAGAIN)
				break;
			continue;
		}
		for (cable = cables; cable->index && cable->index != link.sll_ifindex; cable++)
			;
		if (!cable->index || f.bytes[FRAME_KIND] != KIND_PACKET ||
		    link.sll_protocol != htons(CABLE_ETHERTYPE))
			continue;
		if (link.sll_pkttype != PACKET_OUTGOING) {
			if (writes_table(&f))
				cable->table_written = stamp(sock);
			continue;
		}

		right = right_key(&f);
		key = get_be(frame_bth(&f) + BTH_PKEY, 2) & 0x7fff;
		checked += !!right;
		if (right && key != right)
			printf("wrong %lld %lld on %s: opcode %#x has key %u, not %u\n",
			       stamp(sock), stamp(sock) - cable->table_written,
			       argv[1 + cable - cables], frame_bth(&f)[0], key, right);
	}

	length = sizeof(stats);
	if (getsockopt(sock, SOL_PACKET, PACKET_STATISTICS, &stats, &length))
		err(1, "statistics");
	printf("checked %lu missed %u\n", checked, stats.tp_drops);
	return 0;
}
