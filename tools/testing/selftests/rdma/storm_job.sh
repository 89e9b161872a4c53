#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma_storm --job. Its four nodes are addresses, two on each device of the pair.

. "$(dirname "$0")/cm_lib.sh"

NODES='192.0.2.[1-4]'
JOB=(rdma_storm --job --json --timeout "$DEADLINE" --wait "$DEADLINE" -C 2)
SUPERVISORS=()

four_addresses()
{
	rdma_pair
	add_address "$NS_A" 192.0.2.3/24
	add_address "$NS_B" 192.0.2.4/24
	pin_neighbours
	ip -n "$NS_A" neigh replace 192.0.2.4 lladdr "$MAC_B" dev eth0 nud permanent
	ip -n "$NS_B" neigh replace 192.0.2.3 lladdr "$MAC_A" dev eth0 nud permanent
	wait_until has_gid "$DEV_A" c000:0203
	wait_until has_gid "$DEV_B" c000:0204
}

# launch N COMMAND...: on the host of node N, with its output in $TMP/N.
launch()
{
	local host=("${IN_A[@]}")

	[ $(($1 % 2)) = 1 ] || host=("${IN_B[@]}")
	start "$1" "${host[@]}" "${@:2}"
	SUPERVISORS[$1]=$PID
}

# nodes "N..." OPTION...
nodes()
{
	local n

	for n in $1; do
		launch "$n" "${JOB[@]}" -c "$NODES" --bind "192.0.2.$n" "${@:2}"
	done
}

# ends STATUS LEADER FOLLOWER...: only the leader reports.
ends()
{
	local n status

	for n in "${@:2}"; do
		DEADLINE=$((2 * DEADLINE)) wait_until is_gone "${SUPERVISORS[n]}"
		status=0
		wait "${SUPERVISORS[n]}" || status=$?
		[ $status = "$1" ] || fail "node $n exited with $status: $(cat "$TMP"/[0-9]*)"
		[ "$n" = "$2" ] || expect_eq "the output of node $n" "$(<"$TMP/$n")" ''
	done
}

# states_are NODE JSON_ARRAY: whether a living node is slow depends on the machine.
states_are()
{
	expect_json "$TMP/$1" "[.peers[].state | sub(\"slow\"; \"ok\")] == $2"
}

all_connect_to_all()
{
	four_addresses
	nodes "4 3 2 1" --percentiles "$@"
	ends 0 1 2 3 4
	expect_json "$TMP/1" '.role == "job" and .ending == "complete" and
		.completed == 24 and .phases.setup.count == 24 and
		all(.peers[]; .completed == 6) and
		.phases.setup.max_ms == ([.peers[].max_ms] | max) and
		(.heat_map_ms | map(map(. == null) | indices(true))) == [[0], [1], [2], [3]]'
}

# With one connection in each cell of the heat map, that has the exact times.
percentiles_are_close()
{
	four_addresses
	nodes "1 2 3 4" -C 1 --percentiles
	ends 0 1 2 3 4
	# shellcheck disable=SC2016 # jq's variables
	expect_json "$TMP/1" '([.heat_map_ms[][] | numbers] | sort) as $exact |
		.phases.setup.percentiles_ms | to_entries |
		all(.value / $exact[((.key + 1) * 12 / 100 | ceil) - 1] | . > 0.991 and . < 1.009)'
}

nobody_starts_early()
{
	four_addresses
	nodes "1 2 3"
	wait_until eval "[ \$(${IN_A[*]} ss -Htn state established sport 7472 | wc -l) = 2 ]"
	expect_eq "the number of connections" "$(($(ids "$DEV_A") + $(ids "$DEV_B")))" 0
	nodes 4
	ends 0 1 2 3 4
}

