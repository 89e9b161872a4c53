/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef _CM_RXQ_H
#define _CM_RXQ_H

#include <rdma/ib_mad.h>

struct cm_rxq_sender {
	union ib_gid addr;
	u32 vlan;
};

enum cm_rxq_mode {
	CM_RXQ_MAY_WAIT,
	CM_RXQ_HAS_WAITED,	/* for the sender's neighbour entry */
	CM_RXQ_DISCARD,
};

/*
 * Consumes the message and returns true. Only with CM_RXQ_MAY_WAIT, it may
 * instead keep the message, fill in @unresolved, and return false.
 */
typedef bool cm_rxq_handler_t(struct list_head *message, enum cm_rxq_mode mode,
			      struct rdma_ah_attr *unresolved);

/* The messages that one port has received and not yet handled */
struct cm_rxq {
	spinlock_t lock;	/* protects the next three and each peer's queue */
	struct rb_root peers;
	unsigned int count;	/* of all peers' messages */
	bool stopped;
	struct workqueue_struct *wq;
	cm_rxq_handler_t *handler;
};

void cm_rxq_init(struct cm_rxq *rxq, struct workqueue_struct *wq,
		 cm_rxq_handler_t *handler);
int cm_rxq_add(struct cm_rxq *rxq, const struct cm_rxq_sender *sender,
	       struct list_head *message, bool is_request);
unsigned int cm_rxq_depth(struct cm_rxq *rxq, const struct cm_rxq_sender *sender);
void cm_rxq_stop(struct cm_rxq *rxq);

#endif /* _CM_RXQ_H */
