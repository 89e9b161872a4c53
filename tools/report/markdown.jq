# SPDX-License-Identifier: GPL-2.0
# Result files as parts of the manual.

include "summary";

def escaped: gsub("(?<c>[\\\\|*<`])"; "\\\(.c)");
def paragraph: wrapped(120; ""), "";

# A line must not start with what Markdown takes for a quotation.
def bullets: map("- \(escaped)" | wrapped(120; "  ") | sub("^  >"; "  \\>")) | select(. != []) | .[], "";

# Of lists of cells, the first of which is the heading.
def grid: (.[0], (.[0] | map("---")), .[1:][] | "| \(map(escaped) | join(" | ")) |"), "";

def provenance: "`\(.command)` at commit \(.project | escaped)";

# Of a result file.
def whole_table:
	("From \(provenance): \(setting | escaped), with \(.machine.qemu | escaped)." | paragraph),
	(emulation, control_warning | "**\(escaped)**" | paragraph),
	([cells] | grid),
	([(entries | notes), table_legend] | bullets);

def evidence($pairs):
	if .verdict == "counted" then "Counted"
	elif .timed | not then "Wall clock, not paired"
	elif $pairs == 1 then "Wall clock, one pair of runs: no verdict"
	else "Wall clock, \($pairs) pairs of runs: \(.verdict)" +
		if .interval | startswith("none") then "" else "; 95% interval of the ratio \(.interval)" end end;

# Of a list of {file, row, title, result}.
def headline_table:
	map(. as $wanted | .result | [.rows[].name] as $names | ($names | index([$wanted.row])) as $at |
		if $at == null or (.rows[$at] | .stock == [] or .patched == []) then
			"\($wanted.file) has no row '\($wanted.row)' with a figure for both kernels\n" | halt_error(1)
		else . end |
		(.rows[$at].pairs | length) as $pairs |
		[partial_series | "The patched kernel has only part of the series (\(.))."] as $partial |
		entries[$at] | . + {name: $wanted.title, conditions: (.conditions + $partial), evidence: evidence($pairs)}) as $entries |
	(map(.result | emulation) | unique[] | "**\(escaped)**" | paragraph),
	([range(length) as $i | select($entries[$i].timed) | .[$i].result | control_warning] | unique[] | "**\(escaped)**" | paragraph),
	([["Measurement", "Unit", "Baseline", "Patched", "Evidence"], ($entries | marked[] | [.name, .unit, .stock, .patched, .evidence])] | grid),
	([$entries | notes, (map(select(.verdict != "counted") | .interval = "") | legend)] | bullets);
