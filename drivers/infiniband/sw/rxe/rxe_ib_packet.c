// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * InfiniBand packets: what surrounds the transport headers, and who may send
 * and receive them. An skb's network header is the LRH.
 */

#include <linux/bitfield.h>
#include <linux/crc32.h>
#include <linux/unaligned.h>
#include <rdma/ib_hdrs.h>
#include <rdma/ib_sa.h>

#include "rxe.h"

struct rxe_lrh {
	u8	vl_lver;
	u8	sl_lnh;
	__be16	dlid;
	__be16	words;		/* from here to the ICRC, inclusive */
	__be16	slid;
};

#define LRH_VL		GENMASK(7, 4)
#define LRH_LVER	GENMASK(3, 0)
#define LRH_SL		GENMASK(7, 4)
#define LRH_LNH		GENMASK(1, 0)
#define LRH_WORDS	GENMASK(10, 0)

#define GRH_VERSION	GENMASK(31, 28)
#define GRH_TCLASS	GENMASK(27, 20)
#define GRH_FLOW	GENMASK(19, 0)

#define VL_DATA		0
#define VL_MANAGEMENT	15

/* struct rxe_av is user ABI, so the local route takes the place of its MAC. */
struct rxe_ib_route {
	__be16	dlid;
	u8	sl;
	u8	path_bits;
	u8	rate;
	u8	global;
} __packed;

static_assert(sizeof(struct rxe_ib_route) == sizeof_field(struct rxe_av, dmac));

static const struct rxe_ib_route *av_route(const struct rxe_av *av)
{
	return (const void *)av->dmac;
}

static struct rxe_lrh *skb_lrh(struct sk_buff *skb)
{
	return (void *)skb_network_header(skb);
}

static bool lrh_is_global(const struct rxe_lrh *lrh)
{
	return FIELD_GET(LRH_LNH, lrh->sl_lnh) == IB_LNH_IBA_GLOBAL;
}

static unsigned int route_size(bool global)
{
	return sizeof(struct rxe_lrh) + (global ? sizeof(struct ib_grh) : 0);
}

static bool is_multicast_lid(__be16 lid)
{
	return be16_to_cpu(lid) >= be16_to_cpu(IB_MULTICAST_LID_BASE) &&
	       lid != IB_LID_PERMISSIVE;
}

static u16 lmc_mask(struct rxe_port *port)
{
	return BIT(READ_ONCE(port->attr.lmc)) - 1;
}

static bool is_own_lid(struct rxe_port *port, __be16 lid)
{
	u32 base = READ_ONCE(port->attr.lid);

	return base && !((be16_to_cpu(lid) ^ base) & ~lmc_mask(port));
}

int rxe_ib_chk_av(const struct rdma_ah_attr *attr)
{
	if (attr->type != RDMA_AH_ATTR_TYPE_IB ||
	    rdma_ah_get_sl(attr) > FIELD_MAX(LRH_SL))
		return -EINVAL;

	/* The core has checked the index of the source GID. */
	return 0;
}

void rxe_ib_init_av(struct rdma_ah_attr *attr, struct rxe_av *av)
{
	struct rxe_ib_route route = {
		.dlid = cpu_to_be16(rdma_ah_get_dlid(attr)),
		.sl = rdma_ah_get_sl(attr),
		.path_bits = rdma_ah_get_path_bits(attr),
		.rate = rdma_ah_get_static_rate(attr),
		.global = !!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH),
	};

	memset(av, 0, sizeof(*av));
	if (route.global)
		rxe_av_from_attr(0, av, attr);
	av->port_num = rdma_ah_get_port_num(attr);
	memcpy(av->dmac, &route, sizeof(route));
}

/* Amends what rxe_av_to_attr() made of it. */
void rxe_ib_av_to_attr(const struct rxe_av *av, struct rdma_ah_attr *attr)
{
	const struct rxe_ib_route *route = av_route(av);

	attr->type = RDMA_AH_ATTR_TYPE_IB;
	rdma_ah_set_ah_flags(attr, route->global ? IB_AH_GRH : 0);
	rdma_ah_set_dlid(attr, be16_to_cpu(route->dlid));
	rdma_ah_set_sl(attr, route->sl);
	rdma_ah_set_path_bits(attr, route->path_bits);
	rdma_ah_set_static_rate(attr, route->rate);
}

