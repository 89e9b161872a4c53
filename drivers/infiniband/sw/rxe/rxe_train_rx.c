// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving trains of packets, which come from a virtual link or from GRO. The
 * skb's rxe_pkt_info is a cursor, which describes one packet at a time.
 */

#include <net/udp.h>

#include "rxe_train.h"

/* Return: those bytes, if they are in one piece that no user can change. */
static u8 *piece_at(const struct sk_buff *skb, u32 offset, u32 len, u8 **end)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	const struct sk_buff *next;
	const skb_frag_t *frag;

	if (offset < skb_headlen(skb)) {
		*end = skb_tail_pointer(skb);
		return offset + len <= skb_headlen(skb) ? skb->data + offset : NULL;
	}
	if (skb_has_shared_frag(skb) || !skb_frags_readable(skb))
		return NULL;
	offset -= skb_headlen(skb);

	for (frag = shinfo->frags; frag < shinfo->frags + shinfo->nr_frags; frag++) {
		if (offset < skb_frag_size(frag)) {
			if (offset + len > skb_frag_size(frag) ||
			    PageHighMem(skb_frag_page(frag)))
				return NULL;
			*end = skb_frag_address(frag) + skb_frag_size(frag);
			return skb_frag_address(frag) + offset;
		}
		offset -= skb_frag_size(frag);
	}

	skb_walk_frags(skb, next) {
		if (offset < next->len)
			return piece_at(next, offset, len, end);
		offset -= next->len;
	}
	return NULL;
}

/* The same for the bytes that follow @pkt, which has yet to move there. */
static inline u8 *piece_after(const struct rxe_pkt_info *pkt,
			      const struct sk_buff *skb, u32 len, u8 **end)
{
	u8 *next = pkt->hdr + pkt->paylen;

	*end = pkt->piece_end;
	if (len <= *end - next)
		return next;
	return piece_at(skb, pkt->train_offset + pkt->paylen, len, end);
}

/* A single packet counts as a train too, if that saves making it linear. */
static u32 packet_size(const struct sk_buff *skb)
{
	return skb_shinfo(skb)->gso_size ?: skb->len;
}

/* Return: false, with @pkt unchanged, if no packet can be used in place after it. */
static bool move_on(struct rxe_pkt_info *pkt, const struct sk_buff *skb)
{
	u32 offset = pkt->train_offset + pkt->paylen;
	u32 len = min(skb->len - offset, packet_size(skb));
	u8 *hdr, *end;

	if (offset + RXE_BTH_BYTES > skb->len)
		return false;
	hdr = piece_after(pkt, skb, len, &end);
	if (!hdr)
		return false;

	pkt->hdr = hdr;
	pkt->piece_end = end;
	pkt->paylen = len;
	pkt->train_offset = offset;
	pkt->opcode = bth_opcode(pkt);
	pkt->psn = bth_psn(pkt);
	pkt->mask = rxe_opcode[pkt->opcode].mask | RXE_GRH_MASK | RXE_TRAIN_MASK;
	return true;
}

/* Whether @pkt would pass the checks that the first packet is going to get. */
static bool goes_with(struct rxe_pkt_info *pkt, struct rxe_pkt_info *first)
{
	return (pkt->opcode & 0xe0) == IB_OPCODE_RC && header_size(pkt) &&
	       pkt->paylen >= header_size(pkt) + bth_pad(pkt) + RXE_ICRC_SIZE &&
	       !((pkt->mask ^ first->mask) & RXE_REQ_MASK) &&
	       bth_qpn(pkt) == bth_qpn(first) && bth_pkey(pkt) == bth_pkey(first) &&
	       bth_tver(pkt) == BTH_TVER;
}

static bool is_sound(struct sk_buff *skb, struct rxe_pkt_info *first)
{
	struct rxe_pkt_info pkt = *first;
	struct rxe_icrc_run run = {};

	if (bth_qpn(first) == IB_MULTICAST_QPN)
		return false;

	do {
		if (!goes_with(&pkt, first) ||
		    rxe_icrc_next(skb, &pkt, &run) != *rxe_icrc_addr(&pkt))
			return false;
	} while (move_on(&pkt, skb));
	return pkt.train_offset + pkt.paylen == skb->len;
}

/**
 * rxe_train_rcv_whole() - Receive a train without splitting it.
 * @rxe: the device that it is for
 * @skb: whose data starts at the UDP header
 *
 * Return: true, with @skb consumed, if all packets are sound and for the same
 * task of one QP. Any other train has to be split.
 */
