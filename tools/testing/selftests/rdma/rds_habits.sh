#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# RDS and rds_load cope with the habits of real HCAs, which rxe's test switches
# imitate. HCA_A owns the memory, and HCA_B carries out the operations.

. "$(dirname "$0")/rds_lib.sh"

MAX_MR=256

# build_rig SWITCH=VALUE...
build_rig()
{
	local setting

	for setting; do
		new_devices_get "${setting%=*}" "${setting#*=}"
	done
	rds_rig rxe frmr
}

# rig_with SWITCH=VALUE...
rig_with()
{
	LINK=rxe
	shared_rig build_rig "$@"
}

refusals()
{
	cat "$RXE_DEBUG/refused_wrs"
}

# all_done REQUESTS OPTION...
all_done()
{
	"${RDS_CLIENT[@]}" "${@:2}" >"$TMP/client" 2>"$TMP/client.err" ||
		fail "rds_load ${*:2}: $(cat "$TMP"/client{,.err})"
	expect_json "$TMP/client" ".done == $1 and .failed == 0 and .wrong == 0"
}

# The example of rds_load(1), cut down to each kind of request in each of RDS's pools.
short_load()
{
	rds_server 8
	all_done 96 -T 8 -n 12 -s 4096
	all_done 24 -n 24 -s 20000
	stop "$SERVER"
}

# hog SPARE: another program takes the other MRs of HCA_A. Sets HOG, and LEFT to
# how many it found.
hog()
{
	need_programs ib_hold_mrs
	start hog ib_hold_mrs "$HCA_A" "$1"
	HOG=$PID
	wait_until grep -q . "$TMP"/hog{,.err}
	read -r LEFT <"$TMP/hog" || fail "$(<"$TMP/hog.err")"
}

# A failed allocation makes RDS give back the idle MRs of both its pools.
last_mrs()
{
	rig_with max_mr=$MAX_MR
	hog 4
	rds_probe "$RDS_A" "$RDS_B" recycle_small
	rds_probe "$RDS_A" "$RDS_B" recycle_large
}

# Like hfi1 and virtual functions. RDS leaves most MRs to the device's other users.
few_mrs()
{
	rig_with max_mr=$MAX_MR
	rds_probe "$RDS_A" "$RDS_B" recycle_small
	rds_probe "$RDS_A" "$RDS_B" recycle_large
	hog 0
	[ "$LEFT" -ge $((MAX_MR * 3 / 4)) ] || fail "RDS left $LEFT of $MAX_MR MRs"
	stop "$HOG"
	short_load
}

# Like mlx5.
no_atomics()
{
	local before

	rig_with kernel_atomics=0 local_inv=0
	rds_server 8
	# Get the refusal of LOCAL_INV out of the way.
	rds_probe "$RDS_A" "$RDS_B" one_region
	before=$(refusals)
	all_done 96 -T 8 -n 12 -s 4096
	expect_eq "the number of notes" \
		"$(grep -c 'fadd and cswp are left out' "$TMP/client.err")" 1
	expect_eq "the number of refusals" $(($(refusals) - before)) 1
	all_done 8 -n 8 -s 4096 --no-check

	# Whoever asks for atomics is told that they fail.
	expect_status 1 "${RDS_CLIENT[@]}" -n 3 -s 4096 -o cswp >"$TMP/client"
	expect_json "$TMP/client" '.done == 0 and .failed == 3 and .wrong == 0'
	all_done 2 -n 2 -s 4096 -o read
}

# Like hns, which warns at each attempt. A freed key must be dead all the same.
no_local_inv()
{
	local before pins

	pins=$(pinned)
	rig_with kernel_atomics=0 local_inv=0
	before=$(refusals)
	rds_probe "$RDS_A" "$RDS_B" stale_key
	rds_probe "$RDS_A" "$RDS_B" recycle_large
	expect_eq "the number of refusals" $(($(refusals) - before)) 1
	short_load
	wait_until pins_are "$pins"
}

# Like mlx4 and mlx5 while they probe.
no_port_events()
{
	need_switch drop_port_events
	rig_with max_mr=$MAX_MR
	set_switch drop_port_events 1
	rds_probe "$RDS_A" "$RDS_B" one_region
	flap_cable
	short_load
}

HOLD="echo 1 >$RXE_DEBUG/hold_completions"
RELEASE="echo 0 >$RXE_DEBUG/hold_completions"

# dead_queue invalidation|registration: like a dead bnxt_re or irdma. RDS gives up
# by itself, after 10 s for each try, and works again afterwards.
dead_queue()
{
	need_switch hold_completions
	rig_with max_mr=$MAX_MR
	set_switch hold_completions 0
	start probe rds_probe "$RDS_A" "$RDS_B" "dead_$1" "$HOLD" "$RELEASE"
	finishes probe "$PID"
	short_load
}

# The dead device is removed while a registration waits for it.
dead_device()
{
	local pins owner

	need_switch hold_completions
	pins=$(pinned)
	rig_with max_mr=$MAX_MR
	set_switch hold_completions 0
	start probe rds_probe "$RDS_A" "$RDS_B" dead_device "echo \$PPID >$TMP/pid; $HOLD"
	owner=$PID
	wait_until file_is "$RXE_DEBUG/hold_completions" '[1Y]'
	wait_until grep -q rds_ib_ "/proc/$(<"$TMP/pid")/stack"
	start removal rdma link del "$HCA_A"
	finishes removal "$PID"
	finishes probe "$owner"
	wait_until pins_are "$pins"

	eval "$RELEASE"
	restore_a
	short_load
}

# The example of rds_load(1) as it stands, with all the habits that let it work.
documented_command()
{
	rig_with max_mr=$MAX_MR kernel_atomics=0 local_inv=0 drop_port_events=1
	rds_server 8
	all_done 960 -T 8
}

disruptive "stalls every kernel RC QP of rxe"
slow "dead_queue registration" documented_command
run_tests_on_rigs last_mrs few_mrs no_port_events "dead_queue "{invalidation,registration} \
	dead_device no_local_inv no_atomics documented_command
