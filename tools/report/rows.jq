# SPDX-License-Identifier: GPL-2.0
# Samples, each marked with its kernel, become the rows of a result file.

def in_order: reduce .[] as $x ([]; if index([$x]) then . else . + [$x] end);
def of($kernel): map(select(.kernel == $kernel));

def rows: . as $samples | [map(.name) | in_order | .[] as $name | $samples | map(select(.name == $name)) |
	(.[0] | {name, benchmark, clock, baseline: (.baseline // "stock"), unit, better}) + {
		commands: map(.commands[]) | in_order,
		stock: of("stock") | map(.value // empty),
		patched: of("patched") | map(.value // empty),
		censored: map(select(.censored).kernel) | unique,
		errors: map(select(.error).kernel) | unique
	} + (map(select(.series)) | if . == [] then {} else {series: {
		kind: .[0].series.kind,
		stock: of("stock") | map(.series.values),
		patched: of("patched") | map(.series.values)
	}} end)];
