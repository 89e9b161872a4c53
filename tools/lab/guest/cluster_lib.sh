#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Many nodes, each a namespace with an rxe device, around one router. On a
# bridge each ARP request would cost as much as there are nodes.

# shellcheck source=/dev/null
. /opt/tests/rdma/rdma_lib.sh

HUB=rdma-hub-$ID

# Node N, from 1 to 250, has the address 198.18.N.2.
add_node()
{
	local ns=rdma-$1-$ID mac

	printf -v mac '02:00:00:01:%02x' "$1"
	add_ns "$ns"
	ip -n "$HUB" -batch - <<-EOF
		link add n$1 address $mac:01 type veth peer name eth0 address $mac:02 netns $ns
		link set n$1 addrgenmode none
		link set n$1 up
		address add 198.18.$1.1/24 dev n$1
		neigh add 198.18.$1.2 lladdr $mac:02 dev n$1
	EOF
	ip -n "$ns" -batch - <<-EOF
		link set eth0 addrgenmode none
		link set eth0 up
		link set lo up
		address add 198.18.$1.2/24 dev eth0
		neigh add 198.18.$1.1 lladdr $mac:01 dev eth0
		route add default via 198.18.$1.1
	EOF
	add_rdma "$ns" "r$1-$ID" rxe eth0
	rdma dev set "r$1-$ID" netns "$ns" 2>/dev/null || true
}

# cluster NODES: sets NODES to their addresses. It changes a setting of the whole
# host, as each device would otherwise show in every namespace.
cluster()
{
	local n

	need_modules veth rdma_rxe rdma_ucm
	drop_pair
	wait_until rdma system set netns exclusive
	defer wait_until rdma system set netns shared
	add_ns "$HUB"
	ip netns exec "$HUB" sysctl -q net.ipv4.ip_forward=1
	for ((n = 1; n <= $1; n++)); do
		add_node "$n"
	done
	NODES="198.18.[1-$1].2"
}

# cut_off N...: the router drops what is for them without a word.
cut_off()
{
	printf 'route add blackhole 198.18.%d.2/32\n' "$@" | ip -n "$HUB" -batch -
}
