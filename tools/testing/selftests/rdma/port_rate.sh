#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The rate of Ethernet ports: exact while the netdev's locks are free, and
# never a reason to wait for them.
#
# siw has no get_iboe_rate. rxe's declines unless the switch rate_mbps is set,
# so the core asks ethtool for both.

. "$(dirname "$0")/rdma_lib.sh"

PORT=/sys/class/infiniband/$DEV_A/ports/1

set_speed()
{
	"${IN_A[@]}" ethtool -s "$1" speed "$2" duplex full autoneg off
}

# A tap's speed can be set.
add_tap()
{
	need_modules tun
	"${IN_A[@]}" ip tuntap add mode tap "$1"
	set_speed "$1" "$2"
}

# on_tap rxe|siw SPEED
on_tap()
{
	add_ns "$NS_A"
	add_tap tap0 "$2"
	add_rdma "$NS_A" "$DEV_A" "$1" tap0
}

rate()
{
	awk '{ print $1 * 1000 }' "$PORT/rate"
}

rate_is()
{
	[ "$(rate)" = "$1" ]
}

# next_read_is MBPS CHANGE UNDO: one read straight after CHANGE must be exact.
# Others use RTNL too, and then it need not be, so there are three tries.
next_read_is()
{
	local got try

	for try in 1 2 3; do
		eval "$2"
		got=$(rate)
		[ "$got" != "$1" ] || return 0
		eval "$3"
		rate >/dev/null
	done
	fail "after '$2' the rate is $got, not $1, $try times"
}

# COMMAND must end while the lock is still held, which is for good.
finishes()
{
	start query "$@"
	defer stop "$HOLDER"
	DEADLINE=$((DEADLINE / 3)) wait_until is_gone "$PID"
	wait "$PID" || fail "$*: $(<"$TMP/query.err")"
	! is_gone "$HOLDER" || fail "the lock was not held"
}

queries_finish()
{
	finishes cat "$PORT/state"
	finishes "${IN_A[@]}" ibv_devinfo -d "$DEV_A"
	finishes "${IN_A[@]}" rdma link show "$DEV_A/1"
}

rtnl_blocks_no_query()
{
	on_tap "$1" 25000
	hold_lock "$NS_A" lo
	# The control. It is also the first read, so this is the primed value.
	start control "${IN_A[@]}" ip link set lo up
	local control=$PID

	finishes cat "$PORT/rate"
	expect_eq rate "$(rate)" 25000
	queries_finish
	! is_gone "$control" || fail "RTNL was not held"
}

rtnl_blocks_no_connect()
{
	rdma_pair
	pin_neighbours
	storm_server
	hold_lock "$NS_A" lo
	finishes "${STORM[@]}" -m fresh -C 2 -M 64
}

# instance_lock_blocks_no_query rxe|siw NETDEV: dummy0, or a device on top of it.
instance_lock_blocks_no_query()
{
	need_modules dummy 8021q bonding
	add_ns "$NS_A"
	"${IN_A[@]}" ip -batch - <<-EOF
		link add bond0 type bond
		link add dummy0 type dummy
		link set dummy0 master bond0
		link set bond0 up
		link add vlan0 link dummy0 type vlan id 7
	EOF
	add_rdma "$NS_A" "$DEV_A" "$1" "$2"
	hold_lock "$NS_A" dummy0
	queries_finish
}

stale_rate_is_corrected()
{
	on_tap "$1" 10000
	set_speed tap0 40000
	probe tun_get_link_ksettings
	hold_lock "$NS_A" lo
	finishes cat "$PORT/rate"
	expect_eq "the last known rate" "$(rate)" 10000

	# The kernel must ask again by itself, with no further query.
	stop "$HOLDER"
	wait_until calls_reach 1
	hold_lock "$NS_A" lo
	expect_eq "the corrected rate" "$(rate)" 40000
}

speeds_are_exact()
{
	local speed

	on_tap "$1" 1000
	for speed in 10000 25000 100000 2500 5000 14000 30000 56000 80000 800000; do
		next_read_is $speed "set_speed tap0 $speed" "set_speed tap0 20000"
	done
}

