# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The storms of "rdma-fabric run" that have many peers or meet a fault. The faults are in servers of
# "rdma-fabric serve", so nothing is changed in the network.

# A serve of an earlier release lacks them.
peer_has_faulty_servers() { "${STORM[@]}" --port "$SLOW_PORT" -C 1 >/dev/null; }

pending_reach() { [ "$(rdma resource show cm_id dst-port "$DEAD_PORT" | grep -c 'state CONNECT ')" -ge "$1" ]; }

beside_dead_peer() {
	local doomed=("${STORM[@]}" --port "$DEAD_PORT" -C 300 -w 300 -t 60) pid
	condition connects 15 "The time is the median of 15 connects to a healthy service, one at a time."
	connect_row "connect, idle" .phases.connect.p50_ms -C 15 -w 1

	note "${doomed[@]}"
	"${doomed[@]}" >"$TMP/doomed" 2>&1 &
	pid=$!
	# shellcheck disable=SC2064 # now, while the variable exists
	trap "kill $pid 2>/dev/null; wait $pid || true" EXIT
	until pending_reach 300; do
		kill -0 $pid 2>/dev/null || fail "the connections to the dead service did not stay pending: $(<"$TMP/doomed")"
		sleep 0.2
	done
	condition dead_peer backlog "The dead peer is a service whose backlog is full, so that its host drops each request unanswered."
	connect_row "connect, 300 pending to a dead peer" .phases.connect.p50_ms -C 15 -w 1
}

to_slow_server() {
	condition slow_server "$SLOW_MS" "The server sleeps for $SLOW_MS ms before each answer, and has a backlog of $SLOW_BACKLOG."
	connect_row "100 connects to a slow server, slowest" .phases.connect.max_ms --port "$SLOW_PORT" -C 100 -w 100
}

after_restart() {
	condition restart killed "The server's process is killed and started again. The time is from the first loss until all are back."
	connect_row "$RESTART_AT reconnects after a restart" .setup_ms --port "$RESTART_PORT" -m reconnect -P 8 -C $((RESTART_AT / 8)) 2>"$TMP/held"
}

# Hosts that are dead from the start are named, and stay in the storm.
to_many_peers() {
	local command=(rdma_storm --json "${PEER_OPTIONS[@]}" --port "$STORM_PORT" -L 8 -P 8 -C 4 --percentiles) peers trouble
	note "${command[@]}"
	"${command[@]}" >"$TMP/client" || [ "$(result .completed)" -gt 0 ] || fail "no connection to any peer: $(result .failures)"
	peers=$(result '.peers | length')
	trouble=$(jq -r '[.peers[] | select(.state != "ok") | "\(.name) (\(.state))"] | join(", ")' "$TMP/client")
	[ -z "$trouble" ] || condition peers troubled "These peers were not well: $trouble."
	[ -z "$trouble" ] || say "Not well: $trouble"
	row "storm 8 x 4 to each of $peers peers" conn/s higher "$(result .per_second)"
	series percentiles "$(result .phases.setup.percentiles_ms)"
	row "storm 8 x 4 to each of $peers peers, set-up p99" ms lower "$(result .phases.setup.p99_ms)"
}
