#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
# Slow: it runs four switches.
#
# OpenSM, the diagnostics and IPoIB, all unmodified, on a fat tree of ib_switch.
# OpenSM never sweeps by the clock here, so it learns of each change by a trap.

. "$(dirname "$0")/ib_switch_lib.sh"
. "$(dirname "$0")/ib_programs_lib.sh"

# build_rig ENGINE: nodes 1 and 2 are on leaf1, and 3 and 4 on leaf2.
build_rig()
{
	need_rxe_ib
	need_modules ib_ipoib
	need_programs ibswitches
	new_devices_get pkey_table_len 32
	fat_tree 2 2
	partitions "p=0x0001, ipoib : ALL=full"
	manage_from 1 -R "$1" -D 0x03
	grep -q "$1 tables configured on all switches" "$TMP/sm.log"
	address_nodes datagram
}

use_rig()
{
	NODES=4
	shared_rig build_rig "$1"
}

diagnostics()
{
	local on=("${FROM_NODE_1[@]}") leaf far

	use_rig minhop
	leaf=$(switch_lid leaf1) far=$(lid_of 4)
	wait_until can_ping 1 4

	ibnetdiscover "${on[@]}" >"$TMP/topology"
	expect_eq "the switches" "$(grep -c ^Switch "$TMP/topology")" 4
	expect_eq "the nodes" "$(echo "$NODE"{1..4})" \
		"$(grep ^Ca "$TMP/topology" | grep -o "${NODE}[1-4]" | sort | xargs)"
	expect_eq "the active ends" "$(iblinkinfo "${on[@]}" -l | grep -c '4X.*Active/ *LinkUp')" 16
	says "00[34] : .*${NODE}4.*8 valid lids" ibroute "${on[@]}" "$leaf"
	says '0xc000 +x +x +x' ibroute "${on[@]}" -M "$leaf"
	says "leaf1.*spine.*leaf2.*To ca .*${NODE}4" ibtracert "${on[@]}" "$(lid_of 1)" "$far"
	says 'PartEnforceInb:\.*1.*PartEnforceOutb:\.*1' smpquery "${on[@]}" portinfo "$leaf" 2
	says '0: 0xffff 0x8001' smpquery "${on[@]}" pkeys "$leaf" 2
	says '(\| 0){16}' smpquery "${on[@]}" sl2vl "$leaf" 2
	says '(\| 0){16}' smpquery "${on[@]}" sl2vl "$far"
	# By LID to the leaf, and from there by a directed route
	says "${NODE}2" smpquery "${on[@]}" -c nodedesc "$leaf" 0,2
	says spine2 smpquery "${on[@]}" -c nodedesc "$leaf" 0,4

	says 'PortRcvErrors:\.*0.*PortXmitPkts:\.*[1-9]' perfquery "${on[@]}" "$leaf" 2
	says 'PortRcvPkts:\.*[1-9]' perfquery "${on[@]}" -x -a -r "$leaf"
	says 'PortRcvPkts:\.*[0-9]([^0-9]|$)' perfquery "${on[@]}" -x "$leaf" 1
	! grep ' ERR [0-9A-F]' "$TMP/sm.log" || fail "OpenSM logged errors"
}

# The HCA of node 2 gives itself a key that the manager has not given it.
switch_enforces()
{
	local leaf table=$RXE_DEBUG/devices/${NODE}2/pkey_table

	use_rig minhop
	leaf=$(switch_lid leaf1)
	wait_until can_ping 2 1
	defer eval "echo 0=0xffff >$table"
	echo 0=0x8009 >"$table"
	expect_status 1 can_ping 2 1
	says 'PortRcvConstraintErrors:\.*[1-9]' perfquery "${FROM_NODE_1[@]}" "$leaf" 2
}

# route_is FROM TO PATTERN
route_is()
{
	[[ $(ibtracert "${FROM_NODE_1[@]}" -t 500 "$(lid_of "$1")" "$(lid_of "$2")") =~ $3 ]]
}

# Between the leaves, with multicast too, as each has forgotten the other's address.
all_go_by()
{
	local pair from to

	for pair in 1:3 2:4 3:2 4:1; do
		from=${pair%:*} to=${pair#*:}
		wait_until route_is "$from" "$to" "$1.*To ca"
		on_node "$from" ip neigh flush dev ib0
		wait_until can_ping "$from" "$to"
	done
}

both_spines_work()
{
	[ "$(iblinkinfo "${FROM_NODE_1[@]}" -l | grep -c 'Active/ *LinkUp')" = 16 ]
}

# reroutes ENGINE: a cable is cut, and then the manager switches another off.
reroutes()
{
	local leaf

	use_rig "$1"
	leaf=$(switch_lid leaf1)
	ip link set "u$ID-2-1" down
	all_go_by spine2
	ip link set "u$ID-2-1" up
	wait_until both_spines_work

	ibportstate "${FROM_NODE_1[@]}" "$leaf" 4 disable >/dev/null
	all_go_by spine1
	says 'PhysLinkState:\.*Disabled' ibportstate "${FROM_NODE_1[@]}" "$leaf" 4 query
	ibportstate "${FROM_NODE_1[@]}" "$leaf" 4 enable >/dev/null
	wait_until both_spines_work
}

node_is()
{
	port_is "/sys/class/infiniband/$NODE$1/ports/1" "$2"
}

# A leaf ends and starts again, and then a cable is replaced.
parts_are_replaced()
{
	use_rig minhop
	defer drop_rig
	kill "$(<"$RIG/leaf2.pid")"
	wait_until node_is 4 DOWN
	start_switch leaf2 "p$ID-"{3,4} "u$ID-2-"{1,2}
	wait_until nodes_are ACTIVE
	wait_until can_ping 2 4

	ip link del "u$ID-2-1"
	add_link "u$ID-2-1" "d$ID-2-1"
	ip link set "u$ID-2-2" down
	all_go_by spine1
}

disruptive "loads IPoIB, which then takes every InfiniBand port"
run_tests_on_rigs diagnostics switch_enforces "reroutes minhop" parts_are_replaced "reroutes ftree"
