// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles for CM messages, shared by the connections to a peer.
 *
 * A connection gets its handle where it may sleep, and keeps it. The handle
 * goes with its last connection or message, so it pins a GID no longer than
 * they do. A connection that has none, or whose path has changed, creates one
 * for each message.
 */

#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "cm_ah.h"

/* On RoCE every connection has a flow label. A peer gets this many handles. */
#define CM_AH_FLOWS	16
/* A port's handles, and the part of the device's that they may be */
#define CM_AH_MAX	16384
#define CM_AH_SHARE	16

struct cm_ah_key {
	union ib_gid dgid;
	const struct ib_gid_attr *sgid_attr;
	u32 flow;
	u32 dlid;
	u8 dmac[ETH_ALEN];
	u8 type;
	u8 flags;
	u8 sl;
	u8 static_rate;
	u8 path_bits;
	u8 make_grd;
	u8 hop_limit;
	u8 traffic_class;
};

struct cm_ah {
	struct cm_ah_key key;
	struct rb_node node;
	refcount_t users;
	struct cm_ah_table *table;
	struct ib_ah *ibah;
};

/* Return: false if a handle for @attr cannot be shared. */
static bool make_key(struct cm_ah_key *key, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	memset(key, 0, sizeof(*key));
	key->type = attr->type;
	key->flags = rdma_ah_get_ah_flags(attr);
	key->sl = rdma_ah_get_sl(attr);
	key->static_rate = rdma_ah_get_static_rate(attr);
	key->dlid = rdma_ah_get_dlid(attr);
	key->path_bits = rdma_ah_get_path_bits(attr);
	key->make_grd = rdma_ah_get_make_grd(attr);
	if (!(key->flags & IB_AH_GRH))
		return true;
	if (!grh->sgid_attr)
		return false;

	key->dgid = grh->dgid;
	key->sgid_attr = grh->sgid_attr;
	key->flow = grh->flow_label;
	key->hop_limit = grh->hop_limit;
	key->traffic_class = grh->traffic_class;
	if (attr->type != RDMA_AH_ATTR_TYPE_ROCE)
		return true;

	/* The handle has the whole label of the connection that made it. */
	key->flow = hash_32(key->flow, ilog2(CM_AH_FLOWS));
	memcpy(key->dmac, attr->roce.dmac, ETH_ALEN);
	/* A deleted GID has no netdev. Leave it to the driver to refuse that. */
	return !rdma_read_gid_l2_fields(grh->sgid_attr, NULL, NULL);
}

static int ah_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct cm_ah, node)->key,
		      sizeof(struct cm_ah_key));
}

static bool ah_less(struct rb_node *a, const struct rb_node *b)
{
	return ah_cmp(&rb_entry(a, struct cm_ah, node)->key, b) < 0;
}

static struct cm_ah *ah_find(struct cm_ah_table *table,
			     const struct cm_ah_key *key)
{
	struct cm_ah *ah;

	lockdep_assert_held(&table->lock);

	ah = rb_entry_safe(rb_find(key, &table->handles, ah_cmp),
			   struct cm_ah, node);
	if (ah)
		refcount_inc(&ah->users);
	return ah;
}

static struct cm_ah *ah_create(struct cm_ah_table *table,
			       const struct cm_ah_key *key,
			       struct rdma_ah_attr *attr)
{
	struct cm_ah *ah, *other;

	ah = kmalloc_obj(*ah);
	if (!ah)
		return NULL;
	memcpy(&ah->key, key, sizeof(*key));
	refcount_set(&ah->users, 1);
	ah->table = table;
	ah->ibah = rdma_create_ah(table->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah->ibah)) {
		kfree(ah);
		return NULL;
	}

	scoped_guard(spinlock, &table->lock) {
		other = ah_find(table, key);
		if (!other) {
			rb_add(&ah->node, &table->handles, ah_less);
			table->count++;
			return ah;
		}
	}
	rdma_destroy_ah(ah->ibah, RDMA_DESTROY_AH_SLEEPABLE);
	kfree(ah);
	return other;
}

/* May sleep. Return: a handle for a connection to keep, or NULL. */
struct cm_ah *cm_ah_get(struct cm_ah_table *table, struct rdma_ah_attr *attr)
{
	struct cm_ah_key key;
	struct cm_ah *ah;

	if (!make_key(&key, attr))
		return NULL;

	guard(rwsem_read)(&table->pd_lock);
	if (!table->pd)
		return NULL;

	scoped_guard(spinlock, &table->lock) {
		ah = ah_find(table, &key);
		if (ah || table->count >= table->max)
			return ah;
	}
	return ah_create(table, &key, attr);
}

/*
 * For a message of a connection that has @ah, which may be NULL. Any context;
 * the caller keeps the port from being stopped.
 *
 * Return: the handle, with a new reference to @ah, or NULL if it does not fit.
 */
struct ib_ah *cm_ah_use(struct cm_ah *ah, struct cm_ah_table *table,
			const struct rdma_ah_attr *attr)
{
	struct cm_ah_key key;

	if (!ah || ah->table != table || !make_key(&key, attr) ||
	    ah_cmp(&key, &ah->node))
		return NULL;

	refcount_inc(&ah->users);
	return ah->ibah;
}

/* Sleeps for the last reference. Any other may be put in any context. */
void cm_ah_put(struct cm_ah *ah)
{
	struct cm_ah_table *table = ah->table;

	if (refcount_dec_not_one(&ah->users))
		return;

	guard(rwsem_read)(&table->pd_lock);
	if (!refcount_dec_and_lock(&ah->users, &table->lock))
		return;
	rb_erase(&ah->node, &table->handles);
	table->count--;
	spin_unlock(&table->lock);

	if (table->pd)
		rdma_destroy_ah(ah->ibah, RDMA_DESTROY_AH_SLEEPABLE);
	kfree(ah);
}

void cm_ah_table_init(struct cm_ah_table *table)
{
	init_rwsem(&table->pd_lock);
	spin_lock_init(&table->lock);
	table->handles = RB_ROOT;
}

void cm_ah_table_start(struct cm_ah_table *table, struct ib_pd *pd)
{
	guard(rwsem_write)(&table->pd_lock);
	table->pd = pd;
	table->max = min_t(u32, pd->device->attrs.max_ah / CM_AH_SHARE,
			   CM_AH_MAX);
}

/* The port has no more messages, but its connections can outlive its PD. */
void cm_ah_table_stop(struct cm_ah_table *table)
{
	struct rb_node *node;

	guard(rwsem_write)(&table->pd_lock);
	for (node = rb_first(&table->handles); node; node = rb_next(node))
		rdma_destroy_ah(rb_entry(node, struct cm_ah, node)->ibah,
				RDMA_DESTROY_AH_SLEEPABLE);
	table->pd = NULL;
}
