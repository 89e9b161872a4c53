#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Two software InfiniBand HCAs on a veth cable, OpenSM on the second, and each
# one's IPoIB interface as ib0 in a namespace of its own.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rig_lib.sh"

need_rxe_ib()
{
	need_modules veth rdma_rxe ib_umad rdma_ucm
	[ -e "$RXE_DEBUG/pkey_table_len" ] ||
		skip "no CONFIG_RDMA_RXE_IB, CONFIG_RDMA_RXE_TEST_SWITCHES or debugfs"
}

# add_hca NAME CABLE [LINK_TYPE]
add_hca()
{
	[ "${3:-}" = rxe ] || need_rxe_ib
	add_device "$1" "$2" "${3:-rxe_ib}"
}

# HCA_A, with nothing at the other end of its cable.
lone_port()
{
	add_cable
	add_hca "$HCA_A" "$CABLE_A"
	echo 0 >"$PORT_A/hw_counters/lifespan"
}

# Both ports, in INIT.
ib_ports()
{
	add_cable
	add_hca "$HCA_A" "$CABLE_A"
	add_hca "$HCA_B" "$CABLE_B"
	wait_until port_is "$PORT_A" INIT
	wait_until port_is "$PORT_B" INIT
}

# port_guid HCA
port_guid()
{
	local guid

	read -r guid <"/sys/class/infiniband/$1/node_guid"
	echo "0x${guid//:/}"
}

# partitions LINE...: OpenSM's, beside the default one.
# shellcheck disable=SC2120
partitions()
{
	printf '%s ;\n' "Default=0x7fff, ipoib : ${DEFAULT_MEMBERS:-ALL=full}" "$@" \
		>"$TMP/partitions"
}

# start_sm [OPTION...]: on HCA_B. It sweeps only on request. Sets SM.
start_sm()
{
	need_programs opensm
	[ -e "$TMP/partitions" ] || partitions
	: >"$TMP/sm.log"
	start sm env OSM_CACHE_DIR="$TMP" OSM_TMP_DIR="$TMP" opensm \
		-g "$(port_guid "$HCA_B")" -P "$TMP/partitions" -f "$TMP/sm.log" \
		-F "${SM_CONFIG:-/dev/null}" -d2 -t 2000 -s 0 "$@"
	SM=$PID
	# Or each group that is left afterwards waits for the manager in vain.
	defer eval "ip link set $CABLE_B down 2>/dev/null"
	wait_until sweeps_reach 1
}

sweeps_reach()
{
	[ "$(grep -c 'SUBNET UP' "$TMP/sm.log")" -ge "$1" ]
}

# Have OpenSM read its partitions again and sweep the fabric.
sweep()
{
	local before

	before=$(grep -c 'SUBNET UP' "$TMP/sm.log")
	kill -HUP "$SM"
	wait_until sweeps_reach $((before + 1))
}

# ipoib_name HCA: while the interface is in this namespace.
ipoib_name()
{
	local path=("/sys/class/infiniband/$1/device/net/"*)

	echo "${path[0]##*/}"
}

# move_ipoib HCA NAMESPACE HOST_NUMBER datagram|connected
move_ipoib()
{
	add_ns "$2"
	ip link set "$(ipoib_name "$1")" netns "$2" name ib0
	ip -n "$2" -batch - <<-EOF
		link set lo up
		link set ib0 type ipoib mode $4
		address add 192.0.2.$3/24 dev ib0
		address add 2001:db8::$3/64 dev ib0 nodad
		link set ib0 up
	EOF
}

# has_carrier NAMESPACE INTERFACE
has_carrier()
{
	[[ $(ip -n "$1" -o link show "$2") == *LOWER_UP*'state UP'* ]]
}

# ib_fabric [datagram|connected] [OPENSM_OPTION...]
ib_fabric()
{
	need_rxe_ib
	need_modules ib_ipoib
	ib_ports
	start_sm "${@:2}"
	move_ipoib "$HCA_A" "$NS_A" 1 "${1:-datagram}"
	move_ipoib "$HCA_B" "$NS_B" 2 "${1:-datagram}"
	wait_until has_carrier "$NS_A" ib0
	wait_until has_carrier "$NS_B" ib0
}

