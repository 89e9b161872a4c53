#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a QP sends after it has been modified or reset.

. "$(dirname "$0")/wire_lib.sh"

# new_peer_new_gateway 4|6 rc|uc reset|repath
new_peer_new_gateway()
{
	route_rig "$1"
	gateways eth0 1 2
	ip -n "$NS_A" route add "${FAR}1" via "${GW}1"
	ip -n "$NS_A" route add "${FAR}2" via "${GW}2"
	{
		printf '%s\n' "$2 4" "connect ${FAR}1 100 0" send
		case $3 in
		reset) printf '%s\n' reset "connect ${FAR}2 100 0" ;;
		repath) echo "repath ${FAR}2 0" ;;
		esac
		echo send
	} | script
	expect_wire 'map(.hop) == [1, 2]'
}

# reset_in_flight DEPTH SENDS: nobody acknowledges them.
reset_in_flight()
{
	pair_rig
	{
		printf '%s\n' "rc $1" "connect $PEER 101 0"
		printf 'send\n%.0s' $(seq "$2")
		printf '%s\n' reset "connect $PEER 102 0" send
	} | script
	expect_wire 'map(select(.to == 102) | [.opcode, .psn]) == [[4, 0]]'
}

# It must be refused as an invalid request (9) before its key is looked at.
flush_needs_resources()
{
	pair_rig
	printf '%s\n' "rc 4" "flush $IP_A" | script
	expect_wire 'map(.status) == [9]'
}

# The sockets of a new device: one or two to receive on, and QP1's.
socket_is_in_the_namespace()
{
	need_modules dummy rdma_rxe
	add_ns "$NS_A"
	ip -n "$NS_A" link add eth0 up type dummy
	# shellcheck disable=SC2016 # the probe's variable
	probe sock_create_kern 'net=$arg1'
	add_rdma "$NS_A" "$DEV_A" rxe eth0
	calls_reach 2 || fail "no socket was seen"
	expect_eq "the number of namespaces" \
		"$(grep -o 'net=.*' "$TRACE" | sort -u | wc -l)" 1
}

concurrent_modifies()
{
	pair_rig
	printf '%s\n' "rc 4" "connect $PEER 100 5" race send | script
	expect_wire 'map(.psn) == [0]'
}

ipv6_has_the_label()
{
	pair_rig 6
	printf '%s\n' "$1 4" "connect $PEER 100 74565" send | script
	expect_wire 'map(.label) == [74565]'
}

disruptive "can crash an unpatched kernel"
# The last does not use the pair, which would have to be made again after it.
run_tests "ipv6_has_the_label "{rc,ud} \
	"new_peer_new_gateway "{"4 rc reset","6 rc reset","4 uc repath"} \
	"reset_in_flight "{"16 3","1 1"} concurrent_modifies flush_needs_resources \
	socket_is_in_the_namespace
