#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Two software InfiniBand HCAs on a veth cable, OpenSM on the second, and each
# one's IPoIB interface as ib0 in a namespace of its own.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rdma_lib.sh"

HCA_A=sa$ID HCA_B=sb$ID
CABLE_A=wa$ID CABLE_B=wb$ID
RXE_DEBUG=/sys/kernel/debug/rdma_rxe
DEBUG_A=$RXE_DEBUG/devices/$HCA_A DEBUG_B=$RXE_DEBUG/devices/$HCA_B
PORT_A=/sys/class/infiniband/$HCA_A/ports/1 PORT_B=/sys/class/infiniband/$HCA_B/ports/1

need_programs()
{
	local program

	for program; do
		command -v "$program" >/dev/null || skip "no $program"
	done
}

# file_is FILE PATTERN
file_is()
{
	local text

	read -r text <"$1"
	# shellcheck disable=SC2053
	[[ $text == $2 ]]
}

# port_is PORT_FOLDER DOWN|INIT|ARMED|ACTIVE
port_is()
{
	file_is "$1/state" "*$2"
}

need_rxe_ib()
{
	need_modules veth rdma_rxe ib_umad rdma_ucm
	[ -e $RXE_DEBUG/pkey_table_len ] || skip "no CONFIG_RDMA_RXE_IB, or no debugfs"
}

# new_devices_get FILE VALUE: until the case ends.
new_devices_get()
{
	need_modules rdma_rxe
	[ -e "$RXE_DEBUG/$1" ] || skip "no $RXE_DEBUG/$1"
	defer eval "echo $(<"$RXE_DEBUG/$1") >$RXE_DEBUG/$1"
	echo "$2" >"$RXE_DEBUG/$1"
}

add_cable()
{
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

# add_hca NAME CABLE [LINK_TYPE]
add_hca()
{
	[ "${3:-}" = rxe ] || need_rxe_ib
	rdma link add "$1" type "${3:-rxe_ib}" netdev "$2"
	defer eval "rdma link del $1 2>/dev/null"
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
	start sm env OSM_CACHE_DIR="$TMP" OSM_TMP_DIR="$TMP" opensm -F /dev/null \
		-g "$(port_guid "$HCA_B")" -P "$TMP/partitions" -f "$TMP/sm.log" \
		-d2 -t 2000 -s 0 "$@"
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

# pd_of INTERFACE: in NS_A. Each interface has a PD, and its address has its UD QP.
pd_of()
{
	local address

	address=$(ip -n "$NS_A" -br link show "$1")
	[[ $address =~ \ ..:(..):(..):(..): ]]
	awk -v qpn=$((16#${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]})) \
		'$1 == qpn { print $4 }' "$DEBUG_A/qps"
}

# working_qps PD: "type index" for each, sorted.
working_qps()
{
	awk -v pd="$1" '$4 == pd && $3 != "RESET" && $3 != "ERR" { print $2, $5 }' \
		"$DEBUG_A/qps" | sort | xargs
}

# qps_are PD TEXT
qps_are()
{
	[ "$(working_qps "$1")" = "$2" ]
}

# set_pkeys INDEX=KEY...: on HCA_A, as a subnet manager would.
set_pkeys()
{
	echo "$*" >"$DEBUG_A/pkey_table" || return
	inject pkey_change
}
