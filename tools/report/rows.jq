# SPDX-License-Identifier: GPL-2.0
# Samples, each marked with its kernel, become the rows of a result file.

def in_order: reduce .[] as $x ([]; if index([$x]) then . else . + [$x] end);
def of($kernel): map(select(.kernel == $kernel));

# Only the lab numbers its runs. A run that one kernel did not finish makes no pair.
def pairs: group_by(.run) | map({run: .[0].run, first: .[0].first,
	stock: of("stock")[0].value, patched: of("patched")[0].value, censored: map(select(.censored).kernel) | unique
} | select(.stock and .patched));

def rows: . as $samples | [map(.name) | in_order | .[] as $name | $samples | map(select(.name == $name)) |
	(.[0] | {name, benchmark, clock, baseline: (.baseline // "stock"), unit, better}) + {
		commands: map(.commands[]) | in_order,
		stock: of("stock") | map(.value // empty),
		patched: of("patched") | map(.value // empty),
		censored: map(select(.censored).kernel) | unique,
		errors: map(select(.error).kernel) | unique,
		conditions: map(.conditions[]?) | in_order
	} + (if .[0].run then {pairs: pairs} else {} end) +
	(if any(.control) then {control: true} else {} end) +
	(map(select(.series)) | if . == [] then {} else {series: {
		kind: .[0].series.kind,
		stock: of("stock") | map(.series.values),
		patched: of("patched") | map(.series.values)
	}} end)];
