# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Turn what a test program printed into verdicts.

EXPECTED_SKIPS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/expected-skips

# tally NAME OUTPUT STATUS FAULT: print "PASS|FAIL|SKIP name: case", a line per case.
# A program that prints no KTAP is one case, judged by its exit status.
# A skip fails, unless expected-skips lists it or ANY_SKIP is set.
tally() {
	awk -v name="$1" -v status="$3" -v fault="$4" -v skips="$EXPECTED_SKIPS" -v any="${ANY_SKIP:-}" '
		function verdict(word, text) {
			print word, name (text == "" ? "" : ": " text)
			failed += word == "FAIL"
		}
		function skip(text, why) {
			if ((name ": " text) in expected)
				verdict("SKIP", text)
			else if (any)
				verdict("SKIP", text why)
			else
				verdict("FAIL", text " (unexpected skip" why ")")
		}
		BEGIN { while ((getline line <skips) > 0) expected[line] }
		/^1\.\.[0-9]+/ { planned += substr($1, 4); ktap = 1 }
		/^(not )?ok [0-9]+/ {
			text = $0
			sub(/^(not )?ok [0-9]+ ?/, "", text)
			ran++
			ktap = 1
			if ($1 == "not")
				verdict("FAIL", text)
			else if (match(text, / *# (SKIP|XFAIL|TODO)/))
				skip(substr(text, 1, RSTART - 1), substr(text, RSTART + RLENGTH))
			else
				verdict("PASS", text)
		}
		END {
			if (fault != "")
				verdict("FAIL", fault)
			else if (status == 4 && !ran)
				skip("all", "")
			else if (ktap && (!ran || ran != planned))
				verdict("FAIL", "ran " ran + 0 " of " planned + 0 " planned cases")
			else if (status != 0 && !failed)
				verdict("FAIL", "exit status " status)
			else if (!ktap)
				verdict("PASS", "")
		}' "$2"
}

# summary FILE...: print the closing line for those verdicts; fail unless some passed and none failed.
summary() {
	awk '{ n[$1]++ } END {
		printf "%d passed, %d failed, %d skipped\n", n["PASS"], n["FAIL"], n["SKIP"]
		exit n["FAIL"] || !n["PASS"]
	}' "$@"
}
