#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What ib_switch does with each kind of packet, and with bad frames, tables and
# command lines. No HCA takes part.

. "$(dirname "$0")/ib_switch_lib.sh"

# build_rig: the cables that ib_switch_probe.c describes.
build_rig()
{
	local n

	need_modules veth
	for n in 1 2 3; do
		add_link "h$ID-$n" "p$ID-$n"
	done
	add_link "p$ID-4" "p$ID-5"
	add_link "p$ID-6" "p$ID-7"
}

# probed TEST
probed()
{
	need_programs ib_switch_probe
	shared_rig build_rig
	start_switch switch "p$ID-"{1..7}
	CABLES=h$ID- harness ib_switch_probe -t "$1"
	kill "$PID"
	wait "$PID"
}

slow_port()
{
	need_modules sch_netem
	shared_rig build_rig
	# With a rate, netem would not hold the sender back.
	tc qdisc add dev "p$ID-2" root netem slot 500ms 500ms packets 1
	defer tc qdisc del dev "p$ID-2" root
	probed slow_port
}

# refuses MESSAGE ARGUMENT...
refuses()
{
	expect_status 2 timeout "$DEADLINE" ib_switch "${@:2}" 2>"$TMP/error"
	grep -qF -- "$1" "$TMP/error" || fail "ib_switch ${*:2}: $(<"$TMP/error")"
}

bad_arguments()
{
	need_programs ib_switch
	shared_rig build_rig
	refuses "from 1 to 254 netdevs"
	refuses "from 1 to 254 netdevs" x{1..255}
	refuses "none$ID: there is no Ethernet netdev" "p$ID-1" "none$ID"
	refuses "lo: there is no Ethernet netdev" lo
	refuses "too long" a_name_of_16_byte
	refuses "is port 1 already" "p$ID-"{1,2,1}
	refuses "not 'xyz'" --guid xyz "p$ID-1"
	refuses "at most 63 bytes" --name "$(printf '%64s' '')" "p$ID-1"
	refuses "No space left" --capture /dev/full "p$ID-1"

	# A switch that cannot start leaves an earlier capture alone.
	echo earlier >"$TMP/capture"
	ip link set "p$ID-3" mtu 1500
	defer ip link set "p$ID-3" mtu 4200
	refuses "MTU of 4200" --capture "$TMP/capture" "p$ID-3"
	file_is "$TMP/capture" earlier
}

run_tests_on_rigs "probed "{forwarding,partitions,bad_frames,bad_smps,loops,traps} slow_port \
	bad_arguments
