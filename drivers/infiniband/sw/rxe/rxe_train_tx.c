// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building and sending trains of packets */

#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "rxe_train.h"

/* What a packet of a train has beside its payload */
#define PACKET_EXTRA	(RXE_BTH_BYTES + RXE_ICRC_SIZE)
#define MAX_BYTES	(U16_MAX - MAX_HEADER - sizeof(struct ipv6hdr) - \
			 sizeof(struct udphdr))
#define MAX_PACKETS	64
#define MAX_FRAG	(PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER)

/* A pause has 64 packets, times four for each level. */
#define PAUSE_BASE	64
#define MAX_LEVEL	10
#define TRAINS_TO_RELAX	64

static void pause_trains(struct rxe_train_gate *gate)
{
	gate->level = min(gate->level + 1, MAX_LEVEL);
	gate->pause = PAUSE_BASE << 2 * gate->level;
	gate->sent = 0;
}

/*
 * Packets have to be repeated. The path may be one that fails only trains: a
 * queue that is too short for them, a filter on the UDP checksum, or a NIC that
 * does not count the IP ID up. So back off to single packets.
 */
void rxe_train_lost(struct rxe_train_gate *gate)
{
	if (gate->sent)
		pause_trains(gate);
}

/*
 * Without retries, the first train that a path fails would be fatal. A responder
 * takes its own settings for the peer's, unless it stays in RTR and has none.
 */
static bool expects_retries(struct rxe_qp *qp)
{
	return (qp->attr.retry_cnt && qp->attr.timeout) || qp_state(qp) == IB_QPS_RTR;
}

/* Each fragment holds whole packets, so that they can be used in place. */
static bool add_frags(struct sk_buff *skb, u32 bytes, u32 packet_len)
{
	struct page *page;
	int i, order;
	u32 len;

	for (i = 0; bytes; i++, bytes -= len) {
		len = bytes <= MAX_FRAG ? bytes : rounddown(MAX_FRAG, packet_len);
		order = get_order(len);
		page = alloc_pages(GFP_NOWAIT | __GFP_COMP, order);
		if (!page)
			return false;
		skb_add_rx_frag(skb, i, page, 0, len, PAGE_SIZE << order);
	}
	return true;
}

/**
 * rxe_train_begin() - Allocate a train, if that is possible and worth it.
 * @train: filled in. The caller then writes each packet's BTH and payload at
 *	   pkt.hdr and seals it, and at the end sends the train or puts its skb.
 * @qp: an RC QP
 * @gate: of the task that sends
 * @payload: the bytes that packets with no other header than a BTH could carry
 *
 * Return: how many packets the train takes, or 0 to send one by itself.
 */
u32 rxe_train_begin(struct rxe_train *train, struct rxe_qp *qp,
		    struct rxe_train_gate *gate, u32 payload)
{
	u32 count, packet_len = qp->mtu + PACKET_EXTRA;
	struct rxe_pkt_info *pkt = &train->pkt;
	struct sk_buff *skb;

	if (payload <= qp->mtu || !expects_retries(qp) ||
	    !rdma_protocol_roce(qp->ibqp.device, 1))
		return 0;

	if (gate->pause) {
		gate->pause--;
		return 0;
	}

	*train = (struct rxe_train) { .gate = gate, .pkt.qp = qp };
	skb = rxe_init_packet(to_rdev(qp->ibqp.device), &qp->pri_av, 0, pkt);
	if (!skb)
		return 0;

	count = min_t(u32, MAX_BYTES / packet_len, MAX_PACKETS);
	count = min_t(u32, count, READ_ONCE(skb->dev->gso_max_segs));
	payload = min(payload, count * qp->mtu);
	count = DIV_ROUND_UP(payload, qp->mtu);

	if (count < 2 || rxe_prepare(&qp->pri_av, pkt, skb) ||
	    pkt->mask & RXE_LOOPBACK_MASK ||
	    !add_frags(skb, ALIGN(payload, 4) + count * PACKET_EXTRA, packet_len)) {
		rxe_put_skb(skb);
		gate->pause = PAUSE_BASE;
		return 0;
	}

	skb_shinfo(skb)->gso_size = packet_len;
	skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
	train->skb = skb;
	train->frag = skb_shinfo(skb)->frags;
	pkt->hdr = skb_frag_address(train->frag);
	return count;
}

/* Add the padding and the ICRC to a packet, and move on to the next. */
void rxe_train_seal(struct rxe_train *train, u32 payload)
{
	struct rxe_pkt_info *pkt = &train->pkt;
	u32 pad = -payload & 3;

	if (pad)
		memset(pkt->hdr + RXE_BTH_BYTES + payload, 0, pad);
	pkt->paylen = payload + pad + PACKET_EXTRA;
	pkt->mask |= RXE_TRAIN_MASK;
	*rxe_icrc_addr(pkt) = rxe_icrc_next(train->skb, pkt, &train->run);
	skb_shinfo(train->skb)->gso_segs++;

	pkt->hdr += pkt->paylen;
	train->filled += pkt->paylen;
	if (train->filled < train->skb->data_len &&
	    pkt->hdr == skb_frag_address(train->frag) + skb_frag_size(train->frag))
		pkt->hdr = skb_frag_address(++train->frag);
}

/* Consumes the skb. A train that cannot leave is lost, as a packet is. */
void rxe_train_send(struct rxe_train *train)
{
	struct rxe_train_gate *gate = train->gate;
	struct rxe_pkt_info *pkt = &train->pkt;
	struct sk_buff *skb = train->skb;
	u32 more = skb_shinfo(skb)->gso_segs - 1;
	struct udphdr *udp = udp_hdr(skb);
	u32 len = sizeof(*udp) + skb->data_len;
	u32 headers = skb_headlen(skb);

	/* Segmentation offload cannot leave the checksum at zero. */
	udp_set_len_short(udp, len);
	if (skb->protocol == htons(ETH_P_IP))
		udp->check = ~udp_v4_check(len, ip_hdr(skb)->saddr,
					   ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(len, &ipv6_hdr(skb)->saddr,
					   &ipv6_hdr(skb)->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (++gate->sent > TRAINS_TO_RELAX) {
		gate->level -= !!gate->level;
		gate->sent = 1;
	}

	if (rxe_xmit_packet(pkt->qp, pkt, skb))
		return;

	rxe_counter_add(pkt->rxe, RXE_CNT_SENT_PKTS, more);
	rxe_counter_add(pkt->rxe, RXE_CNT_SENT_BYTES, more * headers);
}
