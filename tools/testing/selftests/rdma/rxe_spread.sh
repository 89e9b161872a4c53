#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which next hop a flow takes.

. "$(dirname "$0")/wire_lib.sh"

expect_spread()
{
	expect_wire "(map(.hop) | unique == $1) and all(.dev == \"eth0\") and
		(group_by(.to) | all(map(.hop) | unique | length == 1))"
}

# multipath 4|6 rc|uc|ud
multipath()
{
	route_rig "$1"
	gateways eth0 1 2
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" nexthop via "${GW}1" nexthop via "${GW}2"
	flows "$2" 32 "$FAR" | script
	expect_spread '[1, 2]'
}

nexthop_group()
{
	route_rig "$1"
	gateways eth0 1 2
	hash_on_ports
	defer eval "ip -n $NS_A nexthop flush >/dev/null"
	ip -n "$NS_A" -batch - <<-EOF
		nexthop add id 1 via ${GW}1 dev eth0
		nexthop add id 2 via ${GW}2 dev eth0
		nexthop add id 3 group 1/2
		route add $FAR nhid 3
	EOF
	flows rc 32 "$FAR" | script
	expect_spread '[1, 2]'
}

add_dummy()
{
	need_modules dummy
	ip -n "$NS_A" link add eth1 up type dummy
	defer ip -n "$NS_A" link del eth1
}

# A third of the flows hash to a next hop on another netdev.
mixed_devices()
{
	route_rig "$1"
	add_dummy
	gateways eth0 1 2
	hash_on_ports
	ip -n "$NS_A" "-$V" route add "$FAR" nexthop via inet6 fe80::3 dev eth1 \
		nexthop via "${GW}1" dev eth0 nexthop via "${GW}2" dev eth0
	flows rc 48 "$FAR" | script
	expect_spread '[1, 2]'
}

better_route_on_another_netdev()
{
	route_rig "$1"
	add_dummy
	gateways eth0 1
	ip -n "$NS_A" "-$V" route add default via "${GW}1"
	ip -n "$NS_A" route add "$FAR" dev eth1
	flows rc 2 "$FAR" | script
	expect_spread '[1]'
}

# The main table has a route too, which must not be used.
in_a_vrf()
{
	route_rig "$1"
	need_modules vrf
	"${IN_A[@]}" sysctl -q net.ipv6.conf.eth0.keep_addr_on_down=1
	ip -n "$NS_A" link add red up type vrf table 10
	defer ip -n "$NS_A" link del red
	ip -n "$NS_A" link set eth0 master red
	family "$1"
	gateways eth0 1 2 3
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" vrf red nexthop via "${GW}1" nexthop via "${GW}2"
	ip -n "$NS_A" route add "$FAR" via "${GW}3" dev eth0 onlink
	flows rc 32 "$FAR" | script
	expect_spread '[1, 2]'
}

# Label 5 gives port 49157.
rule_on_the_port()
{
	route_rig "$1"
	gateways eth0 1 2
	ip -n "$NS_A" route add "$FAR" via "${GW}1"
	ip -n "$NS_A" route add "$FAR" via "${GW}2" table 10
	add_rule ipproto 17 sport 49157 dport 4791
	printf '%s\n' "rc 4" "connect $FAR 100 4" send "rc 4" "connect $FAR 101 5" send | script
	expect_wire 'map(.hop) == [1, 2]'
}

rule_on_the_interface()
{
	route_rig "$1"
	gateways eth0 1 2 3
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" nexthop via "${GW}1" nexthop via "${GW}2"
	ip -n "$NS_A" route add "$FAR" via "${GW}3" table 10
	add_rule oif eth0
	flows rc 8 "$FAR" | script
	expect_spread '[3]'
}

# The address is on eth0, and the only route is on another netdev.
ipv6_asymmetric()
{
	route_rig 6
	add_dummy
	gateways eth1 1
	ip -n "$NS_A" route add "$FAR" via "${GW}1" dev eth1 onlink
	flows rc 1 "$FAR" | script
	expect_wire 'map([.dev, .hop]) == [["eth1", 1], ["eth1", 1]]'
}

disruptive "can crash an unpatched kernel"
slow "multipath 4 ud" {nexthop_group,rule_on_the_interface}" 6"
run_tests "multipath "{"4 rc","6 rc","4 uc","4 ud","6 ud"} \
	{nexthop_group,mixed_devices,better_route_on_another_netdev}" "{4,6} \
	{rule_on_the_port,rule_on_the_interface}" "{4,6} ipv6_asymmetric "in_a_vrf "{4,6}
