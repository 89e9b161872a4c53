# SPDX-License-Identifier: GPL-2.0
# Gather the guests' samples into a result file. Documentation/lab.md has the format.

include "rows";
include "verdict";

# The conditions that a guest does not know.
def lab_conditions:
	(select(.clock == "instructions") | {name: "clock", value: .clock,
		text: "The guest has one emulated CPU, whose clock counts instructions. It sees no contention and no cache misses."}),
	($baselines[.baseline // "stock"] // empty | {name: "baseline_patches", value: .patches,
		text: "The baseline is not stock: it has \(.patches) patches, which are \(.title) and what that needs."}),
	(select($boot_args != "") | {name: "boot_args", value: $boot_args, text: "Both kernels were booted with \($boot_args)."});

{
	format: "rdma-lab-bench",
	version: 1,
	$date, $command, $project,
	machine: {$cpu, $cores, $memory_mib, $host, $qemu, $accel, $tcg_threads, $guest_cpus, $compiler,
		packages: $packages | split("\n") | map(gsub("\t"; " "))},
	kernels: ($kernels | add),
	rows: (rows | map(.conditions = [lab_conditions] + .conditions))
} | .control = control | .control as $control | .rows[] |= . + judgement($control)
