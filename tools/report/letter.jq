# SPDX-License-Identifier: GPL-2.0
# Print, for a cover letter, the rows of a result file whose names start with a match of $pattern.

include "summary";
include "verdict";

def prose: wrapped(72; "");

# A letter has no room for these as columns.
def judgement_line: select(.timed and .interval != "none: one pair") | "    \(.verdict); " +
	if .interval | startswith("none") then "no interval (\(.interval | ltrimstr("none: ")))"
	else "95% interval of the ratio: \(.interval)" end;

# The reader has no manual at hand.
def units: map(.unit) |
	(select(any(test("kinst"))) | "kinst: thousands of instructions, at both ends together."),
	(select(any(test("Ginstr"))) | "Ginstr: a billion instructions, at both ends together."),
	(select(any(. == "x fair")) | "x fair: the busiest path's share, as a multiple of an even share.");

(entries | map(select(.name | test("^(\($pattern))")))) as $entries | select($entries != []) |
((partial_series | "Measured with only part of this project's series (\(.)), as patched:") //
	"Measured with all of this project's series applied, as patched:" | prose),
(emulation, "\(setting). Medians, from '\(.command)'." | prose),
(select(any($entries[]; .timed)) | control_warning | prose),
(select(any(.rows[]; .errors != [])) | "WARNING: some benchmarks of this run broke."),
"",
([["row", "unit", "stock", "patched"], ($entries | marked[] | [.name, .unit, .stock, .patched])] | [aligned(2; 4)] |
	.[0], (.[1:] | to_entries[] | .value, ($entries[.key] | judgement_line))),
"",
($entries | notes | wrapped(72; "    ")),
($entries | units, (map(select(.verdict != "counted")) | legend) | prose),
(select((is_paired | not) or any($entries[]; .timed)) | gaps | prose)
