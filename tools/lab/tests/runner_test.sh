#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test" from end to end, with toy selftests and no kernel or guest.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"
unset SEED SEEDS MINUTES LINK CASES CLOCK TIMEOUT

# toy_selftest NAME HEADER: its one case, NAME_case, prints its settings.
toy_selftest() {
	echo "rdma:$1.sh" >>tests/list
	install /dev/stdin "tests/rdma/$1.sh" <<-END
		#!/bin/bash
		$2
		[[ $1_case == *\$CASES* ]] || { echo 1..0; exit; }
		echo 1..1
		echo "ok 1 $1_case clock=\$CLOCK slow=\$RDMA_TESTS_SLOW"
	END
}

toy_lab() {
	local lab=project/tools/lab script
	toy_project
	mkdir -p tests/rdma
	toy_selftest plain ''
	toy_selftest counted '# Clock: instructions'
	toy_selftest long '# Slow: it waits.'
	git clone -q --bare linux cache/linux.git
	for script in base series; do echo 'echo HEAD' >project/tools/queue/$script.sh; done
	echo "echo $PWD/tests" >$lab/kernel.sh
	echo "echo $PWD/tests; echo \"\${TESTS_OF:-all}\" >$PWD/built" >$lab/userspace.sh
	: >project/tools/deps.sh
	rm $lab/tests/*_test.sh
	install /bin/true $lab/tests/toy_test.sh
	cat >$lab/qemu.sh <<-'END'
		. "$TOOLS/report/warnings.sh"
		prepare_guest() { export ACCEL=tcg TCG_THREADS=multi; }
		guest_fault() { kernel_warnings "$1/console"; cat "$1/qemu" 2>/dev/null || true; }
		boot() {
			for file in console qemu; do
				[ ! -e "$TESTS/$file-$TCG_THREADS" ] || cp "$TESTS/$file-$TCG_THREADS" "$2/$file"
			done
			grep '^cd /opt/tests' "$2/job" | sed "s|/opt/tests|$TESTS|" | CLOCK=$CLOCK bash >"$2/out" || true
			echo 0 >"$2/status"
		}
	END
}

# passes MAKE_ARGS...: print the toy selftests' cases that passed.
passes() {
	lab test "$@" >log 2>&1 || fail "make test $*: $(<log)"
	sed -n 's/^PASS rdma:[a-z]*: //p' log | sort | paste -sd,
}

default_set() {
	toy_lab
	expect_eq "$(passes)" 'counted_case clock=instructions slow=,plain_case clock= slow='
}

named_test_runs_whole() {
	toy_lab
	expect_eq "$(passes T=long)" 'long_case clock= slow=1'
}

cases_over_several_tests() {
	toy_lab
	expect_eq "$(passes T=rdma: CASES=plain)" 'plain_case clock= slow=1'
	refused "no case of these tests contains 'typo'" test T=rdma: CASES=typo
}

# topic_with_test TOPIC TEST LINE...
topic_with_test() {
	commit author "tools/testing/selftests/rdma/$2.sh" "$2"
	git -C author format-patch -q -1 -o "$PWD/project/patches/$1"
	cover "$1" "${@:3}"
}

topics_run_their_own_tests() {
	toy_lab
	topic_with_test 05-tools plain 'Status: tool' 'Depends: none'
	cover 10-toy 'Status: fixes' 'Depends: none'
	topic_with_test 20-more counted 'Status: feature' 'Depends: 10-toy'
	expect_eq "$(passes TOPIC=20-more)" 'counted_case clock=instructions slow='
	expect_eq "$(<built)" '10-toy 20-more 05-tools'
	expect_eq "$(passes TOPIC=10-toy)" 'plain_case clock= slow='
	expect_eq "$(passes TOPIC=10-toy T=long)" 'long_case clock= slow=1'
	expect_eq "$(passes SET=fixes)" 'counted_case clock=instructions slow=,plain_case clock= slow='
	expect_eq "$(<built)" '10-toy 05-tools'
}

bad_setting() {
	toy_lab
	refused 'MINUTES=soon is not a positive number' test MINUTES=soon
}

# trap_after BYTE: the console of a guest that traps after that byte of its code.
trap_after() { printf '[ 5.0] %s\r\n' 'Oops: int3: 0000 [#1] SMP' "Code: 93 03 $1 <1f> 44 00 00"; }

stale_code_runs_again() {
	toy_lab
	trap_after 0f >tests/console-multi
	expect_eq "$(passes T=plain)" 'plain_case clock= slow=1'
	grep -q 'the emulator failed' log
	grep -q int3 cache/log/test-patched/rdma-plain.crashed/console
	trap_after 0f >tests/console-single
	refused 'FAIL rdma:plain.*int3' test T=plain
}

emulator_abort_runs_again() {
	toy_lab
	echo "qemu-system-x86_64: system/physmem.c:2678: iotlb_to_section: Assertion 'x' failed." >tests/qemu-multi
	expect_eq "$(passes T=plain)" 'plain_case clock= slow=1'
	echo 'BUG: KASAN: x' >tests/console-multi
	refused 'FAIL rdma:plain.*KASAN' test T=plain
}

other_crashes_fail() {
	toy_lab
	trap_after cc >tests/console-multi
	refused 'FAIL rdma:plain.*int3' test T=plain
	{ echo 'BUG: KASAN: x'; trap_after 0f; } >tests/console-multi
	refused 'FAIL rdma:plain.*KASAN' test T=plain
}

# The toy test fails only with parallel CPUs, so a second run would pass.
warning_of_the_other_guest_fails() {
	toy_lab
	trap_after 0f >tests/trap
	install /dev/stdin project/tools/lab/tests/toy_test.sh <<-END
		#!/bin/bash
		echo 1..1
		[ "\$TCG_THREADS" = multi ] || { echo ok 1 pair; exit; }
		mkdir "\$IO"/{1,2}
		cp $PWD/tests/trap "\$IO/1/console"
		cp $PWD/tests/other "\$IO/2/console"
		exit 1
	END
	: >tests/other
	lab test T=lab:toy
	echo 'BUG: KASAN: x' >tests/other
	refused 'FAIL lab:toy' test T=lab:toy
}

run_cases default_set named_test_runs_whole cases_over_several_tests topics_run_their_own_tests bad_setting \
	stale_code_runs_again emulator_abort_runs_again other_crashes_fail warning_of_the_other_guest_fails
