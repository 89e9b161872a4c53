#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# interop.sh 1|2: one of two guests on a cable. Each is client and server in every case.

# shellcheck source=/dev/null
. /opt/tests/rdma/bulk_lib.sh
# shellcheck source=tools/lab/guest/meet.sh
. /lab/meet.sh

# both_ways NAME SERVER_OPTIONS JQ_CONDITION CLIENT_OPTION...: 20 connections each way.
both_ways() {
	local options
	read -ra options <<<"$2"
	start server rdma_storm --server --json "${options[@]}"
	wait_until grep -q listening "$TMP/server.err"
	meet "$1"
	rdma_storm --json -c "${NETWORK:-192.0.2.}$OTHER" -C 20 -t "$DEADLINE" "${@:4}" >"$TMP/client" || true
	meet "$1-done"
	expect_json "$TMP/client" "$3"
	kill -INT "$PID"
	wait "$PID"
	expect_json "$TMP/server" '.requests == 20 and .bad_messages == 0'
}

ipv4() { both_ways ipv4 '' '.completed == 20' -M 5000; }
ipv6() { NETWORK=2001:db8:: both_ways ipv6 '' '.completed == 20' -M 64; }

# The patched client repeats its requests early, and the stock server must see each once.
slow_server() { both_ways slow '--stall 3000' '.completed == 20' -M 64; }
full_backlog() { both_ways backlog '--backlog 4 --stall 500' '.completed == 20' --no-qp; }

# Each guest in turn writes, reads and sends, so that both send trains and both get them. None may be lost.
bulk_data() {
	local client verb network before
	before=$(hw_counter rxe0 completer_retry_err)
	for client in 1 2; do
		for verb in write,192.0.2. read,2001:db8:: read,192.0.2. send,2001:db8::; do
			IFS=, read -r verb network <<<"$verb"
			if [ "$ME" = $client ]; then
				meet "bulk-$client-$verb-$network"
				bulk -t 20 "$verb" "$network$OTHER" 70001 2 2
			else
				start server bulk serve ::
				wait_until grep -q listening "$TMP/server.err"
				meet "bulk-$client-$verb-$network"
				wait "$PID"
			fi
		done
	done
	expect_eq "the retries" "$(hw_counter rxe0 completer_retry_err)" "$before"
}

lossy_cable() {
	modprobe sch_netem
	tc qdisc add dev eth0 root netem loss 5%
	defer tc qdisc del dev eth0 root
	both_ways loss '' '.completed == 20'
}

set -e
modprobe -a rdma_rxe rdma_ucm
ip -batch - <<-END
	address add 192.0.2.$ME/24 dev eth0
	address add 2001:db8::$ME/64 dev eth0 nodad
	link set eth0 up
END
rdma link add rxe0 type rxe netdev eth0
wait_until grep -qs ^2001 /sys/class/infiniband/rxe0/ports/1/gids/[0-3]
set +e
run_tests {ipv4,ipv6,bulk_data,slow_server,full_backlog,lossy_cable}" on guest $ME"
