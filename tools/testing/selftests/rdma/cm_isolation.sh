#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2119 # cm_rig's arguments are optional
#
# A healthy peer is served while others are dead, slow or unresolvable.

. "$(dirname "$0")/cm_lib.sh"

healthy_peer_connects()
{
	good_storm -C 8 -M 64 -t $((DEADLINE / 4))
}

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
	start pending "${STORM[@]}" -c $IP_DEAD -p 8000 -C 140 -w 140 --no-qp -t 1000
	wait_until reaches 128 counter "$DEV_A" cm_rx_msgs/mra
	healthy_peer_connects
}

# Retries to it pile up in the neighbour's queue, where rxe still owns them.
neighbour_dies()
{
	local before

	cm_rig
	slow_probes
	dead_peer $IP_DEAD 100
	ip -n "$NS_A" neigh del $IP_DEAD dev eth0
	before=$(counter "$DEV_A" hw_counters/sent_pkts)
	wait_until reaches $((before + 65)) counter "$DEV_A" hw_counters/sent_pkts
	healthy_peer_connects
}

# ignore_arp NAMESPACE: until the case ends.
ignore_arp()
{
	ip netns exec "$1" sysctl -q net.ipv4.conf.eth0.arp_ignore=8
	defer ip netns exec "$1" sysctl -q net.ipv4.conf.eth0.arp_ignore=0
}

# These DREQs are more than the neighbour's queue holds, and are never repeated.
exit_behind_cold_neighbour()
{
	cm_rig
	start client "${STORM[@]}" -C 200 --no-qp --hold 1000
	wait_until grep -q 'holding 200' "$TMP/client.err"
	slow_probes
	ignore_arp "$NS_B"
	ip -n "$NS_A" neigh del "$IP_B" dev eth0
	kill -KILL "$PID"
	wait_until eval "[ \$(ids $DEV_A) = 0 ]"
	pin_neighbours
	DEADLINE=$((DEADLINE / 3)) wait_until reaches 200 counter "$DEV_B" cm_rx_msgs/dreq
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
	dead_peer_with_retries slow_peer neighbour_dies exit_behind_cold_neighbour lost_probe \
	unresolvable_sender
