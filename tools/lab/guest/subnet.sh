#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # the selftests' library calls the cases
# Outside programs on eight InfiniBand nodes around one ib_switch, with their verdicts in /io/verdicts.

# shellcheck source=/dev/null
. /opt/tests/rdma/ib_switch_lib.sh

build_rig() {
	need_modules ib_ipoib rdma_ucm
	star 8 --capture "$TMP/capture"
	manage_from 1
	address_nodes datagram
}

diagnosis() {
	shared_rig build_rig
	ibdiagnet -i "$(ibstat -l | grep -nx "${NODE}1" | cut -d : -f 1)" -p 1 -o "$TMP" | tee "$TMP/report"
	grep -q '9 nodes (1 Switches & 8 CA-s) discovered' "$TMP/report"
	expect_status 1 grep '^-E-' "$TMP/report"
}

capture() {
	shared_rig build_rig
	wait_until reaches 1 8
	tshark -r "$RIG/capture" -T fields -e frame.protocols | sort | uniq -c | tee "$TMP/kinds"
	grep -q 'infiniband:.*icmp' "$TMP/kinds"
	expect_status 1 grep -v infiniband "$TMP/kinds"
}

# Each rank has an HCA of its own, and UCX may use nothing but verbs.
all_to_all() {
	local leaf port
	shared_rig build_rig
	ip link set lo up
	export RANK='
import random
from mpi4py import MPI

world = MPI.COMM_WORLD
for size in 8, 4096, 65536:
    blocks = [[random.Random(8 * a + b).randbytes(size) for b in range(8)] for a in range(8)]
    received = bytearray(8 * size)
    world.Alltoall(b"".join(blocks[world.rank]), received)
    if received != b"".join(row[world.rank] for row in blocks):
        world.Abort(1)
print("correct")'
	# shellcheck disable=SC2016 # the ranks' shells expand it
	mpirun --allow-run-as-root --oversubscribe --bind-to none -n 8 --mca pml ucx --mca pml_ucx_tls any \
		--mca pml_ucx_devices any --mca btl self --mca osc ^ucx -x UCX_TLS=rc_verbs,ud_verbs,self \
		sh -c 'UCX_NET_DEVICES=$0$((OMPI_COMM_WORLD_RANK + 1)):1 exec python3 -c "$RANK"' "$NODE" | tee "$TMP/ranks"
	expect_eq "the ranks with the right data" "$(grep -o correct "$TMP/ranks" | wc -l)" 8
	leaf=$(switch_lid leaf1)
	for port in {1..8}; do
		# The counter is in words, and seven blocks of 64 KiB came in by each port.
		(($(perfquery "${FROM_NODE_1[@]}" -x "$leaf" "$port" | sed -n 's/^PortRcvData:\.*//p') > 7 * 16384))
	done
}

run_tests_on_rigs diagnosis capture all_to_all |
	awk '{ print } /^ok .*# SKIP/ { print "SKIPPED", $3 >"/io/verdicts"; next }
		/^ok / { print "PASSED", $3 >"/io/verdicts" } /^not ok / { print "FAILED", $4 >"/io/verdicts" }'
