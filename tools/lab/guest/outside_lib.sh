# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the suites that run a cluster's software share.

# write_verdicts: copy KTAP, and note each case's verdict in /io/verdicts.
write_verdicts() {
	awk '{ print } /^ok .*# SKIP/ { print "SKIPPED", $3 >"/io/verdicts"; next }
		/^ok / { print "PASSED", $3 >"/io/verdicts" } /^not ok / { print "FAILED", $4 >"/io/verdicts" }'
}

# on_ranks COMMAND DEVICE...: Open MPI with a rank on each. UCX may use nothing but verbs.
on_ranks() {
	timeout 900 mpirun --allow-run-as-root --oversubscribe --bind-to none -n $(($# - 1)) --mca pml ucx --mca pml_ucx_tls any \
		--mca pml_ucx_devices any --mca btl self --mca osc ^ucx -x UCX_TLS=rc_verbs,ud_verbs,self \
		sh -c "shift \$OMPI_COMM_WORLD_RANK; UCX_NET_DEVICES=\$1:1 exec $1" rank "${@:2}"
}

# checked_all_to_all DEVICE...
checked_all_to_all() {
	export RANK='
import random
from mpi4py import MPI

world = MPI.COMM_WORLD
n = world.size
for size in 8, 4096, 65536:
    blocks = [[random.Random(n * a + b).randbytes(size) for b in range(n)] for a in range(n)]
    received = bytearray(n * size)
    world.Alltoall(b"".join(blocks[world.rank]), received)
    if received != b"".join(row[world.rank] for row in blocks):
        world.Abort(1)
print("correct")'
	# shellcheck disable=SC2016 # the ranks' shells expand it
	on_ranks 'python3 -c "$RANK"' "$@" | tee "$TMP/ranks"
	expect_eq "the ranks with the right data" "$(grep -o correct "$TMP/ranks" | wc -l)" $#
}
