#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Loopback, wildcard and multicast addresses work as they do with sockets.

. "$(dirname "$0")/bulk_lib.sh"

# one_host rxe|siw LISTENER TARGET
one_host()
{
	rdma_pair "$1"
	bulk_server "$NS_A" "$2"
	good_bulk "$NS_A" write "$3" 65536 2 2
}

# ipv4_to_any rxe|siw
ipv4_to_any()
{
	rdma_pair "$1"
	transfer write "$IP_B" 65536 2 2
}

# On InfiniBand and RoCE, such a listener has always taken requests from anywhere.
siw_loopback_stays_local()
{
	rdma_pair siw
	bulk_server "$NS_A" 127.0.0.1
	ss -N "$NS_A" -Hltn >"$TMP/sockets"
	expect_eq "the listening socket" "$(awk '{ print $4 }' "$TMP/sockets")" 127.0.0.1:7174
	expect_status 1 bulk_client "$NS_B" write "$IP_A" 8 1 1
	expect_status 1 bulk_client "$NS_A" write "$IP_A" 8 1 1
}

siw_loopback_with_two_devices()
{
	need_modules dummy
	rdma_pair siw
	ip -n "$NS_A" link add second up type dummy
	defer ip -n "$NS_A" link del second
	add_rdma "$NS_A" "second$ID" siw second
	bulk_server "$NS_A" 127.0.0.1
	good_bulk "$NS_A" write 127.0.0.1 65536 2 2
}

# on_lo rxe|siw
on_lo()
{
	drop_pair
	add_ns "$NS_A"
	ip -n "$NS_A" link set lo up
	add_rdma "$NS_A" "$DEV_A" "$1" lo
	[ "$1" = siw ] || wait_until has_gid "$DEV_A" ffff:7f00
	bulk_server "$NS_A" 127.0.0.1
	good_bulk "$NS_A" write 127.0.0.1 65536 2 2
}

memberships()
{
	ip -n "$NS_A" maddress show dev eth0 | grep inet
	ip -n "$NS_B" maddress show dev eth0 | grep inet
}

has_left()
{
	grep -q left "$TMP/members.err" || is_gone "$PID"
}

# multicast GROUP ADDRESS_OF_A ADDRESS_OF_B
multicast()
{
	local before round

	rdma_pair
	before=$(memberships)
	for round in 1 2; do
		start members "${IN_A[@]}" cm_multicast "$1" "$2" "$2" "$3" "/run/netns/$NS_B"
		wait_until has_left
		grep -q left "$TMP/members.err" ||
			fail "round $round: $(tail -n 2 "$TMP/members.err")"
		expect_eq "the netdevs' groups" "$(memberships)" "$before"
		stop "$PID"
	done
}

# cases rxe|siw
cases()
{
	printf '%s\n' "one_host $1 "{"0.0.0.0 127.0.0.1",":: 127.0.0.1",":: ::1"} \
		"one_host $1 "{"127.0.0.1 127.0.0.1","::1 ::1"} {ipv4_to_any,on_lo}" $1"
}

mapfile -t ON_RXE < <(cases rxe)
mapfile -t ON_SIW < <(cases siw)
slow "one_host "{rxe,siw}" :: "{127.0.0.1,::1} "ipv4_to_any rxe" "on_lo "{rxe,siw} \
	"one_host "{rxe,siw}" ::1 ::1" "one_host rxe 127.0.0.1 127.0.0.1" \
	siw_loopback_{stays_local,with_two_devices} "multicast 233.252.0.1 $IP_A $IP_B"
run_tests "multicast "{"233.252.0.1 $IP_A $IP_B","ff0e::db8:0:1 $IP6_A $IP6_B"} \
	"${ON_RXE[@]}" "${ON_SIW[@]}" siw_loopback_{stays_local,with_two_devices}
