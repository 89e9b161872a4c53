# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# InfiniBand subnets of many nodes on one ib_switch.

# subnet NODES: OpenSM is on the first.
subnet() {
	need_modules ib_ipoib
	star "$1"
	manage_from 1
	address_nodes datagram
}

# subnet_job NODES EACH: all connect to all, with all of their connections under way at once.
subnet_job() {
	local n job=(rdma_storm --job --json --connect "192.0.2.[1-$1]" --wait 60 --timeout 60 -C "$2" -w "$2")
	subnet "$1"
	note "${job[@]}"
	probe ib_sa_path_rec_get
	NODE_PIDS=()
	for ((n = 1; n <= $1; n++)); do
		start "node$n" nsenter "--net=/run/netns/$NODE_NS$n" "${job[@]}"
		# shellcheck disable=SC2034 # end_job reads it
		NODE_PIDS[n]=$PID
	done
	end_job $(($1 * ($1 - 1) * $2))
	condition counted subnet "All nodes, the switch and OpenSM run on one CPU. The queries include IPoIB's, one for each pair."
	row "InfiniBand job start, $1 nodes, $2 to each, path queries" count lower "$(calls)"
	row "InfiniBand job start, $1 nodes, $2 to each" ms lower "$(result .setup_ms)"
}

# The clock stands for instructions only while the CPU is busy, so count that time.
busy_ms() { awk '$1 == "cpu" { print 10 * ($2 + $3 + $4 + $7 + $8) }' /proc/stat; }

subnet_size() {
	local kib ms
	need_modules ib_ipoib rdma_rxe ib_umad rdma_ucm veth
	kib=$(used_kib) ms=$(busy_ms)
	note "a switch, OpenSM, and $1 HCAs with IPoIB in a namespace each"
	subnet "$1"
	row "subnet of $1 nodes, work until all are up" Minstr lower $(($(busy_ms) - ms))
	row "subnet of $1 nodes, memory" MiB lower $((($(used_kib) - kib) / 1024))
}

for nodes in 8 16; do
	BASELINE=hca benchmark subnet-job-$nodes extra instructions subnet_job $nodes 32
done
for nodes in 8 64; do
	BASELINE=hca benchmark subnet-size-$nodes extra instructions subnet_size $nodes
done
