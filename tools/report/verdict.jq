# SPDX-License-Identifier: GPL-2.0
# What the pairs of runs of a row prove. Documentation/results.md explains the rules.

# The control row has moved if a pair differs by more than this factor.
def tolerance: 1.25;

# Where the interval cannot decide, every pair must differ by this factor. It is about
# twice what a row that no patch touches has moved between two boots.
def beyond_noise: 4;

def is_counted: .clock == "instructions" or (.unit | IN("count", "of-1000", "x fair", "%"));

# Student's t for a two-sided 95% interval, from the degrees of freedom.
def t95: [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228][. - 1] //
	1.96 + 2.372 / . + 2.823 / (. * .) + 2.556 / (. * . * .);

def mean: add / length;

# Of a pair. A zero on one side makes it infinite.
def log_ratio:
	if .stock == .patched then 0 elif .stock == 0 then infinite elif .patched == 0 then -infinite
	else .patched / .stock | log end;

def why_no_interval:
	if length < 2 then "one pair" elif any(.censored != []) then "given up"
	elif any(.stock == 0 or .patched == 0) then "a zero" else null end;

# Of pairs: [low, high] for the geometric mean of their ratios, as logarithms.
def log_interval: map(log_ratio) | mean as $mean |
	((length - 1 | t95) * (map(pow(. - $mean; 2)) | add / (length - 1) / length | sqrt)) as $half |
	[$mean - $half, $mean + $half];

# Of logarithms: 1 if all are above $limit, -1 if all are below its negative, else 0.
def side($limit): if all(. > $limit) then 1 elif all(. < -$limit) then -1 else 0 end;

# A value that was given up is a lower bound, so it counts only against its own kernel.
def proven_log_ratio:
	if .censored == [] then log_ratio
	elif .censored == ["stock"] then [log_ratio, 0] | min
	elif .censored == ["patched"] then [log_ratio, 0] | max
	else 0 end;

# Of a result file: null without a control row, else its name, its largest factor, and whether it moved.
def control: first((.rows[] | select(.control and (.pairs | length) > 0) | {
	name,
	factor: (.pairs | map(log_ratio | fabs) | max | exp),
	leans: (.pairs | why_no_interval == null and (log_interval | side(0)) != 0)
} | {name, factor, moved: (.leans or .factor > tolerance)}), null);

# Of a row: its interval or why it has none, its verdict, and what decided that.
def judgement($control):
	if (.pairs | length) == 0 or is_counted then {interval: null, verdict: null}
	else
		(.pairs | why_no_interval) as $why |
		(if $why then null else .pairs | log_interval end) as $interval |
		(.pairs | map(proven_log_ratio)) as $logs |
		(if $interval then $interval | side(0) else 0 end) as $by_interval |
		(if $by_interval != 0 then $by_interval else $logs | side(beyond_noise | log) end) as $side |
		{interval: (if $interval then $interval | map(exp) else null end), no_interval: $why} +
		if ($logs | length) < 2 then {verdict: null}
		elif $side == 0 then {verdict: "no difference seen"}
		elif $control.moved and ($logs | mean | fabs) <= ($control.factor * tolerance | log) then
			{verdict: "no difference seen", decided_by: "control"}
		else {
			verdict: (if $side == {higher: 1, lower: -1}[.better] then "better" else "worse" end),
			decided_by: (if $by_interval != 0 then "interval" else "size" end)
		} end
	end;
