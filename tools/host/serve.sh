# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-fabric serve: the far end of "run", until it is interrupted.

# A perftest server ends with its client, so start it again and again.
keep_serving() {
	local size=64 child
	trap 'kill "$child" 2>/dev/null; exit' TERM
	[[ $1 == *_lat ]] || size=65536
	perftest_command "$1"
	while :; do
		# One whose client has gone polls for ever.
		(ulimit -t 100; exec "${PERFTEST[@]}" -s $size) >"$TMP/$1" 2>&1 &
		child=$!
		wait "$child" || { say "$1: $(tail -n 2 "$TMP/$1")"; sleep 2; }
	done
}

need_device
need_built rdma_storm
need_programs "${PERFTESTS[@]}"
TMP=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$TMP"' EXIT
trap 'exit 0' INT TERM
for program in "${PERFTESTS[@]}"; do keep_serving "$program" & done
say "Serving on the rdma-cm ports ${OPT[port]} to $DEAD_PORT, to anyone who can reach them. Stop with Ctrl-C."
rdma_storm --server --port "$SLOW_PORT" --delay "$SLOW_MS" --backlog "$SLOW_BACKLOG" >/dev/null &
rdma_storm --server --port "$RESTART_PORT" --restart "$RESTART_AT" >/dev/null &
rdma_storm --server --port "$DEAD_PORT" --delay 86400000 --backlog 1 >/dev/null &
rdma_storm --server --listeners 8 --port "$STORM_PORT" >/dev/null &
wait -n || true
die "a storm server has failed."
