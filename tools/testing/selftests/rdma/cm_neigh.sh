#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2119 # cm_rig's arguments are optional
#
# Address resolution: every wake-up arrives, and none goes astray.

. "$(dirname "$0")/cm_lib.sh"

OTHER_MAC=02:00:00:00:00:77

# target 4|6 peer|gateway: set TARGET, and HOP, by which A reaches it.
target()
{
	local far=198.51.100.1/32 gid=c633:6401

	HOP=$IP_B
	[ "$1" = 4 ] || HOP=$IP6_B far="2001:db8:1::1/128" gid=^2001:0db8:0001
	TARGET=$HOP
	[ "$2" = gateway ] || return 0

	TARGET=${far%/*}
	add_address "$NS_B" "$far"
	ip -n "$NS_A" route replace "$far" via "$HOP"
	wait_until has_gid "$DEV_B" "$gid"
}

# A request that misses its wake-up would sleep for 1000 s.
connects_unprompted()
{
	start client "${STORM_TO[@]}" "$1" -C 1 -t 1000
	DEADLINE=$((DEADLINE / 5)) wait_until is_gone "$PID"
	wait "$PID" || fail "$(<"$TMP/client")"
}

cold_cache()
{
	rdma_pair
	target "$@"
	storm_server
	for _ in 1 2 3; do
		ip -n "$NS_A" neigh flush dev eth0
		ip -n "$NS_B" neigh flush dev eth0
		connects_unprompted "$TARGET"
	done
}

valid_neighbour_needs_no_work()
{
	cm_rig
	probe process_one_req
	good_storm -C 5
	aim_storms_at "$IP6_B"
	good_storm -C 5
	expect_eq "the number of work items" "$(calls)" 0
}

# Ten requests wait for a next hop that does not answer.
update_wakes_only_its_own()
{
	local hop=$IP_DEAD other=192.0.2.101 far=198.51.100.1 n

	[ "$1" = 4 ] || hop=2001:db8::100 other=2001:db8::101 far=2001:db8:1::1
	rdma_pair
	slow_probes
	ip -n "$NS_A" route replace $far via "$hop"
	probe process_one_req
	start client "${STORM_TO[@]}" $far -C 10 -w 10 --no-qp -t 1000
	wait_until eval "ip -n $NS_A neigh show $hop | grep -q INCOMPLETE"

	# Neither a stranger nor the destination's own entry is of concern.
	for n in 1 2 3; do
		ip -n "$NS_A" neigh replace $other lladdr 02:00:00:00:01:0$n dev eth0
		ip -n "$NS_A" neigh replace $far lladdr 02:00:00:00:02:0$n dev eth0
	done
	expect_eq "the number of needless wake-ups" "$(calls)" 0

	ip -n "$NS_A" neigh replace "$hop" lladdr $OTHER_MAC dev eth0
	wait_until reaches 10 connecting
	[ "$(calls)" -le 10 ] || fail "$(calls) wake-ups for 10 requests"
}

failed_neighbour_is_probed_again()
{
	rdma_pair
	storm_server
	probe_interval 100
	probe arp_solicit
	start client "${STORM_TO[@]}" $IP_DEAD -C 1 -t 1000
	# One round is three probes.
	DEADLINE=$((DEADLINE / 5)) wait_until calls_reach 7
	add_address "$NS_B" $IP_DEAD/24
	wait_until is_gone "$PID"
	expect_json "$TMP/client" '.phases.addr.count == 1'
}

# mac_change_is_reported 4|6
mac_change_is_reported()
{
	cm_rig
	target "$1" peer
	start client "${STORM_TO[@]}" "$TARGET" -C 3 --hold 1000
	wait_until grep -q 'holding 3' "$TMP/client.err"
	probe cma_netevent_work_handler

	ip -n "$NS_A" neigh replace "$HOP" lladdr "$MAC_B" dev eth0 nud stale
	expect_eq "events for the same MAC" "$(calls)" 0
	ip -n "$NS_A" neigh replace "$HOP" lladdr $OTHER_MAC dev eth0
	DEADLINE=$((DEADLINE / 5)) wait_until calls_reach 3
}

# rping_goes_on PID
rping_goes_on()
{
	local before

	before=$(counter "$DEV_A" hw_counters/rdma_sends)
	wait_until eval "is_gone $1 ||
		reaches $((before + 20)) counter $DEV_A hw_counters/rdma_sends"
	! is_gone "$1" || fail "rping has ended: $(<"$TMP/rping.err")"
}

# Like NFS and iSER, rping cannot take an UNREACHABLE event once it is connected.
gateway_change_is_not_reported()
{
	local rping

	cm_rig
	target "$1" gateway
	start rping-server "${IN_B[@]}" rping -s -a "$TARGET" -p 8000
	wait_until eval "${IN_B[*]} rdma resource show cm_id | grep 'LISTEN.*:8000'"
	probe cma_netevent_work_handler
	start rping "${IN_A[@]}" rping -c -a "$TARGET" -p 8000
	rping=$PID
	rping_goes_on "$rping"

	ip -n "$NS_A" -batch - <<-EOF
		neigh replace $HOP lladdr $OTHER_MAC dev eth0
		neigh replace $HOP lladdr $MAC_B dev eth0
	EOF
	# Its events queue behind any that the change has caused.
	good_storm -C 1 --no-qp
	rping_goes_on "$rping"
	expect_eq "the number of events" "$(calls)" 0
}

# The entry has no MAC address then, which is not a new one.
failed_probe_is_no_change()
{
	cm_rig
	start client "${STORM[@]}" -C 3 --hold 1000
	wait_until grep -q 'holding 3' "$TMP/client.err"
	probe cma_netevent_work_handler
	ip -n "$NS_A" -batch - <<-EOF
		neigh del $IP_B dev eth0
		neigh add $IP_B dev eth0 nud incomplete
		neigh del $IP_B dev eth0
	EOF
	pin_neighbours
	good_storm -C 1
	expect_eq "the number of events" "$(calls)" 0
}

other_namespace_is_ignored()
{
	local index other=rdma-c-$ID

	cm_rig
	start client "${STORM[@]}" -C 3 --hold 1000
	wait_until grep -q 'holding 3' "$TMP/client.err"
	probe cma_netevent_work_handler

	need_modules dummy
	index=$(ip -n "$NS_A" -j link show eth0 | jq '.[0].ifindex')
	add_ns "$other"
	ip -n "$other" link add eth0 index "$index" up type dummy
	ip -n "$other" neigh replace "$IP_B" lladdr $OTHER_MAC dev eth0
	good_storm -C 1
	expect_eq "events from another namespace" "$(calls)" 0
}

timeouts_are_visible()
{
	cm_rig
	trace rdma_core/addr_timeout
	unresolvable_client 1
	wait_until reaches 1 counter "$DEV_B" cm_rx_drops/unresolved
	grep -q "src=$IP_B dst=192.0.2.3" "$TRACE"

	# rping allows two seconds.
	start client "${IN_A[@]}" rping -c -a $IP_DEAD
	wait_until grep -q "src=$IP_A dst=$IP_DEAD" "$TRACE"
}

disruptive "can crash an unpatched kernel"
slow "cold_cache 4 gateway" "cold_cache 6 peer" "update_wakes_only_its_own 4" \
	"mac_change_is_reported 6" "gateway_change_is_not_reported 6"
run_tests "cold_cache "{4,6}" "{peer,gateway} valid_neighbour_needs_no_work \
	"update_wakes_only_its_own "{4,6} failed_neighbour_is_probed_again \
	{mac_change_is_reported,gateway_change_is_not_reported}" "{4,6} \
	failed_probe_is_no_change other_namespace_is_ignored timeouts_are_visible
