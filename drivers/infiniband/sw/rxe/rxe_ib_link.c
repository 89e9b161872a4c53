// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The cable of an InfiniBand port: Ethernet framing and link training.
 *
 * Carrier alone does not say that a port is at the other end, nor that it is
 * the same one as before. So each end names its attempt to bring the link up
 * with a random epoch, and is up once the other has repeated it. An end that
 * goes down picks a new epoch, which takes the other down as well. Both are
 * then in INIT together, as a subnet manager expects.
 *
 * A third port on the segment is ignored for as long as the peer still answers.
 */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/random.h>

#include "rxe.h"

#define RXE_IB_POLL_INTERVAL	HZ
/* Frames in one interval that answer another at once; the rest wait. */
#define RXE_IB_TRAIN_BURST	4
/* Lets the reply to the SMP that takes a link down leave first. */
#define RXE_IB_RETRAIN_DELAY	(HZ / 10)

struct rxe_ib_training {
	__be32	epoch;		/* 0: the sender is going away */
	__be32	peer_epoch;
	u8	polling;	/* the sender is down, and wants an answer */
	u8	reserved[3];
};

/* Bridges do not forward this group, and they could not act as a switch. */
static const u8 rxe_ib_cable_addr[ETH_ALEN] = {
	0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e
};

/* Returns an empty skb, whose network header is where the payload starts. */
struct sk_buff *rxe_ib_alloc_frame(struct rxe_ib_dev *ib, unsigned int len)
{
	unsigned int headroom = LL_RESERVED_SPACE(ib->cable) +
				sizeof(struct rxe_ib_frame);
	struct sk_buff *skb;

	skb = alloc_skb(headroom + len + ib->cable->needed_tailroom,
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	skb_reserve(skb, headroom);
	skb_reset_network_header(skb);
	skb->protocol = htons(RXE_IB_ETHERTYPE);
	skb->dev = ib->cable;
	/* The device's reference to the cable covers its packets. */
	skb_shinfo(skb)->destructor_arg = NULL;

	return skb;
}

/* Consumes the skb. Returns 0 if it was queued. */
int rxe_ib_send_frame(struct sk_buff *skb, enum rxe_ib_frame_kind kind)
{
	struct rxe_ib_frame *frame = skb_push(skb, sizeof(*frame));
	int ret;

	*frame = (struct rxe_ib_frame) {
		.version = RXE_IB_FRAME_VERSION,
		.kind = kind,
	};
	skb_reset_network_header(skb);
	eth_header(skb, skb->dev, RXE_IB_ETHERTYPE, rxe_ib_cable_addr, NULL,
		   skb->len);
#ifdef CONFIG_XPS
	/* A link keeps its order, so all frames take one queue. */
	skb->sender_cpu = 1;
#endif

	ret = dev_queue_xmit(skb);
	return net_xmit_eval(ret);
}

static bool link_is_up(struct rxe_ib_dev *ib)
{
	return ib->rxe.port.attr.state != IB_PORT_DOWN;
}

static bool link_may_train(struct rxe_ib_dev *ib)
{
	return ib->cable_ok && !ib->disabled;
}

/* Every port of a segment hears an answer, so answers must not breed answers. */
static void answer_soon(struct rxe_ib_dev *ib)
{
	lockdep_assert_held(&ib->rxe.port.port_lock);

	if (!time_in_range(jiffies, ib->burst_start,
			   ib->burst_start + RXE_IB_POLL_INTERVAL)) {
		ib->burst_start = jiffies;
		ib->burst = 0;
	}
	if (ib->burst < RXE_IB_TRAIN_BURST) {
		ib->burst++;
		mod_delayed_work(rxe_wq, &ib->train_work, 0);
	} else {
		queue_delayed_work(rxe_wq, &ib->train_work,
				   RXE_IB_POLL_INTERVAL);
	}
}

static void link_down(struct rxe_ib_dev *ib)
{
	struct rxe_port *port = &ib->rxe.port;

	lockdep_assert_held(&port->port_lock);

	port->attr.phys_state = ib->disabled ? IB_PORT_PHYS_STATE_DISABLED :
					       IB_PORT_PHYS_STATE_POLLING;
	if (link_is_up(ib)) {
		ib->epoch = get_random_u32_above(0);
		ib->peer_epoch = 0;
		ib->peer_doubted = false;
		rxe_counter_inc(&ib->rxe, RXE_CNT_LINK_DOWNED);
		rxe_ib_set_port_state(ib, IB_PORT_DOWN);
	}
	mod_delayed_work(rxe_wq, &ib->train_work, 0);
}

static struct rxe_ib_training link_status(struct rxe_ib_dev *ib)
{
	lockdep_assert_held(&ib->rxe.port.port_lock);

