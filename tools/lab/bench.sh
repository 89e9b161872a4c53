#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the benchmarks that B= picks on stock and patched, save the result and print it.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"
# shellcheck source=tools/lab/measure.sh
. "$LAB/measure.sh"

# A result has a column for the baseline, whichever kernel that is.
column_of() { if [ "$1" = patched ]; then echo patched; else echo stock; fi; }

# measure KERNEL CLOCK IO_DIR NAME...: one boot.
measure() {
	local which=$1 io=$3
	boot_benchmarks "${kernels[$which]}" "$@"
	jq -c --arg kernel "$(column_of "$which")" --arg baseline "$baseline" --argjson run "$run" --arg first "$(column_of "${order[0]}")" \
		'. + {$kernel, $baseline, $run, $first}' "$io/samples" >"$io/done.new"
	mv "$io/done.new" "$io/done"
}

describe_baseline() {
	local PATCHES=() topics patch count=0
	topics=$(needed "${BASELINE_TOPIC[$1]}")
	# shellcheck disable=SC2086 # one word each
	patches_of $topics
	for patch in "${PATCHES[@]}"; do is_test "$patch" || count=$((count + 1)); done
	jq -n --arg name "$1" --arg title "${BASELINE_TITLE[$1]}" --argjson patches $count '{($name): {$title, $patches}}'
}

describe_kernel() {
	jq -n --arg name "$1" --arg release "$(ls "${kernels[$1]}/lib/modules")" --arg commit "${commits[$1]}" \
		--rawfile config "${kernels[$1]}/config" \
		'{($name): {$release, $commit, config: $config | split("\n") | map(select(startswith("CONFIG_")))}}'
}

save() {
	local which
	for which in "${wanted[@]}"; do describe_kernel "$which"; done >"$logs/kernels"
	jq -s -L "$TOOLS/report" -f "$LAB/bench.jq" --slurpfile kernels "$logs/kernels" \
		--arg date "$(date -u +%FT%TZ)" --arg command "make bench B=$B RUNS=$RUNS${RDS_POOL:+ RDS_POOL=$RDS_POOL}${CHOICE:+ $CHOICE}" \
		--arg project "$(git -C "$TOP" describe --always --dirty 2>/dev/null || true)" \
		--arg cpu "$(sed -n 's/^model name\s*: //p' /proc/cpuinfo | sort -u)" --argjson cores "$(nproc)" \
		--argjson memory_mib "$(awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo)" \
		--arg host "$(uname -srm)" --arg qemu "$("$QEMU" --version | sed -n 1p)" \
		--arg compiler "$(gcc --version | sed -n 1p)" --arg accel "$ACCEL" --argjson guest_cpus "${CPUS:-2}" \
		--arg packages "$(dpkg-query --admindir="$ROOTFS/var/lib/dpkg" -W perftest rdmacm-utils 2>/dev/null || true)" \
		--argjson baselines "$baselines" --arg boot_args "${BOOT_ARGS:-}" --arg tcg_threads "$TCG_THREADS" \
		"${boots[@]}" >"$RESULT.new"
	mv "$RESULT.new" "$RESULT"
	rm "$logs/plan"
}

bench_settings
case ${B:=headline} in
list) echo "$catalogue"; exit ;;
all) names=$(awk '{ print $1 }' <<<"$catalogue") ;;
headline) names=$(awk '$2 == "headline" { print $1 }' <<<"$catalogue") ;;
*) names=$(picked_by "$B") ;;
esac
need_baselines "$names"
wanted=(stock "${BASELINES[@]}" patched)
: "${RESULT:=$TOP/results/bench-$(date -u +%Y%m%d-%H%M%S).json}"
[ ! -e "$RESULT" ] || die "$RESULT exists already." "Name another file, or print that one with 'make report'."
mkdir -p "$(dirname "$RESULT")"
need_space "$(dirname "$RESULT")" 5 "the result"

say_choice
"$TOOLS/deps.sh" source kernel tools guest
# A conflict should show before the first long build, not after it.
declare -A commits kernels
for which in "${wanted[@]}"; do commits[$which]=$(kernel_commit "$which"); done
for which in "${wanted[@]}"; do kernels[$which]=$("$LAB/kernel.sh" perf "$which"); done
baselines=$(for which in "${BASELINES[@]}"; do describe_baseline "$which"; done | jq -s add)
prepare_guest "${kernels[stock]}"
[ "$(kernel_commit patched)" = "${commits[patched]}" ] || die "the series changed during the build." "Run the command again."

# An interrupted run of the same plan keeps its finished boots, but for half a pair on the wall clock.
lock bench
logs=$CACHE/log/bench
plan=$({
	echo "${kernels[*]} $TESTS $ROOTFS $ACCEL $TCG_THREADS ${CPUS:-} ${RDS_POOL:-} ${BOOT_ARGS:-} $names"
	cat "$TOOLS/report/rows.sh" "$LAB"/guest/{bench,bench/*}.sh
} | digest)
[ "$(cat "$logs/plan" 2>/dev/null)" = "$plan" ] || rm -rf "$logs"
mkdir -p "$logs"
echo "$plan" >"$logs/plan"
boots=()

# The two boots of a pair follow each other, and the kernels take turns to go first,
# so that a drift in the host's speed favours neither.
for ((run = 1; run <= RUNS; run++)); do
	for group in {wall,instructions}-{stock,hca,model}; do
		clock=${group%-*} baseline=${group#*-}
		mapfile -t picked < <(awk -v group="$group" '$3 "-" $4 == group { print $1 }' <<<"$catalogue" | grep -xF "$names")
		[ ${#picked[@]} != 0 ] || continue
		if ((run % 2)); then order=("$baseline" patched); else order=(patched "$baseline"); fi
		[[ $clock != wall || -e $logs/$run-$group-${order[1]}/done ]] || rm -f "$logs/$run-$group-${order[0]}/done"
		for which in "${order[@]}"; do
			io=$logs/$run-$group-$which
			boots+=("$io/done")
			[ -e "$io/done" ] ||
				step "Run $run of $RUNS: $which, $clock" measure "$which" "$clock" "$io" "${picked[@]}"
		done
	done
done

save
RESULT=$RESULT "$TOOLS/report/report.sh"
say "Saved as $RESULT"
! jq -e 'any(.rows[]; .errors != [])' "$RESULT" >/dev/null ||
	die "some benchmarks broke; see FAILED above." "The logs are in $logs"
