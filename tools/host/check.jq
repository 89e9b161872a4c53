# SPDX-License-Identifier: GPL-2.0
# The facts of check.sh, as the JSON that rdma-fabric(1) describes.

[inputs | split("\t")] as $facts |
def facts($kind): $facts[] | select(.[0] == $kind)[1:];
def pairs(stream): [stream | {(.[0]): (.[1] | tonumber? // .)}] | add // {};

{
	format: "rdma-fabric-check",
	version: 1,
	$release,
	foreign_modules: [facts("foreign")[0]],
	ports: [facts("port") as [$name, $transport, $driver] |
		{$name, $transport, $driver, counters: pairs(facts("counter") | select(.[0] == $name)[1:])}],
	topics: pairs(facts("topic")),
	faults: [facts("fault") | {topic: .[0], text: .[1]}],
	possible_faults: [facts("doubt") | {topic: .[0], text: .[1]}],
	limits: pairs(facts("limit"))
}
