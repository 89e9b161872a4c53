#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the tests that T= picks. Each gets a fresh guest: a lockdep report
# switches lockdep off, and stock does not survive all of them.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"
# shellcheck source=tools/report/tally.sh
. "$TOOLS/report/tally.sh"
# shellcheck source=tools/lab/plan.sh
. "$LAB/plan.sh"

# Upstream's tests that run only with T=. A slow test of our own has a "# Slow:" line instead.
UPSTREAM_SLOW=(rdma:rxe_netns_names net-rds:tcp)

all_tests() {
	local commit base
	base=$("$QUEUE/base.sh")
	commit=$("$QUEUE/series.sh" "${CHOSEN[@]}")
	repo_git diff --name-only "$base" "$commit" -- '*_kunit.c' | sed 's|.*/\(.*\)_kunit.c|kunit:\1|'
	sed 's/\.sh$//' "$TESTS/list"
	printf 'net-rds:%s\n' getsockopt tcp rdma
	[ -n "$CHOICE" ] || printf '%s\n' "$LAB"/tests/*_test.sh | sed 's|.*/\(.*\)_test.sh|lab:\1|'
}

# The topics that bring the selftests' library and tools.
tool_topics() {
	local topic
	for topic in $(all_topics); do [ "$(cover_field "$topic" Status)" != tool ] || echo "$topic"; done
}

# only_emulator_failed IO_DIR: whether a guest of that test died of the emulator's parallel CPUs,
# with no failed case and no other kernel warning in any of its guests.
only_emulator_failed() {
	local guest crashed=
	[[ $ACCEL == tcg && $TCG_THREADS == multi ]] || return 1
	! grep -aq '^not ok' "$1/out" || return 1
	for guest in "$1" "$1"/[12]; do
		if hit_removed_breakpoint "$guest/console"; then
			crashed=1
		elif [ -n "$(kernel_warnings "$guest/console")" ]; then
			return 1
		elif grep -qs 'Assertion .* failed' "$guest/qemu"; then
			crashed=1
		fi
	done
	[ -n "$crashed" ]
}

run_test() {
	local name=$1 io=$results/${1/:/-} start=$SECONDS status=0 fault='' program clock BOOT_ARGS='' CLOCK=${CLOCK:-}
	mkdir "$io"
	case $name in
	kunit:*) echo "bash /lab/kunit.sh ${name#*:}" >"$io/job" ;;
	net-rds:getsockopt) echo "modprobe rds_tcp && /opt/tests/net/rds/getsockopt" >"$io/job" ;;
	# Its wrapper, rds_run.sh, only adds checks that need a kernel source tree.
	net-rds:*)
		echo "modprobe -a veth sch_netem rdma_rxe rds_${name#*:} &&
			python3 -B /opt/tests/net/rds/test.py -T ${name#*:}" >"$io/job"
		;;
	rdma:*)
		program=$(source_of "$name")
		BOOT_ARGS=$(header "$program" 'Kernel command line')
		clock=$(header "$program" Clock)
		CLOCK=${clock:-$CLOCK}
		echo "cd /opt/tests/rdma && $settings ./${program##*/}" >"$io/job"
		;;
	esac
	if [ -e "$io/job" ]; then
		boot "$kernel" "$io" "$(time_limit)" </dev/null
		fault=$(guest_fault "$io")
		status=$(cat "$io/status" 2>/dev/null) || true
	else
		IO=$io timeout --foreground "$TIMEOUT" "$(source_of "$name")" >"$io/out" 2>&1 </dev/null || status=$?
		[ $status != 124 ] || fault=timeout
	fi
	if only_emulator_failed "$io"; then
		mv "$io" "$io.crashed"
		say "Notice: the emulator failed, so $name runs again with CPUs that take turns. See $io.crashed"
		TCG_THREADS=single run_test "$name"
		return
	fi
	if [ "$status$fault" = 0 ] && had_nothing_to_run "$io/out"; then
		: >"$io/verdicts"
	else
		tally "$name" "$io/out" "$status" "$fault" >"$io/verdicts"
	fi
	[ -n "${CASES:-}${MINUTES:-}" ] || echo "$name $((SECONDS - start))" >>"$durations"
	{
		cat "$io/verdicts"
		if grep -q ^FAIL "$io/verdicts"; then
			{ grep -avE '^(not )?ok ' "$io/out" || true; } | tail -n 30 | sed 's/^/     | /'
			echo "     Output and console: $io"
		fi
		echo "     $name took $(elapsed $((SECONDS - start)))"
	} >"$io/report"
	cat "$io/report"
}

one_of KERNEL "${KERNEL:=patched}" "${KNOWN_KERNELS[@]}"
positive TIMEOUT "${TIMEOUT:=1800}"
positive GUESTS "${GUESTS:=$(($(nproc) > 4 ? 4 : $(nproc)))}"
export KERNEL
say_choice
"$TOOLS/deps.sh" source kernel tools guest
mapfile -t tools < <(tool_topics)
# A later topic's cases would fail without that topic.
[ -z "$CHOICE" ] || export TESTS_OF="${CHOSEN[*]} ${tools[*]}"
TESTS=$("$LAB/userspace.sh")
names=$(all_tests)
if [[ -n $CHOICE && -z ${SET:-}${T:-} ]]; then
	names=$(own_tests "${NAMED[@]}")
	[ -n "$names" ] || names=$(own_tests "${tools[@]}")
fi
[ "${T:-}" != list ] || { echo "$names"; exit; }
case ${T:-} in
'') names=$(without_slow "${UPSTREAM_SLOW[@]}" <<<"$names") ;;
all) ;;
*) names=$(pick T "$T" "$names") ;;
esac
[ -n "$names" ] || die "all of those tests are slow." "T=all runs them."
settings=$(guest_settings "$(wc -l <<<"$names")")
durations=$CACHE/durations-$KERNEL${T:+-whole}

kernel=$("$LAB/kernel.sh" debug "$KERNEL")
[[ $names != *lab:interop* ]] || "$LAB/kernel.sh" debug stock >/dev/null
prepare_guest "$kernel"
run=test-$KERNEL${CHOICE:+-$(release_name)}
lock "$run"
results=$CACHE/log/$run
rm -rf "$results"
mkdir "$results"
say "Testing the $KERNEL kernel ($ACCEL)"
[ -n "${T:-}" ] || say "Slow tests and cases are left out; T=all runs them too."

# Background jobs ignore Ctrl-C; QEMU does not.
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
for name in $(longest_first "$durations" <<<"$names"); do
	while [ "$(jobs -rp | wc -l)" -ge "$GUESTS" ]; do wait -n || true; done
	run_test "$name" &
done
wait
for name in $names; do
	cat "$results/${name/:/-}/verdicts" 2>/dev/null || echo "FAIL $name: no verdict"
done >"$results/verdicts"
unmatched_words "$results"/*/out >>"$results/verdicts"
grep ^FAIL "$results/verdicts" || true
summary "$results/verdicts"