# add_child N [MODE]: cN on both HCAs, with P_Key 0x8000 + N, on 10.N.0.0/24.
add_child()
{
	local ns host=1

	for ns in "$NS_A" "$NS_B"; do
		ip -n "$ns" -batch - <<-EOF
			link add c$1 link ib0 type ipoib pkey $((0x8000 + $1)) mode ${2:-connected}
			address add 10.$1.0.$host/24 dev c$1
			link set c$1 up
		EOF
		host=2
	done
}

# answers ADDRESS [PING_OPTION...]: from NS_A.
answers()
{
	"${IN_A[@]}" ping -q -c 1 -W 2 "$@"
}

# What only a kernel booted with kmemleak=on can tell. An object has to be
# unchanged in two scans, and five seconds old.
expect_no_leaks()
{
	local file=/sys/kernel/debug/kmemleak

	sleep 5
	echo scan 2>/dev/null >$file || skip "no kmemleak"
	echo scan >$file
	expect_eq "kmemleak's report" "$(head -n 60 $file)" ""
}

# inject EVENT: on HCA_A.
inject()
{
	echo "$1" >"$DEBUG_A/inject_event"
}

queries_reach()
{
	local calls

	read -r calls <"$DEBUG_A/query_pkey_calls"
	[ "$calls" -ge "$1" ]
}

# slow_queries MICROSECONDS: what each P_Key query of HCA_A takes, until the case ends.
slow_queries()
{
	defer eval "echo 0 2>/dev/null >$DEBUG_A/query_pkey_delay_us"
	echo "$1" >"$DEBUG_A/query_pkey_delay_us"
}

# Nothing announces a read that finds no change, so look for a gap in the queries.
no_query_runs()
{
	local before

	read -r before <"$DEBUG_A/query_pkey_calls"
	pause 0.3
	file_is "$DEBUG_A/query_pkey_calls" "$before"
}

# Start to count HCA_A's queries, once it has stopped reading its table.
count_queries()
{
	wait_until no_query_runs
	echo 0 >"$DEBUG_A/query_pkey_calls"
}

# expect_queries WHAT NUMBER: and count from 0 again.
expect_queries()
{
	wait_until queries_reach "$2"
	wait_until no_query_runs
	expect_eq "the number of queries $1" "$(<"$DEBUG_A/query_pkey_calls")" "$2"
	echo 0 >"$DEBUG_A/query_pkey_calls"
}

# pd_of INTERFACE: in NS_A. Each interface has a PD, and its address has its UD QP.
pd_of()
{
	local address

	address=$(ip -n "$NS_A" -br link show "$1")
	[[ $address =~ \ ..:(..):(..):(..): ]]
	awk -v qpn=$((16#${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]})) \
		'$1 == qpn { print $4 }' "$DEBUG_A/qps"
}

# list_qps PD: set QPS to "type index" for each that works, with the UD QPs last.
# Tests poll it, so it uses builtins alone.
list_qps()
{
	local type state pd index first=() last=() text

	read -rd '' text <"$DEBUG_A/qps" || true
	while read -r _ type state pd index _; do
		[[ $pd == "$1" && $state != RESET && $state != ERR ]] || continue
		if [ "$type" = UD ]; then
			last+=("$type $index")
		else
			first+=("$type $index")
		fi
	done <<<"$text"
	first+=("${last[@]}")
	QPS=${first[*]}
}

# working_qps PD
working_qps()
{
	list_qps "$1"
	echo "$QPS"
}

# qps_are PD TEXT
qps_are()
{
	list_qps "$1"
	[ "$QPS" = "$2" ]
}

# set_pkeys INDEX=KEY...: on HCA_A, as a subnet manager would.
set_pkeys()
{
	echo "$*" >"$DEBUG_A/pkey_table" || return
	inject pkey_change
}
