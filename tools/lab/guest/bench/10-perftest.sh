# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The data path, with perftest.

tcp_listens() { "${IN_B[@]}" ss -Hltn "sport = :$1" | grep -q .; }

# perftest PROGRAM OPTION...
perftest() {
	family 4
	local command=("$@" -F -x "$GID")
	next_command
	note "${command[@]}" -d "$DEV_A" "$IP_B"
	start server "${IN_B[@]}" "${command[@]}" -d "$DEV_B"
	wait_until tcp_listens 18515
	timed timeout 300 "${IN_A[@]}" "${command[@]}" -d "$DEV_A" "$IP_B"
	wait_until is_gone "$PID"
}

perftest_verb() {
	rdma_pair
	pin_neighbours
	bandwidth_row "$1" -n 2000 -t 16
	latency_row "$1" -n 1000
}

# perftest takes the path MTU from the link, which makes it 1024 here.
perftest_ordinary() {
	local verb
	rdma_pair
	pin_neighbours
	set_link "$NS_A" mtu 1500
	set_link "$NS_B" mtu 1500
	for verb in write read send; do
		perftest "ib_${verb}_bw" -s 65536 -n 1000 -t 16
		row "perftest $verb 64 KiB, MTU 1500" MiB/s higher "$(perftest_column 4)"
	done
}

# Each end gets a CPU. Left to the scheduler they sometimes share one, at less than half the speed.
tcp_bandwidth() {
	rdma_pair
	pin_neighbours
	start server taskset -c $(($(nproc) - 1)) "${IN_B[@]}" iperf3 -s -1
	wait_until tcp_listens 5201
	note taskset -c 0 iperf3 -c "$IP_B" -l 64K -t 2
	timed taskset -c 0 "${IN_A[@]}" iperf3 -c "$IP_B" -l 64K -t 2 -J
	row "TCP on the same link" MiB/s higher "$(jq '.end.sum_received.bits_per_second / 8388608' "$TMP/timed")" control
}

for verb in write read send; do
	benchmark perftest-$verb headline wall perftest_verb $verb
done
benchmark perftest-1500 headline wall perftest_ordinary
benchmark tcp headline wall tcp_bandwidth
