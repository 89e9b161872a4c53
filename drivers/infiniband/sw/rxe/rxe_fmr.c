// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fast memory regions, so that their consumers can be tested. Each is an MR of
 * the kind that work requests register, which verbs fill and empty instead.
 */

#include <rdma/ib_fmr.h>

#include "rxe.h"

struct rxe_fmr {
	struct ib_fmr	ibfmr;
	struct rxe_mr	mr;
	struct rcu_head	rcu;	/* the pool is searched under RCU */
};

static struct rxe_fmr *to_rfmr(struct ib_fmr *ibfmr)
{
	return container_of(ibfmr, struct rxe_fmr, ibfmr);
}

static void rxe_dealloc_fmr(struct ib_fmr *ibfmr)
{
	struct rxe_fmr *fmr = to_rfmr(ibfmr);

	rxe_cleanup(&fmr->mr);
	kfree_rcu(fmr, rcu);
}

static struct ib_fmr *rxe_alloc_fmr(struct ib_pd *ibpd, int access,
				    unsigned int max_pages)
{
	struct rxe_fmr *fmr;
	struct rxe_mr *mr;
	int err;

	if (access & ~(RXE_ACCESS_REMOTE | IB_ACCESS_LOCAL_WRITE) ||
	    max_pages > RXE_MAX_FMR_PAGE_LIST_LEN)
		return ERR_PTR(-EINVAL);

	fmr = kzalloc_obj(*fmr);
	if (!fmr)
		return ERR_PTR(-ENOMEM);

	mr = &fmr->mr;
	err = rxe_add_to_pool(&to_rdev(ibpd->device)->mr_pool, mr);
	if (err) {
		kfree(fmr);
		return ERR_PTR(err);
	}

	rxe_get(to_rpd(ibpd));
	mr->ibmr.pd = ibpd;
	mr->ibmr.device = ibpd->device;
	err = rxe_mr_init_fast(max_pages, mr);
	if (err) {
		rxe_dealloc_fmr(&fmr->ibfmr);
		return ERR_PTR(err);
	}

	mr->access = access;
	/* No work request may invalidate an MR of this type. */
	mr->ibmr.type = IB_MR_TYPE_USER;
	rxe_finalize(mr);

	return &fmr->ibfmr;
}

static int rxe_map_fmr(struct ib_fmr *ibfmr, const u64 *pages,
		       unsigned int npages, u64 iova)
{
	struct rxe_mr *mr = &to_rfmr(ibfmr)->mr;
	unsigned int i;

	for (i = 0; i < npages; i++)
		mr->page_info[i].page = ib_virt_dma_to_page(pages[i]);
	mr->nbuf = npages;
	mr->ibmr.iova = iova;
	mr->ibmr.length = (u64)npages * PAGE_SIZE;

	mr->lkey = ib_inc_rkey(mr->lkey);
	mr->rkey = mr->lkey;
	ibfmr->lkey = mr->lkey;
	ibfmr->rkey = mr->rkey;
	/* The pages and the keys come before the state that admits users. */
	smp_store_release(&mr->state, RXE_MR_STATE_VALID);

	return 0;
}

static int rxe_unmap_fmrs(struct list_head *fmrs)
{
	struct ib_fmr *ibfmr;

	list_for_each_entry(ibfmr, fmrs, list)
		WRITE_ONCE(to_rfmr(ibfmr)->mr.state, RXE_MR_STATE_FREE);

	list_for_each_entry(ibfmr, fmrs, list) {
		struct rxe_mr *mr = &to_rfmr(ibfmr)->mr;

		rxe_get(mr);
		rxe_mr_wait_for_copies(mr);
		rxe_put(mr);
	}

	return 0;
}

const struct ib_device_ops rxe_fmr_dev_ops = {
	.alloc_fmr = rxe_alloc_fmr,
	.dealloc_fmr = rxe_dealloc_fmr,
	.map_fmr = rxe_map_fmr,
	.unmap_fmrs = rxe_unmap_fmrs,
};
