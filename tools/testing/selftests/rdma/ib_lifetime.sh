#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Links, devices and connections of the software InfiniBand HCA come and go,
# and leave nothing behind. CYCLES= sets how often.
# Kernel command line: kmemleak=on

. "$(dirname "$0")/ib_lib.sh"

: "${CYCLES:=3}"

# build_rig srq|no_srq
build_rig()
{
	[ "$1" = srq ] || new_devices_get srq 0
	ib_fabric connected
}

cable_flaps()
{
	local cable

	shared_rig build_rig srq
	defer drop_rig
	start traffic "${IN_A[@]}" ping -i 0.05 -s 20000 "$IP_B"
	for cable in "$CABLE_A" "$CABLE_B"; do
		ip link set "$cable" down
		wait_until port_is "$PORT_A" DOWN
		wait_until port_is "$PORT_B" DOWN
		ip link set "$cable" up
		wait_until port_is "$PORT_A" INIT
		wait_until port_is "$PORT_B" INIT
		sweep
		wait_until answers "$IP_B" -s 20000
	done
	expect_eq "link_downed" "$(<"$PORT_A/counters/link_downed")" 2

	# The other end notices a device that goes; the cable takes its devices along.
	rdma link del "$HCA_A"
	wait_until port_is "$PORT_B" DOWN
	ip link del "$CABLE_A"
	wait_until test ! -e "$PORT_B"
}

add_and_delete()
{
	local i parents

	new_devices_get pkey_table_len 2
	new_devices_get srq 0
	add_cable
	add_hca "$HCA_B" "$CABLE_B"
	parents=$(echo /sys/devices/faux/rxe_ib.*)
	for ((i = 0; i < CYCLES; i++)); do
		rdma link add "$HCA_A" type rxe_ib netdev "$CABLE_A"
		rdma link del "$HCA_A"
	done
	[ ! -e "$DEBUG_A" ]
	expect_eq "the parents" "$(echo /sys/devices/faux/rxe_ib.*)" "$parents"
	add_hca "$HCA_A" "$CABLE_A"
	wait_until port_is "$PORT_B" INIT
}

# The core takes the device from its clients, and gives it back.
namespace_move()
{
	need_rxe_ib
	if [[ $(rdma system) == *'netns shared'* ]]; then
		rdma system set netns exclusive || skip "other namespaces exist"
		defer wait_until rdma system set netns shared
	fi
	ib_ports
	add_ns "$NS_A"
	rdma dev set "$HCA_A" netns "$NS_A"
	ip netns attach "$NS_B" $$
	defer ip netns del "$NS_B"
	"${IN_A[@]}" rdma dev set "$HCA_A" netns "$NS_B"
	expect_eq "its QPs" "$(grep -cE ' (SMI|GSI) RTS' "$DEBUG_A/qps")" 2
	start_sm
	port_is "$PORT_A" ACTIVE
	rdma link del "$HCA_A"
	[ ! -e "$DEBUG_A" ]
}

# Each way has one.
few_connections()
{
	[ "$(grep -c ' RC ' "$DEBUG_B/qps")" -le 2 ]
}

# reconnect COUNT: in NS_A, whose sysfs is on $TMP/sys. A change of mode closes
# the connection, and the next datagram opens another. With builtins alone.
reconnect()
{
	local file=$PORT_B/cm_rx_msgs/rtu i end before

	for ((i = 0; i < $1; i++)); do
		end=$((SECONDS + DEADLINE))
		read -r before <"$file" || exit
		echo datagram >"$TMP/sys/class/net/ib0/mode" || exit
		echo connected >"$TMP/sys/class/net/ib0/mode" || exit
		while file_is "$file" "$before"; do
			[ "$SECONDS" -lt "$end" ] || fail "no connection $i"
			printf %3000s "" 2>/dev/null >"/dev/udp/$IP_B/9"
			pause 0.05
		done
	done
	return 0
}

# teardowns srq|no_srq COUNT
teardowns()
{
	shared_rig build_rig "$1"
	wait_until answers "$IP_B"
	mkdir "$TMP/sys"
	"${IN_A[@]}" mount -t sysfs none "$TMP/sys"
	defer umount "$TMP/sys"
	"${IN_A[@]}" bash -c "$(declare -f reconnect file_is fail pause
		declare -p PORT_B IP_B DEADLINE TMP NEVER_READY); reconnect $2"
	wait_until answers "$IP_B" -s 60000
	wait_until few_connections
}

gave_up()
{
	dmesg | grep -c 'sends not completed' || true
}

# HCA_A's connection has a send that nobody will answer for half a minute.
stuck_send()
{
	need_modules sch_netem
	echo "subnet_timeout 22" >"$TMP/opensm.conf"
	SM_CONFIG=$TMP/opensm.conf ib_fabric connected
	wait_until answers "$IP_B" -s 20000
	STUCK=$(awk '$2 == "RC" { print $1 }' "$DEBUG_A/qps" | xargs)
	tc qdisc add dev "$CABLE_A" root netem loss 100%
	expect_status 1 answers "$IP_B"
}

# It had one QP for each way.
sender_is_reaped()
{
	[ "$(grep -cE "^(${STUCK// /|}) " "$DEBUG_A/qps")" -le "$1" ]
}

sent()
{
	ip -n "$NS_A" -j -s link show ib0 | jq '.[0].stats64.tx.packets'
}

sent_more_than()
{
	[ "$(sent)" -gt "$1" ]
}

stop_with_a_send()
{
	local before

	before=$(gave_up)
	stuck_send
	ip -n "$NS_A" link set ib0 down
	wait_until sender_is_reaped 0
	expect_eq "the sends that were given up" "$(gave_up)" "$before"

	# Sends are counted when they complete.
	tc qdisc del dev "$CABLE_A" root
	before=$(sent)
	ip -n "$NS_A" link set ib0 up
	wait_until has_carrier "$NS_A" ib0
	answers "$IP_B" || true
	wait_until sent_more_than "$before"
}

# A change of mode frees the neighbours.
reap_with_a_send()
{
	local before

	before=$(gave_up)
	stuck_send
	ip -n "$NS_A" link set ib0 type ipoib mode datagram
	wait_until sender_is_reaped 1
	expect_eq "the sends that were given up" "$(gave_up)" "$before"
}

disruptive "changes the RDMA namespace mode"
slow reap_with_a_send
run_tests_on_rigs namespace_move "teardowns no_srq $CYCLES" "teardowns srq $((2 * CYCLES))" \
	cable_flaps {stop,reap}_with_a_send add_and_delete expect_no_leaks
