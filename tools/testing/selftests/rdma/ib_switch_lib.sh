#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Subnets with switches. Node N, from 1, is the HCA n$ID-N on the netdev h$ID-N.
# Its IPoIB interface is ib0 in a namespace of its own, at 192.0.2.N.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/ib_lib.sh"

NODE=n$ID- NODE_NS=rdma-$ID- NODE_CABLE=h$ID-
# For the diagnostics
FROM_NODE_1=(-C "${NODE}1" -t 5000)

# add_link NETDEV NETDEV
add_link()
{
	ip -batch - <<-EOF
		link add $1 mtu 4200 type veth peer name $2 mtu 4200
		link set $1 addrgenmode none
		link set $2 addrgenmode none
		link set $1 up
		link set $2 up
	EOF
	defer eval "ip link del $1 2>/dev/null"
}

# start_switch NAME [OPTION...] NETDEV...: its PID is in $TMP/NAME.pid.
start_switch()
{
	need_programs ib_switch
	start "$1" ib_switch --name "$@"
	echo "$PID" >"$TMP/$1.pid"
	wait_until grep -q . "$TMP/$1.err"
	grep -q running "$TMP/$1.err" || fail "$(<"$TMP/$1.err")"
}

# add_ib_node N: the switch's end of its cable is p$ID-N.
add_ib_node()
{
	add_link "$NODE_CABLE$1" "p$ID-$1"
	add_hca "$NODE$1" "$NODE_CABLE$1"
}

# nodes_are STATE
nodes_are()
{
	local n

	for ((n = 1; n <= NODES; n++)); do
		port_is "/sys/class/infiniband/$NODE$n/ports/1" "$1" || return
	done
}

# star NODES [OPTION...]: all on the switch "leaf1". Sets NODES.
star()
{
	local ports=()

	drop_rig
	need_modules veth
	for ((NODES = 0; NODES < $1; )); do
		add_ib_node $((++NODES))
		ports+=("p$ID-$NODES")
	done
	start_switch leaf1 "${@:2}" "${ports[@]}"
	wait_until nodes_are INIT
}

# fat_tree LEAVES EACH: a leaf's first ports have EACH nodes, and its last two go
# to spine1 and spine2, by the netdevs u$ID-LEAF-SPINE. Sets NODES.
fat_tree()
{
	local leaf spine n ports

	drop_rig
	need_modules veth
	for ((leaf = 1, NODES = 0; leaf <= $1; leaf++)); do
		for ((n = 0; n < $2; n++)); do
			add_ib_node $((++NODES))
			ports[n]=p$ID-$NODES
		done
		for spine in 1 2; do
			add_link "u$ID-$leaf-$spine" "d$ID-$leaf-$spine"
		done
		start_switch "leaf$leaf" "${ports[@]}" "u$ID-$leaf-"{1,2}
	done
	for spine in 1 2; do
		mapfile -t ports < <(seq -f "d$ID-%g-$spine" "$1")
		start_switch "spine$spine" "${ports[@]}"
	done
	wait_until nodes_are INIT
}

# manage_from N [OPTION...]: start OpenSM on that node.
manage_from()
{
	HCA_B=$NODE$1 CABLE_B=$NODE_CABLE$1 start_sm "${@:2}"
	wait_until nodes_are ACTIVE
}

# address_nodes datagram|connected
address_nodes()
{
	local n

	for ((n = 1; n <= NODES; n++)); do
		move_ipoib "$NODE$n" "$NODE_NS$n" "$n" "$1"
	done
	for ((n = 1; n <= NODES; n++)); do
		wait_until has_carrier "$NODE_NS$n" ib0
	done
}

# on_node N COMMAND...
on_node()
{
	nsenter "--net=/run/netns/$NODE_NS$1" "${@:2}"
}

# can_ping FROM TO [PING_OPTION...]
can_ping()
{
	on_node "$1" ping -q -c 1 -W 2 "${@:3}" "192.0.2.$2"
}

# lid_of N
lid_of()
{
	echo $(($(<"/sys/class/infiniband/$NODE$1/ports/1/lid")))
}

# switch_lid NAME
switch_lid()
{
	ibswitches "${FROM_NODE_1[@]}" | sed -n "s/.*\"$1\" .* lid \([0-9]*\) .*/\1/p" | grep .
}
