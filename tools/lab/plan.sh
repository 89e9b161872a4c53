# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What "make test" runs, in which order, and with which settings.

# header FILE KEY: the value of a test's line "# KEY: value".
header() { sed -n "s/^# $2: //p" "$1"; }

# source_of NAME: the file of a selftest or of one of the lab's tests.
source_of() {
	case $1 in
	rdma:*) echo "$TESTS/rdma/$(grep -xE "$1(\.sh)?" "$TESTS/list" | cut -d: -f2)" ;;
	lab:*) echo "$LAB/tests/${1#*:}_test.sh" ;;
	*) echo /dev/null ;;
	esac
}

# without_slow [NAME...]: copy the names on standard input, less these and those with a "# Slow:" line.
without_slow() {
	local name
	while read -r name; do
		[[ " $* " == *" $name "* || -n $(header "$(source_of "$name")" Slow) ]] || echo "$name"
	done
}

# longest_first FILE: sort the names on standard input by the file's last "name seconds" for
# each. A selftest that has never run counts as long, and any other such test as short.
longest_first() {
	awk -v file="$1" 'BEGIN { while ((getline <file) > 0) took[$1] = $2 }
		{ print ($1 in took ? took[$1] : /^rdma:/ ? 99999 : 0), $1 }' | sort -snrk1,1 | cut -d' ' -f2
}

# guest_settings NUMBER_OF_TESTS: print the selftests' environment, as shell words.
guest_settings() {
	local name words=(WALL_CLOCK_DIR=/io)
	for name in SEED SEEDS MINUTES CYCLES FUZZ_FRAMES SOAK_CHANGES; do
		[ -z "${!name:-}" ] || { positive $name "${!name}"; words+=("$name=${!name}"); }
	done
	for name in LINK CASES; do
		[ -z "${!name:-}" ] || words+=("$name=$(printf %q "${!name}")")
	done
	[ -z "${T:-}" ] || words+=(RDMA_TESTS_SLOW=1)
	[ "$1" = 1 ] || words+=(CASES_MAY_MISS=1)
	echo "${words[*]}"
}

# time_limit: in seconds. A seeded test has two cases at most that each go on for MINUTES.
time_limit() { echo $((TIMEOUT + 2 * 60 * ${MINUTES:-0})); }

# had_nothing_to_run OUTPUT: CASES picked none of a test's cases, or all of them are slow.
had_nothing_to_run() {
	grep -qx '1\.\.0' "$1" && { [ -n "${CASES:-}" ] || grep -q '^# left out as slow' "$1"; }
}

# unmatched_words OUTPUT...: print a failing verdict for each word of CASES that is in no case's name.
unmatched_words() {
	local word words cases
	cases=$(sed -nE 's/^(not )?ok [0-9]+ //p' "$@" | sed 's/ *# .*//')
	IFS=, read -ra words <<<"${CASES:-}"
	for word in "${words[@]}"; do
		[[ $cases == *"$word"* ]] || echo "FAIL CASES: no case of these tests contains '$word'"
	done
}
