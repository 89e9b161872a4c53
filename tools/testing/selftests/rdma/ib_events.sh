#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The core reads a port's P_Key table in the background: once for a burst of
# events, and without holding up any event other than PKEY_CHANGE.

. "$(dirname "$0")/ib_lib.sh"

TABLE=128

# Record the events that a client of HCA_A gets.
watch_events()
{
	need_programs ibv_asyncwatch
	shared_rig lone_port
	count_queries
	start events stdbuf -oL ibv_asyncwatch -d "$HCA_A"
	wait_until grep -q 'async event FD' "$TMP/events"
}

# delivered EVENT: print how often.
delivered()
{
	grep -c "IBV_EVENT_${1^^} " "$TMP/events" || true
}

# deliveries_reach EVENT NUMBER
deliveries_reach()
{
	[ "$(delivered "$1")" -ge "$2" ]
}

# A subnet manager causes one event for each block of 32 entries. The read of
# the first takes the whole deadline, unless the others get past it.
others_overtake_read()
{
	local event others=(lid_change port_active sm_change client_reregister port_err)

	watch_events
	slow_queries $((DEADLINE * 1000000 / TABLE))
	inject pkey_change
	wait_until queries_reach 1
	for event in pkey_change{,,} "${others[@]}"; do
		inject "$event"
	done
	for event in "${others[@]}"; do
		wait_until deliveries_reach "$event" 1
	done
	expect_eq "the number of early PKEY_CHANGE events" "$(delivered pkey_change)" 0

	echo 0 >"$DEBUG_A/query_pkey_delay_us"
	wait_until deliveries_reach pkey_change 1
	queries_reach $TABLE || fail "PKEY_CHANGE came before the end of the read"
	expect_queries "for nine events" $((2 * TABLE))
}

# The second read is needed, as the first has passed the entry that changes.
burst_takes_two_reads()
{
	local key

	watch_events
	slow_queries $((DEADLINE * 1000000 / TABLE))
	inject pkey_change
	wait_until queries_reach 3
	for key in {1..8}; do
		set_pkeys "1=$key"
	done
	wait_until queries_reach 5
	echo 0 >"$DEBUG_A/query_pkey_delay_us"
	expect_queries "for nine events" $((2 * TABLE))
	wait_until deliveries_reach pkey_change 1
}

# A driver may have dropped PKEY_CHANGE. The clients get one if the table differs.
others_find_change()
{
	local event found=0

	watch_events
	for event in port_active lid_change client_reregister; do
		inject "$event"
		expect_queries "for $event" $TABLE
		expect_eq "the number of PKEY_CHANGE events" "$(delivered pkey_change)" $found

		echo "9=$((++found))" >"$DEBUG_A/pkey_table"
		inject "$event"
		expect_queries "for $event after a change" $TABLE
		wait_until deliveries_reach pkey_change $found
	done
	for event in sm_change port_err; do
		inject "$event"
		wait_until deliveries_reach "$event" 1
		expect_queries "for $event" 0
	done
}

# For KASAN: one read runs and another is due.
removal_during_read()
{
	shared_rig lone_port
	defer drop_rig
	count_queries
	slow_queries 10000
	inject pkey_change
	wait_until queries_reach 1
	inject pkey_change
	start delete rdma link del "$HCA_A"
	wait_until is_gone "$PID"
	wait "$PID"
}

disruptive "can crash an unpatched kernel"
run_tests_on_rigs others_overtake_read burst_takes_two_reads others_find_change \
	removal_during_read
