#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2119 # cm_rig's arguments are optional
#
# A healthy peer is served while others are dead, slow or unresolvable.

. "$(dirname "$0")/cm_lib.sh"

requests_sent()
{
	"${IN_A[@]}" tc -s filter show dev eth0 egress |
		awk '$1 == "Sent" { n += $4 } END { print n + 0 }'
}

# dead_peers COUNT EACH MIN MAX: their requests never time out, so they keep the
# slots that they get. That is a window of 128, and at most one more each.
dead_peers()
{
	local n sent

	cm_rig
	[ "$(</sys/module/ib_core/parameters/recv_queue_size)" = 512 ] ||
		skip "ib_core.recv_queue_size is not the default"
	first_timeout 0
	need_modules sch_ingress cls_u32 act_gact
	add_qdisc "$NS_A" clsact
	tc -n "$NS_A" filter add dev eth0 egress protocol ip u32 \
		match ip dst 192.0.2.96/27 action pass
	for ((n = 0; n < $1; n++)); do
		dead_peer 192.0.2.$((100 + n)) "$2" --ack-timeout 27
	done

	healthy_peer_connects
	sent=$(requests_sent)
	((sent >= $3 && sent <= $4)) || fail "$sent requests are outstanding"
}

# Here the dead peer's requests time out and queue again.
dead_peer_with_retries()
{
	local before

	cm_rig
	before=$(counter "$DEV_A" hw_counters/sent_pkts)
	dead_peer $IP_DEAD 200
	wait_until reaches $((before + 200)) counter "$DEV_A" hw_counters/sent_pkts
	healthy_peer_connects
	expect_eq "the number still pending" "$(connecting)" 200
}

# It acknowledges a window of requests with MRAs, and accepts none.
slow_peer()
{
	cm_rig
	add_address "$NS_B" $IP_DEAD/24
	wait_until has_gid "$DEV_B" c000:0264
	start slow "${IN_B[@]}" rdma_storm --server -p 8000 --stall 1000000
	wait_until grep -q listening "$TMP/slow.err"
	start pending "${STORM_TO[@]}" $IP_DEAD -p 8000 -C 140 -w 140 --no-qp -t 1000
	wait_until reaches 128 counter "$DEV_A" cm_rx_msgs/mra
	healthy_peer_connects
}

# The server's first probe is lost, which must not cost it all that has queued up.
lost_probe()
{
	local drops=/sys/class/infiniband/$DEV_B/ports/1/cm_rx_drops/unresolved before

	cm_rig
	first_timeout 0
	ignore_arp "$NS_A"
	ip -n "$NS_B" neigh del "$IP_A" dev eth0
	before=$(<"$drops")
	start client "${STORM[@]}" -C 30 -w 30 --no-qp --ack-timeout 27
	wait_until reaches 30 counter "$DEV_B" cm_rx_msgs/req
	wait_until eval "! file_is $drops $before"
	ip -n "$NS_B" neigh replace "$IP_A" lladdr "$MAC_A" dev eth0 nud permanent
	DEADLINE=$((DEADLINE / 3)) wait_until reaches 20 counter "$DEV_A" cm_rx_msgs/rep
}

# The server waits a few seconds for its neighbour, and then drops all its
# requests. Waiting a second for each of them would outlast the deadline.
unresolvable_sender()
{
	cm_rig
	unresolvable_client 100
	healthy_peer_connects
	stop "$PID"
	DEADLINE=$((DEADLINE / 2)) wait_until reaches 100 counter "$DEV_B" cm_rx_drops/unresolved
}

disruptive "can crash an unpatched kernel"
# cm_populations.sh has these with mock peers.
slow "dead_peers 6 30 128 134" dead_peer_with_retries
run_tests "dead_peers 1 140 128 128" "dead_peers 6 30 128 134" \
	dead_peer_with_retries slow_peer lost_probe unresolvable_sender
