# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Fill the marked regions of a Markdown page from the result files in $PUBLISHED, and draw its picture.
# The caller provides die and results.sh. Documentation/results.md describes the marks.

REGION_START='^<!-- figures: (.*) -->$'
REGION_END='<!-- end of figures -->'

markdown() { jq -r -L "$JQ_DIR" 'include "markdown"; include "summary"; include "verdict"; '"$1" "${@:2}"; }

# tables_of PAGE: for each table, a line with its file and the variables of "make bench" that make it.
tables_of() { sed -nE "s/$REGION_START/\\1/p" "$1" | sed -n 's/^table //p'; }

# headlines LIST: each line of LIST is "file | row | title".
headlines() {
	local file row title wanted=
	while IFS=$'\t' read -r file row title; do
		[ -n "$title" ] || die "$1 has a line that is not 'file | row | title': $file $row"
		[ -e "$PUBLISHED/$file" ] || die "$1 names $file, which $PUBLISHED/ lacks."
		wanted+=$(jq -c --arg file "$file" --arg row "$row" --arg title "$title" '{$file, $row, $title, result: .}' "$PUBLISHED/$file")
	done < <(sed -E '/^(#|\s*$)/d; s/\s+$//; s/\s*\|\s*/\t/g' "$1")
	markdown headline_table -s <<<"$wanted" || die "the figures that $1 lists cannot be written."
}

# region KIND FILE [VARIABLE...]
region() {
	case $1 in
	table) markdown whole_table "$PUBLISHED/$2" || die "$PUBLISHED/$2 lacks fields that format version 1 has." ;;
	headlines) headlines "$PUBLISHED/$2" ;;
	*) die "'<!-- figures: $* -->' asks for neither a table nor headlines." ;;
	esac
}

# filled PAGE: print it with its regions made afresh.
filled() {
	local line words inside='' seen=''
	while IFS= read -r line || [ -n "$line" ]; do
		if [[ $line =~ $REGION_START ]]; then
			[ -z "$inside" ] || break
			inside=$line seen=1
			read -ra words <<<"${BASH_REMATCH[1]}"
			printf '%s\n\n' "$line"
			region "${words[0]:-}" "${words[1]:-}"
		elif [[ -z $inside || $line == "$REGION_END" ]]; then
			inside=
			printf '%s\n' "$line"
		fi
	done <"$1"
	[ -z "$inside" ] || die "in $1, '$inside' lacks its '$REGION_END'."
	[ -n "$seen" ] || die "$1 has no line '<!-- figures: ... -->'."
}

# The last line of a picture ties the drawing to gnuplot's input. So a check needs no
# gnuplot, whose output differs between versions. The drawing is on standard input.
picture_stamp() { echo "<!-- make figures: $({ plot_script "$1" percentiles; cat; } | sha256sum | cut -c1-16) -->"; }

# picture_is_current FILE PICTURE
picture_is_current() { [ -e "$2" ] && [ "$(tail -n 1 "$2")" = "$(sed '$d' "$2" | picture_stamp "$1")" ]; }

# picture FILE: print SVG.
picture() {
	local svg
	svg=$(plot "$1" percentiles) || die "the series in $1 cannot be drawn."
	[ -n "$svg" ] || die "$1 has no latency distribution."
	echo "$svg"
	picture_stamp "$1" <<<"$svg"
}
