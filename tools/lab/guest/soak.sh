#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # run_case calls the functions
# soak.sh debug|kcsan MINUTES: go round all the faults, each under load and with
# allocations failing. Anything may fail meanwhile; afterwards everything must work.

# With kmemleak on top of KASAN, an emulated guest can take a minute to start a load.
# shellcheck disable=SC2034 # the selftests' library reads it
DEADLINE=240
# shellcheck source=/dev/null
. /opt/tests/rdma/cm_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/rds_lib.sh

FLAVOUR=$1 END=$(($2 * 60))
FAILERS=(/sys/kernel/debug/{failslab,fail_page_alloc})
BUDGET=1000000000

# Only allocations that a module asks for, which all of RDMA is.
aim_failures() {
	local failer
	for failer in "${FAILERS[@]}"; do
		echo 0 >"$failer/verbose"
		echo N >"$failer/ignore-gfp-wait"
		echo $BUDGET >"$failer/times"
		echo 8 >"$failer/stacktrace-depth"
		echo 0xffffffffa0000000 >"$failer/require-start"
		echo 0xffffffffff000000 >"$failer/require-end"
	done
}

# fail_allocations PERCENT
fail_allocations() {
	local failer
	[ "$FLAVOUR" = debug ] || return 0
	for failer in "${FAILERS[@]}"; do echo "$1" >"$failer/probability"; done
}

a_while() { pause "$((1 + RANDOM % 2)).$((RANDOM % 10))"; }

# shows cm_id|qp PATTERN
shows() { rdma resource show "$1" | grep "$2"; }

# disturb COMMAND...: then kill the programs whose process ids are in LOAD.
disturb() {
	local job
	defer fail_allocations 0
	a_while
	fail_allocations $((1 + RANDOM % 3))
	a_while
	"$@"
	a_while
	for job in "${LOAD[@]}"; do stop "$job"; done
	LOAD=()
	fail_allocations 0
}

# load COMMAND...: again and again, as a failed allocation may end it.
load() {
	# shellcheck disable=SC2016
	start "load${#LOAD[@]}" unshare --pid --kill-child bash -c 'while :; do "$@"; sleep 0.2; done' - "$@"
	LOAD+=("$PID")
}

for file in "$(dirname "$0")"/soak/*.sh; do
	# shellcheck source=/dev/null
	. "$file"
done

pinned() {
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_/ { n = $2 - n } END { print -n + 0 }' /proc/vmstat
}

nothing_is_pinned() { expect_eq "the pinned pages" "$(pinned)" 0; }

nothing_is_left() {
	wait_until eval "! rdma link show | grep ."
	[ "$FLAVOUR" != debug ] || expect_no_leaks
	# Their exit functions warn of what they still have.
	for module in rds_rdma rds ib_ipoib ib_umad rdma_ucm rdma_cm iw_cm ib_cm siw rdma_rxe ib_uverbs ib_uverbs_support ib_core; do
		[ ! -d /sys/module/$module ] || wait_until rmmod $module
	done
	[ "$FLAVOUR" != debug ] || expect_no_leaks
}

allocations_have_failed() {
	local failed=$((2 * BUDGET - $(<"${FAILERS[0]}/times") - $(<"${FAILERS[1]}/times")))
	echo "total: $failed allocations were made to fail"
	[ $failed -gt 0 ]
}

accesses_were_watched() {
	awk '{ n[$1] = $2 } END {
		print "total: KCSAN watched", n["setup_watchpoints:"], "accesses, and", n["data_races:"], "met another"
		exit !n["setup_watchpoints:"]
	}' /sys/kernel/debug/kcsan
}

judge() {
	echo "soak: $*" >/dev/kmsg
	run_case "$@" >"$TMP/.log" 2>&1
	sed 's/^/# /' "$TMP/.log"
	echo "# $(pinned) pages are pinned"
	if [ "$CASE_STATUS" = 0 ]; then ktap_test_pass "$*"; else ktap_test_fail "$*"; fi
}

# seeded NUMBER COMMAND...
seeded() {
	RANDOM=$1 LOAD=()
	"${@:2}"
}

mapfile -t SCENARIOS < <(printf '%s\n' "${SCENARIOS[@]}" | grep -F "${CASES//,/$'\n'}")
[ ${#SCENARIOS[@]} != 0 ] || fail "CASES=$CASES matches nothing"
make_tmp
if [ "$FLAVOUR" = debug ]; then aim_failures; else echo on >/sys/kernel/debug/kcsan; fi
for ((turn = 0; SECONDS < END || turn < ${#SCENARIOS[@]}; turn++)); do
	read -ra words <<<"${SCENARIOS[turn % ${#SCENARIOS[@]}]}"
	[ "${words[0]}" = storm_through ] || drop_pair
	judge seeded $((SEED * 1000 + turn)) "${words[@]}"
done
echo "# total: $turn turns of ${#SCENARIOS[@]} scenarios in $((SECONDS / 60)) minutes"
drop_pair
if [ "$FLAVOUR" = debug ]; then judge allocations_have_failed; else judge accesses_were_watched; fi
judge nothing_is_pinned
judge nothing_is_left
echo "# total: $(pinned) pages pinned without the modules"
ktap_set_plan $((KTAP_CNT_PASS + KTAP_CNT_FAIL))
ktap_finished
