// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which partition an interface is in, and where the port's table has its key.
 *
 * A child keeps its key, and a parent takes whatever is in slot 0. The key, its
 * index and IPOIB_PKEY_ASSIGNED change only here, together, under priv->lock
 * and RTNL, and only while the interface has no QP that works. So all its QPs
 * have the published index, and to compare that with the table tells whether
 * they must be restarted.
 */

#include <rdma/ib_cache.h>

#include "ipoib.h"

struct ipoib_pkey {
	u16	key;
	u16	index;		/* 0 if not assigned */
	bool	assigned;
};

/* Each change of the cached table is followed by a heavy flush. */
static struct ipoib_pkey ipoib_pkey_look_up(struct ipoib_dev_priv *priv)
{
	struct ipoib_pkey found = { .key = priv->pkey };
	u16 value;

	/* The broadcast group's name has the bit of full membership. */
	if (!priv->parent &&
	    !ib_get_cached_pkey(priv->ca, priv->port, 0, &value))
		found.key = value | IPOIB_PKEY_FULL;

	if ((found.key & ~IPOIB_PKEY_FULL) &&
	    !ib_find_cached_pkey(priv->ca, priv->port, found.key, &value)) {
		found.index = value;
		found.assigned = true;
	}

	return found;
}

static bool ipoib_pkey_is_at(struct ipoib_dev_priv *priv, u16 key, u16 index)
{
	u16 value;

	return !ib_query_pkey(priv->ca, priv->port, index, &value) &&
	       (value | IPOIB_PKEY_FULL) == key;
}

/*
 * A driver may have dropped an event, as some do while they probe. Before an
 * interface comes up, check that the cache is right about its entries.
 */
void ipoib_pkey_verify_cache(struct ipoib_dev_priv *priv)
{
	struct ipoib_pkey cached = ipoib_pkey_look_up(priv);

	if (!cached.assigned ||
	    !ipoib_pkey_is_at(priv, cached.key, cached.index) ||
	    (!priv->parent && cached.index &&
	     !ipoib_pkey_is_at(priv, cached.key, 0)))
		ib_refresh_cached_pkeys(priv->ca, priv->port);
}

static bool ipoib_pkey_differs(struct ipoib_dev_priv *priv)
{
	struct ipoib_pkey now = ipoib_pkey_look_up(priv);

	return now.key != priv->pkey || now.index != priv->pkey_index ||
	       now.assigned != test_bit(IPOIB_PKEY_ASSIGNED, &priv->flags);
}

/* Whether ipoib_pkey_resolve() would publish something else now. */
bool ipoib_pkey_changed(struct ipoib_dev_priv *priv)
{
	ASSERT_RTNL();

	return ipoib_pkey_differs(priv);
}

/*
 * The flush waits for RTNL and for other interfaces. Until it is done, nothing
 * may be sent if the published index is not that of the key.
 */
void ipoib_pkey_check(struct ipoib_dev_priv *priv)
{
	spin_lock_irq(&priv->lock);
	assign_bit(IPOIB_PKEY_STALE, &priv->flags, ipoib_pkey_differs(priv));
	spin_unlock_irq(&priv->lock);
}

/* A driver may keep the entry's value, whose membership can change alone. */
void ipoib_pkey_tell_driver(struct ipoib_dev_priv *priv)
{
	struct rdma_netdev *rn = netdev_priv(priv->dev);

	ASSERT_RTNL();

	if (test_bit(IPOIB_PKEY_ASSIGNED, &priv->flags) && rn->set_id)
		rn->set_id(priv->dev, priv->pkey_index);
}

/* Returns whether the port has the interface's key. */
bool ipoib_pkey_resolve(struct ipoib_dev_priv *priv)
{
	struct ipoib_pkey now;

	ASSERT_RTNL();

	now = ipoib_pkey_look_up(priv);

	spin_lock_irq(&priv->lock);
	WRITE_ONCE(priv->pkey, now.key);
	priv->pkey_index = now.index;
	assign_bit(IPOIB_PKEY_ASSIGNED, &priv->flags, now.assigned);
	put_unaligned_be16(now.key, priv->dev->broadcast + IPOIB_HWADDR_PKEY);
	spin_unlock_irq(&priv->lock);

	/* The table may have changed again already. */
	ipoib_pkey_check(priv);
	ipoib_pkey_tell_driver(priv);

	return now.assigned;
}

/*
 * The index for a QP of this interface in the partition of @pkey, or -ENOENT if
 * the interface is not in that partition.
 */
int ipoib_pkey_index(struct ipoib_dev_priv *priv, u16 pkey)
{
	lockdep_assert_held(&priv->lock);

	if (!test_bit(IPOIB_PKEY_ASSIGNED, &priv->flags) ||
	    (pkey | IPOIB_PKEY_FULL) != priv->pkey)
		return -ENOENT;

	return priv->pkey_index;
}