	if (!link_may_train(ib))
		return (struct rxe_ib_training) {};

	return (struct rxe_ib_training) {
		.epoch = cpu_to_be32(ib->epoch),
		.peer_epoch = cpu_to_be32(ib->peer_epoch),
		.polling = !link_is_up(ib) || ib->peer_doubted,
	};
}

static void send_training(struct rxe_ib_dev *ib,
			  const struct rxe_ib_training *msg)
{
	struct sk_buff *skb;

	if (!netif_running(ib->cable))
		return;

	skb = rxe_ib_alloc_frame(ib, sizeof(*msg));
	if (!skb)
		return;

	skb_put_data(skb, msg, sizeof(*msg));
	rxe_ib_send_frame(skb, RXE_IB_FRAME_TRAINING);
}

/* All training frames leave from here, so that they stay in order. */
static void train_work(struct work_struct *work)
{
	struct rxe_ib_dev *ib =
		container_of(work, struct rxe_ib_dev, train_work.work);
	struct rxe_ib_training msg;

	if (!ib_device_try_get(&ib->rxe.ib_dev))
		return;

	spin_lock_bh(&ib->rxe.port.port_lock);
	if (ib->retrain) {
		ib->retrain = false;
		link_down(ib);
	}
	msg = link_status(ib);
	if (msg.polling)
		queue_delayed_work(rxe_wq, &ib->train_work,
				   RXE_IB_POLL_INTERVAL);
	spin_unlock_bh(&ib->rxe.port.port_lock);

	send_training(ib, &msg);
	ib_device_put(&ib->rxe.ib_dev);
}

/* Either there are three ports, or the peer was replaced. Ask it. */
static bool peer_is_gone(struct rxe_ib_dev *ib, const u8 *stranger)
{
	if (ib->peer_doubted)
		return time_after(jiffies,
				  ib->doubted_at + 3 * RXE_IB_POLL_INTERVAL);

	net_warn_ratelimited("%s: rxe_ib hears %pM, but a cable cannot have more than two ports\n",
			     ib->cable->name, stranger);
	ib->peer_doubted = true;
	ib->doubted_at = jiffies;
	answer_soon(ib);
	return false;
}

static void rcv_training(struct rxe_ib_dev *ib, const u8 *from,
			 const struct rxe_ib_training *msg)
{
	struct rxe_port *port = &ib->rxe.port;
	u32 epoch = be32_to_cpu(msg->epoch);

	guard(spinlock_bh)(&port->port_lock);

	/* A cable may be looped back. */
	if (!link_may_train(ib) || epoch == ib->epoch)
		return;

	if (link_is_up(ib) && epoch != ib->peer_epoch) {
		if (!ether_addr_equal_unaligned(from, ib->peer_addr) &&
		    !peer_is_gone(ib, from))
			return;
		link_down(ib);
	} else if (link_is_up(ib) && !msg->polling &&
		   be32_to_cpu(msg->peer_epoch) != ib->epoch) {
		/* The peer has come up with somebody else. */
		link_down(ib);
	}
	ib->peer_doubted = false;
	memcpy(ib->peer_addr, from, ETH_ALEN);
	ib->peer_epoch = epoch;
	if (!epoch)
		return;

	if (!link_is_up(ib) && be32_to_cpu(msg->peer_epoch) == ib->epoch) {
		port->attr.phys_state = IB_PORT_PHYS_STATE_LINK_UP;
		rxe_ib_set_port_state(ib, IB_PORT_INIT);
	}
	if (msg->polling)
		answer_soon(ib);
}

/* Take the link down shortly, and train it again unless it is disabled. */
void rxe_ib_link_retrain(struct rxe_ib_dev *ib)
{
	lockdep_assert_held(&ib->rxe.port.port_lock);

	ib->retrain = true;
	mod_delayed_work(rxe_wq, &ib->train_work, RXE_IB_RETRAIN_DELAY);
}

static bool cable_is_wide_enough(struct net_device *cable)
{
	unsigned int mtu = READ_ONCE(cable->mtu);

	if (mtu >= RXE_IB_CABLE_MTU)
		return true;

	netdev_err(cable, "MTU %u is too small for rxe_ib, which needs %u\n",
		   mtu, RXE_IB_CABLE_MTU);
	return false;
}

void rxe_ib_cable_changed(struct rxe_ib_dev *ib)
{
	bool ok;

	guard(spinlock_bh)(&ib->rxe.port.port_lock);

	ok = ib_get_curr_port_state(ib->cable) == IB_PORT_ACTIVE &&
	     cable_is_wide_enough(ib->cable);
	if (ok != ib->cable_ok) {
		ib->cable_ok = ok;
		link_down(ib);
	}

	/* It does not poll while the device changes its namespace. */
	mod_delayed_work(rxe_wq, &ib->train_work, 0);
}

/* The other end need not lose its carrier, so tell it while we can. */
void rxe_ib_cable_going_down(struct rxe_ib_dev *ib)
{
	spin_lock_bh(&ib->rxe.port.port_lock);
	ib->cable_ok = false;
	link_down(ib);
	spin_unlock_bh(&ib->rxe.port.port_lock);

	flush_delayed_work(&ib->train_work);
}

static int port_rcv_frame(struct rxe_dev *rxe, struct sk_buff *skb)
{
	const struct rxe_ib_frame *frame;

	if (!rxe_is_ib(rxe) || skb->pkt_type == PACKET_OTHERHOST)
		goto drop;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	/* Over veth it would still count against the sender. */
	skb_orphan(skb);
	if (skb_linearize(skb))
		goto drop;

	frame = skb_pull_data(skb, sizeof(*frame));
	if (!frame || frame->version != RXE_IB_FRAME_VERSION)
		goto bad;

	switch (frame->kind) {
	case RXE_IB_FRAME_PACKET:
		rxe_ib_rcv(to_rib(rxe), skb);
		return NET_RX_SUCCESS;
	case RXE_IB_FRAME_TRAINING:
		if (skb->len < sizeof(struct rxe_ib_training))
			goto bad;
		rcv_training(to_rib(rxe), eth_hdr(skb)->h_source,
			     (void *)skb->data);
		consume_skb(skb);
		return NET_RX_SUCCESS;
	}
bad:
	rxe_counter_inc(rxe, RXE_CNT_BAD_FRAME);
drop:
	kfree_skb(skb);
	return NET_RX_DROP;
}

static int rcv_frame(struct sk_buff *skb, struct net_device *ndev,
		     struct packet_type *type, struct net_device *orig_ndev)
{
	struct rxe_dev *rxe = rxe_get_dev_from_net(ndev);
	int ret;

