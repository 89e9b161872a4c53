#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# fabric.sh [NODES]: for "make shell FABRIC=ib", a subnet as in Documentation/infiniband/rxe_ib.rst.
# It has two ports back to back, or that many nodes on a switch.

set -e

# add_hca N PEER_NETDEV
add_hca() {
	printf 'link %s\n' "add w$1 mtu 4200 type veth peer name $2 mtu 4200" set\ {"w$1","$2"}\ {"addrgenmode none",up} | ip -batch -
	plug_in "$1"
}

plug_in() { rdma link add "sib$1" type rxe_ib netdev "w$1" || { echo "This kernel has no software HCA."; exit 1; }; }

# start_manager HCA [OPTION...]
start_manager() { OSM_CACHE_DIR=/tmp OSM_TMP_DIR=/tmp opensm -B -g "$(ibstat -p "$1")" -f /tmp/opensm.log "${@:2}" >/dev/null; }

# await_answer ADDRESS [PREFIX...]
await_answer() {
	local end=$((SECONDS + 120))
	until "${@:2}" ping -c 1 -W 1 "$1" >/dev/null 2>&1; do
		[ $SECONDS -lt $end ] || { echo "The subnet did not come up; see /tmp/opensm.log."; exit 1; }
		sleep 0.5
	done
}

two_ports() {
	ip link add w0 mtu 4200 up type veth peer name w1 mtu 4200
	ip link set w1 up
	plug_in 0
	plug_in 1
	start_manager sib1
	ip netns add far
	ip link set ib1 netns far up
	ip -n far address add 192.0.2.2/24 dev ib1
	ip address add 192.0.2.1/24 dev ib0
	ip link set ib0 up
	await_answer 192.0.2.2
	echo "sib0 has ib0 at 192.0.2.1. sib1 has OpenSM, and ib1 at 192.0.2.2 in the namespace 'far'."
}

many_nodes() {
	local n ports=()
	for ((n = 0; n < $1; n++)); do
		add_hca "$n" "p$n"
		ports+=("p$n")
		printf '%s\n' "netns add node$n" "link set ib0 netns node$n up" | ip -batch -
		printf '%s\n' "address add 192.0.2.$((n + 1))/24 dev ib0" "link set lo up" | ip -n "node$n" -batch -
	done
	setsid ib_switch --name switch "${ports[@]}" </dev/null >/tmp/ib_switch.log 2>&1 &
	# Its default of 200 ms for an answer is too short under emulation.
	start_manager sib0 -t 2000
	for ((n = 1; n < $1; n++)); do await_answer "192.0.2.$((n + 1))" nsenter --net=/run/netns/node0; done
	echo "sib0 to sib$(($1 - 1)) are on one switch, by the netdevs p0 to p$(($1 - 1)). sib0 has OpenSM."
	echo "Each sibN has ib0 in the namespace 'nodeN', at 192.0.2.1 for N = 0 and so on."
}

modprobe -a rdma_rxe ib_umad ib_ipoib rdma_ucm
if [ -n "${1:-}" ]; then many_nodes "$1"; else two_ports; fi
