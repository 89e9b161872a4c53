# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# RDS's RDMA, with every byte checked.

removal() { start removal rdma link del "$HCA_A"; }

# rds_through rxe|rxe_ib frmr|fmr FAULT...
rds_through() {
	local fault
	rds_rig "$1" "$2"
	# Two ends that connect at once reject each other, and wait a random time. By default
	# that is a second at most, which is less than a set-up takes on an emulated debug kernel.
	echo 10000 >/proc/sys/net/rds/reconnect_max_delay_ms
	for fault in "${@:3}"; do
		load rds_load -b "$RDS_B" -T 2
		load "${RDS_CLIENT[@]}" -T 2 -s 20000 -n 20 -t 3
		wait_until shows cm_id 'state CONNECT'
		disturb "$fault"
		expect_status 1 grep '"wrong": *[1-9]' "$TMP/load1"

		wait_until eval "[ $fault != removal ] || [ ! -e $PORT_A ]"
		[ -e "$PORT_A" ] || rdma link add "$HCA_A" type "$1" netdev "$CABLE_A"
		cable_flap
		[ "$1" = rxe ] || { wait_until port_is "$PORT_A" INIT; wait_until port_is "$PORT_B" INIT; sweep; }
		address_ends
		rds_server 2
		# The first run may meet messages from before.
		"${RDS_CLIENT[@]}" -T 2 -s 20000 -n 4 >"$TMP/client" || true
		expect_json "$TMP/client" '.wrong == 0'
		"${RDS_CLIENT[@]}" -T 2 -s 20000 -n 4 >"$TMP/client" || fail "after $fault: $(<"$TMP/client")"
		stop "$SERVER"
	done
}

SCENARIOS+=("rds_through "{"rxe frmr","rxe_ib fmr"}" kills cable_flap removal")
