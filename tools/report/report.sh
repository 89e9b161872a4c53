#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the table of the saved benchmark in RESULT=, and write the page that HTML= names.

# shellcheck source=tools/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=tools/report/results.sh
. "$TOOLS/report/results.sh"

[ -n "${RESULT:-}" ] || die "no result file is named." "Run: make report RESULT=results/bench-....json"
command -v jq >/dev/null || "$TOOLS/deps.sh" guest
need_result "$RESULT" rdma-lab-bench "make bench"
print_table "$RESULT"
[ -n "${HTML:-}" ] || exit 0
"$TOOLS/deps.sh" plot
write_page "$RESULT" "$HTML"
