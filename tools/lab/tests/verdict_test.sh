#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nothing but a real pass counts as one.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/report/tally.sh
. "$HERE/../../report/tally.sh"
# shellcheck source=tools/lab/qemu.sh
. "$HERE/../qemu.sh"
EXPECTED_SKIPS=expected-skips

# judged OUTPUT STATUS FAULT: print the closing line and its status.
judged() {
	echo 't: allowed' >expected-skips
	printf '%b' "$1" >out
	tally t out "$2" "$3" >verdicts
	summary verdicts && echo good || echo bad
}

is() { expect_eq "$(judged "$2" "$3" "${4:-}" | xargs)" "$1"; }

passes() { is '2 passed, 0 failed, 0 skipped good' '1..2\nok 1 a\nok 2 b\n' 0; }
failing_case() { is '1 passed, 1 failed, 0 skipped bad' '1..2\nok 1 a\nnot ok 2 b\n' 1; }
short_of_the_plan() { is '1 passed, 1 failed, 0 skipped bad' '1..2\nok 1 a\n' 0; }
zero_tests() { is '0 passed, 1 failed, 0 skipped bad' '1..0\n' 0; }
bad_exit_status() { is '1 passed, 1 failed, 0 skipped bad' '1..1\nok 1 a\n' 1; }
guest_fault_fails() { is '1 passed, 1 failed, 0 skipped bad' '1..1\nok 1 a\n' 0 timeout; }

skips() {
	is '1 passed, 0 failed, 1 skipped good' '1..2\nok 1 a\nok 2 allowed # SKIP\n' 0
	is '1 passed, 1 failed, 0 skipped bad' '1..2\nok 1 a\nok 2 b # SKIP\n' 0
	is '0 passed, 0 failed, 1 skipped bad' '1..1\nok 1 allowed # SKIP\n' 0
	is '0 passed, 1 failed, 0 skipped bad' '' 4
}

guest_faults() {
	: >qemu
	: >console
	expect_eq "$(guest_fault .)" 'the guest did not finish '
	echo 0 | tee status >tainted
	expect_eq "$(guest_fault .)" ''
	echo 512 >tainted
	expect_eq "$(guest_fault .)" 'kernel warning: taint 512'
	echo 124 >qemu-status
	expect_eq "$(guest_fault .)" timeout
	echo 'BUG: KASAN: x' >console
	expect_eq "$(guest_fault .)" 'kernel warning: BUG: KASAN: x'
}

run_cases passes failing_case short_of_the_plan zero_tests bad_exit_status guest_fault_fails skips guest_faults
