# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Measurements that "make bench" and rdma-fabric share, and how a row is recorded.
# The caller provides fail, $TMP, $SAMPLES, $CLOCK and $BENCHMARK, and two commands:
# "perftest PROGRAM OPTION..." with its output in $TMP/timed, and "noted_storm OPTION..."
# with its JSON in $TMP/client. ${STORM[@]} is the command line of that storm.

# Put a command on record for the next row. Process ids in names would make each run's differ.
note() { local text=${*/--net=\/run\/netns\//--net=}; echo "${text//${ID:-}/}" >>"$TMP/commands"; }

# The rows after this come from other commands.
next_command() { : >"$TMP/commands"; }

# series percentiles|paths JSON_ARRAY: what the next row's value sums up.
series() { echo "{\"series\": {\"kind\": \"$1\", \"values\": $2}}" >"$TMP/series"; }

# condition NAME VALUE SENTENCE...: what a reader must know about the benchmark's rows from here on.
# It replaces an earlier one of that name, and a NAME alone ends that.
condition() { printf '%s\t%s\t%s\n' "$1" "${2:-}" "${*:3}" >>"$TMP/conditions"; }

# shellcheck disable=SC2016 # jq's variables
sample() {
	touch "$TMP"/{commands,series,conditions}
	jq -nc --arg benchmark "$BENCHMARK" --arg clock "$CLOCK" --rawfile commands "$TMP/commands" \
		--slurpfile series "$TMP/series" --rawfile conditions "$TMP/conditions" "${@:2}" '{
			$benchmark, $clock, commands: ($commands | split("\n")[:-1]),
			conditions: (reduce ($conditions | split("\n")[:-1][] | split("\t")) as [$name, $value, $text] ([];
				map(select(.name != $name)) + [select($text != "") | {$name, value: ($value | tonumber? // $value), $text}]))
		} + $series[0] + '"$1" >>"$SAMPLES"
	: >"$TMP/series"
}

# row NAME UNIT higher|lower VALUE [control]: a value written ">N" means that it was given up at N.
# A control row is one that no patch touches.
row() {
	[[ $4 =~ ^\>?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$ ]] || fail "row $1 has no number: '$4'"
	echo "$*"
	# shellcheck disable=SC2016
	sample '{$name, $unit, $better, value: ($value | ltrimstr(">") | tonumber), censored: ($value | startswith(">"))} +
		if $role == "control" then {control: true} else {} end' \
		--arg name "$1" --arg unit "$2" --arg better "$3" --arg value "$4" --arg role "${5:-}"
}

# shellcheck disable=SC2016
broken_row() { sample '{name: $benchmark, unit: "", better: "", error: true}'; }

# timed COMMAND...: set MICROSECONDS.
timed() {
	local start=${EPOCHREALTIME/./}
	"$@" >"$TMP/timed" || fail "$*: $(<"$TMP/timed")"
	# shellcheck disable=SC2034 # the benchmarks read it
	MICROSECONDS=$((${EPOCHREALTIME/./} - start))
}

milliseconds() { printf '%d.%03d' $(($1 / 1000)) $(($1 % 1000)); }

# perftest_column N: of the result line, counted from 1.
perftest_column() { awk -v n="$1" '/^ *[0-9]+[ \t]+[0-9]+[ \t]/ { print $n; exit }' "$TMP/timed"; }

# bandwidth_row VERB OPTION...
bandwidth_row() {
	perftest "ib_$1_bw" -s 65536 "${@:2}"
	row "perftest $1 64 KiB" MiB/s higher "$(perftest_column 4)"
}

# latency_row VERB OPTION...
latency_row() {
	perftest "ib_$1_lat" -s 64 -H "${@:2}"
	series percentiles "$(sed -n 's/^[0-9]*, *//p' "$TMP/timed" | jq -sc 'sort | [.[range(1; 101) * length / 100 - 1 | ceil]]')"
	row "perftest $1 64 B, median" us lower "$(perftest_column 5)"
}

result() { jq -c "$1" "$TMP/client"; }

# Seconds after which a connection that stock would keep waiting for is given up.
PATIENCE=6

# connect_row NAME JQ_PATH OPTION...: a time from a storm that may never end.
connect_row() {
	local name=$1 path=$2
	shift 2
	note "${STORM[@]}" -t $PATIENCE "$@"
	if "${STORM[@]}" -t $PATIENCE "$@" >"$TMP/client"; then
		row "$name" ms lower "$(result "$path")"
	elif [ "$(result .ending)" = '"timeout"' ]; then
		row "$name" ms lower ">${PATIENCE}000"
	else
		fail "$(<"$TMP/client")"
	fi
	next_command
}

# storm_rows NAME P99_NAME OPTION...
storm_rows() {
	noted_storm -L 8 -P 8 --percentiles "${@:3}"
	row "$1" conn/s higher "$(result .per_second)"
	series percentiles "$(result .phases.setup.percentiles_ms)"
	row "$2" ms lower "$(result .phases.setup.p99_ms)"
}

held_rows() { storm_rows "storm 8 x 125 held"{,", set-up p99"} -C 125; }

# fresh_rows [", CONDITION"]
fresh_rows() { storm_rows "storm fresh processes${1:-}"{,", p99"} -C 10 -m fresh; }

# The caller runs "hold_netlock lo 500 10".
busy_rows() {
	condition rtnl_held_ms 500 "Another process holds RTNL for 500 ms of every 510 ms."
	fresh_rows ", RTNL busy"
}

# spread_row NAME PACKETS: a JSON array, with a count for each path.
spread_row() {
	series paths "$2"
	row "$1" "x fair" lower "$(jq -n "$2 | max * length / add")"
	next_command
}
