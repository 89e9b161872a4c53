#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# OpenSM, the diagnostics, verbs and rdma-cm programs and IPoIB, all unmodified,
# on two software InfiniBand HCAs.

. "$(dirname "$0")/ib_lib.sh"
. "$(dirname "$0")/ib_programs_lib.sh"

# build_rig srq|no_srq
build_rig()
{
	[ "$1" = srq ] || new_devices_get srq 0
	partitions "p=0x0001, ipoib : ALL=full"
	ib_fabric datagram
}

subnet_manager()
{
	local lid

	partitions "p=0x0001, ipoib : ALL=limited"
	ib_fabric datagram
	expect_eq "the table" "$(xargs <"$DEBUG_A/pkey_table")" "0=0xffff 1=0x0001"

	partitions "p=0x0001, ipoib : ALL=full" "q=0x0002 : ALL=limited"
	sweep
	expect_eq "the table" "$(xargs <"$DEBUG_A/pkey_table")" "0=0xffff 1=0x8001 2=0x0002"
	expect_eq "sysfs" "$(<"$PORT_A/pkeys/2")" 0x0002
	wait_until answers "$IP_B"

	# A new manager has forgotten the multicast groups, and hands out new LIDs.
	lid=$(<"$PORT_A/lid")
	stop "$SM"
	printf '%s 0x0040 0x0040\n\n%s 0x0044 0x0044\n\n' \
		"$(port_guid "$HCA_A")" "$(port_guid "$HCA_B")" >"$TMP/guid2lid"
	start_sm
	expect_eq "the LIDs after $lid" "$(<"$PORT_A/lid") $(<"$PORT_A/sm_lid")" "0x40 0x44"
	ip -n "$NS_A" neigh flush all
	wait_until answers "$IP_B"
	wait_until answers "$IP6_B"
	! grep ' ERR [0-9A-F]' "$TMP/sm.log" || fail "OpenSM logged errors"
}

diagnostics()
{
	local lid

	need_programs ibstat ibping
	shared_rig build_rig srq
	lid=$(($(<"$PORT_B/lid")))
	check_diagnostics "$HCA_A" "$lid" "$(port_guid "$HCA_B")" "$lid"
	start server ibping -S -C "$HCA_B"
	wait_until ibping_answers "$HCA_A" "$lid"
}

# run_programs NAME...
run_programs()
{
	local name

	need_programs "$@"
	shared_rig build_rig srq
	wait_until answers "$IP_B"
	for name; do
		program_pair "$name" "$HCA_B" "$IP_B" "$IP_B"
		start server "${IN_B[@]}" stdbuf -oL "$name" "${SERVER_ARGS[@]}"
		wait_until program_is_ready "$name" "${IN_B[@]}"
		program_pair "$name" "$HCA_A" "$IP_A" "$IP_B"
		says . timeout "$DEADLINE" "${IN_A[@]}" "$name" "${CLIENT_ARGS[@]}"
		end_server "$name" "$PID"
	done
}

# One for each transport, and the connection manager's connections and groups.
some_programs()
{
	run_programs ibv_{rc,uc,ud}_pingpong rping mckey
}

all_programs()
{
	run_programs "${PROGRAMS[@]}"
}

# ipoib MODE srq|no_srq
ipoib()
{
	local ns

	shared_rig build_rig "$2"
	[ "$1" = datagram ] || defer drop_rig
	add_child 1 "$1"
	for ns in "$NS_A" "$NS_B"; do
		defer ip -n "$ns" link del c1
		ip -n "$ns" -batch - <<-EOF
			link set ib0 type ipoib mode $1
			neigh flush dev ib0
		EOF
	done
	check_ipoib "$1" 2 "${IN_A[@]}"

	head -c 2M /dev/urandom >"$TMP/data"
	start sink "${IN_B[@]}" tcp_sink
	wait_until grep -q listening "$TMP/sink.err"
	send_file "$TMP/data" "$IP_B" "${IN_A[@]}"
	wait "$PID"
	expect_eq "the checksum" "$(cksum <"$TMP/sink")" "$(cksum <"$TMP/data")"

	if [ "$1" = connected ]; then
		grep -q 'RC RTS' "$DEBUG_A/qps"
	else
		expect_status 1 grep RC "$DEBUG_A/qps"
	fi
	if [ "$2" = srq ]; then
		says "dev $HCA_A" rdma resource show srq
	else
		expect_eq "the SRQs" "$(rdma resource show srq dev "$HCA_A")" ""
	fi
}

disruptive "loads IPoIB, which then takes every InfiniBand port"
slow all_programs
run_tests_on_rigs subnet_manager diagnostics {some,all}_programs "ipoib datagram srq" \
	"ipoib connected "{srq,no_srq}
