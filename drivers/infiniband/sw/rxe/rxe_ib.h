/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rxe with the InfiniBand link layer; see Documentation/infiniband/rxe_ib.rst.
 *
 * The rest of rxe calls these functions only behind rxe_is_ib() or
 * IS_ENABLED(), so they need no stubs.
 */

#ifndef RXE_IB_H
#define RXE_IB_H

#include <linux/netdevice.h>
#include <rdma/ib_smi.h>

#include "rxe_verbs.h"

#define RXE_IB_ETHERTYPE	ETH_P_802_EX1
/* The largest packet, with a GRH and 4096 bytes of payload, fits. */
#define RXE_IB_CABLE_MTU	4200
#define RXE_IB_MAX_PKEYS	1024
#define RXE_IB_PMA_COUNTERS	11

/* Follows the Ethernet header. */
struct rxe_ib_frame {
	u8		version;
	u8		kind;
	__be16		reserved;
};

#define RXE_IB_FRAME_VERSION	1

enum rxe_ib_frame_kind {
	RXE_IB_FRAME_PACKET,
	RXE_IB_FRAME_TRAINING,
};

/* On an HCA, query_pkey is a command in the firmware's one queue. */
struct rxe_ib_firmware {
	struct mutex	queue;	/* held for each command */
	atomic_t	calls;
	u32		delay_us;
	bool		fail;
};

/**
 * struct rxe_ib_dev - an rxe device with an InfiniBand port
 * @rxe: the device; its port's attr has the LIDs, the states and the counters
 * @parent: stands in for the PCI device that consumers expect
 * @id: makes the name of @parent unique
 * @cable: the netdev
 * @cable_tracker: for the reference to @cable
 * @train_work: sends training frames while the port is polling
 * @cable_ok: @cable has carrier and is wide enough
 * @retrain: @train_work is to take the link down first
 * @disabled: the subnet manager has switched the port off
 * @epoch: names this attempt to bring the link up; never 0
 * @peer_epoch: the last one heard from the other end, or 0
 * @peer_addr: the MAC address of the other end
 * @peer_doubted: a third port was heard, and the other end has not spoken since
 * @doubted_at: when that was, in jiffies
 * @burst: the training frames that were answered at once since @burst_start
 * @burst_start: in jiffies
 * @info: the parts of PortInfo that only the subnet manager cares about
 * @mkey_expiry: when the M_Key's lease runs out, in jiffies; 0 if it is not running
 * @pma_zero: for each performance counter, its total when it was last reset
 * @pkeys: the P_Key table
 * @debugfs: the device's folder
 * @firmware: how query_pkey behaves
 *
 * rxe.port.port_lock protects the port's attr and everything here from
 * @cable_ok to @pkeys. The packet path reads the state, the LID, the LMC, the
 * subnet prefix and @pkeys without it.
 */
struct rxe_ib_dev {
	struct rxe_dev		rxe;
	struct faux_device	*parent;
	int			id;
	struct net_device	*cable;
	netdevice_tracker	cable_tracker;
	struct delayed_work	train_work;

	bool			cable_ok;
	bool			retrain;
	bool			disabled;
	u32			epoch;
	u32			peer_epoch;
	u8			peer_addr[ETH_ALEN];
	bool			peer_doubted;
	unsigned long		doubted_at;
	unsigned int		burst;
	unsigned long		burst_start;
	struct ib_port_info	info;
	unsigned long		mkey_expiry;
	u64			pma_zero[RXE_IB_PMA_COUNTERS];
	u16			pkeys[RXE_IB_MAX_PKEYS];

	struct dentry		*debugfs;
	struct rxe_ib_firmware	firmware;
};

static inline bool rxe_is_ib(const struct rxe_dev *rxe)
{
	return IS_ENABLED(CONFIG_RDMA_RXE_IB) && rxe->is_ib;
}

static inline struct rxe_ib_dev *to_rib(struct rxe_dev *rxe)
{
	return container_of(rxe, struct rxe_ib_dev, rxe);
}

/* A RoCE port ignores the index. */
static inline bool rxe_bad_pkey_index(const struct rxe_dev *rxe, u16 index)
{
	return rxe_is_ib(rxe) && index >= rxe->port.attr.pkey_tbl_len;
}

/* rxe_ib.c */
void rxe_ib_init_device(struct rxe_ib_dev *ib);
void rxe_ib_register(void);
void rxe_ib_unregister(void);

/* rxe_ib_debugfs.c */
void rxe_ib_debugfs_add(struct rxe_ib_dev *ib);

/* rxe_ib_port.c */
void rxe_ib_port_init(struct rxe_ib_dev *ib, u16 pkey_tbl_len);
void rxe_ib_port_event(struct rxe_ib_dev *ib, enum ib_event_type type);
void rxe_ib_set_port_state(struct rxe_ib_dev *ib, enum ib_port_state state);
int rxe_ib_find_pkey(struct rxe_ib_dev *ib, u16 pkey);

/* rxe_ib_link.c */
int rxe_ib_link_attach(struct rxe_ib_dev *ib, struct net_device *cable);
void rxe_ib_link_detach(struct rxe_ib_dev *ib);
void rxe_ib_cable_changed(struct rxe_ib_dev *ib);
void rxe_ib_cable_going_down(struct rxe_ib_dev *ib);
void rxe_ib_link_retrain(struct rxe_ib_dev *ib);
struct sk_buff *rxe_ib_alloc_frame(struct rxe_ib_dev *ib, unsigned int len);
int rxe_ib_send_frame(struct sk_buff *skb, enum rxe_ib_frame_kind kind);
void rxe_ib_link_init(void);
void rxe_ib_link_exit(void);

/* rxe_ib_packet.c */
int rxe_ib_chk_av(const struct rdma_ah_attr *attr);
void rxe_ib_init_av(struct rdma_ah_attr *attr, struct rxe_av *av);
void rxe_ib_av_to_attr(const struct rxe_av *av, struct rdma_ah_attr *attr);
struct sk_buff *rxe_ib_init_packet(struct rxe_dev *rxe, struct rxe_av *av,
				   u32 paylen, struct rxe_pkt_info *pkt);
int rxe_ib_prepare(struct rxe_av *av, struct rxe_pkt_info *pkt,
		   struct sk_buff *skb);
void rxe_ib_xmit(struct rxe_pkt_info *pkt, struct sk_buff *skb);
void rxe_ib_rcv(struct rxe_ib_dev *ib, struct sk_buff *skb);
bool rxe_ib_is_from_peer(struct rxe_pkt_info *pkt, struct rxe_qp *qp);
bool rxe_ib_pkey_admits(struct rxe_pkt_info *pkt, struct rxe_qp *qp);
const struct ib_grh *rxe_ib_grh(struct rxe_pkt_info *pkt);
void rxe_ib_fill_cqe(struct rxe_pkt_info *pkt, struct rxe_cqe *cqe);

/* rxe_ib_pma.c */
bool rxe_ib_process_counters(struct rxe_ib_dev *ib, const struct ib_mad *in,
			     struct ib_mad *out);

/* rxe_ib_sma.c */
void rxe_ib_sma_init(struct rxe_ib_dev *ib);
int rxe_ib_process_smp(struct rxe_ib_dev *ib, int mad_flags,
		       const struct ib_smp *in, struct ib_smp *out);

#endif /* RXE_IB_H */
