#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Run qp_script on device A of rdma_lib.sh, and give A routes to choose from.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rdma_lib.sh"

# family 4|6: set PEER, FAR (behind gateways), GW (their prefix) and GID (A's).
family()
{
	local pattern=ffff:c000

	V=$1 PEER=$IP_B FAR=198.51.100.1 GW=192.0.2.1
	[ "$V" = 4 ] || PEER=$IP6_B FAR=2001:db8:1::1 GW=2001:db8::1 pattern=^2001
	wait_until has_gid "$DEV_A" $pattern
	GID=$(grep -ls $pattern "/sys/class/infiniband/$DEV_A/ports/1/gids/"[0-7] || true)
	GID=${GID##*/}
}

# wire_rig [4|6]: device A alone, which is much quicker to make than a pair.
wire_rig()
{
	need_modules veth
	add_ns "$NS_A"
	ip -n "$NS_A" -batch - <<-EOF
		link add eth0 address $MAC_A numtxqueues 2 type veth peer name sink
		address add $IP_A/24 dev eth0
		address add $IP6_A/64 dev eth0 nodad
		link set sink up
		link set eth0 up
		link set lo up
		neigh add $IP_B lladdr $MAC_B dev eth0 nud permanent
		neigh add $IP6_B lladdr $MAC_B dev eth0 nud permanent
	EOF
	add_rdma "$NS_A" "$DEV_A" rxe eth0
	family "${1:-4}"
}

# pingpong [OPTION...]: endless RC traffic with no flow label on a pair. Sets SERVER.
pingpong()
{
	local command=(ibv_rc_pingpong -g "$GID" -n 100000000 -s 1 -e "$@")

	start server "${IN_B[@]}" "${command[@]}" -d "$DEV_B"
	SERVER=$PID
	wait_until eval "${IN_B[*]} ss -Hltn | grep -q 18515"
	start client "${IN_A[@]}" "${command[@]}" -d "$DEV_A" "$IP_B"
	script <<<"watch 10"
}

pair_rig()
{
	rdma_pair
	pin_neighbours
	family 4
}

# Commands on standard input; the packets go to $TMP/wire, as one array.
script()
{
	"${IN_A[@]}" qp_script "$DEV_A" "$GID" | jq -s . >"$TMP/wire"
}

expect_wire()
{
	expect_json "$TMP/wire" "$1"
}

# gateways NETDEV N...: gateway ${GW}N has a MAC address that ends in N.
gateways()
{
	local n

	for n in "${@:2}"; do
		echo "neigh replace $GW$n lladdr 02:00:00:00:01:0$n dev $1 nud permanent"
	done | ip -n "$NS_A" -batch -
}

# flows rc|uc|ud COUNT ADDRESS: the script for two packets on each of them.
flows()
{
	local n

	for ((n = 1; n <= $2; n++)); do
		printf '%s\n' "$1 4" "connect $3 $((1000 + n)) $((n * 7919))" send{,}
	done
}

hash_on_ports()
{
	"${IN_A[@]}" sysctl -q net.ipv{4,6}.fib_multipath_hash_policy=1
}

# rdma_bond LINKS: like rdma_pair, over bonds of that many links, eth1 and up.
rdma_bond()
{
	local n side ns

	need_modules veth bonding
	add_ns "$NS_A"
	add_ns "$NS_B"
	for ((n = 1; n <= $1; n++)); do
		echo "link add eth$n type veth peer name eth$n netns $NS_B"
	done | ip -n "$NS_A" -batch -
	for side in A B; do
		ns=NS_$side
		local -n address=IP_$side mac=MAC_$side
		{
			echo "link add bond0 address $mac mtu 4200 type bond" \
				"mode balance-xor xmit_hash_policy layer3+4"
			for ((n = 1; n <= $1; n++)); do
				echo "link set eth$n master bond0"
			done
			echo "address add $address/24 dev bond0"
			echo "link set bond0 up"
		} | ip -n "${!ns}" -batch -
		unset -n address mac
	done
	ip -n "$NS_A" neigh replace "$IP_B" lladdr "$MAC_B" dev bond0 nud permanent
	ip -n "$NS_B" neigh replace "$IP_A" lladdr "$MAC_A" dev bond0 nud permanent
	add_rdma "$NS_A" "$DEV_A" rxe bond0
	add_rdma "$NS_B" "$DEV_B" rxe bond0
	wait_until has_gid "$DEV_B" ffff:c000
	family 4
}
