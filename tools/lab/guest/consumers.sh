#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # run_case calls the functions
# Take NVMe, NFS, SRP and RNBD through each fault together. /io/verdicts gets
# "PASSED|FAILED|CORRUPT consumer/phase".

# shellcheck disable=SC2034 # the selftests' library reads it
DEADLINE=75
# shellcheck source=/dev/null
. /opt/tests/rdma/ib_lib.sh
# shellcheck source=tools/lab/guest/consumers/rig.sh
. /lab/consumers/rig.sh

# judge PHASE: sets BROKEN.
judge() {
	local name verdict good
	BROKEN=()
	for name in "${CONSUMERS[@]}"; do
		verdict=PASSED
		[ ! -e "$TMP/$name.trouble" ] || { verdict=FAILED; BROKEN+=("$name"); }
		(data_is_right "$name") || verdict=CORRUPT
		rm -f "$TMP/$name.trouble"
		: >"$TMP/$name.wrong"
		echo "$verdict $name/$1" >>/io/verdicts
		rounds "$name" good
		good=$ROUNDS
		rounds "$name" failed
		echo "$SECONDS s: $verdict $name/$1, after $good good and $ROUNDS failed rounds in all"
	done
}

# One phase's failure must not decide the next verdict.
restart_broken() {
	local CONSUMERS=("${BROKEN[@]}")
	each disconnect
	each connect
}

# On a clean link no I/O may fail, and the client must be on its own device.
runs_cleanly() {
	traffic_flows "$1"
	has_new_connection "$1" >/dev/null
	[ ! -e "$TMP/$1.failed" ] || fail "$(<"$TMP/$1.errors")"
}

suite() {
	local fault
	consumer_rig "${ALL_CONSUMERS[@]}"
	each connect
	each runs_cleanly
	judge transfer
	for fault in "${CONSUMER_FAULTS[@]}"; do
		restart_broken
		echo "consumers: $fault" >/dev/kmsg
		"$fault"
		"after_$fault"
		each traffic_flows
		judge "$fault"
	done
	end_consumer_rig
	judge teardown
}

make_tmp
run_case suite
[ "$CASE_STATUS" = 0 ] || echo "FAILED all/finished" >>/io/verdicts
exit "$CASE_STATUS"
