#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Saved results open, and anything else gets an error that says why.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

V1=$HERE/result-v1.json

version_1_opens() {
	toy_project
	lab report RESULT="$V1" | tr -s ' ' >table
	grep -q EMULATED table
	grep -qx 'plain ms lower 100 25 0.25 10% / 0%' table
	grep -qx 'given up ms lower >6000 3 <0.0005 - / -' table
	grep -qx 'broken - FAILED - - / -' table
}

# The fixture is as the first release wrote it: with a baseline and series, but no pairs or conditions.
version_1_opens_whole() {
	toy_project
	lab report RESULT="$HERE/result-v1-series.json" HTML="$PWD/page" | tr -s ' ' >table
	grep -qx 'latency, p99 ms lower 100 50 0.5 10% / 10%' table
	grep -qxF 'queries [1] count lower 128 0 0 - / -' table
	grep -q '^\[1\] The baseline is not stock' table
	grep -q 'records neither pairs of runs nor conditions' table
	expect_eq "$(grep -c '^<svg' page)" 2
	expect_eq "$(grep -c '^<tr><td>' page)" 3
}

bad_files_are_refused() {
	toy_project
	head -c 300 "$V1" >truncated
	echo '{"rows": []}' >foreign
	jq '.version = 2' "$V1" >newer
	jq 'del(.rows)' "$V1" >partial
	: >empty
	refused 'is not a file' report RESULT="$PWD/missing"
	refused truncated report RESULT="$PWD/truncated"
	refused 'not a result' report RESULT="$PWD/foreign"
	refused 'not a result' report RESULT="$PWD/empty"
	refused 'version 2' report RESULT="$PWD/newer"
	refused 'lacks fields' report RESULT="$PWD/partial"
}

bench_refuses_before_it_builds() {
	toy_project
	refused 'matches nothing' bench B=nonsense
	refused 'not a positive number' bench RUNS=0
	refused 'exists already' bench RESULT="$V1"
}

run_cases version_1_opens version_1_opens_whole bad_files_are_refused bench_refuses_before_it_builds
