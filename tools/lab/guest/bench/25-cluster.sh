# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The storms of a whole cluster. All nodes share the one CPU, so a time is the sum of their work and waits.
# Stock rxe loses QP1 when a device moves to a namespace, so the baseline is the kernel that has the fix for that.

# start_job OPTION...: on each node of $LIVING. Sets NODE_PIDS.
start_job() {
	local n job=(rdma_storm --job --json --connect "$NODES" --wait 60 --timeout 60 "$@")
	next_command
	note "${job[@]}"
	NODE_PIDS=()
	for n in "${LIVING[@]}"; do
		start "node$n" nsenter "--net=/run/netns/rdma-$n-$ID" "${job[@]}"
		NODE_PIDS[n]=$PID
	done
}

# end_job CONNECTIONS: that many must have been made and closed.
end_job() {
	wait "${NODE_PIDS[@]}" || true
	cp "$TMP/node1" "$TMP/client"
	[ "$(result .completed)" = "$1" ] || fail "not $1 connections: $(result '[.completed, .failures]') $(cat "$TMP"/node*.err | head)"
}

# nodes COUNT DEAD: set LIVING, and DEAD to the rest, which are every tenth.
nodes() {
	local n
	cluster "$1"
	LIVING=() DEAD=()
	for ((n = 1; n <= $1; n++)); do
		if ((n % 10 || !$2)); then LIVING+=("$n"); else DEAD+=("$n"); fi
	done
	TITLE="$1 nodes${DEAD:+, ${#DEAD[@]} dead}"
	condition counted cluster "All nodes run on one CPU, so the time is the sum of their work and of the waits in which all are idle."
}

# job_start NODES DEAD
job_start() {
	nodes "$1" "$2"
	[ "$2" = 0 ] || cut_off "${DEAD[@]}"
	start_job -C "$3"
	end_job $((${#LIVING[@]} * (${#LIVING[@]} - 1) * $3))
	row "job start, $TITLE, $3 to each" ms lower "$(result .setup_ms)"
}

all_hold() { [ "$(cat "$TMP"/node*.err | grep -c holding)" = "$1" ]; }

# The dead ones die while they are connected, so the old server's disconnects to them go unanswered.
job_reconnect() {
	local n
	nodes "$1" "$2"
	LIVING+=("${DEAD[@]}")
	start_job -m reconnect -C 32 --hold 10
	wait_until all_hold $(($1 - 1))
	for n in "${DEAD[@]}"; do
		ip -n "$HUB" link set "n$n" down
		cut_off "$n"
		stop "${NODE_PIDS[n]}"
		unset 'NODE_PIDS[n]'
	done
	end_job $((($1 - 1 - ${#DEAD[@]}) * 32))
	row "reconnect, $TITLE, 32 each" ms lower "$(result .setup_ms)"
}

# Each node's processes start once whatever it connects to, so the job runs twice, and the difference counts.
job_growth() {
	local each pairs=$(($1 * ($1 - 1))) times=() memory=()
	nodes "$1" 0
	for each in 1 "$2"; do
		start_job -C "$each" --hold 20
		wait_until all_hold "$1"
		memory+=("$(used_kib)")
		end_job $((pairs * each))
		times+=("$(result .setup_ms)")
	done
	condition counted growth "This is the difference between two jobs, of 1 and of $2 connections to each peer. Both ends are counted."
	row "job start, $1 nodes, per connection" kinst/conn lower "$(jq -n "(${times[1]} - ${times[0]}) * 1000 / $pairs / ($2 - 1)")"
	row "job start, $1 nodes, memory per connection" KiB lower "$(jq -n "(${memory[1]} - ${memory[0]}) / $pairs / ($2 - 1)")"
}

BASELINE=hca benchmark job-start extra instructions job_start 64 0 2
BASELINE=hca benchmark job-start-dead extra instructions job_start 64 1 2
BASELINE=hca benchmark job-reconnect extra instructions job_reconnect 64 0
BASELINE=hca benchmark job-reconnect-dead extra instructions job_reconnect 64 1
BASELINE=hca benchmark job-growth-16 extra instructions job_growth 16 2
BASELINE=hca benchmark job-growth-160 extra instructions job_growth 160 2
