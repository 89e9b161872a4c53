/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef _CM_AH_H
#define _CM_AH_H

#include <linux/rwsem.h>
#include <rdma/ib_verbs.h>

struct cm_ah;

/* The address handles that the connections of one port share */
struct cm_ah_table {
	struct rw_semaphore pd_lock;	/* read to create or destroy a handle */
	struct ib_pd *pd;		/* NULL once the port is gone */
	unsigned int max;

	spinlock_t lock;		/* protects the next two */
	struct rb_root handles;
	unsigned int count;
};

void cm_ah_table_init(struct cm_ah_table *table);
void cm_ah_table_start(struct cm_ah_table *table, struct ib_pd *pd);
void cm_ah_table_stop(struct cm_ah_table *table);

struct cm_ah *cm_ah_get(struct cm_ah_table *table, struct rdma_ah_attr *attr);
struct ib_ah *cm_ah_use(struct cm_ah *ah, struct cm_ah_table *table,
			const struct rdma_ah_attr *attr);
void cm_ah_put(struct cm_ah *ah);

#endif /* _CM_AH_H */
