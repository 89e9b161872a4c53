# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Run benchmarks in one guest.

# boot_benchmarks KERNEL_DIR KERNEL CLOCK IO_DIR NAME...: leave their rows in
# IO_DIR/samples. A guest that breaks becomes a failed row.
boot_benchmarks() {
	local kernel=$1 which=$2 clock=$3 io=$4 fault memory=()
	shift 4
	rm -rf "$io"
	mkdir "$io"
	echo "KERNEL=$which CLOCK=$clock RDS_POOL=${RDS_POOL:-} bash /lab/bench.sh $*" >"$io/job"
	touch "$io/samples"
	# The largest job holds 50,000 connections, and each IPoIB interface fills its receive rings.
	[[ ! " $* " =~ \ (job-growth-160|subnet-size-64)\  ]] || memory=(-m 6G)
	CLOCK=$clock boot "$kernel" "$io" "$TIMEOUT" "${memory[@]}"
	cat "$io/out"
	! grep -q 'terminating on signal 2' "$io/qemu" || die "interrupted."
	fault=$(guest_fault "$io")
	[ -z "$fault" ] || jq -nc --arg name "$fault" --arg clock "$clock" \
		'{$name, benchmark: "guest", $clock, unit: "", better: "", commands: [], error: true}' >>"$io/samples"
}

# Check the variables of every benchmark run, and set $catalogue.
bench_settings() {
	positive RUNS "${RUNS:=2}"
	positive TIMEOUT "${TIMEOUT:=3600}"
	[ -z "${RDS_POOL:-}" ] || positive RDS_POOL "$RDS_POOL"
	catalogue=$(bash "$LAB/guest/bench.sh" --list)
}

# picked_by WORDS: the names of the benchmarks that contain one of them.
picked_by() { pick B "$1" "$(awk '{ print $1 }' <<<"$catalogue")"; }

# need_baselines NAMES: check that the choice can run them, and set BASELINES to those they have besides stock.
need_baselines() {
	local baseline name
	BASELINES=()
	for baseline in hca model; do
		name=$(awk -v baseline=$baseline '$4 == baseline { print $1 }' <<<"$catalogue" | grep -xF "$1") || continue
		need_baseline $baseline "the benchmark ${name%%$'\n'*}"
		BASELINES+=("$baseline")
	done
}
