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
export UCX_UD_VERBS_ETH_DGID_CHECK=n

# mpirun reaches its ranks by the loopback interface, so both devices are in its namespace.
mpi_rig() {
	drop_pair
	add_cable
	add_hca "$HCA_A" "$CABLE_A" rxe
	add_hca "$HCA_B" "$CABLE_B" rxe
	LINK=rxe address_ends
}

# expect_crossed BLOCKS: at least that many of 64 KiB have come in by B's end of the cable.
expect_crossed() { reaches $(($1 * 65536)) cat "/sys/class/net/$CABLE_B/statistics/rx_bytes"; }

# Debian's ucx_perftest finds its peer by MPI.
ucx() {
	local test
	mpi_rig
	for test in tag_bw ucp_get; do
		on_ranks "ucx_perftest -t $test -s 65536 -n 50 -w 5" "$HCA_B" "$HCA_A" | tee "$TMP/result"
		grep -q Final "$TMP/result"
	done
	expect_crossed 50
}

listens() { "${IN_B[@]}" ss -Hltn "sport = :$1" | grep -q .; }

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

open_mpi() {
	mpi_rig
	checked_all_to_all "$HCA_A" "$HCA_B" "$HCA_A" "$HCA_B"
	expect_crossed 4
}

run_tests ucx libfabric_{msg,rdm} open_mpi | write_verdicts
