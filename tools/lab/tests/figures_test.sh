#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make figures" writes the published figures from the result files, and the check finds stale ones.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

FILES=project/Documentation/results

toy_manual() {
	toy_project
	cover 10-toy 'Figures: lookup'
	mkdir -p $FILES
	printf '%s\n' 'Before \n.' '<!-- figures: headlines headlines.txt -->' 'Old.' '<!-- end of figures -->' 'After.' >project/README.md
	printf '<!-- figures: table %s -->\n<!-- end of figures -->\n' default.json 'slow.json B=slow RUNS=1' >$FILES.md
	printf '%s\n' '# A comment' 'slow.json | lookup | One lookup' 'default.json | latency | The latency' >$FILES/headlines.txt
	paired_result '{name: "latency", stock: [100, 100], patched: [10, 10],
		series: {kind: "percentiles", stock: [[1, 2, 100]], patched: [[1, 2, 10]]}}' \
		'{name: "TCP", control: true, stock: [10, 10], patched: [19, 10]}' >$FILES/default.json
	paired_result '{name: "lookup", unit: "count", stock: [128], patched: [0], conditions: [{text: "A delay is injected."}]}' >$FILES/slow.json
}

# edit FILE FILTER
edit() { jq "$2" "$FILES/$1" >edited && mv edited "$FILES/$1"; }

check() { project/tools/queue/figures.sh --check >log 2>&1; }

# stale FILES
stale() {
	! check || fail "the check passed"
	grep -qx "error: these have stale figures: $1" log || fail "$(<log)"
}

pages_get_rows_with_their_conditions() {
	toy_manual
	lab figures
	check
	expect_eq "$(grep -x 'Before \\n.\|Old.\|After.' project/README.md)" $'Before \\n.\nAfter.'
	grep -qxF '| One lookup [1] | count | 128 | 0 | Counted |' project/README.md
	grep -q '^| The latency | ms | 100 | 10 | Wall clock, 2 pairs of runs: better' project/README.md
	grep -qxF '| lookup [1] | count | lower | 128 | 0 | 0 | - / - | - | counted |' $FILES.md
	for page in project/README.md $FILES.md; do
		grep -qxF -- '- [1] A delay is injected.' "$page"
		grep -q EMULATED "$page"
		grep -q 'WARNING: the control row' "$page"
	done
	grep -q 'Emulated, with software RDMA; the control row moved' project/Documentation/latency.svg
}

stale_figures_are_named() {
	toy_manual
	stale 'Documentation/results.md README.md Documentation/latency.svg'
	lab figures
	sed -i 's/| 128 |/| 129 |/' project/README.md
	stale README.md
	lab figures
	edit slow.json '.rows[0].conditions[0].text = "Another."'
	stale 'Documentation/results.md README.md'
	lab figures
	edit default.json '.rows[0].series.patched[0][1] = 3'
	stale Documentation/latency.svg
	lab figures
	sed -i 's/Emulated/Real/' project/Documentation/latency.svg
	stale Documentation/latency.svg
}

current_picture_needs_no_gnuplot() {
	toy_manual
	lab figures
	mkdir bin
	ln -s /bin/false bin/gnuplot
	PATH=$PWD/bin:$PATH check
	PATH=$PWD/bin:$PATH lab figures
}

what_is_missing_is_named() {
	toy_manual
	cp project/README.md before
	mv $FILES/slow.json slow
	refused 'make bench B=slow RUNS=1 RESULT=Documentation/results/slow.json' figures
	head -c 100 slow >$FILES/slow.json
	refused 'slow.json is truncated' figures
	jq '.rows[0].name = "renamed"' slow >$FILES/slow.json
	refused "slow.json has no row 'lookup'" figures
	cp slow $FILES/slow.json
	cp slow $FILES/stray.json
	refused 'no table for Documentation/results/stray.json' figures
	rm $FILES/stray.json
	cmp before project/README.md
	sed -i '/end of figures/d' project/README.md
	refused "lacks its '<!-- end of figures" figures
	cp before project/README.md
	cover 10-toy 'Figures: nothing'
	refused "10-toy/cover.txt has 'Figures: nothing'" figures
}

"$HERE/../../deps.sh" plot || exit
run_cases pages_get_rows_with_their_conditions stale_figures_are_named current_picture_needs_no_gnuplot what_is_missing_is_named
