# SPDX-License-Identifier: GPL-2.0
# Print the samples in $before and $after side by side, a line for each row.

def shown: if .error then "FAILED" else (if .censored then ">" else "" end) + (.value * 100 | round / 100 | tostring) end;
def of($name): map(select(.name == $name) | shown) | join(" ") | if . == "" then "none" else . end;

reduce ($after + $before)[] as $sample ([]; if any(.name == $sample.name) then . else . + [$sample] end) |
.[] | .name as $name | "   \($name): \($before | of($name)) -> \($after | of($name)) \(.unit)" | rtrimstr(" ")
