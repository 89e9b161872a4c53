# SPDX-License-Identifier: GPL-2.0
# Print a result file as one HTML page. $percentiles and $paths are SVG, or empty.

include "summary";
include "verdict";

def tagged($tag): "<\($tag)>\(@html)</\($tag)>";
def figure($title; $svg): if $svg == "" then empty else ($title | tagged("h2")), $svg end;

"<!DOCTYPE html><html lang=en><meta charset=utf-8><title>RDMA: stock against patched</title>",
"<style>body { font: 15px sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em }",
"table { border-collapse: collapse } td, th { padding: 2px 12px; text-align: left }",
"tr > :nth-child(n+4):nth-child(-n+7) { text-align: right } tr:nth-child(even) { background: #f3f3f3 }",
"svg { max-width: 100%; height: auto } p { margin: .3em 0 }</style>",
"<h1>RDMA: stock against patched</h1>",
(heading | tagged("p")),
figure("Latency distributions"; $percentiles),
figure("Spread over links and next hops"; $paths),
"<h2>All rows</h2><table>",
([cells] | (.[0] | map(tagged("th"))), (.[1:][] | map(tagged("td"))) | "<tr>\(add)</tr>"),
"</table>",
(footnotes | tagged("p")),
"</html>"
