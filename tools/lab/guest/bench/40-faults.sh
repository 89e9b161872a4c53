# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Connection set-up while something is wrong.

healthy_row() {
	condition connects 15 "The time is the median of 15 connects to a healthy peer, one at a time."
	connect_row "$1" .phases.connect.p50_ms -C 15 -w 1
}

gains_by_early_retries() { condition proposal cm-backoff "A gain here comes from early CM retries on RoCE, which are a proposal."; }

beside_dead_peer() {
	cm_rig
	healthy_row "connect, idle"
	note rdma_storm -c "$IP_DEAD" -C 1000 -w 1000 --no-qp
	dead_peer "$IP_DEAD" 1000
	healthy_row "connect, 1000 pending to a dead peer"
}

beside_unresolvable_peer() {
	cm_rig
	note rdma_storm -b 192.0.2.3 -C 100 -w 100 --no-qp "(the server has no route back)"
	unresolvable_client 100
	healthy_row "connect, 100 from an unresolvable peer"
}

# More such peers than the CM has workers
beside_unresolvable_peers() {
	local n
	cm_rig
	note rdma_storm -b 192.0.2.N -C 7 -w 7 --no-qp "(from 16 addresses, to which the server has no route back)"
	defer drop_pair
	ip -n "$NS_B" route add 192.0.2.16/28 via "$IP_DEAD"
	for n in {16..31}; do ip -n "$NS_A" address add "192.0.2.$n/24" dev eth0; done
	wait_until eval "grep -qs c000:021f /sys/class/infiniband/$DEV_A/ports/1/gids/{?,??}"
	for n in {16..31}; do start "from$n" "${STORM[@]}" -b "192.0.2.$n" -C 7 -w 7 --no-qp -t 1000; done
	wait_until reaches 112 counter "$DEV_B" cm_rx_msgs/req
	healthy_row "connect, 7 from each of 16 unresolvable peers"
}

cold_neighbour() {
	rdma_pair
	storm_server
	connect_row "resolve, empty ARP cache" .phases.addr.max_ms -C 1
}

retried() {
	cm_rig --backlog 8 --stall 100
	note rdma_storm --server --backlog 8 --stall 100
	gains_by_early_retries
	connect_row "10 connects, backlog 8, slowest" .phases.connect.max_ms -C 10 --no-qp
	drop_first "$NS_B" req
	connect_row "connect, first REQ lost" .phases.connect.max_ms -C 1
}

after_flap() {
	cm_rig
	note ip link set eth0 down "&&" ip link set eth0 up
	flap
	pin_neighbours
	connect_row "connect after a link flap" .phases.setup.max_ms -C 1
}

with_loss() {
	cm_rig -L 8
	lose "$1"
	condition loss_percent "$1" "netem drops $1% of the packets in each direction, at random."
	gains_by_early_retries
	start client "${STORM[@]}" -L 8 -P 8 -C 25 --hold 1000
	note "${STORM[@]}" -L 8 -P 8 -C 25 "(netem loss $1% each way)"
	wait_until grep -q holding "$TMP/client.err"
	kill -INT "$PID"
	expect_status 130 wait "$PID"
	expect_json "$TMP/client" '.established == 200'
	row "storm 8 x 25, $1% loss" conn/s higher "$(result .per_second)"
}

patience() {
	rdma_pair
	pin_neighbours
	del_rdma "$NS_B" "$DEV_B"
	note "${STORM[@]}" -C 1 -t 200
	timed expect_status 1 storm -C 1 -t 200
	row "giving up on a dead peer" s same "$(milliseconds $((MICROSECONDS / 1000)))"
}

benchmark dead-peer headline wall beside_dead_peer
benchmark unresolvable-peer extra wall beside_unresolvable_peer
benchmark unresolvable-peers extra wall beside_unresolvable_peers
benchmark cold-neighbour headline wall cold_neighbour
benchmark retry headline wall retried
benchmark link-flap headline wall after_flap
benchmark loss-1 extra wall with_loss 1
benchmark loss-5 extra wall with_loss 5
benchmark patience extra instructions patience
