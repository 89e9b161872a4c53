#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "rdma-fabric check" knows the series in a kernel whose release name does not tell.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"

kernel=$("$LAB/kernel.sh" debug patched)
prepare_guest "$kernel"
mkdir "$IO/1"
cp -r "$TOOLS"/{host,report} "$IO/1"
cat >"$IO/1/job" <<-'END'
	set -e
	modprobe -a rdma_rxe rdma_ucm siw ib_ipoib rds_rdma dummy
	ip link add eth0 up type dummy
	rdma link add siw0 type siw netdev eth0
	/io/host/rdma-fabric check --json >/io/json
END
boot "$kernel" "$IO/1" 600
cat "$IO"/1/{out,json}
fault=$(guest_fault "$IO/1")
[ -z "$fault" ] || die "$fault"
# The compiler may inline all that the fixes of siw add.
jq -e '.release == (.release | sub("-rdma-.*"; "")) and .faults == [] and
	(.ports | map([.name, .transport, .driver])) == [["siw0/1", "iWARP", "siw"]] and
	(.topics | del(."13-siw-fixes") | length > 20 and all(. == "active")) and
	[.possible_faults[].topic] == [.topics | to_entries[] | select(.value == "unknown").key]' "$IO/1/json"
