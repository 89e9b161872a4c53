#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A wall-clock row gets the interval and the verdict that its pairs of runs support.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

# judged 'INTERVAL|VERDICT' FIELDS [OTHER_ROW]: the table is left in the file "table".
judged() {
	paired_result "{name: \"this\", $2}" "${@:3}" >result
	LAB_CACHE=$PWD/cache RESULT=result "$HERE/../../report/report.sh" >table
	expect_eq "$(awk -F '  +' '$1 == "this" { print $8 "|" $9 }' table)" "$1"
}

# tcp PATCHED: a control row, whose stock values are 100.
tcp() { echo "{name: \"TCP\", control: true, better: \"higher\", stock: [100, 100], patched: $1}"; }

# The ratios 0.4, 0.5 and 0.625 have a mean logarithm of ln 0.5, and a deviation of ln 1.25.
interval_decides() {
	judged '0.287 to 0.87|better' 'stock: [100, 200, 400], patched: [40, 100, 250]'
	judged '0.287 to 0.87|worse' 'stock: [100, 200, 400], patched: [40, 100, 250], better: "higher"'
	judged '0.0319 to 12.5|no difference seen' 'stock: [100, 100], patched: [50, 80]'
	judged '0.813 to 1.23|no difference seen' 'stock: [range(20) | 1], patched: [range(10) | 0.65, 1 / 0.65]'
}

one_pair_gives_no_verdict() {
	judged 'none: one pair|no verdict' 'stock: [1000], patched: [1]'
	grep -q '^One pair of runs gives no interval' table
	grep -q 'no control row' table
}

large_difference_needs_every_pair() {
	judged '1.5e-06 to 66.8|better (by size)' 'stock: [1000, 1000], patched: [5, 20]'
	judged '2.41e-08 to 1240000|no difference seen' 'stock: [1000, 1000], patched: [50, 600]'
}

values_given_up_are_bounds() {
	judged 'none: given up|better (by size)' 'stock: [6000, 6000], patched: [3, 4], censored: ["stock"]'
	judged 'none: given up|worse (by size)' 'stock: [3, 4], patched: [6000, 6000], censored: ["patched"]'
	judged 'none: given up|no difference seen' 'stock: [6000, 6000], patched: [5000, 5001], censored: ["stock"]'
	judged 'none: given up|no difference seen' 'stock: [6000, 6000], patched: [30000, 30000], censored: ["stock"]'
	judged 'none: given up|no difference seen' 'stock: [6000, 6000], patched: [600, 600], censored: ["patched", "stock"]'
}

zeros_have_no_logarithm() {
	judged 'none: a zero|better (by size)' 'stock: [5, 6], patched: [0, 0]'
	judged 'none: a zero|worse (by size)' 'stock: [0, 0], patched: [5, 6]'
	judged 'none: a zero|no difference seen' 'stock: [0, 0], patched: [0, 0]'
	judged 'none: a zero|no difference seen' 'stock: [0, 5], patched: [5, 0]'
}

counts_need_no_interval() {
	judged '-|counted' 'stock: [14977], patched: [128], unit: "count"'
	judged '-|counted' 'stock: [300, 301], patched: [230, 230], clock: "instructions"'
	judged '-|-' 'stock: [], patched: [1, 2], pairs: []'
}

control_that_moves_is_reported() {
	judged '0.5 to 0.5|better' 'stock: [100, 100], patched: [50, 50]' "$(tcp '[110, 95]')"
	expect_eq "$(grep -c 'WARNING\|no control row' table)" 0
	judged '0.5 to 0.5|no difference seen (control)' 'stock: [100, 100], patched: [50, 50]' "$(tcp '[190, 100]')"
	grep -q "^WARNING: the control row 'TCP'.* 1.9 times" table
	grep -q '^TCP .* control row: moved$' table
	judged '0.1 to 0.1|better' 'stock: [100, 100], patched: [10, 10]' "$(tcp '[190, 100]')"
	judged '0.5 to 0.5|better' 'stock: [100, 100], patched: [50, 50]' "$(tcp '[110, 110]')"
	grep -q "^WARNING: the control row" table
}

run_cases interval_decides one_pair_gives_no_verdict large_difference_needs_every_pair values_given_up_are_bounds \
	zeros_have_no_logarithm counts_need_no_interval control_that_moves_is_reported
