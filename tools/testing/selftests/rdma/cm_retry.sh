#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Retries and duplicates on RoCE. Without early copies the first retry comes
# after 4.1 s or more, so a run that gives up after EARLY seconds sees none.

. "$(dirname "$0")/cm_lib.sh"

EARLY=4

# The first copy follows the time that a service took to answer before, so each
# case has a service of its own.
retry_rig()
{
	local port=$((10000 + BASHPID % 20000))

	STORM+=(-p "$port")
	cm_rig -p "$port" "$@"
}

# lost MESSAGE NAMESPACE: the one that it was going to.
lost()
{
	retry_rig --count 1
	first_timeout 250
	drop_first "${!2}" "$1"
	# Holding the connection keeps a DREQ from standing in for a lost RTU.
	good_storm -C 1 -t $EARLY --hold 2
	wait_until is_gone "$SERVER"
	expect_json "$TMP/server" '.requests == 1 and .established == 1 and .closed == 1'
	reaches 2 filtered "${!2}" || fail "the $1 was not repeated"
}

backlog_overflows()
{
	retry_rig --backlog 2 --stall 500
	first_timeout 250
	good_storm -C 4 --no-qp -t $EARLY
	reaches 1 counter "$DEV_B" cm_rx_drops/backlog || fail "no drop was counted"
}

# Retries that came all together would get two through in each of 16 rounds.
small_backlog()
{
	retry_rig --backlog 1 --delay 200
	first_timeout 250
	good_storm -C 45 -w 45 --no-qp -t 100
}

can_be_switched_off()
{
	retry_rig
	first_timeout 0
	drop_first "$NS_B" req
	expect_status 1 storm -C 1 -t $((EARLY - 1))
	expect_eq "the number of REQs" "$(filtered "$NS_B")" 1
}

mra_ends_the_copies()
{
	retry_rig --delay 4000
	first_timeout 1000
	# That makes the usual timeout 12 s.
	good_storm -C 1 --ack-timeout 21
	expect_eq "the number of MRAs" "$(counter "$DEV_A" cm_rx_msgs/mra)" 1
	expect_eq "the number of REQs" "$(counter "$DEV_B" cm_rx_msgs/req)" 2
}

# Only REQs with response timeouts of 20 and 15 retries are matched.
tries_as_advertised()
{
	rdma_pair
	pin_neighbours
	first_timeout 250
	cm_filter "$NS_B" req match u8 0xa0 0xf8 at 115 match u8 0xa0 0xf8 at 119 \
		match u8 0xf0 0xf0 at 123 action drop
	expect_status 1 storm -C 1 -t 200
	expect_json "$TMP/client" '.failures | map(.cause) == ["unreachable"]'
	expect_eq "the number of REQs, with 3 early copies" "$(filtered "$NS_B")" 19
}

server_saw_one_request()
{
	kill -INT "$SERVER"
	wait "$SERVER"
	expect_json "$TMP/server" '.requests == 1'
}

lost_rej_is_repeated()
{
	retry_rig --reject
	first_timeout 250
	drop_first "$NS_A" rej
	expect_status 1 storm -C 1 -t $EARLY
	expect_json "$TMP/client" '.failures | map([.cause, .status]) == [["rejected", 28]]'
	server_saw_one_request
}

# The MRA asks for over a minute, which would outlast the run.
early_mra_does_not_prolong()
{
	retry_rig --reject --delay 1500
	first_timeout 250
	drop_first "$NS_A" rej
	expect_status 1 storm -C 1 -t 30
	expect_json "$TMP/client" '.failures | map(.cause) == ["rejected"]'
	reaches 1 counter "$DEV_A" cm_rx_msgs/mra || fail "there was no MRA"
}

# late_req MESSAGE SERVER_OPTION...: a copy of the REQ follows that message.
late_req()
{
	retry_rig "${@:2}"
	first_timeout 0
	start replay "${IN_A[@]}" cm_replay "${CM_ATTR[$1]}"
	wait_until grep -q ready "$TMP/replay.err"
	# The long path lifetime stretches timewait.
	storm -C 1 --ack-timeout 20 || true
	wait_until reaches 2 counter "$DEV_B" cm_rx_msgs/req
	DEADLINE=$((DEADLINE / 5)) wait_until reaches 1 counter "$DEV_B" cm_rx_duplicates/req
	server_saw_one_request
}

survives_loss()
{
	retry_rig
	lose "$1"
	good_storm -P 2 -C 50
	expect_json "$TMP/client" '.completed == 100'
}

disruptive "changes ib_cm's parameters"
# cm_populations.sh counts the tries without waiting for them.
slow "survives_loss 1" tries_as_advertised
run_tests "lost "{"req NS_B","rep NS_A","rtu NS_B","dreq NS_B","drep NS_A"} \
	backlog_overflows small_backlog can_be_switched_off mra_ends_the_copies \
	early_mra_does_not_prolong lost_rej_is_repeated \
	"late_req "{"rej --reject",drep} \
	"survives_loss "{1,5} tries_as_advertised