bool rxe_train_rcv_whole(struct rxe_dev *rxe, struct sk_buff *skb)
{
	u32 size = packet_size(skb);
	struct rxe_pkt_info *pkt = SKB_TO_PKT(skb);

	if (skb->len > U16_MAX || size < RXE_BTH_BYTES || size % 4)
		return false;

	*pkt = (struct rxe_pkt_info) { .rxe = rxe, .port_num = 1 };
	__skb_pull(skb, sizeof(struct udphdr));
	if (!move_on(pkt, skb) || !is_sound(skb, pkt)) {
		__skb_push(skb, sizeof(struct udphdr));
		return false;
	}
	__rxe_rcv(skb);
	return true;
}

/* Count what a train has beyond one packet of its length. */
void rxe_train_count(struct sk_buff *skb)
{
	u32 more = (skb->len - 1) / packet_size(skb);
	struct rxe_dev *rxe = SKB_TO_PKT(skb)->rxe;

	rxe_counter_add(rxe, RXE_CNT_RCVD_PKTS, more);
	rxe_counter_add(rxe, RXE_CNT_RCVD_BYTES, more * -skb_network_offset(skb));
}

/* A UD receive shows its IP header, so the checksum has to fit. */
static void set_id(struct iphdr *ip, __be16 id)
{
	csum_replace2(&ip->check, ip->id, id);
	ip->id = id;
}

/* Whether a train's second packet has the ICRC for the first one's IP ID */
static bool has_previous_id(struct sk_buff *skb, struct rxe_pkt_info pkt)
{
	if (pkt.paylen < RXE_BTH_BYTES + RXE_ICRC_SIZE)
		return false;

	pkt.opcode = bth_opcode(&pkt);
	pkt.mask = RXE_TRAIN_MASK;
	return rxe_icrc(skb, &pkt, -1) == *rxe_icrc_addr(&pkt);
}

/**
 * rxe_train_rcv_split() - Receive a train's packets one by one.
 * @rxe: the device that it is for
 * @sk: the socket that received it
 * @skb: consumed; its data starts at the UDP header
 */
void rxe_train_rcv_split(struct rxe_dev *rxe, struct sock *sk, struct sk_buff *skb)
{
	bool ipv4 = skb->protocol == htons(ETH_P_IP);
	__be16 first_id = ipv4 ? ip_hdr(skb)->id : 0;
	struct sk_buff *next;
	bool one_id = false;
	int place = 0;

	__skb_push(skb, -skb_mac_offset(skb));
	skb_list_walk_safe(udp_rcv_segment(sk, skb, ipv4), skb, next) {
		place++;
		skb_mark_not_on_list(skb);
		__skb_pull(skb, skb_transport_offset(skb) + sizeof(struct udphdr));
		if (skb_linearize(skb)) {
			kfree_skb(skb);
			continue;
		}

		*SKB_TO_PKT(skb) = (struct rxe_pkt_info) {
			.rxe = rxe, .port_num = 1, .mask = RXE_GRH_MASK,
			.hdr = skb->data, .paylen = skb->len,
		};

		/* GRO also merges packets that have one ID, and does not say so. */
		if (ipv4 && place == 2)
			one_id = has_previous_id(skb, *SKB_TO_PKT(skb));
		if (one_id)
			set_id(ip_hdr(skb), first_id);
		__rxe_rcv(skb);
	}
}

/* Move @pkt on to the next packet of its skb. Return: false if there is none. */
bool rxe_train_next(struct rxe_pkt_info *pkt)
{
	return pkt->mask & RXE_TRAIN_MASK && move_on(pkt, PKT_TO_SKB(pkt));
}

/* The same, but only to a packet that differs in nothing but the next PSN. */
bool rxe_train_follow(struct rxe_pkt_info *pkt)
{
	u32 offset = pkt->train_offset + pkt->paylen;
	struct sk_buff *skb = PKT_TO_SKB(pkt);
	u8 *hdr, *end;

	if (!(pkt->mask & RXE_TRAIN_MASK) || offset + pkt->paylen > skb->len)
		return false;

	hdr = piece_after(pkt, skb, pkt->paylen, &end);
	if (!hdr || __bth_opcode(hdr) != pkt->opcode || __bth_pad(hdr) != bth_pad(pkt) ||
	    __bth_psn(hdr) != ((pkt->psn + 1) & BTH_PSN_MASK))
		return false;

	pkt->hdr = hdr;
	pkt->piece_end = end;
	pkt->train_offset = offset;
	pkt->psn = bth_psn(pkt);
	return true;
}
