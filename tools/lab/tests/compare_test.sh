#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The installed rdma-fabric compares saved runs, and draws them.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

V1=$HERE/run-v1.json
FABRIC="$IO/a prefix/bin/rdma-fabric"

# rejects PATTERN ARG...
rejects() {
	! "$FABRIC" "${@:2}" >log 2>&1 || fail "${*:2} succeeded"
	grep -q -- "$1" log || fail "${*:2}: $(<log)"
}

halved() { jq '.release = "new" | .topics[] = "active" | .samples[].value /= 2' "$V1" >after; }

version_1_opens() {
	halved
	"$FABRIC" compare "$V1" after | tr -s ' ' >table
	grep -qx 'latency, p99 ms lower 100 50 0.5 10% / 10%' table
	expect_eq "$(grep -c WARNING table)" 0
}

differences_are_warned_of() {
	jq '.setup.mtu = "9000" | del(.samples[2])' "$V1" >after
	"$FABRIC" compare "$V1" after >table
	grep -qx 'WARNING: the mtu differs: 1500 before, 9000 after.' table
	grep -qx 'WARNING: both ran on the same kernel.' table
	grep -qx "WARNING: only one file has 'links, busiest'." table
	grep -qx 'WARNING: no topic of the series was active for the second file.' table
	halved
	jq 'del(.samples[0])' "$V1" >once
	"$FABRIC" compare after once >table
	grep -qx 'WARNING: the first file has more of the series than the second.' table
	grep -qx 'WARNING: the runs differ: 2 before, 1 after.' table
	jq '.interrupted = true' after >short
	"$FABRIC" compare "$V1" short >table
	expect_eq "$(grep WARNING table)" 'WARNING: the run of the second file was interrupted.'
}

page_has_plots_and_plain_text() {
	jq --arg name "<b>'\`touch ran\`" '.samples[0, 1].name = $name' "$V1" >before
	"$FABRIC" compare before before --html page.html >/dev/null
	expect_eq "$(grep -c '^<svg' page.html)" 2
	grep -q '<td>&lt;b&gt;' page.html
	[ ! -e ran ]
	rejects 'not such a page' compare before before --html before
}

bad_files_are_refused() {
	head -c 300 "$V1" >truncated
	jq '.version = 2' "$V1" >newer
	jq 'del(.samples)' "$V1" >partial
	rejects 'is not a file' compare "$V1" missing
	rejects truncated compare truncated "$V1"
	rejects "not a result of 'rdma-fabric run'" compare "$V1" "$HERE/result-v1.json"
	rejects 'version 2' compare "$V1" newer
	rejects 'lacks fields' compare "$V1" partial
	rejects 'two result files' compare "$V1"
	rejects unrecognized compare --fast
	rejects 'takes a number' run --runs 0
}

"$HERE/../../deps.sh" plot && PREFIX="$IO/a prefix" "$HERE/../../host/install.sh" || exit
run_cases version_1_opens differences_are_warned_of page_has_plots_and_plain_text bad_files_are_refused
