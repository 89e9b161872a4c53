#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rxe's model of firmware counts and limits commands, and the kernel's storm
# module connects and cleans up.

. "$(dirname "$0")/firmware_lib.sh"

slots_are_a_limit()
{
	firmware_rig
	storm_server
	slow_qps "$DEV_A" 200000 2
	good_storm -P 4 -C 1
	expect_eq "the peak" "$(<"$RXE_DEBUG/firmware/$DEV_A/peak_slots")" 2
	expect_eq "the QPs created" "$(commands "$DEV_A" create_qp)" 4
	expect_eq "the QPs destroyed" "$(commands "$DEV_A" destroy_qp)" 4
	expect_eq "the other device's peak" "$(<"$RXE_DEBUG/firmware/$DEV_B/peak_slots")" 0
}

storm_and_close()
{
	firmware_rig
	kernel_listens
	kernel_storm 20
	expect_eq "the number of QPs" "$(objects qp)" 40
	end_client
	wait_until nothing_is_left
}

nobody_listens()
{
	firmware_rig
	kernel_connects 3
	session_is "$KCLIENT" '.failed == 3 and .established == 0'
	wait_until nothing_is_left
}

bad_input()
{
	local line

	firmware_rig
	for line in "" listen "listen nowhere 1" "connect :: $IP_B 1" "connect :: $IP_B 1 -1"; do
		! echo "$line" 2>/dev/null 1>&"$KCLIENT" || fail "'$line' was taken"
	done
	! firmware "$DEV_A" create_ah_us=1001 2>/dev/null || fail "a long spin was taken"
	session_is "$KCLIENT" '.failed == 0'
}

run_tests slots_are_a_limit storm_and_close nobody_listens bad_input
