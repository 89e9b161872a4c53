#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma_storm runs as a job under Open MPI's mpirun.
# Slow: it needs the benchmarks' kernel, and a root with Open MPI.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"

kernel=$("$LAB/kernel.sh" perf patched)
prepare_guest "$kernel" "$CLUSTER_PACKAGES"
mkdir "$IO/1"
echo 'bash /lab/mpirun.sh' >"$IO/1/job"
boot "$kernel" "$IO/1" 900
cat "$IO/1/out"
fault=$(guest_fault "$IO/1")
[ -z "$fault" ] || die "$fault"
exit "$(<"$IO/1/status")"
