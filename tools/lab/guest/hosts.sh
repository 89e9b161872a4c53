#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034,SC2317 # the selftests' library reads these, and calls those
# hosts.sh 1|2: one of two hosts that have only the installed packages. Host 2 serves.

# shellcheck source=/dev/null
. /usr/libexec/rdma-lab/selftests/rdma/rdma_lib.sh
# shellcheck source=tools/lab/guest/meet.sh
. /lab/meet.sh

DEADLINE=800
KERNEL=$(uname -r) KERNEL=${KERNEL##*-rdma-}
RESULT=/tmp/shared/$KERNEL.json
RUN=(rdma-fabric run --device rxe0 --peer 192.0.2.2 --runs 1)

network() { ip address; ip route; tc qdisc; rdma link; }

# refused PATTERN COMMAND...
refused() {
	expect_status 2 "${@:2}" 2>"$TMP/error"
	grep -- "$1" "$TMP/error"
}

# Without a privilege, and while anything that needs RTNL would wait.
check_only_reads() {
	local modules
	modules=$(lsmod)
	hold_lock 1 lo
	timeout 100 setpriv --reuid 65534 --regid 65534 --clear-groups rdma-fabric check | tee "$TMP/check"
	expect_eq "the modules" "$(lsmod | cut -d' ' -f1)" "$(cut -d' ' -f1 <<<"$modules")"
	grep -q 'rxe0/1: RoCE, driver rxe' "$TMP/check"
	grep -q '13-siw-fixes  *its module is not loaded' "$TMP/check"
	if [ "$KERNEL" = stock ]; then
		expect_status 1 grep ' active$' "$TMP/check"
		grep -q 'dead after a link flap' "$TMP/check"
	else
		expect_status 1 grep -E ' (absent|unknown)$' "$TMP/check"
		grep -A1 '^Known faults' "$TMP/check" | grep -qx '  none'
	fi
}

bad_runs_are_refused() {
	refused 'Is .rdma-fabric serve. running' "${RUN[@]}" --output "$TMP/result" --port 20000
	refused 'This host has: rxe0' "${RUN[@]}" --output "$TMP/result" --device mlx5_0
	refused 'exists already' "${RUN[@]}" --output "$TMP/error"
	refused 'cannot create' "${RUN[@]}" --output "$TMP/folder/"
	refused 'no route' "${RUN[@]}" --output "$TMP/result" --peer 203.0.113.1
	[ ! -e "$TMP/result" ]
}

# Only the stock run is allowed to hold RTNL.
measures() {
	local before options=()
	before=$(network)
	[ "$KERNEL" = patched ] || options=(--disruptive yes)
	"${RUN[@]}" --output "$RESULT" "${options[@]}"
	expect_eq "the network" "$(network)" "$before"
	expect_json "$RESULT" "(.samples | length) == $((15 + ${#options[@]})) and all(.samples[]; .value > 0) and .interrupted == false"
}

compares() {
	rdma-fabric compare /tmp/shared/{stock,patched}.json | tee "$TMP/table"
	grep -qE '^storm 8 x 125 held +conn/s +higher( +[0-9.]+){3} ' "$TMP/table"
	grep -q "only one file has 'storm fresh processes, RTNL busy'" "$TMP/table"
	expect_status 1 grep differs "$TMP/table"
}

selftests() {
	refused 'Add --disruptive' rdma-selftests rds_teardown
	refused 'Add --disruptive' rdma-selftests rxe_ipv6
	expect_status "$KSFT_SKIP" env -u RDMA_TESTS_DISRUPT "$RDMA_TESTS/cm_recovery.sh"
	rdma-selftests --disruptive storm rxe_corners
}

set -e
modprobe -a rdma_rxe rdma_ucm
modprobe bonding max_bonds=0
ip link add bond0 type bond mode balance-xor xmit_hash_policy layer3+4
ip link set bond0 addrgenmode none
ip link set eth0 master bond0
ip address add "192.0.2.$ME/24" dev bond0
ip link set bond0 up
ip netns attach 1 1
rdma link add rxe0 type rxe netdev bond0
# Stock can miss the first ARP reply.
meet linked
wait_until ping -c 1 -W 1 "192.0.2.$OTHER"
set +e

if [ "$ME" = 2 ]; then
	rdma-fabric serve --device rxe0 &
	wait_until eval "[ \$(rdma resource show cm_id | grep -c LISTEN) -ge 17 ]"
	meet serving
	meet finished
	kill $!
	wait $!
	wait_until eval "! rdma resource show cm_id | grep LISTEN"
	exit
fi
meet serving
cases=(check_only_reads bad_runs_are_refused measures)
[ "$KERNEL" = stock ] || cases+=(compares selftests)
(run_tests "${cases[@]}")
status=$?
meet finished
exit $status