	if (!rxe) {
		kfree_skb(skb);
		return NET_RX_DROP;
	}

	ret = port_rcv_frame(rxe, skb);
	ib_device_put(&rxe->ib_dev);

	return ret;
}

int rxe_ib_link_attach(struct rxe_ib_dev *ib, struct net_device *cable)
{
	int err;

	if (cable->type != ARPHRD_ETHER || is_vlan_dev(cable)) {
		netdev_err(cable, "rxe_ib needs an Ethernet device, and no VLAN\n");
		return -EOPNOTSUPP;
	}
	if (!cable_is_wide_enough(cable))
		return -EMSGSIZE;

	err = dev_mc_add(cable, rxe_ib_cable_addr);
	if (err)
		return err;

	netdev_hold(cable, &ib->cable_tracker, GFP_KERNEL);
	ib->cable = cable;
	ib->epoch = get_random_u32_above(0);
	INIT_DELAYED_WORK(&ib->train_work, train_work);

	return 0;
}

void rxe_ib_link_detach(struct rxe_ib_dev *ib)
{
	disable_delayed_work_sync(&ib->train_work);
	/* A device that failed to register may be a second one on this cable. */
	if (ib->cable_ok)
		send_training(ib, &(struct rxe_ib_training) {});

	dev_mc_del(ib->cable, rxe_ib_cable_addr);
	netdev_put(ib->cable, &ib->cable_tracker);
}

static struct packet_type rxe_ib_packet_type __read_mostly = {
	.type = cpu_to_be16(RXE_IB_ETHERTYPE),
	.func = rcv_frame,
};

void rxe_ib_link_init(void)
{
	dev_add_pack(&rxe_ib_packet_type);
}

void rxe_ib_link_exit(void)
{
	dev_remove_pack(&rxe_ib_packet_type);
}
