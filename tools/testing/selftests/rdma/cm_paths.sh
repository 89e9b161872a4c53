#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Which of rdma-cm's path queries share an answer. OpenSM is stopped while they
# are asked, so that they are under way together.

. "$(dirname "$0")/ib_switch_lib.sh"

# Building the subnet is slow on a debug kernel under emulation.
DEADLINE=$((3 * DEADLINE))
# Milliseconds. A query takes waiters for a tenth of this.
LONG=6000000
# The service ID of port 0 in rdma-cm's TCP port space
SERVICE=$((0x01060000))

build_rig()
{
	need_rxe_ib
	need_modules ib_ipoib
	new_devices_get pkey_table_len 8
	star 3
	echo "qos-ulps
		any, service-id $((SERVICE + 7002)) : 2
		any, service-id $((SERVICE + 7003)) : 3
		default : 0
	end-qos-ulps" >"$TMP/policy"
	manage_from 3 -Q -Y "$TMP/policy"
	address_nodes datagram
}

# Node 1 asks. Its neighbours are pinned, as IPoIB would need the SA to find them.
asker()
{
	local n address

	need_programs cm_paths
	NODES=3
	shared_rig build_rig
	for n in 2 3; do
		read -r _ _ address _ < <(ip -n "$NODE_NS$n" -br link show ib0)
		ip -n "${NODE_NS}1" neigh replace "192.0.2.$n" lladdr "$address" dev ib0
	done
	probe ib_sa_path_rec_get
	coproc ASKER { exec nsenter "--net=/run/netns/${NODE_NS}1" cm_paths; }
	defer stop "$ASKER_PID"
	kill -STOP "$SM"
	defer kill -CONT "$SM"
}

# tell LINE...: the results are added to $TMP/paths.
tell()
{
	local line

	echo "$*" >&"${ASKER[1]}"
	while read -rt "$DEADLINE" -u "${ASKER[0]}" line || fail "no end to '$*'"; do
		[ "$line" != "$*" ] || break
		echo "$line" >>"$TMP/paths"
	done
}

# expect_sent NUMBER: IPoIB's own queries do not count.
expect_sent()
{
	expect_eq "the number of queries" "$(grep -c cm_paths- "$TRACE")" "$1"
}

# expect_paths "FIRST LAST STATUS SL NODE"...: what those IDs have got, and no others.
expect_paths()
{
	local range first last status sl node lid

	for range; do
		read -r first last status sl node <<<"$range"
		if [ "$status" = 0 ]; then lid=$(lid_of "$node"); else lid=-1; fi
		seq -f "%g $status $sl $lid" "$first" "$last"
	done >"$TMP/expected"
	expect_eq "the paths" "$(sort -n "$TMP/paths")" "$(<"$TMP/expected")"
}

# answer COUNT
answer()
{
	kill -CONT "$SM"
	tell wait "$1"
}

same_question()
{
	asker
	tell ask 32 192.0.2.2 7001 0 $LONG
	answer 32
	expect_paths "0 31 0 0 2"
	expect_sent 1

	# No answer is kept.
	tell ask 1 192.0.2.2 7001 0 $LONG
	tell wait 1
	expect_sent 2
}

other_questions()
{
	asker
	tell ask 4 192.0.2.2 7001 0 $LONG
	tell ask 4 192.0.2.2 7002 0 $LONG
	tell ask 4 192.0.2.2 7003 0 $LONG
	tell ask 4 192.0.2.3 7003 0 $LONG
	tell ask 4 192.0.2.2 7001 8 $LONG
	tell ask 4 192.0.2.2 7001 0 $((LONG + 1))
	answer 24
	expect_paths "0 3 0 0 2" "4 7 0 2 2" "8 11 0 3 2" "12 15 0 3 3" "16 23 0 0 2"
	expect_sent 6
}

# The core's handle for the manager's address is made anew, and queries fail until then.
manager_is_known()
{
	[ "$(grep -c 'ready:' "$TRACE")" -ge "$1" ]
}

after_an_event()
{
	local event n=0

	defer drop_rig
	asker
	echo "r:rdma_$ID/ready update_sm_ah" >>"$TRACING/kprobe_events"
	defer eval "echo -:rdma_$ID/ready >>$TRACING/kprobe_events"
	set_file "${TRACE%/*}/events/rdma_$ID/ready/enable" 1

	tell ask 2 192.0.2.2 7001 0 $LONG
	for event in sm_change pkey_change lid_change client_reregister; do
		echo "$event" >"$RXE_DEBUG/devices/${NODE}1/inject_event"
		wait_until manager_is_known $((++n))
		tell ask 2 192.0.2.2 7001 0 $LONG
		expect_sent $((n + 1))
	done
	answer 10
	expect_paths "0 9 0 0 2"
}

# The ID that sent the query is among them. Then all of another query's go.
some_are_destroyed()
{
	asker
	tell ask 8 192.0.2.2 7001 0 $LONG
	tell drop 0 3
	tell drop 7 1
	tell ask 4 192.0.2.3 7001 0 $LONG
	tell drop 8 4
	tell ask 2 192.0.2.3 7001 0 $LONG
	answer 6
	expect_paths "3 6 0 0 2" "12 13 0 0 3"
	expect_sent 3
}

# An ID that comes after the first retry asks for itself, and the others' timeout is not its own.
slow_manager()
{
	asker
	tell ask 4 192.0.2.2 7001 0 10000
	pause 8
	tell ask 4 192.0.2.2 7001 0 10000
	tell wait 4
	answer 4
	expect_paths "0 3 -110 -1" "4 7 0 0 2"
	expect_sent 2
}

# The SA knows no path to it.
dead_node()
{
	defer drop_rig
	asker
	kill -CONT "$SM"
	ip link set "p$ID-2" down
	wait_until eval "! saquery ${FROM_NODE_1[*]} -N | grep ${NODE}2"
	kill -STOP "$SM"
	tell ask 4 192.0.2.2 7001 0 $LONG
	tell ask 4 192.0.2.3 7001 0 $LONG
	answer 8
	expect_paths "0 3 -22 -1" "4 7 0 0 3"
	expect_sent 2
}

# The removal waits until the IDs are destroyed, which their query must not hold up.
device_is_removed()
{
	local remover

	defer drop_rig
	asker
	tell ask 8 192.0.2.2 7001 0 $LONG
	ip link set "p$ID-1" down
	start remover rdma link del "${NODE}1"
	remover=$PID
	tell wait 8
	tell drop 0 8
	wait_until is_gone "$remover"
	expect_eq "the IDs that got no path" "$(grep -c -- '-1 -1$' "$TMP/paths")" 8
}

disruptive "loads IPoIB, which then takes every InfiniBand port"
slow slow_manager dead_node device_is_removed
run_tests_on_rigs same_question other_questions some_are_destroyed slow_manager after_an_event \
	dead_node device_is_removed
