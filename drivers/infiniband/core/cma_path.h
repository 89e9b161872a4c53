/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef _CMA_PATH_H
#define _CMA_PATH_H

#include <rdma/ib_sa.h>

struct cma_path_query;

/* One ID's wait for a path. The caller sets the first two. */
struct cma_path_waiter {
	void (*callback)(int status, struct sa_path_rec *recs,
			 unsigned int count, void *context);
	void *context;
	struct cma_path_query *query;
	struct list_head entry;
};

int cma_path_get(struct ib_sa_client *client, struct ib_device *device,
		 u32 port_num, struct sa_path_rec *rec, ib_sa_comp_mask mask,
		 unsigned long timeout_ms, struct cma_path_waiter *waiter);
void cma_path_cancel(struct cma_path_waiter *waiter);

#endif /* _CMA_PATH_H */
