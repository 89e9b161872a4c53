#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test" runs what it was asked for, and says so if that is nothing.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/plan.sh
. "$HERE/../plan.sh"
unset SEED SEEDS MINUTES LINK CASES CYCLES FUZZ_FRAMES SOAK_CHANGES
LAB=. TESTS=.

# In place of the lab's, which needs a cache.
positive() { [[ $2 =~ ^[1-9][0-9]*$ ]] || fail "$1 is not a positive number"; }

toy_tests() {
	mkdir rdma tests
	printf 'rdma:%s.sh\n' quick quicker long upstream >list
	touch rdma/{quick,upstream}.sh tests/short_test.sh
	echo '# Clock: instructions' >rdma/quicker.sh
	echo '# Slow: it waits.' | tee rdma/long.sh >tests/pair_test.sh
}

slow_tests_are_left_out() {
	toy_tests
	expect_eq "$(printf '%s\n' kunit:a rdma:{quick,long,upstream} net-rds:{tcp,rdma} lab:{short,pair} |
		without_slow rdma:upstream net-rds:tcp | xargs)" 'kunit:a rdma:quick net-rds:rdma lab:short'
}

clock_comes_from_the_header() {
	toy_tests
	expect_eq "$(header "$(source_of rdma:quicker)" Clock)" instructions
	expect_eq "$(header "$(source_of rdma:quick)" Clock)" ''
}

longest_start_first() {
	printf '%s\n' kunit:a rdma:{b,c,d} lab:e >names
	expect_eq "$(longest_first none <names | xargs)" 'rdma:b rdma:c rdma:d kunit:a lab:e'
	printf '%s\n' 'rdma:b 500' 'rdma:c 100' 'lab:e 20' 'rdma:b 9' >took
	expect_eq "$(longest_first took <names | xargs)" 'rdma:d rdma:c lab:e rdma:b kunit:a'
}

settings_reach_the_guest() {
	expect_eq "$(guest_settings 2)" 'WALL_CLOCK_DIR=/io CASES_MAY_MISS=1'
	expect_eq "$(T=a SEED=3 SEEDS=2 MINUTES=30 LINK=loss guest_settings 1)" \
		'WALL_CLOCK_DIR=/io SEED=3 SEEDS=2 MINUTES=30 LINK=loss RDMA_TESTS_SLOW=1'
	expect_eq "$(bash -c "$(CASES='lost req,a;b' guest_settings 1) printenv CASES")" 'lost req,a;b'
	! (MINUTES=soon guest_settings 1) || fail "MINUTES=soon was accepted"
}

minutes_add_to_the_limit() {
	expect_eq "$(TIMEOUT=100 time_limit)" 100
	expect_eq "$(TIMEOUT=100 MINUTES=30 time_limit)" 3700
}

empty_plan_needs_a_reason() {
	echo 1..0 >out
	! had_nothing_to_run out || fail "an empty plan was accepted"
	CASES=word had_nothing_to_run out
	echo '# left out as slow: soak' >>out
	had_nothing_to_run out
	echo '1..0 # SKIP no jq' >out
	! CASES=word had_nothing_to_run out || fail "a skip was accepted"
}

word_must_match_somewhere() {
	printf '%s\n' 1..1 'ok 1 lost req' '# typo' >a
	printf '%s\n' 1..2 'not ok 1 backlog' 'ok 2 other # SKIP typo' >b
	expect_eq "$(unmatched_words a b)" ''
	expect_eq "$(CASES='lost req,backlog' unmatched_words a b)" ''
	expect_eq "$(CASES=lost,typo unmatched_words a b)" "FAIL CASES: no case of these tests contains 'typo'"
}

run_cases slow_tests_are_left_out clock_comes_from_the_header longest_start_first settings_reach_the_guest \
	minutes_add_to_the_limit empty_plan_needs_a_reason word_must_match_somewhere
