# SPDX-License-Identifier: GPL-2.0
# Two results of "rdma-fabric run" become one of "make bench".

include "rows";

def active: [.topics[]? | select(. == "active")] | length;
def runs: [.samples | group_by(.name)[] | length] | max;

$before[0] as $before | $after[0] as $after |
([$before.samples[] + {kernel: "stock"}, $after.samples[] + {kernel: "patched"}] | rows) as $rows | {
	date: $after.date,
	command: "rdma-fabric run",
	machine: ($after.setup + {accel: "host"}),
	kernels: {stock: {release: $before.release}, patched: {release: $after.release}},
	warnings: [
		($before.setup + $after.setup | keys[] | select($before.setup[.] != $after.setup[.]) |
			"the \(.) differs: \($before.setup[.]) before, \($after.setup[.]) after."),
		(select($before.release == $after.release and $before.topics == $after.topics) | "both ran on the same kernel."),
		(select(($before | active) > ($after | active)) | "the first file has more of the series than the second."),
		(select(($after | active) == 0) | "no topic of the series was active for the second file."),
		(select(($before | runs) != ($after | runs)) | "the runs differ: \($before | runs) before, \($after | runs) after."),
		(select($before.date > $after.date) | "the first file is the later one."),
		(select($before.interrupted) | "the run of the first file was interrupted."),
		(select($after.interrupted) | "the run of the second file was interrupted."),
		(select($before.peers and $after.peers and $before.peers != $after.peers) | "the lists of peers differ."),
		($rows[] | select(.errors == [] and (.stock == [] or .patched == [])) | "only one file has '\(.name)'."),
		(select($after.setup.driver | IN("rxe", "siw")) | "this is software RDMA, which says nothing about HCA speed.")
	],
	$rows
}