/* The fields that may change on the way count as ones; see IBA 7.8.1. */
static u32 packet_icrc(const struct rxe_lrh *lrh, unsigned int len)
{
	u8 copy[sizeof(*lrh) + sizeof(struct ib_grh) + RXE_BTH_BYTES] __aligned(8);
	unsigned int route = route_size(lrh_is_global(lrh));
	struct ib_grh *grh = (void *)copy + sizeof(*lrh);
	unsigned int copied = route + RXE_BTH_BYTES;
	struct rxe_bth *bth = (void *)copy + route;

	memcpy(copy, lrh, copied);
	if (lrh_is_global(lrh)) {
		memset(copy, 0xff, sizeof(*lrh));
		grh->version_tclass_flow |= cpu_to_be32(GRH_TCLASS | GRH_FLOW);
		grh->hop_limit = 0xff;
	} else {
		copy[0] |= LRH_VL;
	}
	bth->qpn |= cpu_to_be32(~BTH_QPN_MASK);

	return ~crc32_le(crc32_le(~0, copy, copied), (const u8 *)lrh + copied,
			 len - copied - RXE_ICRC_SIZE);
}

struct sk_buff *rxe_ib_init_packet(struct rxe_dev *rxe, struct rxe_av *av,
				   u32 paylen, struct rxe_pkt_info *pkt)
{
	unsigned int route = route_size(av_route(av)->global);
	struct sk_buff *skb;

	skb = rxe_ib_alloc_frame(to_rib(rxe), route + paylen);
	if (!skb)
		return NULL;

	pkt->rxe = rxe;
	pkt->port_num = 1;
	pkt->hdr = skb_put(skb, route + paylen) + route;

	return skb;
}

static u16 packet_pkey(struct rxe_pkt_info *pkt)
{
	struct rxe_qp *qp = pkt->qp;
	u16 index;

	if (qp_type(qp) == IB_QPT_SMI)
		return IB_DEFAULT_PKEY_FULL;

	/* Only the kernel has a QP1, and posting has checked the index. */
	index = qp_type(qp) == IB_QPT_GSI ? pkt->wqe->wr.wr.ud.pkey_index :
					    READ_ONCE(qp->attr.pkey_index);

	return READ_ONCE(to_rib(pkt->rxe)->pkeys[index]);
}

/* The P_Key is looked up for every packet, so a stale index shows. */
int rxe_ib_prepare(struct rxe_av *av, struct rxe_pkt_info *pkt,
		   struct sk_buff *skb)
{
	const struct rxe_ib_route *route = av_route(av);
	bool global = pkt->hdr - skb->data > sizeof(struct rxe_lrh);
	bool smp = qp_type(pkt->qp) == IB_QPT_SMI;
	struct rxe_port *port = &pkt->rxe->port;
	struct rxe_lrh *lrh = skb_lrh(skb);
	struct ib_grh *grh = (void *)(lrh + 1);
	u16 mask = lmc_mask(port);

	lrh->vl_lver = FIELD_PREP(LRH_VL, smp ? VL_MANAGEMENT : VL_DATA);
	lrh->sl_lnh = FIELD_PREP(LRH_SL, route->sl) |
		      (global ? IB_LNH_IBA_GLOBAL : IB_LNH_IBA_LOCAL);
	lrh->dlid = route->dlid;
	lrh->words = cpu_to_be16(skb->len / 4);
	lrh->slid = cpu_to_be16((READ_ONCE(port->attr.lid) & ~mask) |
				(route->path_bits & mask));
	if (smp && (!lrh->slid || lrh->dlid == IB_LID_PERMISSIVE))
		lrh->slid = IB_LID_PERMISSIVE;

	if (global) {
		grh->version_tclass_flow =
			cpu_to_be32(FIELD_PREP(GRH_VERSION, IB_GRH_VERSION) |
				    FIELD_PREP(GRH_TCLASS, av->grh.traffic_class) |
				    FIELD_PREP(GRH_FLOW, av->grh.flow_label));
		grh->paylen = cpu_to_be16(pkt->paylen);
		grh->next_hdr = IB_GRH_NEXT_HDR;
		grh->hop_limit = av->grh.hop_limit;
		grh->sgid.global.subnet_prefix = READ_ONCE(port->subnet_prefix);
		grh->sgid.global.interface_id = port->port_guid;
		memcpy(&grh->dgid, &av->grh.dgid, sizeof(grh->dgid));
	}

	bth_set_pkey(pkt, packet_pkey(pkt));

	/* A Q_Key with the high bit stands for the QP's own. */
	if (pkt->mask & RXE_DETH_MASK && deth_qkey(pkt) & IB_QP_SET_QKEY)
		deth_set_qkey(pkt, pkt->qp->attr.qkey);

	return 0;
}

/*
 * Consumes the skb. A packet that cannot leave is lost on the link, which is
 * no error of its QP: nothing would bring QP0 and QP1 back.
 */
