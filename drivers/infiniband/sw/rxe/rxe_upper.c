// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Netdevs above a port: VLANs, macvlans, ipvlans, bridges and bonds. The core
 * gives a port a GID for each of their addresses, in whichever namespace.
 */

#include <linux/if_vlan.h>
#include <net/addrconf.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "rxe_net.h"
#include "rxe_upper.h"

struct search {
	struct net_device *upper;
	union ib_gid dgid;
	struct ib_device *found;
};

static int try_lower(struct net_device *lower, struct netdev_nested_priv *priv)
{
	struct search *search = priv->data;
	struct ib_device *dev;

	/* If several ports have the address, rdma-cm takes the oldest too. */
	dev = ib_device_find_by_netdev_rcu(lower, RDMA_DRIVER_RXE);
	if (!dev || (search->found && search->found->index < dev->index))
		return 0;

	if (rdma_is_multicast_addr((struct in6_addr *)&search->dgid) ||
	    rdma_has_gid_rcu(dev, 1, &search->dgid, IB_GID_TYPE_ROCE_UDP_ENCAP,
			     search->upper))
		search->found = dev;
	return 0;
}

/* Under RCU. Return: the device below the netdev that @skb came in by, or NULL. */
struct rxe_dev *rxe_upper_find_dev(struct sk_buff *skb)
{
	struct search search = { .upper = skb->dev };
	struct netdev_nested_priv priv = { .data = &search };

	if (skb->protocol == htons(ETH_P_IP))
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr,
				       (struct in6_addr *)&search.dgid);
	else
		memcpy(&search.dgid, &ipv6_hdr(skb)->daddr, sizeof(search.dgid));

	netdev_walk_all_lower_dev_rcu(skb->dev, try_lower, &priv);
	return to_rdev(search.found);
}

/*
 * Tag a received packet with the VLAN that the core gives to its netdev's GIDs.
 * The netdev may be gone by the time of the completion.
 */
void rxe_upper_note_vlan(struct sk_buff *skb)
{
	struct net_device *ndev = skb->dev;
	struct list_head *iter = &ndev->adj_list.lower;

	__vlan_hwaccel_clear_tag(skb);
	if (list_empty(iter))
		return;

	guard(rcu)();

	if (!is_vlan_dev(ndev))
		ndev = netdev_next_lower_dev_rcu(ndev, &iter);
	if (ndev && is_vlan_dev(ndev))
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q),
				       vlan_dev_vlan_id(ndev));
}

/* Whether the destination is in the namespace of @ndev, the source's netdev. */
bool rxe_upper_is_local(struct net_device *ndev, const struct rxe_av *av)
{
	const struct in6_addr *to6 = &av->dgid_addr._sockaddr_in6.sin6_addr;
	__be32 to4 = av->dgid_addr._sockaddr_in.sin_addr.s_addr;

	if (av->network_type == RXE_NETWORK_TYPE_IPV4)
		return to4 == av->sgid_addr._sockaddr_in.sin_addr.s_addr ||
		       inet_addr_type_dev_table(dev_net(ndev), ndev, to4) == RTN_LOCAL;

	/* The default GID need not be an address of the netdev. */
	return ipv6_addr_equal(to6, &av->sgid_addr._sockaddr_in6.sin6_addr) ||
	       (IS_ENABLED(CONFIG_IPV6) && ipv6_chk_addr(dev_net(ndev), to6, ndev, 0));
}

/*
 * A connected QP hears only the namespace of its source GID, as another one may
 * use the same addresses.
 */
bool rxe_upper_admits(struct rxe_qp *qp, struct sk_buff *skb)
{
	struct ib_device *dev = qp->ibqp.device;
	const struct ib_gid_attr *attr;
	struct net_device *ndev;

	if (likely(!atomic_read(&to_rdev(dev)->foreign_gids)))
		return true;

	guard(rcu)();

	attr = rdma_read_gid_rcu(dev, 1, qp->pri_av.grh.sgid_index);
	ndev = attr ? rcu_dereference(attr->ndev) : NULL;
	return ndev && net_eq(dev_net(ndev), dev_net(skb->dev));
}

/* Keeps the UDP sockets of a namespace open for the GIDs that are foreign to their port. */
struct socket_user {
	struct list_head entry;
	struct net *net;	/* NULL without sockets */
	unsigned int gids;
};

static DEFINE_MUTEX(users_lock);
static LIST_HEAD(users);

static struct socket_user *user_in(struct net *net)
{
	struct socket_user *user;

	lockdep_assert_held(&users_lock);

	list_for_each_entry(user, &users, entry)
		if (user->net == net)
			return user;
	return NULL;
}

static void close_sockets(struct socket_user *user)
{
	lockdep_assert_held(&users_lock);

	if (user && user->net) {
		rxe_net_put(user->net);
		user->net = NULL;
	}
}

/* A GID whose namespace has no sockets can still send, so that is no error. */
static struct socket_user *get_user_of(struct net *net)
{
	struct socket_user *user;

	guard(mutex)(&users_lock);

	user = user_in(net);
	if (!user) {
		user = kzalloc_obj(*user);
		if (!user)
			return NULL;
		list_add(&user->entry, &users);
		if (!rxe_net_init(net))
			user->net = net;
	}
	user->gids++;
	return user;
}

int rxe_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct net_device *port = ib_device_get_netdev(attr->device, 1);
	struct net *net = NULL;

	scoped_guard(rcu) {
		net = dev_net(rcu_dereference(attr->ndev));
		net = port && !net_eq(net, dev_net(port)) ? maybe_get_net(net) : NULL;
	}
	dev_put(port);
	if (!net)
		return 0;

	*context = get_user_of(net);
	put_net(net);
	if (!*context)
		return -ENOMEM;

	atomic_inc(&to_rdev(attr->device)->foreign_gids);
	return 0;
}

int rxe_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct socket_user *user = *context;

	if (!user)
		return 0;

	atomic_dec(&to_rdev(attr->device)->foreign_gids);

	guard(mutex)(&users_lock);

	if (!--user->gids) {
		close_sockets(user);
		list_del(&user->entry);
		kfree(user);
	}
	return 0;
}

/* A netdev that has left the namespace can keep its GIDs for a while. */
void rxe_upper_net_exit(struct net *net)
{
	guard(mutex)(&users_lock);
	close_sockets(user_in(net));
}
