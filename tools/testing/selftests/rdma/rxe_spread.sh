#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which next hop a flow takes, and in which context its packets are handled.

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

# A real-time task could keep the worker of the posting CPU from ever running.
qp1_behind_poller()
{
	need_two_cpus
	pair_rig
	confine_workers 1
	storm_server
	probe rxe_requester
	taskset 2 "${STORM[@]}" -C 4 --no-qp >/dev/null
	calls_reach 4 || fail "QP1 has not sent"
	expect_status 1 grep -m 1 "\[001\].*rdma_$ID" "$TRACE"
}

# probe_with_stack FUNCTION: a line's flags would not do, as a probe is an NMI.
probe_with_stack()
{
	probe "$1"
	echo 1 >"${TRACE%/*}/options/stacktrace"
	: >"$TRACE"
}

called_from()
{
	head -n 500 "$TRACE" | grep -m 1 "=> $1"
}

small_messages_take_no_worker()
{
	pair_rig
	pingpong
	probe_with_stack rxe_receiver
	DEADLINE=$((DEADLINE / 5)) wait_until called_from rxe_rcv
}

need_on_demand_paging()
{
	[[ $(ibv_devinfo -v -d "$DEV_A") == *ODP_SUPPORT* ]] ||
		skip "no CONFIG_INFINIBAND_ON_DEMAND_PAGING"
}

on_demand_paging_takes_a_worker()
{
	pair_rig
	need_on_demand_paging
	probe_with_stack rxe_odp_mr_copy
	pingpong --odp
	wait_until calls_reach 100
	called_from worker_thread
	expect_status 1 called_from rxe_rcv
}

# The first pair of programs has PDs of its own, which the second must not notice.
on_demand_paging_spares_other_pds()
{
	pair_rig
	need_on_demand_paging
	pingpong --odp
	kill -STOP "$PID" "$SERVER"
	pingpong
	probe_with_stack rxe_receiver
	DEADLINE=$((DEADLINE / 5)) wait_until called_from rxe_rcv
}

sent_more_than()
{
	[ "$(wc -l <"$TMP/flood")" -gt "$1" ]
}

# For KASAN: datagrams keep arriving while B's GID or B itself goes.
goes_under_traffic()
{
	pair_rig
	printf '%s\n' "ud 16" "connect $PEER 100 0" >"$TMP/script"
	printf 'send\n%.0s' {1..50000} >>"$TMP/script"
	start flood "${IN_A[@]}" sh -c "exec qp_script $DEV_A $GID <$TMP/script"
	wait_until sent_more_than 10

	case $1 in
	gid)
		ip -n "$NS_B" address add 192.0.2.50/32 dev eth0
		defer ip -n "$NS_B" address del 192.0.2.50/32 dev eth0
		ip -n "$NS_B" address del "$IP_B/24" dev eth0
		wait_until eval "! has_gid $DEV_B c000:0202"
		;;
	device)
		del_rdma "$NS_B" "$DEV_B"
		[ ! -e "/sys/class/infiniband/$DEV_B" ] || fail "$DEV_B is still there"
		;;
	esac
	wait_until sent_more_than $(($(wc -l <"$TMP/flood") + 10))
}

# Device B receives these, and drops them for want of a QP.
takes_no_shared_reference()
{
	local function

	pair_rig
	probe ib_device_get_by_netdev
	for function in rdma_get_gid_attr rdma_find_gid_by_port; do
		echo "p:rdma_$ID $function" >>"$TRACING/kprobe_events"
	done
	printf '%s\n' "uc 16" "connect $PEER 100 0" send "sh echo >$TRACE" send{,,} \
		"sh cp $TRACE $TMP/calls" | script
	expect_wire 'length == 4'
	! grep "rdma_$ID" "$TMP/calls" || fail "these calls write shared memory"
}

disruptive "changes the workqueues' CPU mask"
slow "multipath 4 ud" {nexthop_group,rule_on_the_interface}" 6"
# pingpong comes before the VRFs, which can leave the ends with different GID indices.
run_tests "multipath "{"4 rc","6 rc","4 uc","4 ud","6 ud"} \
	{nexthop_group,mixed_devices,better_route_on_another_netdev}" "{4,6} \
	{rule_on_the_port,rule_on_the_interface}" "{4,6} ipv6_asymmetric \
	qp1_behind_poller small_messages_take_no_worker takes_no_shared_reference \
	on_demand_paging_{takes_a_worker,spares_other_pds} \
	"in_a_vrf "{4,6} "goes_under_traffic "{gid,device}
