// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The link rate of an Ethernet port, without waiting for the netdev's locks.
 *
 * A cache alone cannot be exact: "ethtool -s" raises no notifier, and a bond
 * or VLAN works its speed out on demand. So every query asks ethtool if it
 * can get the locks at once. If not, it gets the last answer, and a work item
 * keeps trying until it has a new one.
 */

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/semaphore.h>
#include <net/netdev_lock.h>

#include "eth_rate.h"

#define IB_ETH_RATE_RETRY msecs_to_jiffies(20)

#define IB_ETH_RATE_TURN msecs_to_jiffies(10)

/* Protects every struct ib_eth_rate_cache */
static DEFINE_SPINLOCK(eth_rate_lock);

/*
 * Queries take turns, on whichever port, so that one does not find the locks
 * busy only because of another. A driver may be slow, so the wait is bounded.
 */
static DEFINE_SEMAPHORE(eth_rate_turn, 1);

static void eth_rate_store(struct ib_eth_rate_cache *cache,
			   struct net_device *netdev, int err,
			   const struct ethtool_link_ksettings *settings)
{
	guard(spinlock)(&eth_rate_lock);

	cache->last.mbps = err ? SPEED_UNKNOWN : settings->base.speed;
	cache->last.lanes = err ? 0 : settings->lanes;
	WRITE_ONCE(cache->known, true);

	if (err && !cache->warned) {
		cache->warned = true;
		pr_warn("%s speed is unknown, defaulting to %u\n",
			netdev->name, SPEED_1000);
	}
}

static bool netdev_is_registered(const struct net_device *netdev)
{
	return READ_ONCE(netdev->reg_state) == NETREG_REGISTERED;
}

static bool link_settings_need_rtnl(const struct net_device *netdev)
{
	return !netdev_need_ops_lock(netdev) ||
	       netdev->ethtool_ops->op_needs_rtnl &
			ETHTOOL_OP_NEEDS_RTNL_LINKSETTINGS;
}

static int lower_is_busy(struct net_device *lower,
			 struct netdev_nested_priv *priv)
{
	if (!netdev_need_ops_lock(lower))
		return 0;
	if (!netdev_trylock(lower))
		return 1;
	netdev_unlock(lower);
	return 0;
}

/* Return: 0, -EBUSY if a lock is taken, or -ENODEV if @netdev is leaving. */
static int eth_rate_try_refresh(struct ib_eth_rate_cache *cache,
				struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;
	struct netdev_nested_priv priv = {};
	int ret = -EBUSY;
	bool need_rtnl;

	if (!netdev_is_registered(netdev))
		return -ENODEV;

	need_rtnl = link_settings_need_rtnl(netdev);
	if (need_rtnl && !rtnl_trylock())
		return -EBUSY;

	/*
	 * A bond or VLAN locks its lower devices itself, so all that we can do
	 * is to look first.
	 */
	if (need_rtnl && netdev_walk_all_lower_dev(netdev, lower_is_busy, &priv))
		goto out_rtnl;
	if (netdev_need_ops_lock(netdev) && !netdev_trylock(netdev))
		goto out_rtnl;

	/* Either lock keeps unregistration from starting after this check. */
	if (netdev_is_registered(netdev)) {
		ret = netif_get_link_ksettings(netdev, &settings);
		eth_rate_store(cache, netdev, ret, &settings);
		ret = 0;
	} else {
		ret = -ENODEV;
	}

	netdev_unlock_ops(netdev);
out_rtnl:
	if (need_rtnl)
		rtnl_unlock();
	return ret;
}

static int ib_get_netdev_rate(struct ib_device *dev, u32 port_num,
			      struct ib_eth_rate *rate)
{
	struct ib_eth_rate_cache *cache;
	struct net_device *netdev;
	int ret;

	netdev = ib_device_get_netdev(dev, port_num);
	if (!netdev)
		return -ENODEV;
	cache = &dev->port_data[port_num].eth_rate;

	ret = -EBUSY;
	if (!down_timeout(&eth_rate_turn, IB_ETH_RATE_TURN)) {
		ret = eth_rate_try_refresh(cache, netdev);
		up(&eth_rate_turn);
	}
	if (ret == -EBUSY) {
		queue_delayed_work(system_dfl_wq, &cache->refresh,
				   IB_ETH_RATE_RETRY);
		ret = 0;
	}
	spin_lock(&eth_rate_lock);
	*rate = cache->last;
	spin_unlock(&eth_rate_lock);

	dev_put(netdev);
	return ret;
}

/* Poll, because sleeping on RTNL would make unregistration wait for it too. */
static void eth_rate_refresh_work(struct work_struct *work)
{
	struct ib_port_data *pdata =
		container_of(work, struct ib_port_data, eth_rate.refresh.work);
	struct ib_device *dev = pdata->ib_dev;
	struct ib_eth_rate rate;

	ib_get_netdev_rate(dev, pdata - dev->port_data, &rate);
}

/* Wait for the locks, so that there is a last answer before anyone needs it. */
static void eth_rate_prime(struct ib_eth_rate_cache *cache,
			   struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;
	int err;

	rtnl_lock();
	if (netdev_is_registered(netdev)) {
		err = __ethtool_get_link_ksettings(netdev, &settings);
		eth_rate_store(cache, netdev, err, &settings);
	}
	rtnl_unlock();
}

int ib_eth_rate_get(struct ib_device *dev, u32 port_num,
		    struct ib_eth_rate *rate)
{
	struct ib_eth_rate_cache *cache;
	struct net_device *netdev;
	int ret;

	netdev = ib_device_get_netdev(dev, port_num);
	if (!netdev)
		return -ENODEV;
	cache = &dev->port_data[port_num].eth_rate;

	/* ib_register_device() queries each port before it adds the device. */
	if (!READ_ONCE(cache->known) && !device_is_registered(&dev->dev))
		eth_rate_prime(cache, netdev);

	*rate = (struct ib_eth_rate) { .mbps = SPEED_UNKNOWN };
	if (dev->ops.get_iboe_rate && netdev_is_registered(netdev) &&
	    !dev->ops.get_iboe_rate(dev, port_num, rate)) {
		scoped_guard(spinlock, &eth_rate_lock)
			cache->last = *rate;
		ret = 0;
	} else {
		ret = ib_get_netdev_rate(dev, port_num, rate);
	}

	dev_put(netdev);
	return ret;
}

void ib_eth_rate_init(struct ib_port_data *pdata)
{
	INIT_DELAYED_WORK(&pdata->eth_rate.refresh, eth_rate_refresh_work);
	pdata->eth_rate.last.mbps = SPEED_UNKNOWN;
}

/* Afterwards no refresh is running, and none can be queued. */
void ib_eth_rate_stop(struct ib_device *dev)
{
	u32 port;

	if (!dev->port_data)
		return;

	rdma_for_each_port(dev, port)
		disable_delayed_work_sync(&dev->port_data[port].eth_rate.refresh);
}
