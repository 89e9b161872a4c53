#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Flows spread over next hops and CPUs, and each keeps to one of everything.

. "$(dirname "$0")/wire_lib.sh"

expect_spread()
{
	expect_wire "(map(.hop) | unique == $1) and all(.dev == \"eth0\") and
		(group_by(.to) | all(map(.hop) | unique | length == 1))"
}

# multipath 4|6 rc|uc|ud
multipath()
{
	wire_rig "$1"
	gateways eth0 1 2
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" nexthop via "${GW}1" nexthop via "${GW}2"
	flows "$2" 32 "$FAR" | script
	expect_spread '[1, 2]'
}

nexthop_group()
{
	wire_rig "$1"
	gateways eth0 1 2
	hash_on_ports
	ip -n "$NS_A" -batch - <<-EOF
		nexthop add id 1 via ${GW}1 dev eth0
		nexthop add id 2 via ${GW}2 dev eth0
		nexthop add id 3 group 1/2
		route add $FAR nhid 3
	EOF
	flows rc 32 "$FAR" | script
	expect_spread '[1, 2]'
}

# A third of the flows hash to a next hop on another netdev.
mixed_devices()
{
	wire_rig "$1"
	need_modules dummy
	ip -n "$NS_A" link add eth1 up type dummy
	gateways eth0 1 2
	hash_on_ports
	ip -n "$NS_A" "-$V" route add "$FAR" nexthop via inet6 fe80::3 dev eth1 \
		nexthop via "${GW}1" dev eth0 nexthop via "${GW}2" dev eth0
	flows rc 48 "$FAR" | script
	expect_spread '[1, 2]'
}

better_route_on_another_netdev()
{
	wire_rig "$1"
	need_modules dummy
	ip -n "$NS_A" link add eth1 up type dummy
	gateways eth0 1
	ip -n "$NS_A" "-$V" route add default via "${GW}1"
	ip -n "$NS_A" route add "$FAR" dev eth1
	flows rc 2 "$FAR" | script
	expect_spread '[1]'
}

# The main table has a route too, which must not be used.
in_a_vrf()
{
	wire_rig "$1"
	need_modules vrf
	"${IN_A[@]}" sysctl -q net.ipv6.conf.eth0.keep_addr_on_down=1
	ip -n "$NS_A" link add red up type vrf table 10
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
	wire_rig "$1"
	gateways eth0 1 2
	ip -n "$NS_A" route add "$FAR" via "${GW}1"
	ip -n "$NS_A" route add "$FAR" via "${GW}2" table 10
	ip -n "$NS_A" "-$V" rule add ipproto 17 sport 49157 dport 4791 table 10
	printf '%s\n' "rc 4" "connect $FAR 100 4" send "rc 4" "connect $FAR 101 5" send | script
	expect_wire 'map(.hop) == [1, 2]'
}

rule_on_the_interface()
{
	wire_rig "$1"
	gateways eth0 1 2 3
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" nexthop via "${GW}1" nexthop via "${GW}2"
	ip -n "$NS_A" route add "$FAR" via "${GW}3" table 10
	ip -n "$NS_A" "-$V" rule add oif eth0 table 10
	flows rc 8 "$FAR" | script
	expect_spread '[3]'
}

need_two_cpus()
{
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
}

# confine_workers MASK: unbound work items run only there, for this case.
confine_workers()
{
	local file=/sys/devices/virtual/workqueue/cpumask

	defer eval "echo $(<$file) >$file"
	echo "$1" >$file
}

# one_transmit_queue rc|uc|ud: XPS maps CPU n to queue n, and the task moves.
one_transmit_queue()
{
	local n

	need_two_cpus
	wire_rig
	"${IN_A[@]}" ethtool -L eth0 tx 2
	ip netns exec "$NS_A" sh -c 'cd /sys/class/net/eth0/queues &&
		echo 1 >tx-0/xps_cpus && echo 2 >tx-1/xps_cpus'
	confine_workers 1
	trace net/net_dev_start_xmit
	{
		printf '%s\n' "$1 8" "connect $PEER 100 0"
		for n in 0 1 0 1; do
			# A socket forgets its queue after a second.
			printf '%s\n' "cpu $n" "sh sleep 1.1" \
				"sh echo $((1 << n)) >/sys/devices/virtual/workqueue/cpumask" send
		done
	} | script
	grep -E 'kworker.* protocol=0x0800' "$TRACE" >"$TMP/sent"
	expect_eq "the number of CPUs" "$(grep -o '\[00[01]\]' "$TMP/sent" | sort -u | wc -l)" 2
	expect_eq "the number of queues" \
		"$(grep -o 'queue_mapping=[0-9]*' "$TMP/sent" | sort -u | wc -l)" 1
}

# handled_where_received FUNCTION: RPS gives all packets to CPU 1, and unbound
# work has only CPU 0. The function handles requests, or acknowledgments.
handled_where_received()
{
	local ns

	need_two_cpus
	pair_rig
	defer drop_pair
	for ns in "$NS_A" "$NS_B"; do
		ip netns exec "$ns" sh -c 'echo 2 >/sys/class/net/eth0/queues/rx-0/rps_cpus'
	done
	confine_workers 1
	# Messages of several packets, which take a worker.
	pingpong -s 3000
	probe "$1"
	DEADLINE=$((DEADLINE / 5)) wait_until eval "head -n 500 $TRACE | grep '\[001\].*rdma_$ID'"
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

on_demand_paging_takes_a_worker()
{
	pair_rig
	defer drop_pair
	probe_with_stack rxe_odp_mr_copy
	pingpong --odp
	wait_until calls_reach 100
	called_from worker_thread
	expect_status 1 called_from rxe_rcv
}

sent_more_than()
{
	[ "$(wc -l <"$TMP/flood")" -gt "$1" ]
}

# For KASAN: datagrams keep arriving while B's GID or B itself goes.
goes_under_traffic()
{
	pair_rig
	defer drop_pair
	printf '%s\n' "ud 16" "connect $PEER 100 0" >"$TMP/script"
	printf 'send\n%.0s' {1..50000} >>"$TMP/script"
	start flood "${IN_A[@]}" sh -c "exec qp_script $DEV_A $GID <$TMP/script"
	wait_until sent_more_than 10

	case $1 in
	gid)
		ip -n "$NS_B" address add 192.0.2.50/32 dev eth0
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
run_tests "multipath "{"4 rc","6 rc","4 uc","4 ud","6 ud"} \
	{nexthop_group,mixed_devices,better_route_on_another_netdev}" "{4,6} \
	{in_a_vrf,rule_on_the_port,rule_on_the_interface}" "{4,6} \
	"one_transmit_queue "{rc,uc,ud} \
	"handled_where_received "{rxe_receiver,rxe_completer} \
	small_messages_take_no_worker on_demand_paging_takes_a_worker \
	"goes_under_traffic "{gid,device} takes_no_shared_reference
