#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # the selftests' library calls the cases
# UCX, libfabric and Open MPI between two RoCE devices, with their verdicts in /io/verdicts.

# shellcheck source=/dev/null
. /opt/tests/rdma/bulk_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/rds_lib.sh
# shellcheck source=tools/lab/guest/outside_lib.sh
. /lab/outside_lib.sh

# Documentation/networks.md has the reason.
export UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_TLS=rc_verbs,ud_verbs

listens() { "${IN_B[@]}" ss -Hltn "sport = :$1" | grep -q .; }

ucx() {
	local test
	rdma_pair
	for test in tag_bw ucp_get; do
		start server "${IN_B[@]}" env "UCX_NET_DEVICES=$DEV_B:1" ucx_perftest
		wait_until listens 13337
		timeout 120 "${IN_A[@]}" env "UCX_NET_DEVICES=$DEV_A:1" ucx_perftest "$IP_B" -t $test -s 65536 -n 50 -w 5 |
			tee "$TMP/client"
		grep -q Final "$TMP/client"
		wait "$PID"
	done
}

# fabric msg|rdm: with no variable set. -c checks the data.
fabric() {
	local command=(fi_pingpong -p verbs -e "$1" -c -S 65536 -I 20)
	rdma_pair
	start server "${IN_B[@]}" "${command[@]}" -d "$DEV_B"
	wait_until listens 47592
	timeout 120 "${IN_A[@]}" "${command[@]}" -d "$DEV_A" "$IP_B" || fail "$(<"$TMP/server.err")"
	wait "$PID"
}

libfabric_msg() { fabric msg; }
libfabric_rdm() { fabric rdm; }

# mpirun reaches its ranks by the loopback interface, so both devices are in its namespace.
open_mpi() {
	drop_pair
	add_cable
	add_hca "$HCA_A" "$CABLE_A" rxe
	add_hca "$HCA_B" "$CABLE_B" rxe
	LINK=rxe address_ends
	checked_all_to_all "$HCA_A" "$HCA_B" "$HCA_A" "$HCA_B"
	# Each of A's ranks gets 64 KiB from each of B's.
	reaches $((4 * 65536)) cat "/sys/class/net/$CABLE_A/statistics/rx_bytes"
}

run_tests ucx libfabric_{msg,rdm} open_mpi | write_verdicts
