#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# IPoIB copes with the habits of real HCAs, which rxe's test switches imitate.
# Both HCAs have few MRs, refuse atomics on kernel QPs, and lack LOCAL_INV.

. "$(dirname "$0")/ib_lib.sh"

build_rig()
{
	new_devices_get max_mr 32
	new_devices_get kernel_atomics 0
	new_devices_get local_inv 0
	ib_fabric connected
}

# ping checks the bytes that come back.
carries_data()
{
	wait_until answers "$1" -s 20000
	"${IN_A[@]}" ping -c 3 -i 0.2 -W "$DEADLINE" -s 20000 -p a5c3 "$1" >"$TMP/ping"
	grep -q ' 0% packet loss' "$TMP/ping" || fail "$(<"$TMP/ping")"
	expect_status 1 grep -E 'wrong data|BAD CHECKSUM|DUP' "$TMP/ping"
}

needs_nothing_refused()
{
	local before

	shared_rig build_rig
	before=$(<"$RXE_DEBUG/refused_wrs")
	carries_data "$IP_B"
	grep -q 'RC RTS' "$DEBUG_A/qps"
	expect_eq "the number of refused requests" "$(<"$RXE_DEBUG/refused_wrs")" "$before"
}

# mlx4 and mlx5 drop port events while they probe, so OpenSM's change goes unreported.
dropped_events()
{
	shared_rig build_rig
	set_switch drop_port_events 1
	count_queries
	partitions "p=0x0001, ipoib : ALL=full"
	sweep
	grep -q =0x8001 "$DEBUG_A/pkey_table"
	expect_queries "with no event" 0

	add_child 1
	defer ip -n "$NS_A" link del c1
	defer ip -n "$NS_B" link del c1
	carries_data 10.1.0.2
}

# The HCA dies with a send outstanding, which completes only when its QP is moved to ERR.
stall()
{
	carries_data "$IP_B"
	echo 1 >"$RXE_DEBUG/hold_completions"
	expect_status 1 answers "$IP_B" -W 1
}

# ends COMMAND...
ends()
{
	start command "$@"
	wait_until is_gone "$PID"
	wait "$PID" || fail "$*: $(<"$TMP/command.err")"
}

held_completions()
{
	shared_rig build_rig
	defer drop_rig
	set_switch hold_completions 0
	stall
	ends ip -n "$NS_A" link set ib0 down
	echo 0 >"$RXE_DEBUG/hold_completions"
	ip -n "$NS_A" link set ib0 up

	stall
	ends rdma link del "$HCA_A"
}

disruptive "stalls every kernel RC QP of rxe"
run_tests_on_rigs needs_nothing_refused dropped_events held_completions