void rxe_ib_xmit(struct rxe_pkt_info *pkt, struct sk_buff *skb)
{
	struct rxe_lrh *lrh = skb_lrh(skb);
	struct rxe_dev *rxe = pkt->rxe;
	unsigned int len = skb->len;
	enum ib_port_state needed;
	struct sk_buff *copy;

	needed = qp_type(pkt->qp) == IB_QPT_SMI ? IB_PORT_INIT : IB_PORT_ACTIVE;
	if (READ_ONCE(rxe->port.attr.state) < needed ||
	    !(bth_pkey(pkt) & 0x7fff)) {
		kfree_skb(skb);
		goto lost;
	}

	put_unaligned_le32(packet_icrc(lrh, len), skb->data + len - RXE_ICRC_SIZE);
	rxe_charge_skb(skb, pkt->qp);

	if (is_multicast_lid(lrh->dlid)) {
		copy = skb_clone(skb, GFP_ATOMIC);
		if (copy)
			rxe_ib_rcv(to_rib(rxe), copy);
	}

	if (is_own_lid(&rxe->port, lrh->dlid))
		rxe_ib_rcv(to_rib(rxe), skb);
	else if (rxe_ib_send_frame(skb, RXE_IB_FRAME_PACKET))
		goto lost;

	rxe_counter_inc(rxe, RXE_CNT_SENT_PKTS);
	rxe_counter_add(rxe, RXE_CNT_SENT_BYTES, len);
	return;

lost:
	rxe_counter_inc(rxe, RXE_CNT_SEND_ERR);
}

/* Returns the packet's length, or 0. Ethernet may have padded the frame. */
static unsigned int packet_length(struct sk_buff *skb)
{
	struct rxe_lrh *lrh = skb_lrh(skb);
	struct ib_grh *grh = (void *)(lrh + 1);
	unsigned int len, route;

	if (skb->len < sizeof(*lrh) || FIELD_GET(LRH_LVER, lrh->vl_lver) ||
	    FIELD_GET(LRH_LNH, lrh->sl_lnh) < IB_LNH_IBA_LOCAL)
		return 0;

	len = FIELD_GET(LRH_WORDS, be16_to_cpu(lrh->words)) * 4;
	route = route_size(lrh_is_global(lrh));
	if (len > skb->len || len > RXE_IB_CABLE_MTU ||
	    len < route + RXE_BTH_BYTES + RXE_ICRC_SIZE)
		return 0;

	if (lrh_is_global(lrh) &&
	    (be32_get_bits(grh->version_tclass_flow, GRH_VERSION) != IB_GRH_VERSION ||
	     grh->next_hdr != IB_GRH_NEXT_HDR ||
	     be16_to_cpu(grh->paylen) != len - route))
		return 0;

	return len;
}

static bool is_own_gid(struct rxe_port *port, const union ib_gid *gid)
{
	__be64 prefix = get_unaligned(&gid->global.subnet_prefix);
	__be64 guid = get_unaligned(&gid->global.interface_id);

	return (prefix == READ_ONCE(port->subnet_prefix) ||
		prefix == cpu_to_be64(RXE_PORT_SUBNET_PREFIX)) &&
	       (guid == port->port_guid ||
		guid == cpu_to_be64(IB_SA_WELL_KNOWN_GUID));
}

