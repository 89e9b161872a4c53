#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # the selftests' library calls the cases
# Outside programs on eight InfiniBand nodes around one ib_switch, with their verdicts in /io/verdicts.

# shellcheck source=/dev/null
. /opt/tests/rdma/ib_switch_lib.sh
# shellcheck source=tools/lab/guest/outside_lib.sh
. /lab/outside_lib.sh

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
	wait_until can_ping 1 8
	tshark -r "$RIG/capture" -T fields -e frame.protocols | sort | uniq -c | tee "$TMP/kinds"
	grep -q 'infiniband:.*icmp' "$TMP/kinds"
	expect_status 1 grep -v infiniband "$TMP/kinds"
}

all_to_all() {
	local leaf port
	shared_rig build_rig
	ip link set lo up
	checked_all_to_all "$NODE"{1..8}
	leaf=$(switch_lid leaf1)
	for port in {1..8}; do
		# The counter is in words, and seven blocks of 64 KiB came in by each port.
		(($(perfquery "${FROM_NODE_1[@]}" -x "$leaf" "$port" | sed -n 's/^PortRcvData:\.*//p') > 7 * 16384))
	done
}

run_tests_on_rigs diagnosis capture all_to_all | write_verdicts
