#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2119 # cm_rig's arguments are optional
#
# rxe's QP1 goes on working through link flaps and unresolved neighbours.

. "$(dirname "$0")/recovery_lib.sh"

idle_link_flaps()
{
	cm_rig -L 2
	flap
	pin_neighbours
	works_again
}

# B keeps sending into the dead link meanwhile.
busy_link_flaps()
{
	storm_under_way rxe
	flap b_fails_to_send
	pin_neighbours
	works_again
	stop "$CLIENT"
	stop "$SERVER"
	drains "$DEV_A"
	drains "$DEV_B"
}

b_fails_to_send()
{
	local errors

	errors=$(counter "$DEV_B" hw_counters/send_err)
	ip -n "$NS_B" neigh replace "$IP_A" lladdr "$MAC_A" dev eth0 nud permanent
	start doomed "${IN_B[@]}" rdma_storm -c "$IP_A" -C 1 --no-qp
	wait_until reaches $((errors + 1)) counter "$DEV_B" hw_counters/send_err
	stop "$PID"
}

# Retries to it pile up in the neighbour's queue, where rxe still owns them.
neighbour_dies()
{
	local before queue=net.ipv4.neigh.eth0.unres_qlen_bytes

	cm_rig
	slow_probes
	# The probes do not end, so the queue needs room for every round of retries.
	defer "${IN_A[@]}" sysctl -q "$queue=$("${IN_A[@]}" sysctl -n $queue)"
	"${IN_A[@]}" sysctl -q $queue=$((8 << 20))
	dead_peer "$IP_DEAD" 100
	ip -n "$NS_A" neigh del "$IP_DEAD" dev eth0
	# Or the rejects of its client's exit would hold QP1 up in the next case.
	defer ip -n "$NS_A" neigh replace "$IP_DEAD" lladdr 02:00:00:00:00:99 dev eth0
	before=$(counter "$DEV_A" hw_counters/sent_pkts)
	wait_until reaches $((before + 65)) counter "$DEV_A" hw_counters/sent_pkts
	healthy_peer_connects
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

disruptive "can crash an unpatched kernel"
run_tests neighbour_dies exit_behind_cold_neighbour idle_link_flaps busy_link_flaps
