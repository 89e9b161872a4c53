// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Received CM messages, queued by sender.
 *
 * Handling a message can sleep: for a second if the sender's MAC address does
 * not resolve, or for as long as a kernel client likes. Each sender therefore
 * has a work item of its own, which handles its messages in order. A sender
 * exists here only while it has messages.
 */

#include <linux/slab.h>

#include "cm_rxq.h"

/* Messages handled before other senders on this CPU get a turn */
#define CM_RXQ_BATCH	16
/* From here on a sender's new requests are dropped; it will repeat them. */
#define CM_RXQ_LIMIT	4096
/* And from here on all are, although a last DREQ is not repeated. */
#define CM_RXQ_MAX	65536

struct cm_rxq_peer {
	struct rb_node node;
	union ib_gid key;
	struct cm_rxq *rxq;
	struct list_head messages;
	unsigned int count;
	struct work_struct work;
};

static int peer_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct cm_rxq_peer, node)->key,
		      sizeof(union ib_gid));
}

static bool peer_less(struct rb_node *a, const struct rb_node *b)
{
	return peer_cmp(&rb_entry(a, struct cm_rxq_peer, node)->key, b) < 0;
}

static void peer_work(struct work_struct *work)
{
	struct cm_rxq_peer *peer = container_of(work, struct cm_rxq_peer, work);
	struct cm_rxq *rxq = peer->rxq;
	unsigned int handled = 0;
	struct list_head *message;
	bool discard;

	spin_lock(&rxq->lock);
	while (peer->count) {
		discard = rxq->stopped;
		if (handled++ == CM_RXQ_BATCH && !discard) {
			queue_work(rxq->wq, work);
			spin_unlock(&rxq->lock);
			return;
		}

		message = peer->messages.next;
		list_del(message);
		peer->count--;
		spin_unlock(&rxq->lock);
		rxq->handler(message, discard);
		spin_lock(&rxq->lock);
	}
	rb_erase(&peer->node, &rxq->peers);
	spin_unlock(&rxq->lock);
	kfree(peer);
}

static struct cm_rxq_peer *peer_find(struct cm_rxq *rxq,
				     const union ib_gid *key)
{
	lockdep_assert_held(&rxq->lock);

	return rb_entry_safe(rb_find(key, &rxq->peers, peer_cmp),
			     struct cm_rxq_peer, node);
}

static void peer_add(struct cm_rxq *rxq, struct cm_rxq_peer *peer,
		     const union ib_gid *key)
{
	peer->key = *key;
	peer->rxq = rxq;
	peer->count = 0;
	INIT_LIST_HEAD(&peer->messages);
	INIT_WORK(&peer->work, peer_work);
	rb_add(&peer->node, &rxq->peers, peer_less);
	queue_work(rxq->wq, &peer->work);
}

/* Process context. Return: 0, -ENODEV once stopped, or -ENOBUFS. */
int cm_rxq_add(struct cm_rxq *rxq, const union ib_gid *sender,
	       struct list_head *message, bool is_request)
{
	struct cm_rxq_peer *peer, *new = NULL;
	int ret = 0;

	spin_lock(&rxq->lock);
	peer = peer_find(rxq, sender);
	if (!peer) {
		spin_unlock(&rxq->lock);
		new = kmalloc_obj(*new);
		if (!new)
			return -ENOBUFS;
		spin_lock(&rxq->lock);
		peer = peer_find(rxq, sender);
	}

	if (rxq->stopped) {
		ret = -ENODEV;
		goto out;
	}
	if (!peer) {
		swap(peer, new);
		peer_add(rxq, peer, sender);
	}
	if (peer->count >= (is_request ? CM_RXQ_LIMIT : CM_RXQ_MAX)) {
		ret = -ENOBUFS;
		goto out;
	}
	list_add_tail(message, &peer->messages);
	peer->count++;
out:
	spin_unlock(&rxq->lock);
	kfree(new);
	return ret;
}

void cm_rxq_init(struct cm_rxq *rxq, struct workqueue_struct *wq,
		 void (*handler)(struct list_head *message, bool discard))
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
	scoped_guard(spinlock, &rxq->lock)
		rxq->stopped = true;
	flush_workqueue(rxq->wq);
}
