#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the benchmarks that B= names just before and just after each patch of the first
# topic in TOPIC=. The clock counts instructions, as one patch's gain is often smaller
# than the noise of the wall clock.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"
# shellcheck source=tools/lab/measure.sh
. "$LAB/measure.sh"

# The numbers in PATCH=, or else those of the patches that are not tests.
patch_numbers() {
	local n words
	IFS=', ' read -ra words <<<"${PATCH:-}"
	for n in "${words[@]}"; do patch_number "$topic" "$n"; done
	[ ${#words[@]} = 0 ] || return 0
	for n in "${!PATCHES[@]}"; do is_test "${PATCHES[n]}" || echo $((n + 1)); done
}

# measure_with N: the kernel that has the first N patches of the topic.
measure_with() {
	local kernel run
	[ ! -e "$logs/$1.json" ] || return 0
	kernel=$(LAB_UP_TO=$topic/$1 "$LAB/kernel.sh" perf patched)
	prepare_guest "$kernel"
	for ((run = 1; run <= RUNS; run++)); do
		step "Run $run of $RUNS with $1 of $topic" boot_benchmarks "$kernel" patched instructions "$logs/$1-$run" "${names[@]}"
		cat "$logs/$1-$run/samples" >>"$logs/$1.json"
	done
}

[ ${#NAMED[@]} != 0 ] || die "no topic is named." "Run: make bench-each TOPIC=name B=name"
[ -n "${B:-}" ] || die "no benchmark is named." "Add B=name; 'make bench B=list' shows the names."
bench_settings
topic=${NAMED[0]}
patches_of "$topic"
numbers=$(patch_numbers)
[ -n "$numbers" ] || die "$topic has only tests."
# A whole name means itself alone: cost-storm-10000 is too slow to come with cost-storm.
picked=$(for word in ${B//,/ }; do picked_by "$word" | grep -xF -- "$word" || picked_by "$word"; done)
mapfile -t names <<<"$picked"
need_baselines "$picked"

say_choice
"$TOOLS/deps.sh" source kernel tools guest
lock "bench-each-$topic"
logs=$CACHE/log/bench-each-$topic
rm -rf "$logs"
mkdir "$logs"
for n in $numbers; do
	measure_with $((n - 1))
	measure_with "$n"
done

echo "EMULATED (QEMU TCG), on one CPU whose clock counts instructions: a millisecond is a million of them."
echo "Each row has the value of every run before the patch, and after it."
for n in $numbers; do
	printf '\n%s\n' "$n. $(subject_of "${PATCHES[n - 1]}")"
	jq -nr --slurpfile before "$logs/$((n - 1)).json" --slurpfile after "$logs/$n.json" -f "$TOOLS/report/step.jq"
done
jq -rs '[.[].conditions[]?.text] | unique | select(. != []) | "", .[]' "$logs"/*.json
! jq -es 'any(.error)' "$logs"/*.json >/dev/null || die "some benchmarks broke; see FAILED above." "The logs are in $logs"
