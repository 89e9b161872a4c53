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
	for script in kernel userspace; do echo "echo $PWD/tests" >$lab/$script.sh; done
	: >project/tools/deps.sh
	rm $lab/tests/*_test.sh
	install /bin/true $lab/tests/toy_test.sh
	cat >$lab/qemu.sh <<-'END'
		prepare_guest() { ACCEL=none; }
		guest_fault() { :; }
		boot() {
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

covers_name_the_tests() {
	toy_lab
	cover 10-toy 'Depends: none' 'Tests: plain, long'
	toy_topic 20-more 'Depends: 10-toy' 'Tests: counted'
	toy_topic 30-untested 'Depends: none'
	toy_topic 40-typo 'Depends: none' 'Tests: plian'
	expect_eq "$(passes TOPIC=10-toy)" 'plain_case clock= slow='
	expect_eq "$(lab test TOPIC=20-more T=list | xargs)" 'rdma:plain rdma:counted rdma:long'
	expect_eq "$(passes TOPIC=10-toy T=all)" 'long_case clock= slow=1,plain_case clock= slow=1'
	expect_eq "$(passes TOPIC=30-untested T=long)" 'long_case clock= slow=1'
	refused 'has a Tests: line' test TOPIC=30-untested
	refused "40-typo/cover.txt has 'plian'" test TOPIC=40-typo
}

bad_setting() {
	toy_lab
	refused 'MINUTES=soon is not a positive number' test MINUTES=soon
}

run_cases default_set named_test_runs_whole cases_over_several_tests covers_name_the_tests bad_setting
