#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run suites and kernel consumers that we did not write on stock and patched, and fail on what got worse.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"

# run_suite SUITE KERNEL: its folder gets verdicts, as "PASSED|FAILED|CORRUPT|ERROR|SKIPPED name".
run_suite() {
	local io=$logs/$1-$2
	mkdir "$io"
	case $1 in
	consumers | subnet | middleware) echo "bash /lab/$1.sh" ;;
	*) echo "bash /lab/outside.sh $1" ;;
	esac >"$io/job"
	touch "$io/verdicts"
	boot "${kernels[$1 $2]}" "$io" "$TIMEOUT"
	guest_fault "$io" >"$io/fault"
}

run_both() {
	run_suite "$1" "$2" &
	run_suite "$1" patched
	wait
}

# judge SUITE BASELINE
judge() {
	local before=$logs/$1-$2 after=$logs/$1-patched
	[ ! -s "$before/fault" ] || echo "$1, $2: $(<"$before/fault")"
	awk -v suite="$1" -v baseline="$2" -v fault="$(<"$after/fault")" '
		function worse(why) { print "WORSE", suite ":", why; failed = 1 }
		function counts(n) { return n["PASSED"] + 0 " passed, " n["FAILED"] + n["CORRUPT"] + n["ERROR"] " failed, " n["SKIPPED"] + 0 " skipped" }
		FILENAME == ARGV[1] { old[$2] = $1; olds[$1]++; next }
		{ new[$2] = $1; news[$1]++ }
		END {
			for (name in old)
				if (old[name] == "PASSED" && new[name] != "PASSED" || old[name] == "SKIPPED" && new[name] ~ /FAILED|ERROR/)
					worse(name " was " old[name] ", is " (new[name] == "" ? "missing" : new[name]))
			for (name in new)
				if (new[name] == "CORRUPT")
					worse(name " read wrong data")
				else if (suite ~ /consumers|subnet|middleware/ && new[name] == "FAILED" && old[name] == "FAILED")
					worse(name " must pass, although it fails on " baseline " too")
				else if (!(name in old) && new[name] ~ /FAILED|ERROR/)
					worse(name " is " new[name] ", and did not run on " baseline)
			if (fault != "") worse(fault)
			if (!olds["PASSED"]) worse("nothing passed on " baseline ", so there is nothing to compare")
			print suite ":", baseline, counts(olds) "; patched", counts(news)
			exit failed
		}' "$before/verdicts" "$after/verdicts"
}

positive TIMEOUT "${TIMEOUT:=3600}"
suites=$(printf '%s\n' nvme roce ib subnet middleware consumers)
[ "${T:-}" != list ] || { echo "$suites"; exit; }
[ -z "${T:-}" ] || suites=$(pick T "$T" "$suites")
"$TOOLS/deps.sh" source kernel tools guest
declare -A kernels baseline=([nvme]=stock [roce]=stock [ib]=hca [subnet]=hca [middleware]=stock [consumers]=stock)
declare -A flavour=([nvme]=perf [roce]=perf [ib]=perf [subnet]=perf [middleware]=perf [consumers]=debug)
for suite in $suites; do
	for which in patched "${baseline[$suite]}"; do
		kernels[$suite $which]=$("$LAB/kernel.sh" "${flavour[$suite]}" "$which")
	done
done
lock test-outside
logs=$CACHE/log/test-outside
rm -rf "$logs"
mkdir "$logs"

status=0
for suite in $suites; do
	case $suite in
	consumers) packages=nfs-kernel-server ;;
	subnet | middleware) packages=$CLUSTER_PACKAGES ;;
	*) packages=nvme-cli,python3-pyverbs,python3-pytest-forked,python3-pytest-timeout ;;
	esac
	prepare_guest "${kernels[$suite patched]}" "$packages"
	step "Running $suite" run_both "$suite" "${baseline[$suite]}"
	judge "$suite" "${baseline[$suite]}" || status=1
done
[ $status = 0 ] || die "something got worse." "The output is in $logs"
say "Nothing got worse."
