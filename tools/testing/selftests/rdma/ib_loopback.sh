#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The loopback address resolves to InfiniBand beside a RoCE port that is down.

. "$(dirname "$0")/ib_lib.sh"

# The RoCE device is the older, and its netdev is up and has an address.
beside_roce_without_carrier()
{
	need_modules dummy
	need_programs cm_paths
	add_ns "$NS_A"
	ip -n "$NS_A" -batch - <<-EOF
		link add idle up type dummy
		address add 198.51.100.1/24 dev idle
	EOF
	add_rdma "$NS_A" "$DEV_A" rxe idle
	wait_until has_gid "$DEV_A" ffff:c633
	ip -n "$NS_A" link set idle carrier off
	wait_until port_is "/sys/class/infiniband/$DEV_A/ports/1" DOWN

	need_rxe_ib
	ib_ports
	start_sm
	wait_until port_is "$PORT_A" ACTIVE
	ip -n "$NS_A" link set lo up
	printf '%s\n' "ask 1 127.0.0.1 7174 0 20000" "wait 1" |
		"${IN_A[@]}" cm_paths >"$TMP/paths"
	grep -qx "0 0 0 $(($(<"$PORT_A/lid")))" "$TMP/paths" ||
		fail "no path to the port's own LID: $(<"$TMP/paths")"
}

run_tests beside_roce_without_carrier
