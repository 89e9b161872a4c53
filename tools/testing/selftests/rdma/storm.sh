#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma_storm itself, and with it the basic health of rdma-cm on rxe and siw.

. "$(dirname "$0")/rdma_lib.sh"

# shape DEVICE_TYPE OPTION...: 3 x 4 connections; both ends count them all.
shape()
{
	rdma_pair "$1"
	pin_neighbours
	storm_server -L 2 --count 12
	good_storm -L 2 -P 3 -C 4 -w 2 --percentiles "${@:2}"
	expect_json "$TMP/client" '.established == 12 and .completed == 12 and
		.failures == [] and .per_second > 0 and
		(.phases | .connect.count == 12 and .disconnect.count == 12) and
		all(.phases[]; .p50_ms <= .p99_ms and .p99_ms <= .max_ms) and
		all(.phases[]; [.percentiles_ms[49, 98, 99]] == [.p50_ms, .p99_ms, .max_ms]) and
		.phases.open.count == (if .mode == "fresh" then 12 else 3 end) and
		(.phases | has("qp")) == .qp'

	wait_until is_gone "$SERVER"
	expect_json "$TMP/server" ".requests == 12 and .closed == 12 and
		.messages == $(jq '.phases.message.count // 0' "$TMP/client") and
		.messages == (if $(jq .message "$TMP/client") > 0 then 12 else 0 end)"
}

ipv6_shape()
{
	aim_storms_at "$IP6_B"
	shape "$@"
}

# count_ids DEVICE NUMBER
count_ids()
{
	[ "$("${IN_A[@]}" rdma resource show cm_id link "$1/1" | wc -l)" = "$2" ]
}

held_connections_coexist()
{
	rdma_pair
	pin_neighbours
	storm_server
	start client "${STORM[@]}" -P 2 -C 10 --hold 1000
	wait_until grep -q 'holding 20' "$TMP/client.err"
	wait_until count_ids "$DEV_A" 20

	kill -INT "$PID"
	expect_status 130 wait "$PID"
	expect_json "$TMP/client" '.ending == "interrupted" and
		.established == 20 and .phases.setup.count == 20'
	wait_until count_ids "$DEV_A" 0
}

dropped_connections_are_failures()
{
	rdma_pair
	pin_neighbours
	storm_server
	start client "${STORM[@]}" -C 3 --hold 1000
	wait_until grep -q 'holding 3' "$TMP/client.err"
	stop "$SERVER"
	wait_until count_ids "$DEV_A" 0

	kill -INT "$PID"
	expect_status 130 wait "$PID"
	expect_json "$TMP/client" '.failures | map([.cause, .count]) ==
		[["disconnected", 3]]'
}

failures_have_causes()
{
	rdma_pair
	pin_neighbours
	expect_status 1 storm -C 3
	expect_json "$TMP/client" '.failures | map([.cause, .status, .count]) ==
		[["rejected", 8, 3]]'

	storm_server --reject
	expect_status 1 storm -C 3
	expect_json "$TMP/client" '.failures | map([.cause, .status, .count]) ==
		[["rejected", 28, 3]]'

	aim_storms_at 203.0.113.1
	expect_status 1 storm -C 3
	expect_json "$TMP/client" '.failures | map([.cause, .count]) ==
		[["addr_error", 3]]'
}

dead_server_ends_the_run()
{
	rdma_pair
	pin_neighbours
	del_rdma "$NS_B" "$DEV_B"
	expect_status 1 storm -C 1000 -w 4 --timeout 8
	expect_json "$TMP/client" '.ending == "timeout" and
		(.failures | map([.cause, .count])) ==
		[["not_started", 996], ["timeout", 4]]'
}

retries_are_counted()
{
	rdma_pair
	pin_neighbours
	storm_server --backlog 1 --stall 1000
	good_storm -C 3 --no-qp
	expect_json "$TMP/client" '.cm_retries.req >= 1'
}

# refused PATTERN COMMAND...
refused()
{
	expect_status 2 "${@:2}" 2>"$TMP/err"
	grep -q -- "$1" "$TMP/err" || fail "${*:2}: $(<"$TMP/err")"
}

bad_usage_is_refused()
{
	local client=("${IN_A[@]}" rdma_storm -c "$IP_B")

	add_ns "$NS_A"
	rdma_storm --help >"$TMP/help"
	grep -q -- --in-flight "$TMP/help"
	refused '--server or --connect' rdma_storm
	refused 'unrecognized' "${client[@]}" --fast
	refused 'whole number' "${client[@]}" -P 0
	refused 'whole number' "${client[@]}" -C 1k
	refused 'hold, churn' "${client[@]}" -m quick
	refused 'queue pairs' "${client[@]}" --no-qp -M 64
	refused 'needs --json' "${client[@]}" --percentiles
	refused 'for the server' "${client[@]}" --backlog 4
	refused 'address' "${client[@]}" --bind "$IP6_A"
	refused 'ip_local_port_range' "${client[@]}" -P 10 -C 7000
	refused 'ulimit -n' prlimit --nofile=8 "${client[@]}"
	refused 'ulimit -l' prlimit --memlock=65536 \
		setpriv --bounding-set -ipc_lock "${client[@]}" -M 4096
}

# On older kernels, two siw devices can make the host's wildcard listens fail.
siw=()
[ "${RDMA_TESTS_DISRUPT:-}" != 1 ] || siw=("shape siw -M 100000")

run_tests bad_usage_is_refused \
	"shape rxe -m hold -M 5000" \
	"ipv6_shape rxe -m churn -M 1" \
	"shape rxe -m fresh" \
	"shape rxe --no-qp" \
	"${siw[@]}" \
	held_connections_coexist dropped_connections_are_failures \
	failures_have_causes \
	dead_server_ends_the_run retries_are_counted
