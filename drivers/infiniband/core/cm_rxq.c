// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Received CM messages, queued by sender.
 *
 * Handling a message can sleep, for as long as a kernel client likes. Each
 * sender therefore has a work item of its own, which handles its messages in
 * order. The workqueue bounds how many of them run at once. A sender
 * exists here only while it has messages.
 *
 * A sender whose MAC address is not known yet waits for its neighbour entry,
 * not in a worker.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "cm_rxq.h"

/* Messages handled before other senders on this CPU get a turn */
#define CM_RXQ_BATCH	4
/*
 * New requests are dropped, and will be repeated, while their sender has this
 * many messages waiting. On a port that is busy, the smaller number applies.
 */
#define CM_RXQ_PEER_MAX		4096
#define CM_RXQ_PEER_MAX_BUSY	4
#define CM_RXQ_PORT_BUSY	16384
/*
 * From here on all are dropped, although a last DREQ is not repeated. One
 * sender may have half.
 */
#define CM_RXQ_PORT_MAX		65536

#define CM_RXQ_RESOLVE_MS	1000
/* After this many failed waits, the sender has repeated a message anyway. */
#define CM_RXQ_STALE_WAITS	5

struct cm_rxq_peer {
	struct rb_node node;
	struct cm_rxq_sender key;
	struct cm_rxq *rxq;
	struct list_head messages;
	unsigned int count;
	struct work_struct work;

	/* These belong to the work item. */
	struct rdma_dev_addr *resolving;	/* holds its source GID */
	int resolve_status;
	unsigned int failures;			/* of waits in a row */
	unsigned int have_waited;		/* messages at the head */
	unsigned int ageing;			/* those to drop together next */
};

static int peer_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct cm_rxq_peer, node)->key,
		      offsetofend(struct cm_rxq_sender, vlan));
}

static bool peer_less(struct rb_node *a, const struct rb_node *b)
{
	return peer_cmp(&rb_entry(a, struct cm_rxq_peer, node)->key, b) < 0;
}

static void peer_resolved(int status, struct sockaddr *src_addr,
			  struct rdma_dev_addr *addr, void *context)
{
	struct cm_rxq_peer *peer = context;

	peer->resolve_status = status;
	queue_work(peer->rxq->wq, &peer->work);
}

static void peer_end_wait(struct cm_rxq_peer *peer)
{
	rdma_put_gid_attr(peer->resolving->sgid_attr);
	kfree(peer->resolving);
	peer->resolving = NULL;
}

/* Consumes @ah_attr. Return: true if the work item will be queued again. */
static bool peer_wait(struct cm_rxq_peer *peer, struct rdma_ah_attr *ah_attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(ah_attr);
	struct sockaddr_storage src, dst;

	peer->resolving = kzalloc_obj(*peer->resolving);
	if (!peer->resolving) {
		rdma_destroy_ah_attr(ah_attr);
		return false;
	}

	peer->resolving->net = &init_net;
	peer->resolving->sgid_attr = grh->sgid_attr;
	rdma_gid2ip((struct sockaddr *)&src, &grh->sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&dst, &grh->dgid);
	if (!rdma_resolve_ip((struct sockaddr *)&src, (struct sockaddr *)&dst,
			     peer->resolving, CM_RXQ_RESOLVE_MS, peer_resolved,
			     true, peer))
		return true;

	peer_end_wait(peer);
	return false;
}

/* Return: false if the first message waits for the neighbour. */
static bool peer_handle_one(struct cm_rxq_peer *peer)
	__must_hold(&peer->rxq->lock)
{
	struct list_head *message = peer->messages.next;
	enum cm_rxq_mode mode = CM_RXQ_MAY_WAIT;
	struct cm_rxq *rxq = peer->rxq;
	struct rdma_ah_attr unresolved;
	bool waits = false;

	if (peer->have_waited) {
		peer->have_waited--;
		mode = CM_RXQ_HAS_WAITED;
	}
	if (rxq->stopped)
		mode = CM_RXQ_DISCARD;
	list_del(message);
	spin_unlock(&rxq->lock);

	if (!rxq->handler(message, mode, &unresolved)) {
		waits = peer_wait(peer, &unresolved);
		if (!waits)
			rxq->handler(message, CM_RXQ_HAS_WAITED, &unresolved);
	}

	spin_lock(&rxq->lock);
	if (waits) {
		list_add(message, &peer->messages);
		return false;
	}
	peer->ageing -= !!peer->ageing;
	peer->count--;
	rxq->count--;
	return true;
}

/*
 * A failed wait costs one message, since the next probe may be answered. Those
 * that have sat through several go together, so that the queue stays short.
 */
