# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# IPoIB's connected mode, on a parent and a child.

# The write allocates too.
move_key() { wait_until set_pkeys 1=0 2=0 3=0 "$((1 + RANDOM % 3))=0x8001"; }

# ipoib_through FAULT...
ipoib_through() {
	local fault
	partitions "p=0x0001, ipoib : ALL=full"
	ib_fabric connected
	add_child 1
	for fault; do
		load "${IN_A[@]}" ping -q -i 0.1 -s 20000 "$IP_B"
		load "${IN_A[@]}" ping -q -i 0.1 -s 3000 10.1.0.2
		wait_until shows qp 'type RC'
		disturb "$fault"

		# Events are lost if their work cannot be allocated, so send them again.
		cable_flap
		move_key
		wait_until port_is "$PORT_A" INIT
		wait_until port_is "$PORT_B" INIT
		sweep
		wait_until answers "$IP_B" -s 20000
		wait_until answers 10.1.0.2 -s 3000
	done
}

cable_flap() {
	ip link set "$CABLE_A" down
	pause 0.5
	ip link set "$CABLE_A" up
}

mode_change() {
	ip -n "$NS_A" link set ib0 type ipoib mode datagram
	ip -n "$NS_A" link set ib0 type ipoib mode connected
}

SCENARIOS+=("ipoib_through move_key cable_flap mode_change")