# The driver's answer counts, and ethtool is not even asked.
op_answers()
{
	set_switch rate_mbps 100000
	on_tap rxe 25000
	expect_eq "the first rate" "$(rate)" 100000
	set_speed tap0 40000
	probe tun_get_link_ksettings
	expect_eq "the rate" "$(rate)" 100000
	expect_eq "the calls of ethtool" "$(calls)" 0
	hold_lock "$NS_A" lo
	finishes cat "$PORT/rate"
	expect_eq "the rate while RTNL is held" "$(rate)" 100000
}

op_declines()
{
	set_switch rate_mbps 0
	on_tap rxe 25000
	probe tun_get_link_ksettings
	expect_eq "the rate" "$(rate)" 25000
	wait_until calls_reach 1
	next_read_is 40000 "set_speed tap0 40000" "set_speed tap0 25000"
}

vlan_follows_its_lower()
{
	need_modules 8021q
	add_ns "$NS_A"
	add_tap tap0 10000
	"${IN_A[@]}" ip link add vlan0 link tap0 type vlan id 7
	add_rdma "$NS_A" "$DEV_A" siw vlan0
	next_read_is 50000 "set_speed tap0 50000" "set_speed tap0 10000"
}

bond_follows_its_members()
{
	local join="${IN_A[*]} ip link set veth1 master bond0"
	local leave="${IN_A[*]} ip link set veth1 nomaster"

	need_modules bonding veth
	add_ns "$NS_A"
	"${IN_A[@]}" ip -batch - <<-EOF
		link add bond0 type bond
		link add veth0 type veth peer name peer0
		link add veth1 type veth peer name peer1
		link set peer0 up
		link set peer1 up
		link set veth0 master bond0
		link set bond0 up
	EOF
	add_rdma "$NS_A" "$DEV_A" "$1" bond0
	wait_until rate_is 10000
	next_read_is 20000 "$join" "$leave"
	next_read_is 10000 "$leave" "$join"
}

unknown_speed_is_logged_once()
{
	local name=d$ID$1

	need_modules dummy
	add_ns "$NS_A"
	"${IN_A[@]}" ip link add "$name" type dummy
	add_rdma "$NS_A" "$DEV_A" "$1" "$name"
	for _ in {1..20}; do
		read -r _ <"$PORT/rate"
	done
	expect_eq "the number of lines" \
		"$(dmesg | grep -c "$name speed is unknown")" 1
}

query_forever()
{
	trap - ERR
	while :; do
		if read -r _ <"$PORT/rate"; then
			echo answered
		fi
	done
}

# Mostly for KASAN and lockdep. Queries meet free locks, busy ones and a queued refresh.
netdev_goes_under_queries()
{
	local kind

	need_modules dummy veth
	add_ns "$NS_A"
	start other query_forever
	start reader query_forever
	hold_lock "$NS_A" lo 5 20
	for kind in dummy veth; do
		"${IN_A[@]}" ip link add eth0 up type $kind
		: >"$TMP/reader"
		add_rdma "$NS_A" "$DEV_A" "$1" eth0
		wait_until grep -q answered "$TMP/reader"
		"${IN_A[@]}" ip link del eth0
		wait_until test ! -e "$PORT"
	done
}

cm_asks_for_rate_zero()
{
	rdma_pair
	pin_neighbours
	expect_eq "the rates" "$("${IN_A[@]}" cm_rate "$IP_A" "$IP_B")" \
		"route 0 multicast 0"
}

disruptive "holds RTNL"
# These take the same path through the core as their variants with siw.
slow {speeds_are_exact,bond_follows_its_members,unknown_speed_is_logged_once}" rxe" \
	{stale_rate_is_corrected,netdev_goes_under_queries}" rxe" \
	"instance_lock_blocks_no_query rxe dummy0" "rtnl_blocks_no_query rxe"
run_tests cm_asks_for_rate_zero rtnl_blocks_no_connect op_answers op_declines \
	"speeds_are_exact "{rxe,siw} \
	vlan_follows_its_lower \
	"bond_follows_its_members "{rxe,siw} \
	"unknown_speed_is_logged_once "{rxe,siw} \
	"rtnl_blocks_no_query "{rxe,siw} \
	"instance_lock_blocks_no_query "{"rxe dummy0","siw dummy0","siw vlan0","rxe bond0"} \
	"stale_rate_is_corrected "{rxe,siw} \
	"netdev_goes_under_queries "{rxe,siw}
