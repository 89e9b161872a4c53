#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The folders of tools/ use each other in one direction, as Documentation/contributing.md says.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

TOOLS=$(realpath "$HERE/../..")

# uses PATH...: the folders whose files their code names.
# shellcheck disable=SC2016 # a pattern
uses() {
	(cd "$TOOLS" && grep -rhvE '^\s*#' "$@") | grep -oE '\$(LAB|QUEUE)\b|(\$TOOLS"?|\.\.)/(lab|queue|report|host)\b' |
		sed -E 's|.*[$/]||' | tr '[:upper:]' '[:lower:]' | sort -u | xargs
}

imports_go_one_way() {
	expect_eq "$(uses common.sh deps.sh)" ''
	expect_eq "$(uses report)" report
	expect_eq "$(uses host)" 'host report'
	expect_eq "$(uses queue)" 'queue report'
}

no_names_differ_by_a_plural() {
	find "$TOOLS" -path "$TOOLS/testing" -prune -o -type f -printf '%f\n' | sed 's/\..*//' | sort -u >names
	expect_eq "$(sed 's/$/s/' names | grep -xFf names)" ''
}

run_cases imports_go_one_way no_names_differ_by_a_plural
