#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Two devices on a veth cable in the initial namespace, which cases can share.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rdma_lib.sh"

HCA_A=sa$ID HCA_B=sb$ID
CABLE_A=wa$ID CABLE_B=wb$ID
DEBUG_A=$RXE_DEBUG/devices/$HCA_A DEBUG_B=$RXE_DEBUG/devices/$HCA_B
PORT_A=/sys/class/infiniband/$HCA_A/ports/1 PORT_B=/sys/class/infiniband/$HCA_B/ports/1

# port_is PORT_FOLDER DOWN|INIT|ARMED|ACTIVE
port_is()
{
	file_is "$1/state" "*$2"
}

# A rig takes longer to build than most cases take to run, so consecutive cases
# can share one. A background process builds it in the folder $RIG, and runs
# what the builder deferred when it is told to end.

# run_tests_on_rigs CASE...: run_tests, for cases that call shared_rig.
run_tests_on_rigs()
{
	RIG=$(mktemp -d)
	trap 'drop_rig; rm -rf "$RIG"' EXIT
	(run_tests "$@")
}

# keep_rig COMMAND...: as a background job.
keep_rig()
{
	local TMP=$RIG RIG=

	defer_scope_push || true
	trap 'set +e; trap - ERR; defer_scope_pop; mv "$TMP/keeper" "$TMP/ended"' EXIT
	echo "$BASHPID" >"$TMP/keeper"
	"$@"
	echo "${SM:-}" >"$TMP/sm.pid"
	echo "$*" >"$TMP/name"
	while :; do
		pause 3600
	done
}

drop_rig()
{
	[ -n "${RIG:-}" ] || return 0
	if [ -e "$RIG/keeper" ] && kill "$(<"$RIG/keeper")"; then
		wait_until test -e "$RIG/ended"
	fi
	rm -rf "${RIG:?}"/*
}

# shared_rig COMMAND...: use what the command built for the case before, if that
# one passed, or else build it. The case must undo its changes, or defer drop_rig.
shared_rig()
{
	if [ "${CASE_STATUS:-0}" != 0 ] || ! file_is "$RIG/name" "$*" 2>/dev/null; then
		drop_rig
		keep_rig "$@" >"$RIG/log" 2>&1 &
		DEADLINE=$((3 * DEADLINE)) wait_until test -s "$RIG/name" -o -e "$RIG/ended"
		[ ! -e "$RIG/skip" ] || skip "$(<"$RIG/skip")"
		[ -e "$RIG/name" ] || fail "$*: $(<"$RIG/log")"
	fi
	read -r SM <"$RIG/sm.pid"
	[ -z "$SM" ] || ln -s "$RIG/partitions" "$RIG/sm.log" "$TMP"
}

# new_devices_get FILE VALUE: for a switch that is read when a device is added.
new_devices_get()
{
	drop_rig
	set_switch "$1" "$2"
}

add_cable()
{
	drop_rig
	need_modules veth
	ip -batch - <<-EOF
		link add $CABLE_A mtu 4200 type veth peer name $CABLE_B mtu 4200
		link set $CABLE_A addrgenmode none
		link set $CABLE_B addrgenmode none
		link set $CABLE_A up
		link set $CABLE_B up
	EOF
	defer eval "ip link del $CABLE_A 2>/dev/null"
}

# add_device NAME CABLE LINK_TYPE
add_device()
{
	rdma link add "$1" type "$3" netdev "$2"
	defer eval "rdma link del $1 2>/dev/null"
}