static void peer_count_wait(struct cm_rxq_peer *peer)
{
	peer->have_waited = 1;
	if (!peer->resolve_status) {
		peer->failures = 0;
		peer->ageing = 0;
	} else if (peer->failures++ % CM_RXQ_STALE_WAITS == 0) {
		peer->have_waited = max(peer->ageing, 1U);
		peer->ageing = peer->count;
	}
}

static void peer_work(struct work_struct *work)
{
	struct cm_rxq_peer *peer = container_of(work, struct cm_rxq_peer, work);
	struct cm_rxq *rxq = peer->rxq;
	bool waited = peer->resolving;
	unsigned int handled = 0;

	if (waited) {
		/* Let the callback return. */
		rdma_addr_cancel(peer->resolving);
		peer_end_wait(peer);
	}

	spin_lock(&rxq->lock);
	if (waited)
		peer_count_wait(peer);

	while (peer->count) {
		if (handled++ == CM_RXQ_BATCH && !rxq->stopped) {
			queue_work(rxq->wq, work);
			goto unlock;
		}
		if (!peer_handle_one(peer))
			goto unlock;
	}
	rb_erase(&peer->node, &rxq->peers);
	kfree(peer);
	if (rxq->stopped)
		wake_up_var_locked(&rxq->peers, &rxq->lock);
unlock:
	spin_unlock(&rxq->lock);
}

static struct cm_rxq_peer *peer_find(struct cm_rxq *rxq,
				     const struct cm_rxq_sender *key)
{
	lockdep_assert_held(&rxq->lock);

	return rb_entry_safe(rb_find(key, &rxq->peers, peer_cmp),
			     struct cm_rxq_peer, node);
}

static void peer_add(struct cm_rxq *rxq, struct cm_rxq_peer *peer,
		     const struct cm_rxq_sender *key)
{
	peer->key = *key;
	peer->rxq = rxq;
	INIT_LIST_HEAD(&peer->messages);
	INIT_WORK(&peer->work, peer_work);
	rb_add(&peer->node, &rxq->peers, peer_less);
	queue_work(rxq->wq, &peer->work);
}

static bool has_room(struct cm_rxq *rxq, struct cm_rxq_peer *peer,
		     bool is_request)
{
	if (rxq->count >= CM_RXQ_PORT_MAX ||
	    (peer && peer->count >= CM_RXQ_PORT_MAX / 2))
		return false;

	return !is_request || !peer ||
	       peer->count < (rxq->count < CM_RXQ_PORT_BUSY ?
			      CM_RXQ_PEER_MAX : CM_RXQ_PEER_MAX_BUSY);
}

/* Return: how many messages of @sender wait or are being handled. */
unsigned int cm_rxq_depth(struct cm_rxq *rxq, const struct cm_rxq_sender *sender)
{
	struct cm_rxq_peer *peer;

	guard(spinlock)(&rxq->lock);
	peer = peer_find(rxq, sender);
	return peer ? peer->count : 0;
}

/* Process context. Return: 0, -ENODEV once stopped, or -ENOBUFS. */
int cm_rxq_add(struct cm_rxq *rxq, const struct cm_rxq_sender *sender,
	       struct list_head *message, bool is_request)
{
	struct cm_rxq_peer *peer, *new = NULL;
	int ret = 0;

	spin_lock(&rxq->lock);
	peer = peer_find(rxq, sender);
	if (!peer) {
		spin_unlock(&rxq->lock);
		new = kzalloc_obj(*new);
		if (!new)
			return -ENOBUFS;
		spin_lock(&rxq->lock);
		peer = peer_find(rxq, sender);
	}

	if (rxq->stopped) {
		ret = -ENODEV;
		goto out;
	}
	if (!has_room(rxq, peer, is_request)) {
		ret = -ENOBUFS;
		goto out;
	}
	if (!peer) {
		swap(peer, new);
		peer_add(rxq, peer, sender);
	}
	list_add_tail(message, &peer->messages);
	peer->count++;
	rxq->count++;
out:
	spin_unlock(&rxq->lock);
	kfree(new);
	return ret;
}

void cm_rxq_init(struct cm_rxq *rxq, struct workqueue_struct *wq,
		 cm_rxq_handler_t *handler)
{
	spin_lock_init(&rxq->lock);
	rxq->peers = RB_ROOT;
	rxq->stopped = false;
	rxq->wq = wq;
	rxq->handler = handler;
}

/* Discard what is queued. Afterwards the handler neither runs nor will. */
void cm_rxq_stop(struct cm_rxq *rxq)
{
	spin_lock(&rxq->lock);
	rxq->stopped = true;
	/* A sender that waits for its neighbour is not on the workqueue. */
	wait_var_event_spinlock(&rxq->peers, RB_EMPTY_ROOT(&rxq->peers),
				&rxq->lock);
	spin_unlock(&rxq->lock);
	flush_workqueue(rxq->wq);
}
