# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Read result files, for the lab and for rdma-fabric. The caller provides die.

JQ_DIR=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")

# need_result FILE FORMAT MAKER
need_result() {
	local why version
	[ -f "$1" ] || die "$1 is not a file."
	why=$(jq empty <"$1" 2>&1) || die "$1 is truncated, or is not JSON in UTF-8." "$why"
	jq -se --arg format "$2" 'length == 1 and (.[0] | type == "object" and .format == $format)' <"$1" >/dev/null ||
		die "$1 is not a result of '$3'."
	version=$(jq .version <"$1")
	[ "$version" = 1 ] || die "$1 has format version $version, and this release reads 1." "Update the project."
}

print_table() {
	local table
	table=$(jq -r -L "$JQ_DIR" -f "$JQ_DIR/table.jq" <"$1") || die "$1 lacks fields that format version 1 has."
	echo "$table"
}

# letter_figures PATTERN FILE...: a block of text for each file that has such rows.
letter_figures() {
	local file block
	for file in "${@:2}"; do
		block=$(jq -r -L "$JQ_DIR" -f "$JQ_DIR/letter.jq" --arg pattern "$1" <"$file") ||
			die "'$1' is not a regular expression, or $file lacks fields that format version 1 has."
		[ -z "$block" ] || printf '%s\n\n' "$block"
	done
}

# plot_script FILE percentiles|paths: print gnuplot's input, or nothing.
plot_script() { jq -r -L "$JQ_DIR" -f "$JQ_DIR/plots.jq" --arg kind "$2" <"$1"; }

# plot FILE percentiles|paths: print SVG, or nothing.
plot() { plot_script "$@" | gnuplot -d | sed '/^<?xml/d'; }

# write_page FILE PAGE
write_page() {
	local percentiles paths page
	command -v gnuplot >/dev/null || die "the page needs gnuplot." "Install gnuplot-nox, or gnuplot."
	[ ! -e "$2" ] || grep -qs '<title>RDMA: stock against patched' "$2" || die "$2 exists, and is not such a page."
	if ! percentiles=$(plot "$1" percentiles) || ! paths=$(plot "$1" paths); then
		die "the series in $1 cannot be drawn."
	fi
	page=$(jq -r -L "$JQ_DIR" -f "$JQ_DIR/page.jq" --rawfile percentiles <(printf %s "$percentiles") \
		--rawfile paths <(printf %s "$paths") <"$1")
	echo "$page" >"$2" || die "cannot write $2."
}
