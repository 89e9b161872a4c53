# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One client's connects beside a fixed load from a third node, which reaches the server through the first.

third_node() {
	THIRD=rdma-c-$ID
	add_ns "$THIRD"
	defer drop_pair
	ip -n "$NS_A" -batch - <<-END
		link add eth1 address 02:00:00:00:01:01 type veth peer name eth0 address 02:00:00:00:01:02 netns $THIRD
		address add 198.51.100.1/24 dev eth1
		link set eth1 up
		neigh add 198.51.100.2 lladdr 02:00:00:00:01:02 dev eth1
	END
	ip -n "$THIRD" -batch - <<-END
		address add 198.51.100.2/24 dev eth0
		link set eth0 up
		neigh add 198.51.100.1 lladdr 02:00:00:00:01:01 dev eth0
		route add default via 198.51.100.1
	END
	"${IN_A[@]}" sysctl -q net.ipv4.ip_forward=1
	ip -n "$NS_B" route add default via "$IP_A"
	add_rdma "$THIRD" "rc$ID" rxe eth0
	wait_until has_gid "rc$ID" c633:6402
}

# probe_rows TITLE
probe_rows() {
	noted_storm -C 100 -w 1 --rate 47 --no-qp --percentiles
	row "connect, $1, mean" ms lower "$(result '.phases.connect.percentiles_ms | add / length')"
	row "connect, $1, p99" ms lower "$(result .phases.connect.p99_ms)"
}

# beside_load PER_SECOND [SERVER_DELAY_MS]
beside_load() {
	local server=${2:+, server takes $2 ms} load=(--no-qp -m churn -C 1000000 -w 1000 --rate "$1")
	cm_rig ${2:+--delay "$2"}
	third_node
	condition connects 100 "One node makes 100 connections without QPs, one at a time and 47 a second at most."
	good_storm -C 1
	probe_rows "no other peer$server"

	# shellcheck disable=SC2034 # noted_storm reads it
	BESIDE="rdma_storm -c $IP_B ${load[*]}"
	start busy nsenter "--net=/run/netns/$THIRD" rdma_storm --json -c "$IP_B" "${load[@]}"
	pause 3
	probe_rows "a peer offers $1/s$server"
	kill -INT "$PID"
	expect_status 130 wait "$PID"
	row "the peer that offers $1/s$server" conn/s higher "$(jq .per_second "$TMP/busy")"
}

benchmark busy-peer extra instructions beside_load 2000
benchmark busy-peer-overload extra instructions beside_load 1000 2
