#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# RDS gives back every page, whatever goes away under it.

. "$(dirname "$0")/rds_lib.sh"

# Lets rds_probe wait at one of its commands until we have done our part.
pause_command()
{
	echo "touch $TMP/$1; until [ -e $TMP/$1.done ]; do sleep 0.2; done"
}

# at_pause NAME COMMAND...
at_pause()
{
	wait_until test -e "$TMP/$1"
	"${@:2}"
	touch "$TMP/$1.done"
}

remove_and_count()
{
	remove_a
	wait_until pins_are "$1"
}

# removal_with_held_key rxe|rxe_ib frmr|fmr
removal_with_held_key()
{
	local before

	before=$(pinned)
	shared_rds_rig "$1" "$2"
	start probe rds_probe "$RDS_A" "$RDS_B" removal "$(pause_command 1)" "$(pause_command 2)"
	at_pause 1 remove_and_count "$before"
	at_pause 2 restore_a
	finishes probe "$PID"
	wait_until pins_are "$before"
}

silent_write_last()
{
	local before

	before=$(pinned)
	shared_rds_rig rxe frmr
	defer drop_rig
	rds_probe "$RDS_A" "$RDS_B" silent_write "rdma link del $HCA_B"
	wait_until pins_are "$before"
}

load()
{
	start load "${RDS_CLIENT[@]}" -T 4 -s 20000 -D 3600
	wait_until grep -q connected "$TMP/load.err"
}

# under_load rxe|rxe_ib frmr|fmr
under_load()
{
	local before fault

	before=$(pinned)
	shared_rds_rig "$1" "$2"
	rds_server 4
	for fault in true flap_cable "remove_a; restore_a"; do
		load
		eval "$fault"
		! is_gone "$PID" || fail "the load has died: $(<"$TMP/load.err")"
		stop "$PID"
		"${RDS_CLIENT[@]}" -T 4 -n 8 -s 20000 >"$TMP/client" || true
		expect_json "$TMP/client" '.wrong == 0 and .done > 0'
	done
	"${RDS_CLIENT[@]}" -T 4 -n 8 -s 20000
	load
	stop "$SERVER"
	stop "$PID"
	wait_until pins_are "$before"
}

reload_rds()
{
	modprobe -r rds_rdma
	modprobe rds_rdma "$@"
}

unload()
{
	local i

	shared_rds_rig rxe frmr
	reload_rds
	for i in 1 2; do
		rds_server 1
		"${RDS_CLIENT[@]}" -n 2 -s 4096 -o write -m message
		expect_status 1 timeout 20 rmmod rds_rdma
		# A port that is in use must not cost a reference.
		[ $i = 1 ] || expect_status 2 rds_load -b "$RDS_B"
		stop "$SERVER"
		reload_rds
	done
}

# exhausted_pool frmr|fmr
exhausted_pool()
{
	shared_rds_rig rxe "$1"
	reload_rds rds_ib_mr_1m_pool_size=8
	defer reload_rds
	rds_probe "$RDS_A" "$RDS_B" exhausted_pool
}

disruptive "unloads modules, and can crash an unpatched kernel"
slow "exhausted_pool fmr" "under_load rxe_ib fmr"
run_tests_on_rigs unload "exhausted_pool frmr" {removal_with_held_key,under_load}" rxe frmr" \
	silent_write_last {removal_with_held_key,under_load}" rxe_ib fmr" "exhausted_pool fmr"
