# SPDX-License-Identifier: GPL-2.0
# What the table, the page, the manual and the letters all say about a result file.

# A program that includes this must include "verdict" after it. jq 1.8 hangs or crashes
# on a module that only another module includes.
include "verdict";

def median: sort | if length == 0 then null else (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 end;
def spread: if length < 2 or median == 0 then "-" else "\((max - min) / median * 50 | round)%" end;
def short: if . == 0 then "0" elif . >= 100 then round | tostring
	else pow(10; 2 - (log10 | floor)) as $scale | (. * $scale | round) / $scale | tostring end;

def cell($kernel):
	if .errors | index($kernel) then "FAILED"
	elif .[$kernel] == [] then "-"
	else (if .censored | index($kernel) then ">" else "" end) + (.[$kernel] | median | short) end;

def ratio: (.stock | median) as $stock | (.patched | median) as $patched |
	if $stock == null or $patched == null or $stock == 0 or (.censored | length) == 2 then "-"
	else ({stock: "<", patched: ">"}[.censored[0] // ""] // "") + ($patched / $stock | short) end;

def interval_end: if . < 1e-9 then "0" elif . > 1e9 then "infinity" elif . < 1000 then short
	else pow(10; (log10 | floor) - 2) as $step | (. / $step | round) * $step | short end;

def interval_text:
	if .interval then .interval | map(interval_end) | join(" to ")
	elif .no_interval then "none: \(.no_interval)" else "-" end;

def verdict_text:
	if .verdict then .verdict + ({size: " (by size)", control: " (control)"}[.decided_by // ""] // "")
	elif .no_interval then "no verdict" else "-" end;

# The first files of version 1 have no conditions, but say which kernel stood for stock.
def condition_texts:
	if .conditions then [.conditions[].text]
	else [select(.baseline == "hca") | "The baseline is not stock: it has the software HCA, and what that needs."] end;

def is_paired: any(.rows[]; .pairs);
def partial_series: .command | capture("(?<choice>(SET|TOPIC)=.*)").choice;

# Of a result file: its rows, with each cell as text.
def entries: control as $control | [.rows[] | judgement($control) as $judgement | {
	name, unit, better, stock: cell("stock"), patched: cell("patched"), ratio: ratio,
	spread: "\(.stock | spread) / \(.patched | spread)",
	interval: ($judgement | interval_text),
	verdict: (if is_counted and .errors == [] then "counted"
		elif .name == $control.name then "control row: " + (if $control.moved then "moved" else "steady" end)
		else $judgement | verdict_text end),
	timed: ($judgement.interval != null or $judgement.no_interval != null),
	conditions: condition_texts
}];

# Of entries. Each condition gets a number, by which the rows that have it refer to it.
def all_conditions: reduce .[].conditions[] as $text ([]; if index([$text]) then . else . + [$text] end);
def notes: all_conditions | to_entries[] | "[\(.key + 1)] \(.value)";
def marked: all_conditions as $all | map(
	([.conditions[] as $text | ($all | index([$text])) + 1] | sort | map(tostring) | join(",")) as $marks |
	if $marks == "" then . else .name += " [\($marks)]" end);

# Of entries: the meaning of what their cells contain.
def legend:
	(select(any(.stock + .patched | contains(">"))) | "'>': given up at that time."),
	(select(any(.verdict == "counted")) | "'counted': a count, or a row of the instruction clock, which needs no interval."),
	(select(any(.interval == "none: one pair")) | "One pair of runs gives no interval and no verdict."),
	(select(any(.verdict | endswith("(by size)"))) |
		"'by size': no interval shows it, but every pair of runs differs by more than \(beyond_noise) times."),
	(select(any(.verdict | endswith("(control)"))) | "'control': the row moved, but not clearly further than the control row did.");

def emulation:
	if .machine.accel == "kvm" then "KVM and software RDMA: these figures say nothing about HCA speed."
	else "EMULATED (QEMU TCG) and software RDMA: these figures say nothing about hardware speed." end;

def control_warning: control | select(.moved) |
	"WARNING: the control row '\(.name)', which no patch touches, moved by up to \(.factor | short) times " +
	"between the kernels. The host's speed probably changed during this run, so distrust its wall-clock rows.";

def setting: "Linux \(.kernels.stock.release), \(.machine.guest_cpus) guest CPUs on \(.machine.cpu), \(.date)";

def heading:
	if .machine.accel == "host" then
		"\(.kernels.stock.release) as stock, \(.kernels.patched.release) as patched",
		"\(.machine.device) on \(.machine.cpu), \(.date)",
		(.warnings[] | "WARNING: \(.)")
	else setting, emulation, control_warning end;

# Of a result file: what it lacks for a judgement of wall-clock rows.
def gaps:
	if .machine.accel == "host" then "The two kernels did not run in interleaved pairs, so no row has an interval or a verdict."
	elif is_paired | not then
		"This file records neither pairs of runs nor conditions, such as an injected delay, so no row has a verdict."
	elif control == null and any(entries[]; .timed) then "This run has no control row (B=tcp), so a change in the host's speed would not show."
	else empty end;

def cells: (if is_paired then 9 else 7 end) as $columns |
	["row", "unit", "better", "stock", "patched", "ratio", "spread", "95% interval", "verdict"],
	(entries | marked[] | [.name, .unit, .better, .stock, .patched, .ratio, .spread, .interval, .verdict]) | .[:$columns];

def table_legend: (if is_paired then entries else entries | map(.verdict = "-") end | legend), gaps;

def footnotes:
	(entries | notes),
	"Medians, from '\(.command)'. Ratio: patched / stock.",
	"Spread: half the range over the median, stock / patched.",
	(select(any(entries[]; .timed)) | "Interval: Student's t, for the geometric mean of the ratios of the pairs of runs."),
	table_legend;

# Of lists of cells: lines of text. The columns from $from to before $to are aligned to the right.
def aligned($from; $to): (transpose | map(map(length) | max)) as $widths | .[] | [to_entries[] |
	([range($widths[.key] - (.value | length)) | " "] | add // "") as $fill |
	if .key >= $from and .key < $to then $fill + .value else .value + $fill end] | join("  ") | sub(" +$"; "");

def wrapped($width; $indent): reduce splits(" +") as $word ([];
	if . == [] then [$word] elif (.[-1] + $word | length) < $width then .[-1] += " " + $word else . + [$indent + $word] end) | .[];
