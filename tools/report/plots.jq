# SPDX-License-Identifier: GPL-2.0
# A gnuplot script for the rows whose series are of $kind; nothing if there are none.

include "summary";
include "verdict";

# gnuplot runs commands that it finds in strings, so a name keeps only plain characters.
def plain: gsub("[^A-Za-z0-9 ,./%+-]"; "");
def numbers_only: map(tonumber);

# Percentiles: the median over the runs. Paths: each run's shares from the busiest down, then the median.
def curve: map(numbers_only) | (if $kind == "paths" then map(add as $all | sort | reverse | map(. * 100 / $all)) else . end) |
	transpose | map(median);

def block($kernel): "$\($kernel) << END", (.series[$kernel] | curve | to_entries[] | "\(.key + 1) \(.value)"), "END";

def plot($style): "plot $stock \($style) lc rgb '#888888' title 'stock', $patched \($style) lc rgb '#0b6bcb' title 'patched'";

# A picture gets copied without its page, so it says what it shows.
(if .machine.accel == "host" then "" else
	" title '\(if .machine.accel == "kvm" then "KVM" else "Emulated" end), with software RDMA\(
		(control_warning | "; the control row moved") // "")'" end) as $caption |
[.rows[] | select(.series.kind == $kind and .series.stock != [] and .series.patched != [])] | select(. != []) |
([length, 3] | min) as $columns | (length / $columns | ceil) as $lines |
"set terminal svg size \(340 * $columns),\(250 * $lines) font 'sans-serif,12' noenhanced background 'white' name '\($kind)'",
"set multiplot layout \($lines),\($columns)\($caption)",
"set border 3; set tics nomirror; set grid lc rgb '#dddddd'",
(.[] | block("stock"), block("patched"),
	"set title '\(.name | sub(",? *(median|(set-up )?p99|busiest)$"; "") | plain)'",
	if $kind == "paths" then
		"set xlabel 'path, busiest first'; set ylabel '% of packets'; set yrange [0:105]; set key top right",
		"set style data histogram; set style histogram gap 1; set style fill solid",
		"set xrange [-0.6:\(.series.stock[0] | length - 0.4)]",
		plot("using 2:xtic(1)")
	else
		"set xlabel '\(.unit | plain)'; set ylabel '% done'; set logscale x; set yrange [0:100]; set key top left reverse Left samplen 1",
		plot("using 2:1 with steps lw 2")
	end),
"unset multiplot"
