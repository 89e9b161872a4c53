#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write the published figures from Documentation/results/, and see that each letter finds its rows there.
# With --check, only compare.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"
# shellcheck source=tools/report/results.sh
. "$TOOLS/report/results.sh"
# shellcheck source=tools/report/regions.sh
. "$TOOLS/report/regions.sh"

cd "$TOP"
PUBLISHED=Documentation/results
MANUAL=Documentation/results.md
PAGES=("$MANUAL" README.md)
PICTURE=Documentation/latency.svg
DRAWN=$PUBLISHED/default.json

# Set $FILES to those that the manual has a table for, which must be all that there are.
list_files() {
	local file variables missing=()
	FILES=()
	while read -r file variables; do
		FILES+=("$PUBLISHED/$file")
		[ -e "$PUBLISHED/$file" ] || missing+=("make bench ${variables:+$variables }RESULT=$PUBLISHED/$file")
	done < <(tables_of "$MANUAL")
	[ ${#missing[@]} = 0 ] || die "$PUBLISHED/ lacks result files that $MANUAL shows. These commands make them:" \
		"${missing[@]}" "make figures"
	for file in "$PUBLISHED"/*.json; do
		[[ " ${FILES[*]} " == *" $file "* ]] ||
			die "$MANUAL has no table for $file." "Remove the file, or add a region for it to that page."
		need_result "$file" rdma-lab-bench "make bench"
		! jq -e 'any(.rows[]?; .errors != [])' "$file" >/dev/null || say "Warning: $file has benchmarks that broke."
	done
}

need_rows_for_letters() {
	local topic pattern rows lacking=()
	for topic in $(all_topics); do
		pattern=$(cover_field "$topic" Figures)
		[ -n "$pattern" ] || continue
		rows=$(letter_figures "$pattern" "${FILES[@]}")
		[ -n "$rows" ] || lacking+=("patches/$topic/cover.txt has 'Figures: $pattern'")
	done
	[ ${#lacking[@]} = 0 ] || die "no file in $PUBLISHED/ has a row for these letters:" "${lacking[@]}"
}

check() {
	local page stale=()
	for page in "${PAGES[@]}"; do
		diff -u --label "$page" --label now "$page" "$SCRATCH/${page##*/}" || stale+=("$page")
	done
	picture_is_current "$DRAWN" "$PICTURE" || stale+=("$PICTURE")
	[ ${#stale[@]} = 0 ] || die "these have stale figures: ${stale[*]}" "Run 'make figures'."
}

write() {
	local page
	if ! picture_is_current "$DRAWN" "$PICTURE"; then
		"$TOOLS/deps.sh" plot
		picture "$DRAWN" >"$SCRATCH/picture"
		cp "$SCRATCH/picture" "$PICTURE"
	fi
	for page in "${PAGES[@]}"; do cp "$SCRATCH/${page##*/}" "$page"; done
}

command -v jq >/dev/null || "$TOOLS/deps.sh" check
list_files
scratch
for page in "${PAGES[@]}"; do filled "$page" >"$SCRATCH/${page##*/}"; done
if [ "${1:-}" = --check ]; then check; else write; fi
need_rows_for_letters
