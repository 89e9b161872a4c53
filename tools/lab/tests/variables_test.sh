#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A variable that a target would ignore is an error, and those that the manual uses are not.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

PROJECT=$HERE/../../..

ignored_variable_is_named() {
	toy_project
	refused "'make apply' would ignore KERNEL=. It takes: .*LINUX" apply LINUX="$PWD/linux" KERNEL=stock
	expect_eq "$(git -C linux log -1 --format=%s)" 'Add stock'
	refused 'would ignore CASE= TT=' test TT=storm CASE=lost
	refused 'would ignore FROM=' check FROM=tree
	refused "'make help' would ignore T=" T=storm
	refused 'No rule to make target' tset T=storm
}

one_goal_of_several_is_enough() {
	toy_project
	lab -n check check-each WHOLE=1
	refused 'would ignore WHOLE=' -n check check-builds WHOLE=1
}

environment_does_not_count() {
	toy_project
	KERNEL=stock lab apply LINUX="$PWD/linux"
}

# Commands in the manual and in CI, and each variable on a target's lines of "make help".
documented_uses_work() {
	local words
	{
		grep -ohE "\bmake( [a-z][a-z-]*)+( [A-Z_]+=[^ \`]*)+" "$PROJECT"/{README.md,Documentation/*.md,.ci/run}
		make -s -C "$PROJECT" help | awk '$1 == "make" { target = $2; sub(/,/, "", target) } /^$/ { target = "" }
			target { for (i = 1; i <= NF; i++) if ($i ~ /^[A-Z_][A-Z_]*=/ && $i != "W=1") print "make", target, $i }'
	} | sort -u >uses
	[ "$(wc -l <uses)" -gt 40 ]
	while read -ra words; do make -n -C "$PROJECT" "${words[@]:1}" >/dev/null; done <uses
}

run_cases ignored_variable_is_named one_goal_of_several_is_enough environment_does_not_count documented_uses_work
