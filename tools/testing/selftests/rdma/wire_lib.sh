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

# pair_rig [4|6]: the pair that cases share, so each has to undo its changes.
pair_rig()
{
	rdma_pair
	pin_neighbours
	family "${1:-4}"
}

# route_rig 4|6: pair_rig, for a case that adds routes to A, in any table.
route_rig()
{
	pair_rig "$1"
	defer ip -n "$NS_A" "-$V" route flush table all proto boot
}

# add_rule SELECTOR...: such packets use table 10, until the case ends.
add_rule()
{
	ip -n "$NS_A" "-$V" rule add "$@" table 10
	defer ip -n "$NS_A" "-$V" rule del table 10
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

need_two_cpus()
{
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
}

# confine_workers MASK: unbound work items run only there, for this case.
confine_workers()
{
	set_file /sys/devices/virtual/workqueue/cpumask "$1"
}

# corner PROGRAM CASE: for the programs that use corner.h.
corner()
{
	pair_rig
	DEVICE=$DEV_A GID=$GID PEER_DEVICE=$DEV_B harness "${IN_A[@]}" "$1" -r "corner.$2"
}

# Nobody has these addresses, so only the packet socket hears what they get.
PEER_IP=192.0.2.77 PEER_MAC=02:00:00:00:00:77

# with_peer PROGRAM CASE: for the programs that use peer_fixture.h.
with_peer()
{
	pair_rig
	# The peer must see packets, and not trains of them.
	"${IN_A[@]}" ethtool -K eth0 tx-udp-segmentation off >/dev/null
	defer "${IN_A[@]}" ethtool -K eth0 tx-udp-segmentation on
	ip -n "$NS_A" neigh replace $PEER_IP lladdr $PEER_MAC dev eth0 nud permanent
	DEVICE=$DEV_A GID=$GID DEVICE_MAC=$MAC_A PEER_IP=$PEER_IP PEER_MAC=$PEER_MAC \
		PEER_NETNS=/run/netns/$NS_B harness "${IN_A[@]}" "$1" -r "rxe.$2"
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
	defer "${IN_A[@]}" sysctl -q net.ipv{4,6}.fib_multipath_hash_policy=0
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
