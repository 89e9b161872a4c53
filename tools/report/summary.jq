# SPDX-License-Identifier: GPL-2.0
# What the table and the page both say about a result file.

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

def heading:
	if .machine.accel == "host" then
		"\(.kernels.stock.release) as stock, \(.kernels.patched.release) as patched",
		"\(.machine.device) on \(.machine.cpu), \(.date)",
		(.warnings[] | "WARNING: \(.)")
	else
		"Linux \(.kernels.stock.release), \(.machine.guest_cpus) guest CPUs on \(.machine.cpu), \(.date)",
		if .machine.accel == "kvm" then "KVM and software RDMA: these figures say nothing about HCA speed."
		else "EMULATED (QEMU TCG) and software RDMA: these figures say nothing about hardware speed." end
	end;

def cells:
	["row", "unit", "better", "stock", "patched", "ratio", "spread"],
	(.rows[] | [.name + (if .baseline == "hca" then " *" else "" end), .unit, .better, cell("stock"), cell("patched"),
		ratio, "\(.stock | spread) / \(.patched | spread)"]);

def footnotes:
	"Medians, from '\(.command)'. Ratio: patched / stock.",
	"Spread: half the range over the median, stock / patched. '>': given up at that time.",
	if any(.rows[]; .baseline == "hca") then "*: stock has the software HCA added, with the topics that it depends on."
	else empty end;
