#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the tests that T= picks. Each gets a fresh guest: a lockdep report
# switches lockdep off, and stock does not survive all of them.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"
# shellcheck source=tools/lab/tally.sh
. "$LAB/tally.sh"

all_tests() {
	local commit base tests
	base=$("$LAB/base.sh")
	commit=$("$LAB/series.sh")
	tests=$("$LAB/userspace.sh")
	repo_git diff --name-only "$base" "$commit" -- '*_kunit.c' | sed 's|.*/\(.*\)_kunit.c|kunit:\1|'
	sed 's/\.sh$//' "$tests/list"
	printf 'net-rds:%s\n' getsockopt tcp rdma
	printf '%s\n' "$LAB"/tests/*_test.sh | sed 's|.*/\(.*\)_test.sh|lab:\1|'
}

# cases_of NAME: empty for all of them.
cases_of() {
	if [ -n "${T:-}${CASES:-}" ]; then echo "${CASES:-}"; else sed -n "s/^$1: //p" "$LAB/default-cases"; fi
}

run_test() {
	local name=$1 io=$results/${1/:/-} start=$SECONDS status=0 fault='' program BOOT_ARGS=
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
		program=$(grep -xE "$name(\.sh)?" "$TESTS/list" | cut -d: -f2)
		BOOT_ARGS=$(sed -n 's/^# Kernel command line: //p' "$TESTS/rdma/$program")
		echo "cd /opt/tests/rdma && CASES=$(printf %q "$(cases_of "$name")") $settings ./$program" >"$io/job"
		;;
	esac
	if [ -e "$io/job" ]; then
		boot "$kernel" "$io" "$TIMEOUT" </dev/null
		fault=$(guest_fault "$io")
		status=$(cat "$io/status" 2>/dev/null) || true
	else
		IO=$io timeout --foreground "$TIMEOUT" "$LAB/tests/${name#*:}_test.sh" >"$io/out" 2>&1 </dev/null || status=$?
		[ $status != 124 ] || fault=timeout
	fi
	tally "$name" "$io/out" "$status" "$fault" >"$io/verdicts"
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

one_of KERNEL "${KERNEL:=patched}" patched stock hca
positive TIMEOUT "${TIMEOUT:=1800}"
positive GUESTS "${GUESTS:=$(($(nproc) > 4 ? 4 : $(nproc)))}"
export KERNEL
settings=
for name in SEED CYCLES FUZZ_FRAMES SOAK_CHANGES; do
	[ -z "${!name:-}" ] || { positive $name "${!name}"; settings+=" $name=${!name}"; }
done
"$LAB/packages.sh" source kernel tools guest
names=$(all_tests)
[ "${T:-}" != list ] || { echo "$names"; exit; }
case ${T:-} in
'') names=$(grep -vxFf <(sed -n 's/: -$//p' "$LAB/default-cases") <<<"$names") ;;
all) ;;
*) names=$(pick T "$T" "$names") ;;
esac

kernel=$("$LAB/kernel.sh" debug "$KERNEL")
[[ $names != *lab:interop* ]] || "$LAB/kernel.sh" debug stock >/dev/null
prepare_guest "$kernel"
lock "test-$KERNEL"
results=$CACHE/log/test-$KERNEL
rm -rf "$results"
mkdir "$results"
say "Testing the $KERNEL kernel ($ACCEL)"
[ -n "${T:-}" ] || say "This is the default set; T=all runs every case."

# Background jobs ignore Ctrl-C; QEMU does not.
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
for name in $names; do
	while [ "$(jobs -rp | wc -l)" -ge "$GUESTS" ]; do wait -n || true; done
	run_test "$name" &
done
wait
for name in $names; do
	cat "$results/${name/:/-}/verdicts" 2>/dev/null || echo "FAIL $name: no verdict"
done >"$results/verdicts"
grep ^FAIL "$results/verdicts" || true
summary "$results/verdicts"