# place_is_found RANK SIZE LOCAL_RANK: the names of a launcher's variables. It starts
# three processes on each host, in blocks, and so in another order than the list's.
place_is_found()
{
	local rank

	four_addresses
	for rank in 0 1 2 3 4 5; do
		launch $((rank < 3 ? 2 * rank + 1 : 2 * rank - 4)) \
			env "$1=$rank" "$2=6" "$3=$((rank % 3))" SLURM_STEP_NODELIST="$NODES" \
			"${JOB[@]}"
	done
	ends 0 1 2 3 4 5 6
	expect_json "$TMP/1" '.completed == 24'
}

# never_starts STATES LEADER FOLLOWER...
never_starts()
{
	four_addresses
	nodes "${*:2}" --wait 15
	ends 1 "${@:2}"
	states_are "$2" "$1"
	expect_json "$TMP/$2" '.completed == 12 and .failed == 6'
}

all_are_held()
{
	[ "$(cat "$TMP"/[1-4].err | grep -c 'holding 6')" = 4 ]
}

# is_lost SIGNAL N STATES LEADER FOLLOWER...: one that is stopped closes no socket.
is_lost()
{
	four_addresses
	nodes "${*:4}" --timeout 15 --hold 1
	nodes "$2" --timeout 15 --hold 1000
	wait_until all_are_held
	kill "-$1" "${SUPERVISORS[$2]}"
	ends 1 "${@:4}"
	states_are "$4" "$3"
	expect_json "$TMP/$4" '.established == 18'
}

leader_is_interrupted()
{
	four_addresses
	nodes "1 2 3 4" --hold 1000
	wait_until all_are_held
	kill -INT "${SUPERVISORS[1]}"
	ends 130 1 2 3 4
	expect_json "$TMP/1" '.ending == "interrupted" and .established >= 6'
}

clients_come_back()
{
	four_addresses
	nodes "1 2 3 4" -m reconnect -M 100
	ends 0 1 2 3 4
	expect_json "$TMP/1" '.completed == 6 and .phases.outage.count == 6 and
		[.peers[].completed] == [6, 2, 2, 2] and
		(.heat_map_ms | map(map(type))) == [["null", "number", "number", "number"]]'
}

client_dies_before_the_restart()
{
	four_addresses
	nodes "1 2 4" -m reconnect
	nodes 3 -m reconnect --hold 1000
	wait_until grep -q holding "$TMP/3.err"
	stop "${SUPERVISORS[3]}"
	ends 1 1 2 4
	states_are 1 '["ok", "ok", "died", "ok"]'
	expect_json "$TMP/1" '.completed == 4 and .failed == 0'
}

# refused PATTERN OPTION...
refused()
{
	expect_status 2 "${IN_A[@]}" "${JOB[@]}" "${@:2}" 2>"$TMP/err"
	grep -q -- "$1" "$TMP/err" || fail "${*:2}: $(<"$TMP/err")"
}

bad_jobs_are_refused()
{
	four_addresses
	refused 'needs the list of nodes'
	refused 'two nodes or more' -c 192.0.2.1
	refused 'not among the 2 nodes' -c 192.0.2.2,192.0.2.4
	refused 'choose one with --bind' -c "$NODES"
	refused 'loopback' -c 127.0.1.1,192.0.2.1
	refused 'its own servers' -c "$NODES" --server
	nodes 1
	refused 'other nodes or options' -c "$NODES" --bind 192.0.2.3 -C 3
}

slow bad_jobs_are_refused "all_connect_to_all -m churn" nobody_starts_early \
	"place_is_found OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK" \
	"place_is_found SLURM_PROCID SLURM_NTASKS SLURM_LOCALID" \
	'never_starts ["never_started","ok","ok","ok"] 2 3 4' \
	'is_lost KILL 3 ["ok","ok","died","ok"] 1 2 4' \
	'is_lost STOP 1 ["died","ok","ok","ok"] 2 3 4' leader_is_interrupted
run_tests "all_connect_to_all -m hold -M 100" percentiles_are_close \
	clients_come_back client_dies_before_the_restart "${SLOW_CASES[@]}"
