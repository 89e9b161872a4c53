// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Path queries to the SA, shared by the IDs that ask the same at the same time.
 *
 * This is no cache: an answer goes to those that wait for it, and is forgotten.
 * A query takes more waiters only until its first retry is due. It outlasts
 * its timeout by that long, so no waiter is given up before its own timeout.
 * If the query is lost, all of its waiters wait for that retry.
 */

#include <linux/rbtree.h>
#include <linux/slab.h>

#include "cma_path.h"
#include "sa.h"

struct cma_path_key {
	struct sa_path_rec rec;
	ib_sa_comp_mask mask;
	struct ib_device *device;
	unsigned long timeout_ms;
	u32 port_num;
	u32 generation;
};

struct cma_path_query {
	struct cma_path_key key;
	struct rb_node node;		/* in open_queries, or cleared */
	unsigned long open_until;	/* in jiffies */
	struct list_head waiters;
	refcount_t users;		/* the sender and the callback */
	struct ib_sa_query *sa_query;
	int sa_id;
};

/* Protects the tree, each query's waiters and sa_id, and each waiter's query. */
static DEFINE_SPINLOCK(path_lock);
static struct rb_root open_queries = RB_ROOT;

#define to_query(n) rb_entry(n, struct cma_path_query, node)

static int key_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &to_query(node)->key, sizeof(struct cma_path_key));
}

static int query_cmp(struct rb_node *a, const struct rb_node *b)
{
	return key_cmp(&to_query(a)->key, b);
}

static void query_close(struct cma_path_query *query)
{
	lockdep_assert_held(&path_lock);

	if (RB_EMPTY_NODE(&query->node))
		return;
	rb_erase(&query->node, &open_queries);
	RB_CLEAR_NODE(&query->node);
}

static void query_put(struct cma_path_query *query)
{
	if (refcount_dec_and_test(&query->users))
		kfree(query);
}

static void query_done(int status, struct sa_path_rec *recs,
		       unsigned int count, void *context)
{
	struct cma_path_query *query = context;
	struct cma_path_waiter *waiter, *next;
	LIST_HEAD(waiters);

	scoped_guard(spinlock_irqsave, &path_lock) {
		query_close(query);
		list_splice_init(&query->waiters, &waiters);
		list_for_each_entry(waiter, &waiters, entry)
			waiter->query = NULL;
	}
	list_for_each_entry_safe(waiter, next, &waiters, entry)
		waiter->callback(status, recs, count, waiter->context);
	query_put(query);
}

static bool join_query(const struct cma_path_key *key,
		       struct cma_path_waiter *waiter)
{
	struct rb_node *node;

	guard(spinlock_irqsave)(&path_lock);

	node = rb_find(key, &open_queries, key_cmp);
	if (!node)
		return false;
	if (time_after_eq(jiffies, to_query(node)->open_until)) {
		query_close(to_query(node));
		return false;
	}
	waiter->query = to_query(node);
	list_add_tail(&waiter->entry, &waiter->query->waiters);
	return true;
}

/*
 * As ib_sa_path_rec_get(), and may sleep. @rec is compared in every byte, so it
 * must have been cleared first.
 *
 * Return: 0 if @waiter's callback is going to run, or else an errno.
 */
int cma_path_get(struct ib_sa_client *client, struct ib_device *device,
		 u32 port_num, struct sa_path_rec *rec, ib_sa_comp_mask mask,
		 unsigned long timeout_ms, struct cma_path_waiter *waiter)
{
	struct cma_path_query *query;
	struct cma_path_key key;
	int id;

	memset(&key, 0, sizeof(key));
	memcpy(&key.rec, rec, sizeof(*rec));
	key.mask = mask;
	key.device = device;
	key.timeout_ms = timeout_ms;
	key.port_num = port_num;
	key.generation = ib_sa_generation();
	if (join_query(&key, waiter))
		return 0;

	query = kmalloc_obj(*query);
	if (!query)
		return -ENOMEM;
	memcpy(&query->key, &key, sizeof(key));
	RB_CLEAR_NODE(&query->node);
	query->open_until = jiffies +
			    msecs_to_jiffies(timeout_ms / IB_SA_QUERY_RETRIES);
	INIT_LIST_HEAD(&query->waiters);
	list_add(&waiter->entry, &query->waiters);
	refcount_set(&query->users, 2);

	id = ib_sa_path_rec_get(client, device, port_num, rec, mask, timeout_ms,
				GFP_KERNEL, query_done, query,
				&query->sa_query);
	if (id < 0) {
		kfree(query);
		return id;
	}

	scoped_guard(spinlock_irqsave, &path_lock) {
		/* If it is answered already, the waiter may be freed. */
		if (list_empty(&query->waiters))
			break;
		query->sa_id = id;
		waiter->query = query;
		/* This leaves it out if a twin has been quicker. */
		rb_find_add(&query->node, &open_queries, query_cmp);
	}
	query_put(query);
	return 0;
}

/*
 * Run @waiter's callback with -EINTR, unless the answer has come. The query
 * goes on for its other waiters. A query that is still being sent is not
 * cancelled.
 */
void cma_path_cancel(struct cma_path_waiter *waiter)
{
	struct ib_sa_query *sa_query = NULL;
	struct cma_path_query *query;
	int sa_id = 0;

	scoped_guard(spinlock_irqsave, &path_lock) {
		query = waiter->query;
		if (!query)
			return;

		waiter->query = NULL;
		list_del(&waiter->entry);
		if (list_empty(&query->waiters)) {
			query_close(query);
			sa_query = query->sa_query;
			sa_id = query->sa_id;
		}
	}
	if (sa_query)
		ib_sa_cancel_query(sa_id, sa_query);
	waiter->callback(-EINTR, NULL, 0, waiter->context);
}
