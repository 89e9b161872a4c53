# SPDX-License-Identifier: GPL-2.0
# Gather the guests' samples into a result file. Documentation/lab.md has the format.

include "rows";

{
	format: "rdma-lab-bench",
	version: 1,
	$date, $command, $project,
	machine: {$cpu, $cores, $memory_mib, $host, $qemu, $accel, $guest_cpus, $compiler,
		packages: $packages | split("\n") | map(gsub("\t"; " "))},
	kernels: ($kernels | add),
	rows: rows
}
