# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-fabric compare: two results of "run", as the table of "make bench".

# shellcheck source=tools/report/results.sh
. "$HERE/../report/results.sh"

[ $# = 2 ] || die "compare takes two result files, before and after."
need_programs jq
for file; do
	need_result "$file" rdma-fabric-run "rdma-fabric run"
	jq -e '(.setup | type) == "object" and (.samples | length > 0 and all(
		(.name | type) == "string" and (.commands | type) == "array" and (.error or (.value | type) == "number")))' \
		<"$file" >/dev/null 2>&1 || die "$file lacks fields that format version 1 has."
done
TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
jq -n -L "$JQ_DIR" -f "$HERE/compare.jq" --slurpfile before "$1" --slurpfile after "$2" >"$TMP/comparison"
print_table "$TMP/comparison"
[ -z "${OPT[html]:-}" ] || write_page "$TMP/comparison" "${OPT[html]}"