static bool is_for_port(struct rxe_port *port, struct rxe_pkt_info *pkt)
{
	enum ib_port_state state = READ_ONCE(port->attr.state);
	struct rxe_lrh *lrh = skb_lrh(PKT_TO_SKB(pkt));
	unsigned int vl = FIELD_GET(LRH_VL, lrh->vl_lver);
	const struct ib_grh *grh = rxe_ib_grh(pkt);
	bool global = lrh_is_global(lrh);

	if (bth_qpn(pkt) == 0)
		return vl == VL_MANAGEMENT && state >= IB_PORT_INIT && !global &&
		       (lrh->dlid == IB_LID_PERMISSIVE ||
			is_own_lid(port, lrh->dlid));

	if (vl != VL_DATA || state < IB_PORT_ARMED || !lrh->slid ||
	    be16_to_cpu(lrh->slid) >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return false;

	if (bth_qpn(pkt) == IB_MULTICAST_QPN)
		return is_multicast_lid(lrh->dlid) && global;

	return is_own_lid(port, lrh->dlid) &&
	       (!global || is_own_gid(port, &grh->dgid));
}

/* The MAD layer would take the rest of a short one from an older message. */
static bool is_whole_mad(struct rxe_pkt_info *pkt)
{
	const unsigned int headers = RXE_BTH_BYTES + RXE_DETH_BYTES;

	return bth_opcode(pkt) == IB_OPCODE_UD_SEND_ONLY && !bth_pad(pkt) &&
	       pkt->paylen == headers + IB_MGMT_MAD_SIZE + RXE_ICRC_SIZE &&
	       pkt->hdr[headers] == IB_MGMT_BASE_VERSION;
}

/* Consumes the skb, whose data starts with the LRH. */
void rxe_ib_rcv(struct rxe_ib_dev *ib, struct sk_buff *skb)
{
	struct rxe_pkt_info *pkt = SKB_TO_PKT(skb);
	enum rxe_counters why;
	unsigned int len, route;
	struct rxe_lrh *lrh;

	skb_reset_network_header(skb);
	lrh = skb_lrh(skb);

	why = RXE_CNT_BAD_FRAME;
	len = packet_length(skb);
	if (!len)
		goto drop;

	why = RXE_CNT_BAD_ICRC;
	if (packet_icrc(lrh, len) !=
	    get_unaligned_le32(skb->data + len - RXE_ICRC_SIZE))
		goto drop;

	route = route_size(lrh_is_global(lrh));
	skb_trim(skb, len);
	*pkt = (struct rxe_pkt_info) {
		.rxe = &ib->rxe,
		.port_num = 1,
		.hdr = skb_pull(skb, route),
		.paylen = len - route,
		.mask = lrh_is_global(lrh) ? RXE_GRH_MASK : 0,
	};

	why = RXE_CNT_BAD_ADDRESS;
	if (!is_for_port(&ib->rxe.port, pkt))
		goto drop;

	why = RXE_CNT_BAD_MAD;
	if (bth_qpn(pkt) <= 1 && !is_whole_mad(pkt))
		goto drop;

	why = RXE_CNT_BAD_TRANSPORT;
	if (!ib_device_try_get(&ib->rxe.ib_dev))
		goto drop;

	rxe_rcv(skb);
	return;

drop:
	rxe_counter_inc(&ib->rxe, why);
	kfree_skb(skb);
}

/* A received packet's GRH, or zeroes if it has none. */
const struct ib_grh *rxe_ib_grh(struct rxe_pkt_info *pkt)
{
	static const struct ib_grh none;

	if (!(pkt->mask & RXE_GRH_MASK))
		return &none;

	return (const void *)(skb_lrh(PKT_TO_SKB(pkt)) + 1);
}

/* For a connected QP. */
bool rxe_ib_is_from_peer(struct rxe_pkt_info *pkt, struct rxe_qp *qp)
{
	const struct rxe_ib_route *route = av_route(&qp->pri_av);

	if (skb_lrh(PKT_TO_SKB(pkt))->slid != route->dlid)
		return false;

	return !route->global || !(pkt->mask & RXE_GRH_MASK) ||
	       !memcmp(&rxe_ib_grh(pkt)->sgid, &qp->pri_av.grh.dgid,
		       sizeof(union ib_gid));
}

/* Also notes in the packet which entry of the table admitted it. */
bool rxe_ib_pkey_admits(struct rxe_pkt_info *pkt, struct rxe_qp *qp)
{
	struct rxe_ib_dev *ib = to_rib(pkt->rxe);
	int index;

	switch (qp_type(qp)) {
	case IB_QPT_SMI:
		return true;
	case IB_QPT_GSI:
		index = rxe_ib_find_pkey(ib, bth_pkey(pkt));
		pkt->pkey_index = index;
		return index >= 0;
	default:
		pkt->pkey_index = READ_ONCE(qp->attr.pkey_index);
		return pkey_match(bth_pkey(pkt),
				  READ_ONCE(ib->pkeys[pkt->pkey_index]));
	}
}

/* Amends the successful receive completion that the responder has made. */
void rxe_ib_fill_cqe(struct rxe_pkt_info *pkt, struct rxe_cqe *cqe)
{
	struct rxe_lrh *lrh = skb_lrh(PKT_TO_SKB(pkt));
	int clear = IB_WC_WITH_NETWORK_HDR_TYPE | IB_WC_WITH_VLAN;
	u8 sl = FIELD_GET(LRH_SL, lrh->sl_lnh);
	u16 slid = be16_to_cpu(lrh->slid);
	u8 path_bits = 0;

	if (is_own_lid(&pkt->rxe->port, lrh->dlid))
		path_bits = be16_to_cpu(lrh->dlid) & lmc_mask(&pkt->rxe->port);
	if (!rxe_qp_is_datagram(pkt->qp) || !lrh_is_global(lrh))
		clear |= IB_WC_GRH;

	if (pkt->qp->rcq->is_user) {
		cqe->uibwc.wc_flags &= ~clear;
		cqe->uibwc.pkey_index = pkt->pkey_index;
		cqe->uibwc.slid = slid;
		cqe->uibwc.sl = sl;
		cqe->uibwc.dlid_path_bits = path_bits;
	} else {
		cqe->ibwc.wc_flags &= ~clear;
		cqe->ibwc.pkey_index = pkt->pkey_index;
		cqe->ibwc.slid = slid;
		cqe->ibwc.sl = sl;
		cqe->ibwc.dlid_path_bits = path_bits;
	}
}
