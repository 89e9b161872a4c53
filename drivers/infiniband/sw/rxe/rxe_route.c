// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The route of a flow.
 *
 * A packet must leave by the netdev of its source GID, so the lookup names
 * that interface. But the stack then takes the first matching next hop of a
 * multipath route, whatever the flow's hash. For such a route we ask again
 * without the interface, and take the answer if it is from the same route and
 * uses the same netdev.
 */

#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/l3mdev.h>
#include <net/nexthop.h>
#include <net/route.h>

#include "rxe_ns.h"
#include "rxe_route.h"

/* Whether both flows match one and the same multipath route. Under RCU. */
static bool same_multipath4(struct net *net, struct flowi4 a, struct flowi4 b)
{
	struct fib_result res_a, res_b;

	return !fib_lookup(net, &a, &res_a, 0) &&
	       fib_info_num_path(res_a.fi) > 1 &&
	       !fib_lookup(net, &b, &res_b, 0) && res_a.fi == res_b.fi;
}

static struct dst_entry *find_route4(struct net_device *ndev,
				     const struct rxe_av *av, __be16 sport)
{
	const struct flowi4 flow = {
		.flowi4_oif = ndev->ifindex,
		.flowi4_iif = LOOPBACK_IFINDEX,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = av->sgid_addr._sockaddr_in.sin_addr.s_addr,
		.daddr = av->dgid_addr._sockaddr_in.sin_addr.s_addr,
		.fl4_sport = sport,
		.fl4_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct net *net = dev_net(ndev);
	struct rtable *rt, *hashed;
	struct flowi4 fl = flow;

	rt = ip_route_output_key(net, &fl);
	if (IS_ERR(rt))
		return NULL;
	if (!rt->rt_uses_gateway)
		return &rt->dst;

	guard(rcu)();
	fl = flow;
	/* Naming a VRF picks its table, but no interface. */
	fl.flowi4_oif = l3mdev_master_ifindex_rcu(ndev);
	if (!same_multipath4(net, flow, fl))
		return &rt->dst;

	hashed = __ip_route_output_key(net, &fl);
	if (IS_ERR(hashed))
		return &rt->dst;
	/* An IPsec policy has wrapped the first answer, and would this one. */
	if (dst_dev_rcu(&hashed->dst) == ndev && !dst_xfrm(&rt->dst))
		swap(rt, hashed);
	ip_rt_put(hashed);
	return &rt->dst;
}

#if IS_ENABLED(CONFIG_IPV6)
static bool leaves_by(struct dst_entry *dst, const struct net_device *ndev)
{
	struct net_device *dev;

	guard(rcu)();
	dev = dst_dev_rcu(dst);
	return dev == ndev || dst_xfrm(dst) || netif_is_l3_master(dev) ||
	       dst_rt6_info(dst)->rt6i_flags & RTF_LOCAL;
}

static struct dst_entry *usable6(struct dst_entry *dst)
{
	if (IS_ERR(dst))
		return NULL;
	if (unlikely(dst->error)) {
		dst_release(dst);
		return NULL;
	}
	return dst;
}

static struct dst_entry *lookup6(struct net *net, struct flowi6 fl)
{
	return usable6(ip6_dst_lookup_flow(net, rxe_ns_pernet_sk6(net), &fl,
					   NULL));
}

/* Given a source address, IPv6 takes the interface only as a preference. */
static struct dst_entry *lookup6_on(struct net_device *ndev, struct flowi6 fl)
{
	struct dst_entry *own, *dst = lookup6(dev_net(ndev), fl);

	if (!dst || leaves_by(dst, ndev))
		return dst;

	own = usable6(ip6_route_output_flags(dev_net(ndev), NULL, &fl,
					     RT6_LOOKUP_F_IFACE));
	if (own)
		own = usable6(xfrm_lookup_route(dev_net(ndev), own,
						flowi6_to_flowi(&fl), NULL, 0));
	/* The only way out may be through another netdev. */
	if (!own)
		return dst;

	dst_release(dst);
	return own;
}

static bool is_multipath6(struct dst_entry *dst)
{
	struct fib6_info *from;

	if (dst_xfrm(dst))
		return false;

	guard(rcu)();
	from = rcu_dereference(dst_rt6_info(dst)->from);
	return from && (from->nh ? nexthop_is_multipath(from->nh) :
				   READ_ONCE(from->fib6_nsiblings));
}

/* Each next hop of an IPv6 multipath route may be a route of its own. */
static bool is_other_hop6(struct dst_entry *dst, struct dst_entry *other,
			  const struct net_device *ndev)
{
	struct fib6_info *a, *b;

	guard(rcu)();
	a = rcu_dereference(dst_rt6_info(dst)->from);
	b = rcu_dereference(dst_rt6_info(other)->from);
	return a && b && dst_dev_rcu(other) == ndev &&
	       a->fib6_table == b->fib6_table &&
	       a->fib6_dst.plen == b->fib6_dst.plen &&
	       a->fib6_metric == b->fib6_metric;
}

static struct dst_entry *find_route6(struct net_device *ndev,
				     const struct rxe_av *av, __be16 sport,
				     u32 *cookie)
{
	struct flowi6 fl = {
		.flowi6_oif = ndev->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = av->sgid_addr._sockaddr_in6.sin6_addr,
		.daddr = av->dgid_addr._sockaddr_in6.sin6_addr,
		.flowlabel = htonl(av->grh.flow_label) & IPV6_FLOWLABEL_MASK,
		.fl6_sport = sport,
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst, *hashed;

	dst = lookup6_on(ndev, fl);
	if (!dst)
		return NULL;

	if (is_multipath6(dst)) {
		fl.flowi6_oif = l3mdev_master_ifindex(ndev);
		hashed = lookup6(dev_net(ndev), fl);
		if (hashed && !dst_xfrm(hashed) &&
		    is_other_hop6(dst, hashed, ndev))
			swap(dst, hashed);
		dst_release(hashed);
	}

	*cookie = rt6_get_cookie(dst_rt6_info(dst));
	return dst;
}
#else
static struct dst_entry *find_route6(struct net_device *ndev,
				     const struct rxe_av *av, __be16 sport,
				     u32 *cookie)
{
	return NULL;
}
#endif

/* Return: a reference to the route, or NULL. A connected QP caches it. */
struct dst_entry *rxe_find_route(struct net_device *ndev, struct rxe_qp *qp,
				 struct rxe_av *av)
{
	bool cached = !rxe_qp_is_datagram(qp);
	struct dst_entry *dst = NULL;

	if (cached) {
		dst = sk_dst_get(qp->sk->sk);
		if (dst && dst_check(dst, qp->dst_cookie))
			return dst;
		dst_release(dst);
	}

	if (av->network_type == RXE_NETWORK_TYPE_IPV4)
		dst = find_route4(ndev, av, rxe_udp_sport(qp, av));
	else
		dst = find_route6(ndev, av, rxe_udp_sport(qp, av),
				  &qp->dst_cookie);

	if (dst && cached)
		sk_dst_set(qp->sk->sk, dst_clone(dst));
	return dst;
}
