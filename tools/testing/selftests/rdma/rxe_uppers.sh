#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Netdevs above rxe's port, in its namespace and in a pod's.

. "$(dirname "$0")/bulk_lib.sh"

POD=rdma-pod-$ID OTHER_POD=rdma-other-$ID
IP_POD=192.0.2.11 IP6_POD=2001:db8::11
GID_POD=ffff:c000:020b

has_any_gid()
{
	grep -qs "$2" "/sys/class/infiniband/$1/ports/1/gids/"{?,1?}
}

has_no_gid()
{
	! has_any_gid "$@"
}

# add_upper NAMESPACE TYPE ARG...: up0 above A's port, with the pod's addresses.
add_upper()
{
	ip -n "$NS_A" link add link eth0 name up0 netns "$1" type "${@:2}"
	defer ip -n "$1" link del up0
	ip -n "$1" -batch - <<-EOF
		link set up0 up
		address add $IP_POD/24 dev up0
		address add $IP6_POD/64 dev up0 nodad
	EOF
}

pod_rig()
{
	need_modules "${1/#vlan/8021q}"
	rdma_pair
	defer wait_until has_no_gid "$DEV_A" $GID_POD
	add_ns "$POD"
	add_upper "$POD" "$@"
	wait_until has_any_gid "$DEV_A" $GID_POD
	wait_until has_any_gid "$DEV_A" ^2001.*:0011
}

# both_ways NAMESPACE IPV4 PEER_IPV6: it serves B, and then B serves it.
both_ways()
{
	bulk_server "$1" "$2"
	good_bulk "$NS_B" write "$2" 65536 2 2
	bulk_server "$NS_B" "$3"
	good_bulk "$1" read "$3" 65536 2 2
}

# pod macvlan|ipvlan ARG...
pod()
{
	pod_rig "$@"
	if [[ $* == *l3* ]]; then
		ip -n "$NS_B" neigh replace $IP_POD lladdr "$MAC_A" dev eth0
		ip -n "$NS_B" neigh replace $IP6_POD lladdr "$MAC_A" dev eth0
	fi
	both_ways "$POD" $IP_POD "$IP6_B"
}

pod_on_a_vlan()
{
	pod_rig vlan id 7
	ip -n "$NS_B" -batch - <<-EOF
		link add link eth0 name up0 up type vlan id 7
		address add 192.0.2.12/32 dev up0
		address add 2001:db8::12/128 dev up0 nodad
		route add $IP_POD dev up0
		route add $IP6_POD dev up0
	EOF
	defer ip -n "$NS_B" link del up0
	wait_until has_any_gid "$DEV_B" ^2001.*:0012
	both_ways "$POD" $IP_POD 2001:db8::12
}

bridge_above()
{
	need_modules bridge
	rdma_pair
	defer drop_pair
	ip -n "$NS_A" -batch - <<-EOF
		address flush dev eth0 scope global
		link add br0 up type bridge
		link set eth0 master br0
		address add $IP_POD/24 dev br0
		address add $IP6_POD/64 dev br0 nodad
	EOF
	wait_until has_any_gid "$DEV_A" ^2001.*:0011
	both_ways "$NS_A" $IP_POD "$IP6_B"
}

# Each namespace has its own ports, although they share the device.
listeners_stay_apart()
{
	pod_rig macvlan mode bridge
	bulk_server "$NS_A" ::
	bad_bulk RDMA_CM_EVENT_REJECTED "$NS_B" write $IP_POD 8 1 1
	good_bulk "$NS_B" write "$IP_A" 8 1 1
	bulk_server "$POD" ::
	bad_bulk RDMA_CM_EVENT_REJECTED "$NS_B" write "$IP_A" 8 1 1
	good_bulk "$NS_B" write $IP_POD 8 1 1
}

pod_to_pod()
{
	pod_rig "$@"
	add_ns "$OTHER_POD"
	IP_POD=192.0.2.13 IP6_POD=2001:db8::13 add_upper "$OTHER_POD" "$@"
	wait_until has_any_gid "$DEV_A" ffff:c000:020d
	bulk_server "$POD" ::
	good_bulk "$OTHER_POD" send $IP_POD 65536 2 2
}

pod_has_sockets()
{
	[ "$(ss -N "$POD" -Hlun sport 4791 | wc -l)" = "$1" ]
}

sockets_follow_the_gids()
{
	pod_rig macvlan
	wait_until pod_has_sockets 2
	ip -n "$POD" link set up0 down
	ip -n "$POD" address flush dev up0
	wait_until pod_has_sockets 0
}

disruptive "can crash an unpatched kernel"
slow "pod ipvlan mode l2" listeners_stay_apart bridge_above \
	"pod_to_pod "{"macvlan mode bridge","ipvlan mode l2"}
run_tests "pod "{macvlan,"ipvlan mode "{l2,l3}} pod_on_a_vlan listeners_stay_apart \
	"pod_to_pod "{"macvlan mode bridge","ipvlan mode l2"} sockets_follow_the_gids bridge_above
