#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How RDS registers memory on each kind of device, and what a peer can do to it.

. "$(dirname "$0")/rds_lib.sh"

# uses DEVICE FRMR|FMR|nothing
uses()
{
	local method

	method=$(awk -v name="$1" '$1 == name { print $2 }' /proc/net/rds_ib_devices)
	expect_eq "$1's method" "$method" "${2#nothing}"
}

# transfers rxe|rxe_ib OFFER_A METHOD_A OFFER_B METHOD_B: each end in turn owns the memory.
transfers()
{
	shared_rds_rig "$1" "$2" "$4"
	uses "$HCA_A" "$3"
	uses "$HCA_B" "$5"
	rds_server 2
	"${RDS_CLIENT[@]}" -T 2 -n 24 >"$TMP/client" 2>"$TMP/client.err"
	expect_json "$TMP/client" '.done == 48'
	expect_eq "what the client says" "$(<"$TMP/client.err")" connected

	start back rds_load -b "$RDS_A" -p 4100
	wait_until grep -q listening "$TMP/back.err"
	rds_load -b "$RDS_B" -c "$RDS_A" -p 4100 -t "$DEADLINE" -n 24 >"$TMP/client"
	expect_json "$TMP/client" '.done == 24'
}

# refused rxe|rxe_ib
refused()
{
	rds_rig "$1" none
	uses "$HCA_A" nothing
	dmesg | grep "RDS/IB: $HCA_A: not used, as it has no fast registration"
	expect_status 2 "${RDS_CLIENT[@]}" 2>"$TMP/error"
	grep 'not on an RDMA device that RDS uses' "$TMP/error"
}

# keys rxe|rxe_ib frmr|fmr CASE...: see rds_probe.c.
keys()
{
	local name

	shared_rds_rig "$1" "$2"
	for name in "${@:3}"; do
		echo "$name"
		rds_probe "$RDS_A" "$RDS_B" "$name"
	done
}

# gid_index N: print where HCA_A's table has the address 198.18.1.N.
gid_index()
{
	local file

	file=$(grep -ls "ffff:c612:010$1" "$PORT_A"/gids/[0-9]) && echo "${file##*/}"
}

# add_address N: 198.18.1.N on HCA_A. It has no connection, unlike RDS_A, whose
# connections from earlier cases come back.
add_address()
{
	ip address add "198.18.1.$1/32" dev "$CABLE_A"
	defer eval "ip address del 198.18.1.$1/32 dev $CABLE_A 2>/dev/null"
	wait_until gid_index "$1"
}

# batches frmr|fmr
batches()
{
	shared_rds_rig rxe "$1"
	add_address 1
	rds_probe 198.18.1.1 "$RDS_B" batches \
		"! rdma resource show cm_id | grep 'state CONNECT.* src-addr 198.18.1.1:'"
}

# comes_back N INDEX: the address gets that index when it is removed and added.
comes_back()
{
	ip address del "198.18.1.$1/32" dev "$CABLE_A"
	wait_until eval "! gid_index $1"
	ip address add "198.18.1.$1/32" dev "$CABLE_A"
	wait_until gid_index "$1"
	[ "$(gid_index "$1")" = "$2" ]
}

# Jobs name a GID by its index, so the registration QP must not keep the slot of
# an address that has gone. A slot is freed in the background, hence the retries.
# It comes first on its rig, so that the QP is made after the addresses.
gid_slots()
{
	local n index

	shared_rds_rig rxe frmr
	add_address 1
	add_address 2
	for n in 2 1; do
		index=$(gid_index $n)
		rds_probe 198.18.1.1 "$RDS_B" one_region
		wait_until comes_back $n "$index"
	done
	rds_probe 198.18.1.1 "$RDS_B" one_region
	rds_probe "$RDS_A" "$RDS_B" stale_key
}

bad_options()
{
	local options

	for options in "" "-b nowhere" "-b $RDS_A -c ::1" "-b $RDS_A -T 0" "-b $RDS_A -s 1M" \
		"-b $RDS_A -s 1048577" "-b $RDS_A -o swap" "-b $RDS_A -n -1" "-b $RDS_A extra"; do
		read -ra options <<<"$options"
		expect_status 2 rds_load "${options[@]}"
	done
}

disruptive "can crash an unpatched kernel"
KEYS="bad_arguments atomics stale_key reconnect"
slow "transfers rxe both FRMR both FRMR" "transfers rxe_ib frmr FRMR fmr FMR" "refused rxe"
run_tests_on_rigs bad_options gid_slots "batches frmr" "keys rxe frmr $KEYS" \
	"batches fmr" "keys rxe_ib fmr $KEYS" \
	"transfers "{rxe,rxe_ib}" "{"frmr FRMR fmr FMR","both FRMR both FRMR"} \
	"refused "{rxe,rxe_ib}
